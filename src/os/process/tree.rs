//! Finds a process's descendants.

use std::collections::VecDeque;

use super::Process;
use super::native::Children;

/// A build can have thousands of descendants, and an agent is never far from the top.
const MAX_PROCESSES: usize = 96;

/// It may remember what it has read, so each scan needs a new one.
#[derive(Default)]
pub struct Tree(Children);

impl Tree {
    /// The process and its nearest descendants, parents before their children. None is read
    /// before it is asked for.
    pub fn family(&self, pid: u32) -> impl Iterator<Item = Process> {
        let (mut unread, mut parents) = (VecDeque::from([pid]), VecDeque::new());
        let next = move || {
            while unread.is_empty() {
                unread.extend(self.0.of(parents.pop_front()?));
            }
            let pid = unread.pop_front()?;
            parents.push_back(pid);
            Some(pid)
        };
        std::iter::from_fn(next).take(MAX_PROCESSES).filter_map(Process::read)
    }
}

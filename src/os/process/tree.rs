//! Finds a process's descendants: from Linux's own lists of children, else from one run of `ps`.

use std::cell::OnceCell;
use std::collections::{HashMap, VecDeque};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::Process;
use crate::os::{self, child};

/// A build can have thousands of descendants, and an agent is never far from the top.
const MAX_PROCESSES: usize = 96;
const PS_TIMEOUT: Duration = Duration::from_secs(2);

/// It remembers what `ps` said, so each scan needs a new one.
#[derive(Default)]
pub struct Tree {
    /// `None` inside where the kernel can be asked instead.
    listed: OnceCell<Option<HashMap<u32, Vec<u32>>>>,
}

impl Tree {
    /// The process and its nearest descendants, parents before their children. None is read
    /// before it is asked for.
    pub fn family(&self, pid: u32) -> impl Iterator<Item = Process> {
        let (mut unread, mut parents) = (VecDeque::from([pid]), VecDeque::new());
        let next = move || {
            while unread.is_empty() {
                unread.extend(self.children(parents.pop_front()?));
            }
            let pid = unread.pop_front()?;
            parents.push_back(pid);
            Some(pid)
        };
        std::iter::from_fn(next).take(MAX_PROCESSES).filter_map(Process::read)
    }

    fn children(&self, pid: u32) -> Vec<u32> {
        let by_kernel = || !os::polling() && Path::new("/proc/thread-self/children").exists();
        if let Some(listed) = self.listed.get_or_init(|| (!by_kernel()).then(list)) {
            return listed.get(&pid).cloned().unwrap_or_default();
        }
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let lists = threads
            .take(MAX_PROCESSES)
            .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
        lists.flat_map(|list| numbers(&list)).collect()
    }
}

fn list() -> HashMap<u32, Vec<u32>> {
    let mut ps = Command::new("ps");
    let output = child::run(ps.args(["-A", "-o", "pid=", "-o", "ppid="]), b"", PS_TIMEOUT);
    let printed = output.map(|output| output.stdout).unwrap_or_default();
    let mut children = HashMap::<_, Vec<_>>::new();
    for line in String::from_utf8_lossy(&printed).lines() {
        if let [pid, parent] = numbers(line)[..] {
            children.entry(parent).or_default().push(pid);
        }
    }
    children
}

fn numbers(text: &str) -> Vec<u32> {
    text.split_whitespace().filter_map(|number| number.parse().ok()).collect()
}

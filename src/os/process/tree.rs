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
const MOST: usize = 96;

/// Make a new one for each round of questions.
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
        std::iter::from_fn(next).take(MOST).filter_map(Process::read)
    }

    fn children(&self, pid: u32) -> Vec<u32> {
        let by_kernel = || !os::polling() && Path::new("/proc/thread-self/children").exists();
        if let Some(listed) = self.listed.get_or_init(|| (!by_kernel()).then(list)) {
            return listed.get(&pid).cloned().unwrap_or_default();
        }
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let lists = threads
            .take(MOST)
            .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
        lists.flat_map(|list| numbers(&list)).collect()
    }
}

fn list() -> HashMap<u32, Vec<u32>> {
    let output = child::run(
        Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid="]),
        b"",
        Duration::from_secs(2),
    );
    let text = output
        .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
        .unwrap_or_default();
    let mut children = HashMap::<_, Vec<_>>::new();
    for line in text.lines() {
        if let [pid, parent] = numbers(line)[..] {
            children.entry(parent).or_default().push(pid);
        }
    }
    children
}

fn numbers(text: &str) -> Vec<u32> {
    text.split_whitespace().filter_map(|number| number.parse().ok()).collect()
}

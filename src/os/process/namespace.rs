//! Processes in another of Linux's pid namespaces, such as a sandbox's.

use std::fs;
use std::sync::LazyLock;

use super::Process;
use crate::model::ProcessId;

/// The namespace of a pid, or of `self`.
pub fn name(process: &str) -> Option<String> {
    Some(fs::read_link(format!("/proc/{process}/ns/pid")).ok()?.display().to_string())
}

/// The pid that a process has for itself, if that is another than it has here.
pub fn inner_pid(pid: u32) -> Option<u32> {
    // The link costs far less than the file.
    static OWN: LazyLock<Option<String>> = LazyLock::new(|| name("self"));
    if name(&pid.to_string()) == *OWN {
        return None;
    }
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let pids = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
    pids.split_whitespace().skip(1).last()?.parse().ok()
}

/// A process of that namespace, as it is known here. Its start time is the same in both.
pub fn find(namespace: &str, inner: ProcessId) -> Option<Process> {
    let names =
        fs::read_dir("/proc").ok()?.flatten().flat_map(|entry| entry.file_name().into_string());
    let inside = names.filter(|pid| name(pid).as_deref() == Some(namespace));
    let mut all = inside.filter_map(|pid| Process::read(pid.parse().ok()?));
    all.find(|process| {
        process.id.start == inner.start && inner_pid(process.id.pid) == Some(inner.pid)
    })
}

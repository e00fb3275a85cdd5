//! Processes as `/proc` shows them. Start times are clock ticks since boot, which do not
//! move when the wall clock is set.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Files, Process, split_at_zeroes};
use crate::model::{ProcessId, Time};
use crate::os;

/// A runtime can have thousands of threads, and seldom starts a program from a late one.
const MAX_THREADS: usize = 96;

/// Asks the kernel's own lists, or reads every process once where it is built without them.
#[derive(Default)]
pub struct Children(OnceCell<Option<HashMap<u32, Vec<u32>>>>);

impl Children {
    pub fn of(&self, pid: u32) -> Vec<u32> {
        let has_lists = || !os::polling() && Path::new("/proc/thread-self/children").exists();
        if let Some(all) = self.0.get_or_init(|| (!has_lists()).then(by_parent)) {
            return all.get(&pid).cloned().unwrap_or_default();
        }
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let lists = threads
            .take(MAX_THREADS)
            .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
        let pids =
            |list: String| list.split_whitespace().flat_map(str::parse).collect::<Vec<u32>>();
        lists.flat_map(pids).collect()
    }
}

fn by_parent() -> HashMap<u32, Vec<u32>> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut all = HashMap::<_, Vec<_>>::new();
    for process in entries.filter_map(|entry| read(entry.file_name().to_str()?.parse().ok()?)) {
        all.entry(process.parent).or_default().push(process.id.pid);
    }
    all
}

pub fn read(pid: u32) -> Option<Process> {
    let mut buffer = [0; 1024];
    let len = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut buffer).ok()?;
    // The name comes second, in parentheses, and may hold anything.
    let before_name = buffer[..len].iter().position(|&byte| byte == b'(')? + 1;
    let after_name = buffer[..len].iter().rposition(|&byte| byte == b')')? + 1;
    let mut words = str::from_utf8(&buffer[after_name..len]).ok()?.split_ascii_whitespace();
    let fields: [_; 20] = std::array::from_fn(|_| words.next().unwrap_or_default());
    if matches!(fields[0], "Z" | "X") {
        return None;
    }
    Some(Process {
        id: ProcessId { pid, start: fields[19].parse().ok()? },
        parent: fields[1].parse().ok()?,
        name: String::from_utf8_lossy(buffer.get(before_name..after_name - 1)?).into_owned(),
        group: fields[2].parse().ok()?,
        stopped: fields[0] == "T",
        foreground: fields[5].parse().ok(),
        terminal: fields[4].parse().ok().filter(|&device| device != 0),
    })
}

pub fn files(process: &Process) -> Option<Files> {
    let mut files = Files { reads_terminal: false, has_outlet: false };
    let Ok(entries) = fs::read_dir(format!("/proc/{}/fd", process.id.pid)) else {
        return read(process.id.pid).is_none().then_some(files);
    };
    for entry in entries.flatten() {
        let Ok(file) = fs::metadata(entry.path()) else { continue };
        let major = rustix::fs::major(file.rdev());
        // Serial lines, `/dev/tty` and `/dev/ptmx`, ptys, and serial lines over USB.
        let is_terminal =
            file.file_type().is_char_device() && matches!(major, 4 | 5 | 136..=143 | 166 | 188);
        let own = [process.terminal.map(u64::from), Some(rustix::fs::makedev(5, 0))];
        files.reads_terminal |= is_terminal && entry.file_name() == "0";
        files.has_outlet |=
            file.file_type().is_socket() || is_terminal && !own.contains(&Some(file.rdev()));
    }
    Some(files)
}

pub fn started(id: ProcessId) -> Time {
    let after_boot = id.start * 1000 / rustix::param::clock_ticks_per_second();
    os::now() - os::uptime().saturating_sub(Duration::from_millis(after_boot))
}

/// Its working folder.
pub fn folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn arguments(pid: u32) -> Vec<String> {
    strings(pid, "cmdline")
}

/// As `NAME=value`.
pub fn environment(pid: u32) -> Vec<String> {
    strings(pid, "environ")
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe")).ok()
}

/// These files claim to be empty, so `fs::read` would need many small reads.
fn strings(pid: u32, name: &str) -> Vec<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    let read = |file: File| file.take(u64::MAX).read_to_end(&mut bytes);
    let len = File::open(format!("/proc/{pid}/{name}")).and_then(read).unwrap_or(0);
    split_at_zeroes(&bytes[..len]).collect()
}

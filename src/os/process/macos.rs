//! Processes as macOS's `libproc` shows them. Start times are microseconds since the epoch.

use std::mem::{MaybeUninit, size_of};
use std::path::PathBuf;

use super::{Files, Process, split_at_zeroes};
use crate::model::{ProcessId, Time};

#[allow(unsafe_code)]
pub fn read(pid: u32) -> Option<Process> {
    let mut info = MaybeUninit::<libc::proc_bsdinfo>::zeroed();
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    let (raw_pid, buffer) = (i32::try_from(pid).ok()?, info.as_mut_ptr().cast());
    // SAFETY: `buffer` points to `size` writable bytes.
    let filled = unsafe { libc::proc_pidinfo(raw_pid, libc::PROC_PIDTBSDINFO, 0, buffer, size) };
    // SAFETY: the struct holds only integers, for which zeroes are valid.
    let info = unsafe { info.assume_init() };
    (filled == size && info.pbi_status != libc::SZOMB).then(|| Process {
        id: ProcessId { pid, start: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec },
        parent: info.pbi_ppid,
        name: split_at_zeroes(&info.pbi_comm.map(|c| c as u8)).next().unwrap_or_default(),
        group: info.pbi_pgid,
        stopped: info.pbi_status == libc::SSTOP,
        foreground: Some(info.e_tpgid).filter(|&group| group > 0),
        terminal: Some(info.e_tdev).filter(|&device| device != u32::MAX),
    })
}

/// This list does not tell a terminal from a file, so either counts as one for input.
#[allow(unsafe_code)]
pub fn files(process: &Process) -> Option<Files> {
    let mut list = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; 1024];
    let size = size_of::<libc::proc_fdinfo>();
    let (pid, room) = (i32::try_from(process.id.pid).ok()?, (list.len() * size) as i32);
    let buffer = list.as_mut_ptr().cast();
    // SAFETY: `buffer` points to `room` writable bytes.
    let filled = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, buffer, room) };
    list.truncate(usize::try_from(filled).ok().filter(|&filled| filled > 0)? / size);
    let of_type = |kind: i32| list.iter().filter(move |file| file.proc_fdtype == kind as u32);
    Some(Files {
        reads_terminal: of_type(libc::PROX_FDTYPE_VNODE).any(|file| file.proc_fd == 0),
        has_outlet: of_type(libc::PROX_FDTYPE_SOCKET).next().is_some(),
    })
}

pub fn started(id: ProcessId) -> Time {
    Time::from_timestamp_micros(id.start as i64).unwrap_or_default()
}

/// Left to tmux, which reports it at the next scan.
pub fn folder(_pid: u32) -> Option<PathBuf> {
    None
}

pub fn arguments(pid: u32) -> Vec<String> {
    let (count, strings) = launch_strings(pid).unwrap_or_default();
    strings.into_iter().skip(1).take(count).collect()
}

/// As `NAME=value`.
pub fn environment(pid: u32) -> Vec<String> {
    let (count, strings) = launch_strings(pid).unwrap_or_default();
    strings.into_iter().skip(1 + count).collect()
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    launch_strings(pid)?.1.into_iter().next().map(PathBuf::from)
}

/// The number of arguments; then the executable, the arguments and the environment.
#[allow(unsafe_code)]
fn launch_strings(pid: u32) -> Option<(usize, Vec<String>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, i32::try_from(pid).ok()?];
    let mut buffer = vec![0u8; 1 << 20];
    let mut len = buffer.len();
    let (name, into) = (name.as_mut_ptr(), buffer.as_mut_ptr().cast());
    // SAFETY: `name` has three items, and `into` points to `len` writable bytes.
    let failed = unsafe { libc::sysctl(name, 3, into, &mut len, std::ptr::null_mut(), 0) } != 0;
    let (count, strings) = buffer.get(..len).filter(|_| !failed)?.split_first_chunk()?;
    Some((u32::from_ne_bytes(*count) as usize, split_at_zeroes(strings).collect()))
}

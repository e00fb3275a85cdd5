//! Processes as macOS's `libproc` shows them. Start times are microseconds since the epoch.

use std::mem::{MaybeUninit, size_of};
use std::path::PathBuf;

use super::Process;
use crate::model::id::ProcessId;
use crate::model::time::Time;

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
        foreground: Some(info.e_tpgid).filter(|&group| group > 0),
    })
}

pub fn started(id: ProcessId) -> Time {
    Time::from_timestamp_micros(id.start as i64).unwrap_or_default()
}

/// Left to tmux, which reports it at the next scan.
pub fn folder(_pid: u32) -> Option<PathBuf> {
    None
}

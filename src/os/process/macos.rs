//! Processes as macOS's `libproc` and `sysctl` show them. Start times are microseconds since the
//! epoch.
#![allow(unsafe_code)]

use std::ffi::{OsStr, c_int, c_void};
use std::mem::{MaybeUninit, offset_of};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Files, Process, procargs, split_at_zeroes};
use crate::model::{ProcessId, Time};

const PROC_PIDFDVNODEPATHINFO: c_int = 2;
const MAX_CHILDREN: usize = 1024;
const MAX_FILES: usize = 1024;

/// The parts of `kinfo_proc` that are used, which the `libc` crate lacks.
#[repr(C)]
struct KernelProcess {
    started: libc::timeval,
    _before_status: [u8; 20],
    status: u8,
    _before_name: [u8; 206],
    name: [u8; 17],
    _before_parent: [u8; 300],
    parent: u32,
    group: u32,
    _before_terminal: u32,
    terminal: u32,
    foreground: u32,
    _rest: [u8; 68],
}

const _: () = assert!(size_of::<KernelProcess>() == 648);
const _: () = assert!(offset_of!(KernelProcess, name) == 243);
const _: () = assert!(offset_of!(KernelProcess, parent) == 560);

/// `vnode_fdinfowithpath`, which it lacks too.
#[repr(C)]
struct OpenFile {
    _how: [u64; 3],
    node: libc::vnode_info_path,
}

#[derive(Default)]
pub struct Children(());

impl Children {
    pub fn of(&self, pid: u32) -> Vec<u32> {
        let mut pids = [0u32; MAX_CHILDREN];
        let (into, room) = (pids.as_mut_ptr().cast(), size_of_val(&pids) as c_int);
        // SAFETY: `into` points to `room` writable bytes.
        let count = unsafe { libc::proc_listchildpids(pid as c_int, into, room) };
        // The kernel lists the newest first.
        pids.into_iter().take(count.try_into().unwrap_or(0)).rev().collect()
    }
}

pub fn read(pid: u32) -> Option<Process> {
    // SAFETY: the struct holds only integers, and the call writes at most `room` bytes.
    let info: Option<libc::proc_bsdinfo> = unsafe {
        filled(|into, room| libc::proc_pidinfo(pid as c_int, libc::PROC_PIDTBSDINFO, 0, into, room))
    };
    let Some(info) = info else {
        let is_refused = std::io::Error::last_os_error().raw_os_error() == Some(libc::EPERM);
        return is_refused.then(|| read_foreign(pid)).flatten();
    };
    (info.pbi_status != libc::SZOMB).then(|| Process {
        id: ProcessId { pid, start: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec },
        parent: info.pbi_ppid,
        name: split_at_zeroes(&info.pbi_comm.map(|c| c as u8)).next().unwrap_or_default(),
        group: info.pbi_pgid,
        stopped: info.pbi_status == libc::SSTOP,
        foreground: Some(info.e_tpgid).filter(is_set),
        terminal: Some(info.e_tdev).filter(is_set),
    })
}

/// `libproc` refuses another user's process, such as `sudo` or `login`, which must not pass for
/// one that has ended. This way is open to all, but slower.
fn read_foreign(pid: u32) -> Option<Process> {
    let name = &mut [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, pid as c_int];
    // SAFETY: the struct holds only integers, and `into` points to `room` writable bytes.
    let info: KernelProcess = unsafe { filled(|into, room| sysctl(name, into, room)) }?;
    let start = info.started.tv_sec as u64 * 1_000_000 + info.started.tv_usec as u64;
    (u32::from(info.status) != libc::SZOMB).then(|| Process {
        id: ProcessId { pid, start },
        parent: info.parent,
        name: split_at_zeroes(&info.name).next().unwrap_or_default(),
        group: info.group,
        stopped: u32::from(info.status) == libc::SSTOP,
        foreground: Some(info.foreground).filter(is_set),
        terminal: Some(info.terminal).filter(is_set),
    })
}

fn is_set(number: &u32) -> bool {
    !matches!(*number, 0 | u32::MAX)
}

pub fn files(process: &Process) -> Option<Files> {
    let mut files = Files { reads_terminal: false, has_outlet: false };
    let pid = process.id.pid as c_int;
    let mut list = [libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; MAX_FILES];
    let (into, room) = (list.as_mut_ptr().cast(), size_of_val(&list) as c_int);
    // SAFETY: `into` points to `room` writable bytes.
    let len = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, into, room) };
    if len <= 0 {
        return read(process.id.pid).is_none().then_some(files);
    }
    for entry in list.iter().take(len as usize / size_of::<libc::proc_fdinfo>()) {
        files.has_outlet |= entry.proc_fdtype == libc::PROX_FDTYPE_SOCKET as u32;
        if entry.proc_fdtype != libc::PROX_FDTYPE_VNODE as u32 {
            continue;
        }
        // SAFETY: the struct holds only integers, and the call writes at most `room` bytes.
        let OpenFile { node, .. } = unsafe {
            filled(|into, room| {
                libc::proc_pidfdinfo(pid, entry.proc_fd, PROC_PIDFDVNODEPATHINFO, into, room)
            })
        }?;
        // The numbers of devices are given out at boot, so only the name tells a terminal.
        let path = path_of(&node);
        let is_named = |start: &&str| path.as_os_str().as_bytes().starts_with(start.as_bytes());
        let is_terminal = ["/dev/tty", "/dev/pty", "/dev/ptmx", "/dev/cu."].iter().any(is_named);
        let is_own =
            Some(node.vip_vi.vi_stat.vst_rdev) == process.terminal || path == Path::new("/dev/tty");
        files.reads_terminal |= entry.proc_fd == 0 && (is_terminal || is_own);
        files.has_outlet |= is_terminal && !is_own;
    }
    Some(files)
}

pub fn started(id: ProcessId) -> Time {
    Time::from_timestamp_micros(id.start as i64).unwrap_or_default()
}

/// Its working folder.
pub fn folder(pid: u32) -> Option<PathBuf> {
    // SAFETY: the struct holds only integers, and the call writes at most `room` bytes.
    let info: libc::proc_vnodepathinfo = unsafe {
        filled(|into, room| {
            libc::proc_pidinfo(pid as c_int, libc::PROC_PIDVNODEPATHINFO, 0, into, room)
        })
    }?;
    Some(path_of(&info.pvi_cdir)).filter(|path| path.is_absolute())
}

pub fn arguments(pid: u32) -> Vec<String> {
    strings(pid).arguments
}

/// As `NAME=value`.
pub fn environment(pid: u32) -> Vec<String> {
    strings(pid).environment
}

/// With links resolved, as on Linux.
pub fn executable(pid: u32) -> Option<PathBuf> {
    let mut path = [0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    let (into, room) = (path.as_mut_ptr().cast(), path.len() as u32);
    // SAFETY: `into` points to `room` writable bytes.
    let len = unsafe { libc::proc_pidpath(pid as c_int, into, room) };
    (len > 0).then(|| OsStr::from_bytes(&path[..len as usize]).into())
}

fn strings(pid: u32) -> procargs::Strings {
    // SAFETY: `sysconf` takes only a number.
    let room = unsafe { libc::sysconf(libc::_SC_ARG_MAX) }.max(0) as usize;
    // The kernel refuses a larger buffer, and fills a smaller one from the wrong end.
    let mut buffer = vec![0u8; room];
    let name = &mut [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as c_int];
    // SAFETY: the buffer has `room` bytes.
    let len = unsafe { sysctl(name, buffer.as_mut_ptr().cast(), room as c_int) };
    buffer.get(..len as usize).and_then(procargs::parse).unwrap_or_default()
}

fn path_of(node: &libc::vnode_info_path) -> PathBuf {
    let bytes = node.vip_path.as_flattened().iter().map(|&c| c as u8);
    OsStr::from_bytes(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
}

/// Has a call fill a struct, and returns it if the call says that it wrote it whole.
///
/// # Safety
/// Any bytes must make a valid `T`.
unsafe fn filled<T>(call: impl FnOnce(*mut c_void, c_int) -> c_int) -> Option<T> {
    let (mut value, size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as c_int);
    // SAFETY: every byte is set, and the caller vouches for the rest.
    (call(value.as_mut_ptr().cast(), size) == size).then(|| unsafe { value.assume_init() })
}

/// How many bytes it wrote, which is none if it fails.
///
/// # Safety
/// `into` must point to `room` writable bytes.
unsafe fn sysctl(name: &mut [c_int], into: *mut c_void, room: c_int) -> c_int {
    let (mut len, parts) = (room as usize, name.len() as u32);
    // SAFETY: `name` has `parts` items, and the caller vouches for `into`.
    let status =
        unsafe { libc::sysctl(name.as_mut_ptr(), parts, into, &mut len, std::ptr::null_mut(), 0) };
    if status == 0 { len as c_int } else { 0 }
}

//! File locks. The kernel drops them when their holder dies, so none can go stale.

use std::cell::Cell;
use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::FlockOperation;
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, Pid};

use super::file;
use super::poll::pause_since;
use crate::error::{Context, Error, Result};

/// Held until dropped.
pub struct Lock {
    file: File,
    touched: Cell<Instant>,
}

impl Lock {
    /// Waits for the lock, but not for ever: its holder may have been suspended.
    pub fn take(path: &Path, timeout: Duration) -> Result<Self> {
        let file = open(path)?;
        let start = Instant::now();
        // Whoever had to wait touches the file, so that a long queue is not taken for a stuck one.
        let mut last_turn = None;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error).doing("lock", path),
                Err(TryLockError::WouldBlock) => {}
            }
            let touched = file.metadata().and_then(|meta| meta.modified()).ok();
            last_turn.take_if(|(seen, _)| *seen != touched);
            if last_turn.get_or_insert((touched, Instant::now())).1.elapsed() >= timeout {
                return Err(Error::in_file(path, "is locked by another belfry process")
                    .hint("one of them may be suspended; resume it or end it"));
            }
            pause_since(start);
        }
        if last_turn.is_some() {
            file.set_modified(SystemTime::now()).ok();
        }
        Ok(Self { file, touched: Instant::now().into() })
    }

    /// Called at each step of a long job, so that those who wait know that it is not stuck.
    pub fn keep(&self) {
        if self.touched.get().elapsed() > Duration::from_secs(1) {
            self.touched.set(Instant::now());
            self.file.set_modified(SystemTime::now()).ok();
        }
    }
}

/// A lock whose holder other processes can look up without taking it.
///
/// Closing any handle to the file drops this kind of lock, so the holder must never look it up.
pub struct HeldLock {
    file: File,
    path: PathBuf,
    behind: bool,
}

pub struct Holder {
    /// `None` when seen from another pid namespace.
    pub pid: Option<Pid>,
    /// It has said that it cannot write its files.
    pub behind: bool,
}

impl HeldLock {
    /// `None` if another process holds it. The file is left holding our pid.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let mut file = open(path)?;
        match rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            other => other.doing("lock", path)?,
        }
        let pid = format!("{}\n", std::process::id());
        // Cut afterwards, since writing over the old pid needs no room on the disk.
        let written = file.write_all(pid.as_bytes()).and_then(|()| file.set_len(pid.len() as u64));
        written.doing("write", path)?;
        Ok(Some(Self { file, path: path.into(), behind: false }))
    }

    /// Says whether the holder's files are out of date. With a full or read-only disk, the kind
    /// of its lock is all that it can still change, and either kind keeps a rival out.
    pub fn set_behind(&mut self, behind: bool) {
        let kind = match behind {
            true => FlockOperation::NonBlockingLockShared,
            false => FlockOperation::NonBlockingLockExclusive,
        };
        if behind != self.behind && rustix::fs::fcntl_lock(&self.file, kind).is_ok() {
            self.behind = behind;
        }
    }

    pub fn holder(path: &Path) -> Result<Option<Holder>> {
        let Some(file) = file::if_present(File::open(path)).doing("read", path)? else {
            return Ok(None);
        };
        let found = rustix::process::fcntl_getlk(&file, &Flock::from(FlockType::WriteLock));
        Ok(found
            .doing("read", path)?
            .map(|lock| Holder { pid: lock.pid, behind: lock.typ == FlockType::ReadLock }))
    }

    /// False once the file has been deleted, since others then no longer see the lock.
    pub fn is_in_place(&self) -> bool {
        let inode = |meta: std::io::Result<std::fs::Metadata>| meta.ok().map(|meta| meta.ino());
        inode(self.file.metadata()) == inode(self.path.metadata())
    }
}

fn open(path: &Path) -> Result<File> {
    file::private().read(true).open(path).doing("lock", path)
}

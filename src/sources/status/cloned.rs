//! Tells a status file that came with a git clone from one that was written here.
//!
//! A clone gives every file a fresh mtime. A record with no usable time of its own would then
//! pass for news, however many months ago it was committed.

use std::fs::{self, Metadata};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::os::{Links, file, place};

/// The seconds, from its entry in the reflog, in which a clone or a new worktree gets its files.
const CHECKOUT: std::ops::RangeInclusive<i64> = -2..=300;

/// Whether a file, or a folder, is as the clone left it. In doubt it is not.
pub fn is_from_clone(path: &Path) -> bool {
    let check = || {
        let (meta, git) = (fs::metadata(path).ok()?, place::git_folder(&place::of(path).project)?);
        let in_checkout = CHECKOUT.contains(&(meta.mtime() - cloned_at(&git)?));
        Some(in_checkout && (meta.is_dir() || is_indexed(&git, &meta)?))
    };
    check().unwrap_or(false)
}

/// The reflog starts `<old> <new> <who> <epoch> <zone>\t<what>`. After `git init`, `what` is a commit.
fn cloned_at(git: &Path) -> Option<i64> {
    let (log, _) = file::open(&git.join("logs/HEAD"), Links::Follow).ok()??;
    let line = BufReader::new(log.take(4096)).lines().next()?.ok()?;
    let (head, what) = line.split_once('\t').unwrap_or((&line, ""));
    head.rsplit(' ').nth(1)?.parse().ok().filter(|_| !what.starts_with("commit"))
}

/// In every version of the index, a file's entry starts with its ctime and mtime as git last
/// saw them, so a file that has been written since is not found.
fn is_indexed(git: &Path, meta: &Metadata) -> Option<bool> {
    let times = [meta.ctime(), meta.ctime_nsec(), meta.mtime(), meta.mtime_nsec()];
    let wanted = times.map(|part| (part as u32).to_be_bytes()).concat();
    let (index, _) = file::open(&git.join("index"), Links::Follow).ok()??;
    // Files written in one tick of the clock share their times. The inode follows the device.
    let inode = (meta.ino() as u32).to_be_bytes();
    // A piece at a time, as the index of a large repository has hundreds of megabytes.
    let mut bytes = Vec::new();
    while (&index).take(1 << 20).read_to_end(&mut bytes).ok()? > 0 {
        let mut entries = memchr::memmem::find_iter(&bytes, &wanted);
        if entries.any(|at| bytes.get(at + 20..at + 24) == Some(&inode)) {
            return Some(true);
        }
        bytes.drain(..bytes.len().saturating_sub(24));
    }
    Some(false)
}

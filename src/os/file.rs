//! Reading files that may be anything, and writing files that must never be seen half done.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};
use tempfile::NamedTempFile;

use super::sync;
use crate::error::{Context, Error, Result};
use crate::model::Time;

/// The most that is read of a status, signal or settings file.
pub const MAX_BYTES: u64 = 8 << 20;

/// File times come from a coarser clock than the start times of processes.
pub const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// Starts the name of every file that is still being written.
pub const TEMPORARY: &str = ".tmp";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    Follow,
    /// For folders that sandboxed programs can write.
    Refuse,
}

/// Whether a write must survive a power cut. Every write survives `kill -9`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Synced,
    Unsynced,
}

/// Changes whenever a file is rewritten or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub modified: Time,
    pub len: u64,
    inode: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::from)
    }
}

impl From<&Metadata> for Stamp {
    fn from(meta: &Metadata) -> Self {
        let modified = Time::from_timestamp(meta.mtime(), meta.mtime_nsec() as u32);
        Self {
            modified: modified.unwrap_or_default(),
            len: meta.len(),
            inode: meta.ino(),
            changed: (meta.ctime(), meta.ctime_nsec()),
        }
    }
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Opens a regular file, without blocking on a pipe or a device. `None` if there is none.
pub fn open(path: &Path, links: Links) -> Result<Option<(File, Stamp)>> {
    let no_follow = if links == Links::Refuse { libc::O_NOFOLLOW } else { 0 };
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY | no_follow;
    let file = match if_present(OpenOptions::new().read(true).custom_flags(flags).open(path)) {
        Ok(Some(file)) => file,
        Ok(None) => return Ok(None),
        Err(error) if links == Links::Refuse && error.raw_os_error() == Some(libc::ELOOP) => {
            return Err(Error::in_file(path, "is a symbolic link, which is not followed here"));
        }
        Err(error) => return Err(error).doing("read", path),
    };
    let meta = file.metadata().doing("read", path)?;
    if !meta.is_file() {
        return Err(Error::in_file(path, "is not a regular file"));
    }
    Ok(Some((file, Stamp::from(&meta))))
}

/// Reads another program's file whole, up to [`MAX_BYTES`]. `None` if there is none.
pub fn read(path: &Path, links: Links) -> Result<Option<(Vec<u8>, Stamp)>> {
    let Some((file, stamp)) = open(path, links)? else { return Ok(None) };
    let mut bytes = Vec::new();
    if stamp.len <= MAX_BYTES {
        bytes.reserve(stamp.len as usize);
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes).doing("read", path)?;
    }
    if stamp.len.max(bytes.len() as u64) > MAX_BYTES {
        return Err(Error::in_file(path, "is larger than the limit of 8 MiB"));
    }
    Ok(Some((bytes, stamp)))
}

/// The last 256 KiB of another program's log. A missing one is empty.
pub fn tail(path: &Path) -> Result<String> {
    const MOST: u64 = 256 << 10;
    let mut bytes = Vec::new();
    if let Some((mut file, stamp)) = open(path, Links::Follow)? {
        file.seek(io::SeekFrom::Start(stamp.len.saturating_sub(MOST))).doing("read", path)?;
        file.take(MOST).read_to_end(&mut bytes).doing("read", path)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The names in a folder, sorted, without files still being written. A missing folder is empty.
pub fn names(dir: &Path) -> Result<Vec<String>> {
    let mut names: Vec<_> = raw_names(dir)?.into_iter().flat_map(OsString::into_string).collect();
    names.retain(|name| !name.starts_with(TEMPORARY));
    names.sort_unstable();
    Ok(names)
}

/// Every name in a folder that other programs write to, where a name need not be UTF-8.
pub fn raw_names(dir: &Path) -> Result<Vec<OsString>> {
    let entries = if_present(fs::read_dir(dir)).doing("read", dir)?.into_iter().flatten();
    entries.map(|entry| Ok(entry.doing("read", dir)?.file_name())).collect()
}

/// Creates a folder and its parents, for the user alone.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).doing("create", dir)
}

/// Replaces one of belfry's own files in one step, creating its folder if need be.
pub fn replace(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    replace_with(path, durability, |out| out.write_all(bytes))
}

/// The same for a file that need not be held in memory whole.
pub fn replace_with(
    path: &Path,
    durability: Durability,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    stage_with(path, durability, 0o600, write)?.persist(path).doing("write", path)?;
    sync_folder_of(path, durability)
}

/// Writes a new file that others can read at once. `then` runs before it is synced, so a power
/// cut before this returns may leave it empty.
pub fn publish(path: &Path, bytes: &[u8], then: impl FnOnce()) -> Result<()> {
    let file =
        stage(path, bytes, Durability::Unsynced, 0o600)?.persist(path).doing("write", path)?;
    then();
    sync::in_order(&file).doing("write", path)?;
    sync_folder_of(path, Durability::Synced)
}

/// Replaces a file that belongs to the user in one synced step. A symbolic link stays a link,
/// the mode is kept, and a read-only file is refused.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = link_target(path)?;
    let old = if_present(fs::metadata(&target)).doing("read", &target)?;
    if old.as_ref().is_some_and(|meta| meta.permissions().readonly()) {
        return Err(io::ErrorKind::PermissionDenied).doing("write", &target);
    }
    fs::create_dir_all(folder_of(&target)).doing("create", folder_of(&target))?;
    let mode = old.as_ref().map_or(0o666, |meta| meta.mode());
    let staged = stage(&target, bytes, Durability::Synced, mode)?;
    if let Some(meta) = old {
        staged.as_file().set_permissions(meta.permissions()).doing("write", &target)?;
    }
    staged.persist(&target).doing("write", &target)?;
    sync_folder_of(&target, Durability::Synced)
}

/// Syncs files that were written without, and their folders. False if one has been moved.
pub fn sync_all<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<bool> {
    let (mut synced, mut last) = (std::collections::HashSet::new(), None);
    for path in paths.flat_map(|path| [path, folder_of(path)]).filter(|&path| synced.insert(path)) {
        let Some(file) = if_present(File::open(path)).doing("read", path)? else {
            return Ok(false);
        };
        sync::in_order(&file).doing("write", path)?;
        last = Some((path, file));
    }
    last.map_or(Ok(()), |(path, file)| sync::fully(&file).doing("write", path)).map(|()| true)
}

/// Fails as replacing a file would, and changes nothing.
pub fn probe(path: &Path) -> Result<()> {
    stage(path, b"x", Durability::Unsynced, 0o600).map(drop)
}

/// Writes a synced file under the first of `names` that is free, and returns its path.
pub fn create(dir: &Path, names: impl Iterator<Item = String>, bytes: &[u8]) -> Result<PathBuf> {
    let mut names = names.map(|name| dir.join(name)).peekable();
    let first = names.peek().map_or(dir, PathBuf::as_path);
    let mut staged = stage(first, bytes, Durability::Synced, 0o600)?;
    for path in names {
        match staged.persist_noclobber(&path) {
            Ok(_) => return sync_folder_of(&path, Durability::Synced).map(|()| path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => staged = taken.file,
            Err(other) => return Err(other).doing("write", &path),
        }
    }
    Err(Error::in_file(dir, "has no free file name"))
}

/// Writes over the start of a file in one write, which is cheaper than replacing it and keeps
/// any watch on it.
pub fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    private().open(path)?.write_all(bytes)
}

/// Opens for writing, keeps what is there, and creates a missing file for the user alone.
pub(super) fn private() -> OpenOptions {
    OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).clone()
}

/// Moves a file, creating the folder it goes to. False if someone else moved it first.
pub fn rename(from: &Path, to: &Path) -> Result<bool> {
    let attempt = || if_present(fs::rename(from, to)).doing("move", from);
    if attempt()?.is_some() {
        return Ok(true);
    }
    create_private_dir(folder_of(to))?;
    Ok(attempt()?.is_some())
}

/// Dates a file now, if it is there.
pub fn touch(path: &Path) {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::empty()).ok();
}

/// Removes a file, unless it has gone already.
pub fn remove(path: &Path) -> Result<()> {
    if_present(fs::remove_file(path)).doing("remove", path).map(drop)
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
pub fn link_target(path: &Path) -> Result<PathBuf> {
    let mut target = path.to_owned();
    for _ in 0..40 {
        match fs::read_link(&target) {
            Ok(next) => target = folder_of(&target).join(next),
            Err(_) => return Ok(target),
        }
    }
    Err(Error::in_file(path, "is a loop of symbolic links"))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn stage(path: &Path, bytes: &[u8], durability: Durability, mode: u32) -> Result<NamedTempFile> {
    stage_with(path, durability, mode, |out| out.write_all(bytes))
}

fn stage_with(
    path: &Path,
    durability: Durability,
    mode: u32,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<NamedTempFile> {
    let dir = folder_of(path);
    // Opened by hand, since tempfile would put the temporary name into the error.
    let open = |at: &Path| OpenOptions::new().write(true).create_new(true).mode(mode).open(at);
    let create = || tempfile::Builder::new().prefix(TEMPORARY).make_in(dir, open);
    let staged = match if_present(create()).doing("write", path)? {
        Some(staged) => staged,
        None => create_private_dir(dir).and_then(|()| create().doing("write", path))?,
    };
    let mut out = BufWriter::with_capacity(64 << 10, staged.as_file());
    write(&mut out).and_then(|()| out.flush()).doing("write", path)?;
    drop(out);
    if durability == Durability::Synced {
        sync::in_order(staged.as_file()).doing("write", path)?;
    }
    Ok(staged)
}

fn sync_folder_of(path: &Path, durability: Durability) -> Result<()> {
    match durability {
        Durability::Synced => File::open(folder_of(path)).and_then(|dir| sync::fully(&dir)),
        Durability::Unsynced => Ok(()),
    }
    .doing("write", path)
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_pipe_a_link_and_a_huge_file_are_refused_by_name() {
        let dir = tempfile::tempdir().unwrap();
        let [pipe, link, huge] = ["pipe", "link", "huge"].map(|name| dir.path().join(name));
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        File::create(&huge).unwrap().set_len(1 << 40).unwrap();
        symlink(&huge, &link).unwrap();
        let fault = |path| read(path, Links::Refuse).unwrap_err().message;
        assert!(fault(&pipe).ends_with("pipe: is not a regular file"));
        assert!(fault(&link).contains("link: is a symbolic link"));
        assert!(fault(&huge).ends_with("huge: is larger than the limit of 8 MiB"));
    }

    #[test]
    fn rewriting_keeps_links_and_the_mode() {
        let dir = tempfile::tempdir().unwrap();
        let [real, middle, link] = ["real", "middle", "link"].map(|name| dir.path().join(name));
        fs::write(&real, "old").unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o664)).unwrap();
        symlink("real", middle).unwrap();
        symlink("middle", &link).unwrap();
        rewrite(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(fs::metadata(&real).unwrap().mode() & 0o777, 0o664);
    }

    #[test]
    fn creating_never_overwrites() {
        let dir = tempfile::tempdir().unwrap();
        let names = || ["a", "b"].map(String::from).into_iter();
        assert!(create(dir.path(), names(), b"1").unwrap().ends_with("a"));
        assert!(create(dir.path(), names(), b"2").unwrap().ends_with("b"));
        assert!(create(dir.path(), names(), b"3").is_err());
        assert_eq!(fs::read(dir.path().join("a")).unwrap(), b"1");
    }
}

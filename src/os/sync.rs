//! Getting writes onto the disk.
//!
//! On macOS the standard `sync_all` flushes the drive's whole cache, which takes many
//! milliseconds, and fails on file systems that cannot, such as network shares. One such flush
//! covers all that was synced before it, so a file and its folder need only one between them.

use std::fs::File;
use std::io;

/// The file reaches the disk before any later write does, and with the next [`fully`] at the latest.
pub fn in_order(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    return by_command(file, libc::F_BARRIERFSYNC).or_else(|_| fully(file));
    #[cfg(not(target_os = "macos"))]
    file.sync_all()
}

/// The file or folder is on the disk when this returns.
pub fn fully(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    return by_command(file, libc::F_FULLFSYNC).or_else(|error| match error.raw_os_error() {
        Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL) => Ok(rustix::fs::fsync(file)?),
        _ => Err(error),
    });
    #[cfg(not(target_os = "macos"))]
    file.sync_all()
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn by_command(file: &File, command: libc::c_int) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    loop {
        // SAFETY: the descriptor is open, and neither command takes an argument.
        if unsafe { libc::fcntl(file.as_raw_fd(), command) } != -1 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

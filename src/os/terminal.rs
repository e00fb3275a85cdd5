//! Another program's terminal: whether that program reads what is typed there.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty;
use rustix::termios::{self, LocalModes, OutputModes, QueueSelector, SpecialCodeIndex};

/// Time for tmux to write what it has been given, or more of it.
const SETTLE: Duration = Duration::from_millis(20);

pub struct Terminal(OwnedFd);

impl Terminal {
    /// By the number of its device.
    pub fn open(device: u32) -> Option<Self> {
        let mut files = ["/dev/pts", "/dev"].into_iter().flat_map(fs::read_dir).flatten().flatten();
        let is_it = |file: fs::Metadata| {
            file.file_type().is_char_device() && file.rdev() == u64::from(device)
        };
        let path = files.find(|file| file.metadata().is_ok_and(is_it))?.path();
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        rustix::fs::open(path, flags, Mode::empty()).ok().map(Self)
    }

    /// Waits for all input to be read. False if some is left when the time is up.
    pub fn drains(&self, timeout: Duration) -> bool {
        super::poll::until(timeout, || self.stays_empty())
    }

    /// Drops the input that has not been read, and what tmux has yet to add to it.
    pub fn discard(&self, timeout: Duration) -> bool {
        let flush = || termios::tcflush(&self.0, QueueSelector::IFlush).is_ok();
        super::poll::until(timeout, || flush() && self.stays_empty())
    }

    /// Where the terminal keeps a line from its program until Enter, the key that hands it over
    /// without one.
    pub fn hand_over_key(&self) -> Option<char> {
        let modes = termios::tcgetattr(&self.0).ok()?;
        let key = modes.special_codes[SpecialCodeIndex::VEOF].into();
        modes.local_modes.contains(LocalModes::ICANON).then_some(key)
    }

    /// It leaves even its output alone, as it must if that comes from another terminal.
    pub fn is_raw(&self) -> bool {
        let modes = termios::tcgetattr(&self.0);
        !modes.is_ok_and(|modes| modes.output_modes.contains(OutputModes::OPOST))
    }

    fn stays_empty(&self) -> bool {
        self.is_empty() && {
            std::thread::sleep(SETTLE);
            self.is_empty()
        }
    }

    fn is_empty(&self) -> bool {
        // Linux queues input in the background, and finishes that for `poll`.
        let polled = poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default()));
        // A terminal that has been closed has nobody left to read it.
        polled.is_ok() && rustix::io::ioctl_fionread(&self.0).unwrap_or(0) == 0
    }
}

/// A new terminal: the end that stands for its keyboard and screen, and the end for a program.
pub fn new_pair() -> std::io::Result<(fs::File, OwnedFd)> {
    let outside = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&outside, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&outside).and_then(|()| pty::unlockpt(&outside))?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let inside = rustix::fs::open(pty::ptsname(&outside, Vec::new())?, flags, Mode::empty())?;
    Ok((outside.into(), inside))
}

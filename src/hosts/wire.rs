//! Lines to and from the other end. Nothing here blocks on it, or lets it fill our memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use serde::Serialize;

use super::line::LONGEST;
use crate::error::{Error, Kind, Result};

/// Each end says something this often, since a dead network closes nothing.
pub const BEAT: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(15);

/// What the other end may send in a second, and in a burst. It is not read any faster.
const RATE: f64 = (4 << 20) as f64;
const BURST: f64 = (32 << 20) as f64;
/// A line counts as at least so many bytes.
const LEAST_LINE: usize = 2 << 10;

/// No more mail is offered while this much has yet to be written.
const BUSY: usize = 256 << 10;
const MOST_COMPLAINTS: usize = 4 << 10;

/// Ends the wait of whoever has the [`Pokes`]. Dropping the last one tells that to stop.
#[derive(Clone)]
pub struct Poker(Arc<PipeWriter>);

pub struct Pokes(PipeReader);

pub fn pokes() -> Result<(Poker, Pokes)> {
    let (reader, writer) = io::pipe()?;
    for end in [reader.as_fd(), writer.as_fd()] {
        rustix::io::ioctl_fionbio(end, true).map_err(io::Error::from)?;
    }
    Ok((Poker(Arc::new(writer)), Pokes(reader)))
}

impl Poker {
    pub fn poke(&self) {
        // A full pipe holds a poke already.
        (&*self.0).write_all(&[0]).ok();
    }
}

impl Pokes {
    /// Whether there was one.
    fn take(&self) -> Result<bool> {
        match (&self.0).read(&mut [0; 4096]) {
            Ok(0) => Err(Error::new(Kind::BrokenPipe, "the link is no longer wanted")),
            read => Ok(read.is_ok()),
        }
    }

    pub(super) fn wait(&self, longest: Duration) -> Result<bool> {
        poll(&mut [PollFd::new(&self.0, PollFlags::IN)], longest)?;
        self.take()
    }
}

pub struct Wire {
    input: File,
    output: File,
    /// The standard error of the program that carries the link, and the end of what it has said.
    errors: Option<File>,
    complaints: VecDeque<u8>,
    unread: Vec<u8>,
    /// Whole lines that came together with the greeting.
    early: Vec<Vec<u8>>,
    unsent: VecDeque<u8>,
    heard: Instant,
    /// The bytes that may be read, as of a time.
    allowance: (f64, Instant),
    has_ended: bool,
}

#[derive(Default)]
pub struct Heard {
    pub lines: Vec<Vec<u8>>,
    pub was_poked: bool,
}

impl Wire {
    pub fn new(input: OwnedFd, output: OwnedFd, errors: Option<OwnedFd>) -> Result<Self> {
        for end in [&input, &output].into_iter().chain(&errors) {
            rustix::io::ioctl_fionbio(end, true).map_err(io::Error::from)?;
        }
        let (complaints, unread, unsent) = Default::default();
        let (input, output, errors, now) =
            (input.into(), output.into(), errors.map(File::from), Instant::now());
        Ok(Self {
            input,
            output,
            errors,
            complaints,
            unread,
            early: Vec::new(),
            unsent,
            heard: now,
            allowance: (BURST, now),
            has_ended: false,
        })
    }

    /// It is written during the next [`Self::wait`].
    pub fn send(&mut self, line: &impl Serialize) -> Result<()> {
        serde_json::to_writer(&mut self.unsent, line)?;
        self.unsent.push_back(b'\n');
        Ok(())
    }

    pub(super) fn unsent(&self) -> usize {
        self.unsent.len()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.unsent.len() > BUSY
    }

    /// Whether the other end has closed the link, so that what it last said is the cause.
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// For a line that costs more work than its size tells.
    pub(super) fn charge(&mut self, bytes: usize) {
        self.allowance.0 -= bytes as f64;
    }

    pub(super) fn complaints(&mut self) -> String {
        self.read_complaints();
        String::from_utf8_lossy(self.complaints.make_contiguous()).into_owned()
    }

    /// The next [`Self::wait`] returns them.
    pub(super) fn put_back(&mut self, lines: Vec<Vec<u8>>) {
        self.early = lines;
    }

    /// Writes what it can, and waits for lines or a poke. It may return early with neither.
    pub fn wait(&mut self, pokes: &Pokes, longest: Duration) -> Result<Heard> {
        if !self.early.is_empty() {
            return Ok(Heard { lines: std::mem::take(&mut self.early), was_poked: false });
        }
        let was_busy = self.is_busy();
        self.write();
        let pause = self.pause();
        let mut ends = vec![PollFd::new(&pokes.0, PollFlags::IN)];
        ends.extend((!self.unsent.is_empty()).then(|| PollFd::new(&self.output, PollFlags::OUT)));
        let readable = [&self.input].into_iter().chain(&self.errors).filter(|_| pause.is_none());
        ends.extend(readable.map(|end| PollFd::new(end, PollFlags::IN)));
        let left = pause.unwrap_or(SILENCE.saturating_sub(self.heard.elapsed()));
        poll(
            &mut ends,
            if was_busy && !self.is_busy() { Duration::ZERO } else { longest.min(left) },
        )?;

        let was_poked = pokes.take()?;
        let lines = if pause.is_none() { self.read()? } else { Vec::new() };
        Ok(Heard { lines, was_poked })
    }

    /// Writes the rest, for an end that is about to close.
    pub fn flush(&mut self) {
        crate::os::poll::until(BEAT, || {
            self.write();
            self.unsent.is_empty()
        });
    }

    /// Writes as much as can be written at once.
    pub fn write(&mut self) {
        while !self.unsent.is_empty() {
            match self.output.write(self.unsent.as_slices().0) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // The other end has gone, and reading will tell why.
                Err(_) => self.unsent.clear(),
            }
        }
        self.unsent.shrink_to(4 << 10);
    }

    /// How long until more may be read, if not now.
    fn pause(&mut self) -> Option<Duration> {
        let (bytes, at) = self.allowance;
        self.allowance = ((bytes + at.elapsed().as_secs_f64() * RATE).min(BURST), Instant::now());
        Duration::try_from_secs_f64(-self.allowance.0 / RATE).ok()
    }

    fn read(&mut self) -> Result<Vec<Vec<u8>>> {
        self.read_complaints();
        let mut buffer = [0; 16 << 10];
        let bytes = match self.input.read(&mut buffer) {
            Ok(count @ 1..) => &buffer[..count],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return match self.heard.elapsed() < SILENCE {
                    true => Ok(Vec::new()),
                    false => Err(failed!("it has not answered for {} seconds", SILENCE.as_secs())),
                };
            }
            _ => {
                self.has_ended = true;
                return Err(failed!("it closed the link"));
            }
        };
        self.heard = Instant::now();
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unread.extend(piece);
            lines.extend(piece.ends_with(b"\n").then(|| std::mem::take(&mut self.unread)));
        }
        self.charge(bytes.len().max(lines.len() * LEAST_LINE));
        if self.unread.len() > LONGEST {
            return Err(failed!("it sent a line that is over the limit of 2 MiB"));
        }
        Ok(lines)
    }

    fn read_complaints(&mut self) {
        let mut buffer = [0; 16 << 10];
        match self.errors.as_mut().map(|errors| errors.read(&mut buffer)) {
            Some(Ok(0)) => self.errors = None,
            Some(Ok(count)) => {
                self.charge(count.max(LEAST_LINE));
                self.complaints.extend(&buffer[..count]);
                self.complaints.drain(..self.complaints.len().saturating_sub(MOST_COMPLAINTS));
            }
            _ => {}
        }
    }
}

fn poll(ends: &mut [PollFd], longest: Duration) -> io::Result<()> {
    let timeout = Timespec::try_from(longest).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| rustix::event::poll(ends, Some(&timeout)))?;
    Ok(())
}

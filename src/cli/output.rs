//! Standard output and standard error. A closed pipe is an error to return, never a panic.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec};
use serde::{Serialize, Serializer};

use crate::error::{Context, Error, Kind, Result};
use crate::model::{MailRow, Row, Unbound, Version, text};
use crate::os;
use crate::render::{self, Terminal};

/// Runs `write` on buffered standard output, and flushes it.
pub fn print(
    write: impl FnOnce(&mut BufWriter<StdoutLock<'static>>) -> io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    written(write(&mut out).and_then(|()| out.flush()))
}

/// Names standard output in a failure to write there.
pub fn written(result: io::Result<()>) -> Result<()> {
    result.doing("write to", Path::new("standard output"))
}

/// Fails as a write would if the reader has gone, for a command that may not write for hours.
pub fn check_reader() -> Result<()> {
    let mut out = [PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::OUT)];
    let polled = rustix::event::poll(&mut out, Some(&Timespec::default()));
    if polled.is_ok() && out[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
        return written(Err(io::ErrorKind::BrokenPipe.into()));
    }
    Ok(())
}

pub fn line(text: impl Display) -> Result<()> {
    print(|out| writeln!(out, "{}", text::printable(&text.to_string())))
}

pub fn json(value: &impl Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// The JSON of `list`, which other commands add to.
#[derive(Serialize)]
pub struct Fleet<'a, R = Row> {
    version: Version,
    monitor: &'static str,
    warnings: &'a [String],
    agents: &'a [&'a R],
    pub unbound: &'a [Unbound],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restorable: Option<usize>,
}

impl<'a, R> Fleet<'a, R> {
    pub fn new(monitor: bool, warnings: &'a [String], agents: &'a [&'a R]) -> Self {
        Self {
            version: Version,
            monitor: monitor_word(monitor),
            warnings,
            agents,
            unbound: &[],
            restorable: None,
        }
    }
}

pub fn monitor_word(running: bool) -> &'static str {
    if running { "running" } else { "stopped" }
}

/// Prints each message as it comes, so that they need never all be in memory.
pub fn mail_json(messages: impl IntoIterator<Item = MailRow>) -> Result<()> {
    print(|out| {
        write!(out, r#"{{"version":{},"messages":"#, serde_json::to_string(&Version)?)?;
        serde_json::Serializer::new(&mut *out).collect_seq(messages)?;
        writeln!(out, "}}")
    })
}

/// Mail with its bodies.
pub fn letters(rows: impl IntoIterator<Item = MailRow>, json: bool) -> Result<()> {
    if json {
        return mail_json(rows);
    }
    print(|out| rows.into_iter().try_for_each(|row| write!(out, "{}", render::mail::letter(&row))))
}

/// A line for each message, on what became of it.
pub fn receipts(rows: impl IntoIterator<Item = MailRow>, json: bool) -> Result<()> {
    if json {
        return mail_json(rows);
    }
    print(|out| {
        rows.into_iter().try_for_each(|row| writeln!(out, "{}", render::mail::receipt(&row)))
    })
}

/// For a failure to print receipts, after which a second try would send the mail twice.
pub fn stored(error: Error) -> Error {
    error.hint("the mail is stored all the same; `belfry messages` shows it")
}

pub fn table(rows: &[&Row]) -> Result<()> {
    print(|out| render::agents::write_table(out, rows, Terminal::of_stdout(), os::now()))
}

pub fn note(text: impl Display) {
    remark("note", text);
}

/// A remark for the person, kept out of what scripts read.
pub fn remark(label: &str, text: impl Display) {
    // There is nowhere left to report a failure to write to standard error.
    writeln!(io::stderr(), "{label}: {}", text::printable(&text.to_string())).ok();
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| remark("warning", warning));
}

pub fn report(error: &Error) {
    if error.kind != Kind::BrokenPipe {
        remark("error", error);
        error.hint.iter().for_each(|hint| remark("hint", hint));
    }
}

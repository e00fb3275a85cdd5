//! `hook`. It is run on every tool call, so it skips the parser; and whatever goes wrong, it
//! exits 0 in silence, since anything else would disturb the agent.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use crate::actions::hook;
use crate::agents::payload::{Cli, Payload};
use crate::store::Store;

/// An agent writes the payload at once, but need not close the pipe after it.
const PATIENCE: Duration = Duration::from_millis(800);
const MOST_BYTES: usize = 32 << 20;

/// What agents' hooks call, with the event on standard input
#[derive(clap::Args)]
pub struct Args {
    /// One of claude, codex, gemini, opencode
    kind: Cli,
}

pub fn run(kind: Option<OsString>) -> ExitCode {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    let attempt = || {
        let cli: Cli = kind?.to_str()?.parse().ok()?;
        let payload = read_payload()?;
        hook::handle(&Store::open().ok()?, cli, &payload).ok()
    };
    attempt();
    ExitCode::SUCCESS
}

fn read_payload() -> Option<Payload> {
    let (stdin, start) = (rustix::stdio::stdin(), Instant::now());
    let mut bytes = Vec::with_capacity(16 << 10);
    loop {
        let left = Timespec::try_from(PATIENCE.checked_sub(start.elapsed())?).ok()?;
        let mut pipe = [PollFd::from_borrowed_fd(stdin, PollFlags::IN)];
        let ready =
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut pipe, Some(&left))).ok()?;
        bytes.reserve(bytes.len());
        if ready == 0
            || bytes.len() > MOST_BYTES
            || rustix::io::read(stdin, rustix::buffer::spare_capacity(&mut bytes)).ok()? == 0
        {
            return None;
        }
        if bytes.trim_ascii_end().ends_with(b"}") {
            match serde_json::from_str(
                String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'),
            ) {
                Err(error) if error.is_eof() => {}
                parsed => return parsed.ok(),
            }
        }
    }
}

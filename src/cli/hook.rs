//! `hook`. It is run on every tool call, so it skips the parser; and whatever goes wrong, it
//! exits 0 in silence, since anything else would disturb the agent.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::str::Utf8Chunk;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::suggest;
use crate::actions::hook;
use crate::agents::answer::Printed;
use crate::agents::{HookAnswer, Payload, Profile, Profiles};
use crate::os;
use crate::sources::Shortener;
use crate::store::machine;

/// An agent writes the payload at once, but need not close the pipe after it.
const PATIENCE: Duration = Duration::from_millis(800);
const MOST_BYTES: usize = 32 << 20;

/// What agents' hooks call, with the event on standard input
#[derive(clap::Args)]
pub struct Args {
    /// One of claude, codex, gemini, opencode, or a kind of your own
    #[arg(hide_possible_values = true)]
    #[arg(value_parser = suggest::words(str::parse::<String>, Profiles::built_in_with_hooks()))]
    kind: String,
}

pub fn run(kind: Option<OsString>) -> ExitCode {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    let mut status = ExitCode::SUCCESS;
    let attempt = || {
        let kind = kind?.into_string().ok()?;
        let mut kinds = [kind.clone(), kind.to_ascii_lowercase()].into_iter();
        let profile = kinds
            .find_map(|kind| Some(Profiles::one_without_rules(&kind)).filter(Profile::has_hooks))?;
        let json = read_payload()?;
        if profile.hooks.foreign_variables.iter().any(|name| os::env(name).is_some()) {
            return None;
        }
        let text = String::from_utf8_lossy(&json);
        let payload = Payload::parse(&profile, text.trim_start_matches('\u{feff}'))?;
        let say = |answer: HookAnswer| match answer.printed(&payload) {
            Printed::Json(json) => writeln!(io::stdout(), "{json}"),
            Printed::WakeUp(text) => {
                io::stderr().write_all(text.as_bytes()).map(|()| status = 2.into())
            }
        };
        hook::handle(&machine::open().ok()?, &payload, say).ok()
    };
    attempt();
    status
}

fn read_payload() -> Option<Vec<u8>> {
    let (stdin, mut patience) = (rustix::stdio::stdin(), PATIENCE);
    let (mut piece, mut total) = (Vec::with_capacity(64 << 10), 0);
    let mut json = Shortener::new(usize::MAX);
    while !(json.is_closed() && piece.trim_ascii_end().ends_with(b"}")) {
        let (left, start) = (Timespec::try_from(patience).ok()?, Instant::now());
        let mut pipe = [PollFd::from_borrowed_fd(stdin, PollFlags::IN)];
        let ready = rustix::io::retry_on_intr(|| rustix::event::poll(&mut pipe, Some(&left)));
        ready.ok().filter(|&ready| ready > 0)?;
        patience = patience.saturating_sub(start.elapsed());
        piece.clear();
        total += rustix::io::read(stdin, rustix::buffer::spare_capacity(&mut piece)).ok()?;
        if piece.is_empty() || total >= MOST_BYTES {
            return None;
        }
        // Running out of memory would otherwise abort it, loudly.
        json.bytes.try_reserve(piece.len()).ok()?;
        json.push(&piece);
    }
    // Each byte that is not UTF-8 grows to three.
    let size = |part: Utf8Chunk| part.valid().len() + 3 * part.invalid().len();
    (total < MOST_BYTES / 3 || json.bytes.utf8_chunks().map(size).sum::<usize>() < MOST_BYTES)
        .then_some(json.bytes)
}

//! `hook`. It is run on every tool call, so it skips the parser; and whatever goes wrong, it
//! exits 0 in silence, since anything else would disturb the agent.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::str::Utf8Chunk;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use serde_json::json;

use super::suggest;
use crate::actions::delivery::Answer;
use crate::actions::hook;
use crate::agents::payload::{HookEvent, Payload};
use crate::model::cli::Cli;
use crate::sources::json_size::Shortener;

/// An agent writes the payload at once, but need not close the pipe after it.
const PATIENCE: Duration = Duration::from_millis(800);
const MOST_BYTES: usize = 32 << 20;

/// What agents' hooks call, with the event on standard input
#[derive(clap::Args)]
pub struct Args {
    /// One of claude, codex, gemini, opencode
    #[arg(hide_possible_values = true)]
    #[arg(value_parser = suggest::words(str::parse::<Cli>, Cli::ALL.iter().map(|cli| cli.as_str())))]
    kind: Cli,
}

pub fn run(kind: Option<OsString>) -> ExitCode {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    let mut status = ExitCode::SUCCESS;
    let attempt = || {
        let cli: Cli = kind?.to_str()?.parse().ok()?;
        let payload = read_payload()?;
        let say = |answer: &Answer| print(cli, &payload, answer).map(|code| status = code);
        hook::handle(&crate::store::machine::open().ok()?, cli, &payload, say).ok()
    };
    attempt();
    status
}

/// Says an answer in the form that each agent takes.
fn print(cli: Cli, payload: &Payload, answer: &Answer) -> io::Result<ExitCode> {
    let json = match (cli, answer) {
        (Cli::Opencode, _) => json!(answer),
        // This status alone makes Claude Code start a turn, with standard error as its prompt.
        (_, Answer { wake: Some(text), .. }) => {
            return io::stderr().write_all(text.as_bytes()).map(|()| 2.into());
        }
        (Cli::Codex, _) if payload.event() == Some(HookEvent::Stop) => {
            json!({"decision": "block", "reason": answer.context})
        }
        _ => {
            let mut output = json!({"hookEventName": payload.hook_event_name});
            if let Some(context) = &answer.context {
                output["additionalContext"] = json!(context);
            }
            if let Some(path) = &answer.watch {
                output["watchPaths"] = json!([path.to_string_lossy()]);
            }
            json!({"hookSpecificOutput": output})
        }
    };
    writeln!(io::stdout(), "{json}").map(|()| ExitCode::SUCCESS)
}

fn read_payload() -> Option<Payload> {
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
        .then_some(())?;
    let text = String::from_utf8_lossy(&json.bytes);
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}

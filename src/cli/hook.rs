//! `hook`. It is run on every tool call, so it skips the parser; and whatever goes wrong, it
//! exits 0 in silence, since anything else would disturb the agent.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use super::suggest;
use crate::actions::hook;
use crate::agents::answer::Printed;
use crate::agents::{HookAnswer, Payload, Profile, Profiles};
use crate::os;
use crate::sources::stdin;
use crate::store::machine;

/// What agents' hooks call, with the event on standard input
#[derive(clap::Args)]
pub struct Args {
    /// The kind of agent CLI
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
        let json = stdin::read()?;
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

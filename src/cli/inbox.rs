//! `inbox`.

use std::io::IsTerminal;
use std::time::Duration;

use super::output;
use crate::actions::inbox::Request;
use crate::actions::{self, Context};
use crate::error::{Kind, Result};
use crate::model::parse_duration;

/// Print queued mail, urgent first, and mark it delivered
#[derive(clap::Args)]
pub struct Args {
    /// Whose mail, if not the caller's; ADMIN is the person
    name: Option<String>,
    /// Leave it queued
    #[arg(long)]
    peek: bool,
    /// If there is none, wait for some
    #[arg(long)]
    wait: bool,
    /// Give up waiting after this long, with status 4
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let at_terminal = std::io::stdin().is_terminal() || std::io::stdout().is_terminal();
        let Self { name, peek, wait, timeout, json } = self;
        let wait = wait || timeout.is_some();
        let request = Request { name: name.as_deref(), at_terminal, peek, wait, timeout };
        let read = actions::inbox::inbox(context, &request, |faults, rows| {
            output::warn(faults);
            let mut rows = rows.peekable();
            if rows.peek().is_none() && !json && at_terminal {
                output::note("no mail");
            }
            output::letters(rows, json)
        });
        if read.as_ref().is_err_and(|error| error.kind == Kind::TimedOut) {
            return read.and(output::letters([], json));
        }
        read
    }
}

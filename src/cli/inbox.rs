//! `inbox`.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use super::output;
use crate::actions::inbox::Reading;
use crate::actions::{self, Context};
use crate::error::{Kind, Result};
use crate::model::time::parse_duration;
use crate::model::{MailRow, MailState};
use crate::render;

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
        let mailbox = actions::inbox::own_mailbox(context, self.name.as_deref(), at_terminal)?;
        let (reading, state) = if self.peek {
            (Reading::Peek, MailState::Queued)
        } else {
            (Reading::Take, MailState::Delivered)
        };
        let batch = match self.wait || self.timeout.is_some() {
            true => actions::inbox::await_mail(context, mailbox, reading, self.timeout),
            false => actions::inbox::collect(context, mailbox, reading),
        };
        if batch.as_ref().is_err_and(|error| error.kind == Kind::TimedOut) {
            print_letters([], self.json)?;
        }
        let batch = batch?;
        output::warn(&batch.faults);
        let mut fault = None;
        let whole = batch.mail.iter().map_while(|(entry, _)| {
            actions::messages::reread(context, entry.id, Some(*entry))
                .map_err(|error| fault = Some(error))
                .ok()
        });
        let rows = whole.flatten().map(|(message, _)| MailRow::new(message, state, None));
        print_letters(rows, self.json)?;
        fault.map_or(Ok(()), Err)?;
        if batch.mail.is_empty() && !self.json && at_terminal {
            output::remark("note", "no mail");
        }
        if self.peek { Ok(()) } else { actions::inbox::confirm(context, mailbox, &batch) }
    }
}

pub fn print_letters(rows: impl IntoIterator<Item = MailRow>, json: bool) -> Result<()> {
    if json {
        return output::mail_json(rows);
    }
    output::print(|out| {
        rows.into_iter().try_for_each(|row| out.write_all(render::mail::letter(&row).as_bytes()))
    })
}

//! `messages`.

use std::iter::Peekable;
use std::time::Duration;

use clap::Subcommand;

use super::output;
use crate::actions::messages::Filter;
use crate::actions::{self, Context};
use crate::error::{Error, Result};
use crate::model::{MailRow, parse_duration};
use crate::os;
use crate::render::{self, Terminal};

/// List all mail with its state
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only mail to or from this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this far back, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    since: Option<Duration>,
    /// Only mail that holds this text, in any case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Print one message whole
    Show {
        /// The message's id, or the start of it
        #[arg(value_parser = id)]
        id: String,
    },
    /// Withdraw a message that has not been read
    Cancel {
        /// The message's id, or the start of it
        #[arg(value_parser = id)]
        id: String,
    },
    /// Let what the loop guard holds go on
    Release {
        /// Only mail to or from this agent
        name: Option<String>,
    },
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        match self.action {
            None => self.list(context),
            Some(Action::Show { id }) => {
                let row = [actions::messages::show(context, &id)?];
                output::letters(row.clone(), self.json)?;
                if self.json { Ok(()) } else { output::receipts(row, false) }
            }
            Some(Action::Release { .. }) if self.since.is_some() || self.search.is_some() => {
                Err(Error::usage("`release` takes neither --since nor --search"))
            }
            Some(Action::Release { name }) => {
                let name = name.or(self.agent);
                let mut rows = readable(actions::messages::release(context, name.as_deref())?);
                if rows.peek().is_none() && !self.json {
                    return output::line("The loop guard holds nothing.");
                }
                output::receipts(rows, self.json)
            }
            Some(Action::Cancel { id }) => {
                output::receipts([actions::messages::cancel(context, &id)?], self.json)
            }
        }
    }

    fn list(&self, context: &Context) -> Result<()> {
        let filter = Filter {
            name: self.agent.as_deref(),
            since: self.since,
            search: self.search.as_deref(),
        };
        let mut rows = readable(actions::messages::list(context, filter)?);
        match (self.json, rows.peek().is_none()) {
            (true, _) => output::mail_json(rows),
            (false, true) => output::line("No mail."),
            (false, false) => output::print(|out| {
                render::mail::write_table(out, rows, Terminal::of_stdout(), os::now())
            }),
        }
    }
}

/// A file that cannot be read is a warning, and hides no other.
fn readable(
    rows: impl Iterator<Item = Result<MailRow>>,
) -> Peekable<impl Iterator<Item = MailRow>> {
    rows.filter_map(|row| row.map_err(|fault| output::warn([fault])).ok()).peekable()
}

pub fn id(text: &str) -> Result<String, String> {
    let is_start = (1..=ulid::ULID_LEN).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric());
    is_start.then(|| text.into()).ok_or_else(|| format!("{text:?} is not a message id"))
}

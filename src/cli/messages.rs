//! `messages`.

use std::iter::Peekable;

use clap::Subcommand;

use super::output;
use crate::actions::{self, Context};
use crate::error::Result;
use crate::model::{MailRow, MessageId};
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
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Print one message whole
    Show {
        /// The message's id
        id: MessageId,
    },
    /// Withdraw a message that has not been read
    Cancel {
        /// The message's id
        id: MessageId,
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
                let row = [actions::messages::show(context, id)?];
                output::letters(row.clone(), self.json)?;
                if self.json { Ok(()) } else { output::receipts(row, false) }
            }
            Some(Action::Release { name }) => {
                let mut rows = readable(actions::messages::release(context, name.as_deref())?);
                if rows.peek().is_none() && !self.json {
                    return output::line("The loop guard holds nothing.");
                }
                output::receipts(rows, self.json)
            }
            Some(Action::Cancel { id }) => {
                output::receipts([actions::messages::cancel(context, id)?], self.json)
            }
        }
    }

    fn list(&self, context: &Context) -> Result<()> {
        let mut rows = readable(actions::messages::list(context, self.agent.as_deref())?);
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

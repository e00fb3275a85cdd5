//! `send`.

use std::io::{IsTerminal, Write};

use super::{input, output};
use crate::actions::Context;
use crate::actions::caller::Caller;
use crate::error::{Error, Result};
use crate::fleet::Powers;
use crate::model::envelope::{self, Envelope, Topic};
use crate::model::id::{MessageId, PaneId};
use crate::model::mail::MailRow;
use crate::model::name::AgentName;
use crate::model::registry::Registry;
use crate::model::state::Priority;
use crate::ui;

/// Send mail, and print what became of it
#[derive(clap::Args)]
pub struct Args {
    /// Recipients, separated by commas; or a whole '@FROM -> @TO [TOPIC]: text'
    to: String,
    /// The message, or - for standard input
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// The sender, if not the caller
    #[arg(long, value_name = "NAME")]
    from: Option<AgentName>,
    /// A short label, such as STATUS
    #[arg(long)]
    topic: Option<Topic>,
    /// One of urgent, normal, low
    #[arg(long)]
    priority: Option<Priority>,
    /// The message that this one answers
    #[arg(long, value_name = "ID")]
    reply_to: Option<MessageId>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let registry = context.registry(Powers::Record)?;
        let envelope = self.envelope(context, &registry)?;
        let sent = context.send(&registry, &[envelope], self.reply_to)?;
        print_receipts(&context.follow_up(sent)?, self.json)
    }

    fn envelope(&self, context: &Context, registry: &Registry) -> Result<Envelope> {
        let first = input::text(self.to.clone())?;
        let mut envelope = match envelope::parse_one(&first) {
            Some(whole) if self.text.is_none() => whole,
            _ => Envelope {
                to: first
                    .split(',')
                    .map(|name| recipient(context, registry, name.trim()))
                    .collect::<Result<_>>()?,
                from: self
                    .from
                    .clone()
                    .map_or_else(|| Caller::identify(registry)?.name("--from"), Ok)?,
                topic: None,
                priority: Priority::Normal,
                body: self.body()?,
            },
        };
        envelope.from = self.from.clone().unwrap_or(envelope.from);
        envelope.topic = self.topic.clone().or(envelope.topic);
        envelope.priority = self.priority.unwrap_or(envelope.priority);
        Ok(envelope)
    }

    fn body(&self) -> Result<String> {
        let text = match &self.text {
            // Text may start with a hyphen, but a lone word like this is a mistyped option.
            Some(word) if word.starts_with("--") && !word.contains(char::is_whitespace) => {
                return Err(Error::usage(format!("unknown option {word}")));
            }
            Some(text) => input::text(text.clone())?,
            None if std::io::stdin().is_terminal() => {
                return Err(Error::usage("the message is missing")
                    .hint("give it after the name, or on standard input"));
            }
            None => input::read(None)?,
        };
        Ok(text.trim().into())
    }
}

fn recipient(context: &Context, registry: &Registry, text: &str) -> Result<AgentName> {
    if text.parse::<PaneId>().is_ok() {
        return Ok(context.find(registry, text)?.name.clone());
    }
    text.parse().map_err(|cause| {
        Error::failed(cause)
            .hint("write `belfry send NAME 'text'`, or `belfry send '@FROM -> @TO [TOPIC]: text'`")
    })
}

pub fn print_receipts(rows: &[MailRow], json: bool) -> Result<()> {
    if json {
        return output::mail_json(rows);
    }
    output::print(|out| rows.iter().try_for_each(|row| writeln!(out, "{}", ui::mail::receipt(row))))
}

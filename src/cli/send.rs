//! `send`.

use std::io::IsTerminal;
use std::time::Duration;

use serde_json::json;

use super::{arguments, input, output, suggest};
use crate::actions::send::{Draft, Recipient, Sent};
use crate::actions::{self, Context};
use crate::error::{Error, Result};
use crate::model::{
    AgentName, Envelope, MailState, Priority, Topic, Version, envelope, parse_duration,
};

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
    #[arg(long, hide_possible_values = true)]
    #[arg(value_parser = suggest::words(str::parse::<Priority>, Priority::ALL.iter().map(|p| p.as_str())))]
    priority: Option<Priority>,
    /// The message that this one answers
    #[arg(long, value_name = "ID")]
    #[arg(value_parser = super::messages::id)]
    reply_to: Option<String>,
    /// Send this template from the settings, or restore, distill or status
    #[arg(long, value_name = "NAME", conflicts_with = "text")]
    template: Option<String>,
    /// Return only once it has got this far
    #[arg(long, value_enum, value_name = "STATE")]
    wait: Option<Receipt>,
    /// Give up waiting after this long, with status 4
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "wait")]
    timeout: Option<Duration>,
    /// Type it into the recipient's pane
    #[arg(long)]
    keys: bool,
    /// With --keys: as for `type`
    #[arg(long, requires = "keys")]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Receipt {
    Delivered,
    Answered,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let show = |Sent { rows, answers }| match answers {
            Some(answers) if self.json => {
                output::json(&json!({"version": Version, "messages": rows, "answers": answers}))
            }
            Some(answers) => {
                output::receipts(rows, false).and_then(|()| output::letters(answers, false))
            }
            None => output::receipts(rows, self.json),
        };
        actions::send::send(context, &self.draft()?, |sent| show(sent).map_err(output::stored))
    }

    fn draft(&self) -> Result<Draft> {
        let first = input::text(self.to.clone())?;
        let given = match envelope::parse_one(&first).filter(|_| self.text.is_none()) {
            Some(Envelope { from, to, topic, priority, body }) => {
                let to = to.into_iter().map(Recipient::Name).collect();
                Draft {
                    to,
                    from: Some(from),
                    topic,
                    priority,
                    body: Some(body),
                    ..Draft::default()
                }
            }
            None => Draft {
                to: first.split(',').map(|name| recipient(name.trim())).collect::<Result<_>>()?,
                body: self.template.is_none().then(|| self.body()).transpose()?,
                ..Draft::default()
            },
        };
        Ok(Draft {
            from: self.from.clone().or(given.from),
            topic: self.topic.clone().or(given.topic),
            priority: self.priority.unwrap_or(given.priority),
            template: self.template.clone(),
            reply_to: self.reply_to.clone(),
            keys: self.keys,
            force: self.force,
            wait: self.wait.map(|receipt| match receipt {
                Receipt::Delivered => MailState::Delivered,
                Receipt::Answered => MailState::Answered,
            }),
            timeout: self.timeout,
            ..given
        })
    }

    fn body(&self) -> Result<String> {
        let text = match &self.text {
            Some(text) => {
                arguments::check_is_no_option(text)?;
                input::text(text.clone())?
            }
            None if std::io::stdin().is_terminal() => {
                return Err(Error::usage("the message is missing")
                    .hint("give it after the name, or on standard input"));
            }
            None => input::read(None)?,
        };
        Ok(text.trim().into())
    }
}

fn recipient(text: &str) -> Result<Recipient> {
    let pane = text.parse().map(Recipient::Pane);
    pane.or_else(|_| AgentName::address(text).map(Recipient::Name)).map_err(|cause| {
        Error::failed(cause)
            .hint("write `belfry send NAME 'text'`, or `belfry send '@FROM -> @TO [TOPIC]: text'`")
    })
}

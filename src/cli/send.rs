//! `send`.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use serde_json::json;

use super::{inbox, input, output, suggest};
use crate::actions::caller::Caller;
use crate::actions::{self, Context};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::team::Leads;
use crate::model::time::parse_duration;
use crate::model::{
    AgentName, Envelope, MailRow, MailState, Message, MessageId, PaneId, Priority, Registry, Topic,
    Version, envelope,
};
use crate::render;
use crate::settings::{self, Settings};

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
    reply_to: Option<MessageId>,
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
        let registry = actions::look::registry(context, Access::Record)?;
        let caller = Caller::identify(&registry)?;
        let envelope = self.envelope(context, &registry, &caller)?;
        let mut messages =
            actions::send::address(context, &registry, &caller, &[envelope], self.reply_to)?;
        let leads = Leads::of(&registry);
        for message in &mut messages {
            message.wants_reply |= self.wait == Some(Receipt::Answered);
            if self.template.is_some() {
                let lead = registry.get(message.mailbox).and_then(|agent| leads.above(agent));
                message.body =
                    settings::fill(&message.body, &message.to, lead.map(|lead| &lead.name));
            }
        }
        let (sent, typed) = match &messages[..] {
            _ if !self.keys => (actions::send::dispatch(context, messages)?, Ok(())),
            [message] => match actions::typing::type_message(context, message, self.force) {
                Err(error) if error.kind != Kind::TimedOut => return Err(error),
                typed => (messages, typed),
            },
            _ => return Err(Error::usage("--keys types to one agent at a time")),
        };
        let Some(receipt) = self.wait.filter(|_| typed.is_ok()) else {
            return print_receipts(actions::send::follow_up(context, sent)?, self.json).and(typed);
        };
        let state =
            if receipt == Receipt::Answered { MailState::Answered } else { MailState::Delivered };
        let reached = actions::wait::await_receipts(context, &sent, state, self.timeout);
        self.print_with_answers(context, sent)?;
        reached?.then_some(()).ok_or_else(|| {
            Error::new(Kind::TimedOut, format!("the mail is stored, but was not {state} in time"))
        })
    }

    fn print_with_answers(&self, context: &Context, sent: Vec<Message>) -> Result<()> {
        let (batch, taker) = match self.wait {
            Some(Receipt::Answered) => actions::wait::answers_to(context, &sent)?,
            _ => Default::default(),
        };
        let state = if taker.is_some() { MailState::Delivered } else { MailState::Queued };
        let answers: Vec<_> =
            batch.messages().map(|answer| MailRow::new(answer.clone(), state, None)).collect();
        let rows = actions::send::follow_up(context, sent)?;
        if self.json {
            output::json(&json!({"version": Version, "messages": rows, "answers": answers}))?;
        } else {
            print_receipts(rows, false).and_then(|()| inbox::print_letters(answers, false))?;
        }
        taker.map_or(Ok(()), |mailbox| actions::inbox::confirm(context, mailbox, &batch))
    }

    fn envelope(
        &self,
        context: &Context,
        registry: &Registry,
        caller: &Caller,
    ) -> Result<Envelope> {
        let first = input::text(self.to.clone())?;
        let mut envelope = match envelope::parse_one(&first) {
            Some(whole) if self.text.is_none() => whole,
            _ => Envelope {
                to: first
                    .split(',')
                    .map(|name| recipient(context, registry, name.trim()))
                    .collect::<Result<_>>()?,
                from: self.from.clone().map_or_else(|| caller.name("--from"), Ok)?,
                topic: self.template.as_ref().and_then(|name| name.to_uppercase().parse().ok()),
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
        if let Some(name) = &self.template {
            let unknown = || {
                Error::failed(format!("no template is named {name:?}"))
                    .hint("add it under [templates] in the settings")
            };
            return Settings::load()?.template(name).map(String::from).ok_or_else(unknown);
        }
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

pub fn print_receipts(rows: impl IntoIterator<Item = MailRow>, json: bool) -> Result<()> {
    if json {
        return output::mail_json(rows);
    }
    output::print(|out| {
        rows.into_iter().try_for_each(|row| writeln!(out, "{}", render::mail::receipt(&row)))
    })
}

//! A message on its way to one recipient.

use serde::{Deserialize, Serialize};

use super::envelope::{self, Envelope, Topic};
use super::id::{AgentId, MessageId};
use super::lifecycle::Task;
use super::name::{AgentName, HostName};
use super::record::Record;
use super::state::{Priority, words};
use super::time::{Time, whole_seconds};
use super::version::Version;
use crate::error::Result;

pub const MAX_BODY: usize = 256 << 10;
pub const MAX_QUEUED: usize = 10_000;
/// For an agent of another host, whose mailbox must keep room for senders there.
pub const MAX_QUEUED_ABROAD: usize = 4_000;
words! {
    MailState {
        Queued = "queued",
        Delivered = "delivered",
        Answered = "answered",
        Undeliverable = "undeliverable",
        Cancelled = "cancelled",
    }
}

words! {
    MailKind {
        /// Written by an agent or the person.
        Letter = "letter",
        /// News of a worker or of other mail. Reading it is not new work.
        Notice = "notice",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub version: Version,
    pub id: MessageId,
    pub kind: MailKind,
    pub from: AgentName,
    /// The mailbox that hears if this cannot be delivered.
    pub sender: Option<AgentId>,
    /// The agent that sent it under another name.
    pub via: Option<AgentName>,
    pub to: AgentName,
    pub mailbox: AgentId,
    /// It was sent to `@ORCHESTRATOR`, so it goes to whoever takes that role next.
    pub for_role: bool,
    /// Why it did not go where it was addressed.
    pub note: Option<String>,
    pub topic: Option<Topic>,
    pub priority: Priority,
    pub body: String,
    pub sent: Time,
    pub reply_to: Option<MessageId>,
    /// Every message that this one answers.
    pub answers: Vec<MessageId>,
    /// If the turn that this begins ends without an envelope, its reply is the answer.
    pub wants_reply: bool,
    /// How many messages in a row, each written in answer to the last, end in this one.
    pub depth: u32,
    /// The loop guard holds it.
    pub parked: bool,
    /// The person wrote it, and no agent in their name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_person: bool,
    /// The link that it came by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub came_from: Option<HostName>,
}

/// Where one copy of a message goes.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipient {
    pub name: AgentName,
    pub mailbox: AgentId,
    pub for_role: bool,
    pub note: Option<String>,
}

impl Recipient {
    pub fn new(name: &AgentName, mailbox: AgentId) -> Self {
        Self { name: name.clone(), mailbox, for_role: false, note: None }
    }

    /// The person, for the mail of an orchestrator that has gone.
    pub fn for_want_of(lead: &AgentName) -> Self {
        Self { note: Some(format!("{lead} has gone, and has no successor")), ..Self::admin() }
    }

    pub fn of(agent: &Record) -> Self {
        Self::new(&agent.name, agent.id)
    }

    /// An orchestrator, or whoever takes its place.
    pub fn role_of(lead: &Record) -> Self {
        Self { for_role: true, ..Self::of(lead) }
    }

    pub fn admin() -> Self {
        Self::new(&AgentName::admin(), AgentId::ADMIN)
    }
}

impl Message {
    /// A notice from belfry itself, to be adjusted with `..`.
    pub fn notice(id: MessageId, to: Recipient, topic: &'static str, body: String) -> Self {
        Self {
            version: Version,
            id,
            kind: MailKind::Notice,
            from: AgentName::belfry(),
            sender: None,
            via: None,
            to: to.name,
            mailbox: to.mailbox,
            for_role: to.for_role,
            note: to.note,
            topic: Some(Topic::fixed(topic)),
            priority: Priority::Normal,
            body,
            sent: id.time(),
            reply_to: None,
            answers: Vec::new(),
            wants_reply: false,
            depth: 0,
            parked: false,
            by_person: false,
            came_from: None,
        }
    }

    /// What a sandbox may send: an agent's letter, and nothing in the person's or belfry's name.
    pub fn check_unverified(&self) -> Result<()> {
        if self.from.is_reserved() || self.by_person || self.kind != MailKind::Letter {
            return Err(failed!("mail from a sandbox cannot be from ADMIN or BELFRY"));
        }
        if self.from.host().is_some() || self.came_from.is_some() {
            return Err(failed!("mail from a sandbox cannot be from another host"));
        }
        check_body(&self.body)
    }

    /// Whether reading it gives an agent something to do.
    pub fn is_work(&self) -> bool {
        self.kind == MailKind::Letter && self.priority != Priority::Low && !self.is_lifecycle_task()
    }

    /// Restoring and distilling a context take a turn, but are not work.
    pub fn is_lifecycle_task(&self) -> bool {
        self.topic.as_ref().is_some_and(|topic| Task::ALL.iter().any(|task| topic.is(task.topic())))
    }
}

pub fn check_body(body: &str) -> Result<()> {
    if body.len() > MAX_BODY {
        let error = failed!("the message is longer than the limit of 256 KiB");
        return Err(error.hint("put the text in a file and send its path"));
    }
    if body.trim().is_empty() {
        return Err(failed!("the message is empty"));
    }
    Ok(())
}

/// A message as commands print it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MailRow {
    /// `None` for mail that was only parsed.
    pub id: Option<MessageId>,
    pub from: AgentName,
    pub to: AgentName,
    pub via: Option<AgentName>,
    pub topic: Option<Topic>,
    pub priority: Priority,
    pub body: String,
    pub sent: Option<Time>,
    pub reply_to: Option<MessageId>,
    pub state: Option<MailState>,
    pub held: Option<String>,
    pub note: Option<String>,
}

impl MailRow {
    pub fn new(message: Message, state: MailState, held: Option<String>) -> Self {
        Self {
            id: Some(message.id),
            from: message.from,
            to: message.to,
            via: message.via,
            topic: message.topic,
            priority: message.priority,
            body: message.body,
            sent: Some(whole_seconds(message.sent)),
            reply_to: message.reply_to,
            state: Some(state),
            held,
            note: message.note,
        }
    }

    /// One row for each recipient of an envelope that has not been routed.
    pub fn parsed(envelope: &Envelope) -> impl Iterator<Item = Self> {
        envelope.to.iter().map(|to| Self {
            id: None,
            from: envelope.from.clone(),
            to: to.clone(),
            via: None,
            topic: envelope.topic.clone(),
            priority: envelope.priority,
            body: envelope.body.clone(),
            sent: None,
            reply_to: None,
            state: None,
            held: None,
            note: None,
        })
    }

    pub fn heading(&self) -> String {
        envelope::heading(&self.from, &self.to, self.topic.as_ref(), self.priority)
    }
}

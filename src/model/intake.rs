//! The mail that an agent has been given lately, which decides what its own mail answers.

use serde::{Deserialize, Serialize};

use super::declaration::Declaration;
use super::envelope::Topic;
use super::id::{AgentId, MessageId};
use super::mail::{MailKind, Message};
use super::state::{Priority, State};
use super::time::Time;
use super::version::Version;

/// An agent that reads without ever answering must not grow this for ever.
const MOST_LETTERS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Intake {
    pub version: Version,
    /// When it last got anything that an agent CLI would spend a turn on.
    pub delivered: Option<Time>,
    /// When it last got mail that gives it work.
    pub work: Option<Time>,
    /// When `spawn` started it with what looks like a prompt.
    pub spawned: Option<Time>,
    /// What it has read lately.
    pub letters: Vec<Letter>,
    /// How many messages in a row, each written in answer to the last, led to this turn.
    pub depth: u32,
}

/// A message that has been read, and may be answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub id: MessageId,
    pub sender: Option<AgentId>,
    pub topic: Option<Topic>,
    pub wants_reply: bool,
}

impl Intake {
    /// What it writes next is no link in any chain of mail.
    pub fn begin_afresh(&mut self) {
        self.depth = 0;
    }

    /// Whether this turn's reply goes back to someone, if it holds no envelope.
    pub fn owes_a_reply(&self) -> bool {
        self.letters.iter().any(|letter| letter.wants_reply)
    }

    /// Later mail may still answer these letters, but no later reply is their answer by itself.
    pub fn end_turn(&mut self) {
        self.letters.retain(|letter| letter.sender.is_some());
        self.letters.iter_mut().for_each(|letter| letter.wants_reply = false);
    }

    /// Starts the count again if the agent has signalled a completion since it got its mail.
    #[must_use]
    pub fn given(mut self, signal: Option<&Declaration>) -> Self {
        if signal.is_some_and(|last| last.state == State::Done && Some(last.at) >= self.delivered) {
            self.begin_afresh();
        }
        self
    }

    pub fn take<'a>(&mut self, messages: impl Iterator<Item = &'a Message> + Clone, now: Time) {
        let pressing = messages.clone().filter(|message| message.priority != Priority::Low);
        match pressing.map(|message| message.depth).max() {
            Some(depth) => (self.depth, self.delivered) = (depth, Some(now)),
            // Low mail ends an `inbox --wait`, so it can make a chain too. It never breaks one.
            None => self.depth = messages.clone().map(|low| low.depth).fold(self.depth, u32::max),
        }
        if messages.clone().any(Message::is_work) {
            self.work = Some(now);
        }
        self.letters.extend(messages.map(|message| Letter {
            id: message.id,
            sender: message.sender,
            topic: message.topic.clone(),
            wants_reply: message.wants_reply,
        }));
        self.letters.drain(..self.letters.len().saturating_sub(MOST_LETTERS));
    }

    /// Marks a message that this agent is sending with its depth and with what it answers.
    pub fn stamp(&self, message: &mut Message, hop_limit: u32) {
        message.depth = self.depth.saturating_add(1);
        message.parked = message.depth > hop_limit && message.mailbox != AgentId::ADMIN;
        if message.kind != MailKind::Letter {
            return;
        }
        let is_answered = |letter: &&Letter| {
            letter.sender == Some(message.mailbox)
                || message.is_chore() && letter.topic == message.topic
        };
        if message.reply_to.is_none() {
            message.answers =
                self.letters.iter().filter(is_answered).map(|letter| letter.id).collect();
            message.reply_to = message.answers.last().copied();
        }
    }
}

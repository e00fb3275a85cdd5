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
pub struct RecentMail {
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
    /// The turn that is under way, if mail began it or it goes on in the background.
    #[serde(default = "Turn::unrecorded")]
    pub turn: Option<Turn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    conversation: Option<String>,
    by_mail: bool,
    /// Mail began it while a person's turn was in the background.
    #[serde(default)]
    beside_person: bool,
    /// When it began, or else went into the background.
    since: Option<Time>,
}

impl Turn {
    fn new(conversation: &str, at: Time) -> Self {
        let conversation = Some(conversation.into());
        Self { conversation, by_mail: false, beside_person: false, since: Some(at) }
    }

    /// The first release did not record the turn, and owed a reply in any.
    fn unrecorded() -> Option<Self> {
        Some(Self { conversation: None, by_mail: true, beside_person: false, since: None })
    }
}

/// One change to a [`RecentMail`]. Making a series of them again changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Update {
    Read {
        at: Time,
        letters: Vec<Letter>,
        depth: u32,
        is_pressing: bool,
        is_work: bool,
    },
    /// These messages are the prompt of a turn.
    MailBeganTurn {
        conversation: String,
        at: Time,
        mail: Vec<MessageId>,
    },
    /// The turn has yielded to work in the background, and will go on.
    TurnYielded {
        conversation: String,
        at: Time,
    },
    TurnEnded,
    /// The turn was cut short at this time. Mail that came later is not affected.
    TurnCut(Time),
    /// What it writes next is no link in any chain of mail.
    ChainEnded,
    Typed(Time),
    Spawned(Option<Time>),
}

impl Update {
    pub fn read<'a>(messages: impl Iterator<Item = &'a Message> + Clone, at: Time) -> Self {
        let pressing = messages.clone().filter(|message| message.priority != Priority::Low);
        let depth = pressing.map(|message| message.depth).max();
        let letter = |message: &Message| Letter {
            id: message.id,
            sender: message.sender,
            topic: message.topic.clone(),
            wants_reply: message.wants_reply,
        };
        Self::Read {
            at,
            is_pressing: depth.is_some(),
            depth: depth.or(messages.clone().map(|low| low.depth).max()).unwrap_or_default(),
            is_work: messages.clone().any(Message::is_work),
            letters: messages
                .clone()
                .skip(messages.count().saturating_sub(MOST_LETTERS))
                .map(letter)
                .collect(),
        }
    }
}

/// A message that has been read, and may be answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub id: MessageId,
    pub sender: Option<AgentId>,
    pub topic: Option<Topic>,
    pub wants_reply: bool,
}

impl RecentMail {
    pub fn apply(&mut self, update: &Update) {
        match update {
            Update::Read { at, letters, depth, is_pressing, is_work } => {
                // Low mail ends an `inbox --wait`, so it can make a chain too. It never breaks one.
                self.depth = if *is_pressing { *depth } else { self.depth.max(*depth) };
                self.delivered = is_pressing.then_some(*at).or(self.delivered);
                self.work = is_work.then_some(*at).or(self.work);
                self.letters.retain(|known| letters.iter().all(|new| new.id != known.id));
                self.letters.extend_from_slice(letters);
                self.letters.drain(..self.letters.len().saturating_sub(MOST_LETTERS));
            }
            Update::MailBeganTurn { conversation, at, mail } => {
                let before = self.turn_in(conversation).map(|turn| turn.by_mail);
                if before != Some(true) {
                    self.end_turn(mail);
                    let beside_person = before.is_some();
                    self.turn =
                        Some(Turn { by_mail: true, beside_person, ..Turn::new(conversation, *at) });
                }
            }
            Update::TurnYielded { conversation, at } => {
                if self.is_beside_person(conversation) {
                    self.end_turn(&[]);
                }
                if self.turn_in(conversation).is_none() {
                    self.turn = Some(Turn::new(conversation, *at));
                }
            }
            Update::TurnCut(at) if !self.is_cut_by(*at) => {}
            Update::TurnEnded | Update::TurnCut(_) => self.end_turn(&[]),
            Update::ChainEnded => self.depth = 0,
            Update::Typed(at) => self.delivered = Some(*at),
            Update::Spawned(at) => self.spawned = *at,
        }
    }

    /// As a reply in this conversation sees it. Only a turn that mail began answers that mail:
    /// any other answers the person, whatever mail came along.
    #[must_use]
    pub fn for_reply_in(mut self, conversation: &str) -> Self {
        if !self.turn_in(conversation).is_some_and(|turn| turn.by_mail) {
            self.letters.iter_mut().for_each(|letter| letter.wants_reply = false);
        }
        self
    }

    /// Whether this turn's reply goes back to someone, if it holds no envelope.
    pub fn owes_a_reply(&self) -> bool {
        self.letters.iter().any(|letter| letter.wants_reply)
    }

    /// The letter that this turn is for, if mail began it.
    pub fn began_turn(&self) -> Option<&Letter> {
        self.turn.as_ref().filter(|turn| turn.by_mail)?;
        self.letters.iter().max_by_key(|letter| letter.wants_reply)
    }

    /// Whether the work in the background is a person's. The next reply is then the mail's answer,
    /// since a later one would be about that work.
    pub fn is_beside_person(&self, conversation: &str) -> bool {
        self.turn_in(conversation).is_some_and(|turn| turn.beside_person)
    }

    /// Whether an interruption at this time came in the turn that is on record.
    pub fn is_cut_by(&self, at: Time) -> bool {
        self.turn.as_ref().is_some_and(|turn| Some(at) > self.delivered.max(turn.since))
    }

    fn turn_in(&self, conversation: &str) -> Option<&Turn> {
        let is_there =
            |turn: &&Turn| turn.conversation.as_ref().is_none_or(|own| own == conversation);
        self.turn.as_ref().filter(is_there)
    }

    /// Later mail may still answer these letters, but no later reply is their answer by itself.
    /// `next` is the mail that begins the next turn.
    fn end_turn(&mut self, next: &[MessageId]) {
        self.turn = None;
        self.letters.retain(|letter| letter.sender.is_some() || next.contains(&letter.id));
        self.letters.iter_mut().for_each(|letter| letter.wants_reply &= next.contains(&letter.id));
    }

    /// Starts the count again if the agent has signalled a completion since it got its mail.
    #[must_use]
    pub fn given(mut self, signal: Option<&Declaration>) -> Self {
        if signal.is_some_and(|last| last.state == State::Done && Some(last.at) >= self.delivered) {
            self.depth = 0;
        }
        self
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
                || message.is_lifecycle_task() && letter.topic == message.topic
        };
        if message.reply_to.is_none() {
            message.answers =
                self.letters.iter().filter(is_answered).map(|letter| letter.id).collect();
            message.reply_to = message.answers.last().copied();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;

    #[test]
    fn what_came_before_a_turn_does_not_cut_it_short() {
        let (mut recent, conversation) = (RecentMail::default(), "c".into());
        recent.apply(&Update::MailBeganTurn { conversation, at: at(10), mail: Vec::new() });
        assert!(!recent.is_cut_by(at(5)) && recent.is_cut_by(at(15)));
    }
}

//! Mail as threads: the person's own first, then the rest of the fleet's.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::list::{Entry, List};
use super::request::Draft;
use super::search::Search;
use crate::error::Result;
use crate::model::name::{ADMIN, BELFRY};
use crate::model::{AgentId, AgentName, MailState, Message, MessageId, text};

/// The filter reads this much of each body.
const SEARCHED: usize = 4096;

#[derive(Clone, Debug)]
pub struct Mail {
    pub message: Arc<Message>,
    pub state: MailState,
}

/// A message with its replies, and whatever else the same two wrote under the same topic.
pub struct Thread {
    /// Oldest first, and never empty.
    pub messages: Vec<Mail>,
}

pub struct Threads {
    pub all: Vec<Thread>,
    /// Holds places in `all`.
    pub list: List<MessageId, usize>,
    pub is_loaded: bool,
    search: Search,
}

impl Mail {
    pub fn is_unread(&self) -> bool {
        self.state == MailState::Queued && self.message.mailbox == AgentId::ADMIN
    }
}

impl Thread {
    pub fn id(&self) -> MessageId {
        self.messages[0].message.id
    }

    pub fn last(&self) -> &Mail {
        &self.messages[self.messages.len() - 1]
    }

    pub fn unread(&self) -> impl Iterator<Item = &Mail> {
        self.messages.iter().filter(|mail| mail.is_unread())
    }

    /// The other party, in a thread of the person's; else both.
    pub fn title(&self) -> String {
        let Message { from, to, topic, .. } = &*self.messages[0].message;
        let topic = topic.as_ref().map(|topic| format!(" [{topic}]")).unwrap_or_default();
        let both_ways = self.messages.iter().any(|mail| mail.message.from == *to);
        text::one_line(&match (from.is(ADMIN), to.is(ADMIN)) {
            (true, _) => format!("{to}{topic}"),
            (_, true) => format!("{from}{topic}"),
            _ => format!("{from} {} {to}{topic}", if both_ways { '↔' } else { '→' }),
        })
    }

    /// To whoever last wrote in the thread, else to whom it was written.
    pub fn reply(&self) -> Result<Draft> {
        let is_agent = |name: &AgentName| !name.is(ADMIN) && !name.is(BELFRY);
        let mut messages = self.messages.iter().rev().map(|mail| &*mail.message);
        let last = &*self.last().message;
        let draft = match messages.find(|message| is_agent(&message.from)) {
            Some(theirs) => Draft {
                // Mail between agents is not the person's to mark as answered.
                reply_to: (theirs.mailbox == AgentId::ADMIN).then_some(theirs.id),
                ..Draft::new(&theirs.from, theirs.sender.filter(|&id| id != AgentId::ADMIN))
            },
            None if is_agent(&last.to) => Draft::new(&last.to, Some(last.mailbox)),
            None => return Err(failed!("this is a notice from belfry, which reads no mail")),
        };
        Ok(Draft { topic: last.topic.clone(), ..draft })
    }

    fn is_own(&self) -> bool {
        self.messages.iter().any(|l| l.message.from.is(ADMIN) || l.message.to.is(ADMIN))
    }
}

impl Threads {
    pub fn new() -> Self {
        Self { all: Vec::new(), list: List::new(None), is_loaded: false, search: Search::default() }
    }

    pub fn selected(&self) -> Option<&Thread> {
        self.all.get(*self.list.selected()?)
    }

    /// Takes messages in the order of sending.
    pub fn load(&mut self, messages: Vec<Mail>, filter: &str) {
        let (mut by_id, mut by_subject) = (HashMap::new(), HashMap::new());
        self.all.clear();
        for mail in messages {
            let Message { id, from, to, topic, reply_to, .. } = &*mail.message;
            let mut pair = [from, to].map(|name| name.as_str().to_ascii_lowercase());
            pair.sort();
            let subject = (pair, topic.as_ref().map(|topic| topic.to_string().to_uppercase()));
            let parent = reply_to.and_then(|parent| by_id.get(&parent).copied());
            let index =
                parent.unwrap_or_else(|| *by_subject.entry(subject).or_insert(self.all.len()));
            by_id.insert(*id, index);
            match self.all.get_mut(index) {
                Some(thread) => thread.messages.push(mail),
                None => self.all.push(Thread { messages: vec![mail] }),
            }
        }
        self.all.sort_by_key(|thread| Reverse(thread.last().message.id));
        self.arrange(filter);
        self.is_loaded = true;
    }

    pub fn select_unread(&mut self) {
        if let Some(thread) = self.all.iter().find(|thread| thread.unread().next().is_some()) {
            self.list.select(thread.id());
        }
    }

    pub fn arrange(&mut self, filter: &str) {
        self.search.look_for(filter);
        let mut entries = Vec::new();
        for (heading, own) in [("Inbox", true), ("Between agents", false)] {
            let mut matches = |thread: &Thread| {
                let words = thread.messages.iter().flat_map(|mail| {
                    [mail.state.as_str(), text::prefix(&mail.message.body, SEARCHED)]
                });
                self.search.find(&thread.title(), &[], &words.collect::<Vec<_>>()).is_some()
            };
            let found =
                self.all.iter().enumerate().filter(|(_, t)| t.is_own() == own && matches(t));
            let found: Vec<_> = found.map(|(index, t)| Entry::Item(t.id(), index)).collect();
            let heading = Entry::Heading { title: heading.into(), note: String::new() };
            entries.extend((!found.is_empty()).then_some(heading).into_iter().chain(found));
        }
        self.list.replace(entries);
    }
}

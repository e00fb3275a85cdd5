//! Mail as conversations: the person's own first, then the rest of the fleet's.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::cursor::Cursor;
use super::search::Search;
use crate::model::name::ADMIN;
use crate::model::{AgentId, MailState, Message, MessageId, text};

/// The filter reads this much of each body.
const SEARCHED: usize = 4096;

#[derive(Clone, Debug)]
pub struct Letter {
    pub message: Arc<Message>,
    pub state: MailState,
}

/// A message with its replies, and whatever else the same two wrote under the same topic.
pub struct Thread {
    /// Oldest first, and never empty.
    pub letters: Vec<Letter>,
}

pub enum Entry {
    Heading(&'static str),
    Thread(usize),
}

pub struct Threads {
    pub all: Vec<Thread>,
    pub entries: Vec<Entry>,
    pub cursor: Cursor<MessageId>,
    pub is_loaded: bool,
    search: Search,
}

impl Letter {
    pub fn is_unread(&self) -> bool {
        self.state == MailState::Queued && self.message.mailbox == AgentId::ADMIN
    }
}

impl Thread {
    pub fn id(&self) -> MessageId {
        self.letters[0].message.id
    }

    pub fn last(&self) -> &Letter {
        &self.letters[self.letters.len() - 1]
    }

    pub fn unread(&self) -> impl Iterator<Item = &Letter> {
        self.letters.iter().filter(|letter| letter.is_unread())
    }

    /// The other party, in a thread of the person's; else both.
    pub fn title(&self) -> String {
        let Message { from, to, topic, .. } = &*self.letters[0].message;
        let topic = topic.as_ref().map(|topic| format!(" [{topic}]")).unwrap_or_default();
        let both_ways = self.letters.iter().any(|letter| letter.message.from == *to);
        text::one_line(&match (from.is(ADMIN), to.is(ADMIN)) {
            (true, _) => format!("{to}{topic}"),
            (_, true) => format!("{from}{topic}"),
            _ => format!("{from} {} {to}{topic}", if both_ways { '↔' } else { '→' }),
        })
    }

    fn is_own(&self) -> bool {
        self.letters.iter().any(|l| l.message.from.is(ADMIN) || l.message.to.is(ADMIN))
    }
}

impl Threads {
    pub fn new() -> Self {
        let (cursor, search) = (Cursor::on(None), Search::default());
        Self { all: Vec::new(), entries: Vec::new(), cursor, is_loaded: false, search }
    }

    pub fn selected(&self) -> Option<&Thread> {
        match self.entries.get(self.cursor.position()?)? {
            Entry::Thread(index) => self.all.get(*index),
            Entry::Heading(_) => None,
        }
    }

    /// Takes letters in the order of sending.
    pub fn sort(&mut self, letters: Vec<Letter>, filter: &str) {
        let (mut by_id, mut by_subject) = (HashMap::new(), HashMap::new());
        self.all.clear();
        for letter in letters {
            let Message { id, from, to, topic, reply_to, .. } = &*letter.message;
            let mut pair = [from, to].map(|name| name.as_str().to_ascii_lowercase());
            pair.sort();
            let subject = (pair, topic.as_ref().map(|topic| topic.to_string().to_uppercase()));
            let parent = reply_to.and_then(|parent| by_id.get(&parent).copied());
            let index =
                parent.unwrap_or_else(|| *by_subject.entry(subject).or_insert(self.all.len()));
            by_id.insert(*id, index);
            match self.all.get_mut(index) {
                Some(thread) => thread.letters.push(letter),
                None => self.all.push(Thread { letters: vec![letter] }),
            }
        }
        self.all.sort_by_key(|thread| Reverse(thread.last().message.id));
        self.arrange(filter);
        self.is_loaded = true;
    }

    pub fn select_unread(&mut self) {
        if let Some(thread) = self.all.iter().find(|thread| thread.unread().next().is_some()) {
            self.cursor.select(thread.id());
        }
    }

    pub fn arrange(&mut self, filter: &str) {
        self.search.look_for(filter);
        self.entries.clear();
        for (heading, own) in [("Inbox", true), ("Between agents", false)] {
            let mut matches = |thread: &Thread| {
                let words = thread.letters.iter().flat_map(|letter| {
                    [letter.state.as_str(), text::prefix(&letter.message.body, SEARCHED)]
                });
                self.search.find(&thread.title(), &[], &words.collect::<Vec<_>>()).is_some()
            };
            let found =
                self.all.iter().enumerate().filter(|(_, t)| t.is_own() == own && matches(t));
            let found: Vec<_> = found.map(|(index, _)| Entry::Thread(index)).collect();
            self.entries.extend((!found.is_empty()).then_some(Entry::Heading(heading)));
            self.entries.extend(found);
        }
        let key = |entry: &Entry| match entry {
            Entry::Thread(index) => Some(self.all[*index].id()),
            Entry::Heading(_) => None,
        };
        self.cursor.follow(self.entries.iter().map(key).collect());
    }
}

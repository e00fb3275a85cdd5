//! What is in every mailbox, kept so that no round has to list them all.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::model::{AgentId, MailState, Message, MessageId, Priority, RecentMail, Time};
use crate::os::Lock;
use crate::store::{Listener, QueueEntry, Store, batch, mailbox, reader, recent_mail};

#[derive(Default)]
pub struct Mailbox {
    /// Its undelivered mail, in order of delivery.
    pub entries: Vec<QueueEntry>,
    pub recent: RecentMail,
    pub listener: Option<Listener>,
    pub gate: Option<MessageId>,
}

pub struct Mailboxes {
    store: Store,
    all: HashMap<AgentId, Mailbox>,
    faults: Vec<Error>,
}

impl Mailbox {
    /// The command that its owner is blocked in. An `inbox` that has had its mail is on its way out.
    pub fn waiting(&self) -> Option<Listener> {
        self.listener.filter(|listener| {
            let is_served = listener.for_mail && self.recent.delivered > Some(listener.since);
            !is_served && listener.is_alive()
        })
    }
}

impl Mailboxes {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), all: HashMap::new(), faults: Vec::new() }
    }

    pub fn load_all(&mut self) {
        self.faults.clear();
        if let Ok(ids) = mailbox::all(&self.store).map_err(|error| self.faults.push(error)) {
            self.all.clear();
            ids.into_iter().for_each(|id| self.load(id));
        }
    }

    pub fn load(&mut self, id: AgentId) {
        let store = &self.store;
        if let Ok(entries) = mailbox::entries(store, id).map_err(|error| self.faults.push(error)) {
            let (listener, gate) = (reader::listener(store, id), reader::gate(store, id));
            self.all.insert(
                id,
                Mailbox { entries, recent: recent_mail::read(store, id), listener, gate },
            );
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.faults.iter().map(Error::to_string)
    }

    pub fn get(&self, id: AgentId) -> Option<&Mailbox> {
        self.all.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (AgentId, &Mailbox)> {
        self.all.iter().map(|(&id, mailbox)| (id, mailbox))
    }

    pub fn entries(&self, id: AgentId) -> &[QueueEntry] {
        self.get(id).map_or(&[], |mailbox| &mailbox.entries)
    }

    pub fn all_entries(&self) -> impl Iterator<Item = &QueueEntry> {
        self.all.values().flat_map(|mailbox| &mailbox.entries)
    }

    /// When its owner last got mail above low priority.
    pub fn delivered(&self, id: AgentId) -> Option<Time> {
        self.get(id)?.recent.delivered
    }

    /// Whether a message is still undelivered.
    pub fn is_open(&self, mailbox: AgentId, id: MessageId) -> bool {
        self.position(mailbox, id).is_some()
    }

    pub fn post(&mut self, message: &Message) -> Result<()> {
        mailbox::post(&self.store, message).map(|entry| self.note(entry))
    }

    pub fn post_all(&mut self, messages: &[Message], lock: &Lock) -> Result<()> {
        batch::post(&self.store, messages, lock)?.into_iter().for_each(|entry| self.note(entry));
        Ok(())
    }

    /// Without listing the folder, which would make a burst quadratic.
    fn note(&mut self, entry: QueueEntry) {
        let entries = &mut self.all.entry(entry.mailbox).or_default().entries;
        if let Err(index) = search(entries, entry.priority, entry.id) {
            entries.insert(index, entry);
        }
    }

    /// Takes a message back, unless it is on its way already.
    pub fn withdraw(&mut self, mailbox: AgentId, id: MessageId) -> Result<()> {
        let Some(index) = self.position(mailbox, id) else { return Ok(()) };
        let entry = self.entries(mailbox)[index];
        if !entry.is_under_way()
            && let Some(message) = mailbox::read(&self.store, entry)?
            && mailbox::close(&self.store, entry, &message, MailState::Cancelled)?
        {
            self.all.entry(mailbox).or_default().entries.remove(index);
        }
        Ok(())
    }

    fn position(&self, mailbox: AgentId, id: MessageId) -> Option<usize> {
        Priority::ALL.iter().find_map(|&priority| search(self.entries(mailbox), priority, id).ok())
    }
}

fn search(entries: &[QueueEntry], priority: Priority, id: MessageId) -> Result<usize, usize> {
    entries.binary_search_by_key(&(priority, id), |entry| (entry.priority, entry.id))
}

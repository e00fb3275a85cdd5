//! Keeps track of every mailbox, and deals with mail whose reader or recipient has gone.

use std::collections::{HashMap, HashSet};

use super::{Fleet, Job};
use crate::error::{Kind, Result};
use crate::model::recent_mail::RecentMail;
use crate::model::team::Leads;
use crate::model::{
    AgentId, ConversationKey, MailKind, MailState, Message, MessageId, Origin, Presence, Priority,
    Recipient, Record, Time, Version, age, frame, text,
};
use crate::os::lock::Lock;
use crate::sources::status::Report;
use crate::store::binding::{self, Binding};
use crate::store::entry::{QueueEntry, Stage};
use crate::store::reader::{self, Listener};
use crate::store::{journal, mailbox, prune, recent_mail, rejected};

#[derive(Default)]
pub(super) struct Mailbox {
    pub entries: Vec<QueueEntry>,
    pub recent_mail: RecentMail,
    pub listener: Option<Listener>,
    pub gate: Option<MessageId>,
}

impl Mailbox {
    /// The command that its owner is blocked in. An `inbox` that has had its mail is on its way out.
    pub fn waiting(&self) -> Option<Listener> {
        self.listener.filter(|listener| {
            let is_served = listener.for_mail && self.recent_mail.delivered > Some(listener.since);
            !is_served && listener.is_alive()
        })
    }
}

impl Fleet {
    pub fn load_mailboxes(&mut self) {
        let ids = mailbox::all(&self.store);
        self.note(Job::Mailboxes, ids.clone().err());
        if let Ok(ids) = ids {
            self.mailboxes.clear();
            ids.into_iter().for_each(|id| self.load_mailbox(id));
        }
    }

    pub fn load_mailbox(&mut self, id: AgentId) {
        match mailbox::entries(&self.store, id) {
            Ok(entries) => {
                let (recent_mail, listener, gate) = (
                    recent_mail::read(&self.store, id),
                    reader::listener(&self.store, id),
                    reader::gate(&self.store, id),
                );
                self.mailboxes.insert(id, Mailbox { entries, recent_mail, listener, gate });
            }
            Err(error) => self.faults.entry(Job::Mailboxes).or_default().push(error.message),
        }
    }

    /// Whether a reader has died with mail in hand.
    pub fn has_abandoned_mail(&self) -> bool {
        self.mailboxes.values().flat_map(|mailbox| &mailbox.entries).any(QueueEntry::is_abandoned)
    }

    /// Deletes what is older than `keep`.
    pub fn prune(&mut self, now: Time) {
        let before = now - self.settings.keep;
        let owners: HashSet<_> = self.registry.agents.iter().map(|record| record.id).collect();
        let lasting = self.registry.agents.iter().filter(|record| record.origin != Origin::File);
        let named = lasting.map(|record| Report::file_name_of(&record.name)).collect();
        let unowned = |(id, mailbox): &(&AgentId, &Mailbox)| {
            **id != AgentId::ADMIN && !owners.contains(id) && mailbox.entries.is_empty()
        };
        let result = (journal::prune(&self.store, before))
            .and_then(|()| mailbox::prune_mail(&self.store, before))
            .and_then(|()| prune::rejected(&self.store, before))
            .and_then(|()| prune::backups(&self.store, before))
            .and_then(|()| {
                prune::statuses(&self.store, before.min(now - self.settings.forget), &named)
            })
            .and_then(|()| prune::sweep(&self.store, now))
            .and_then(|()| {
                self.mailboxes
                    .iter()
                    .filter(unowned)
                    .try_for_each(|(&id, _)| mailbox::prune_mailbox(&self.store, id))
            });
        self.note(Job::Pruning, result.err());
    }

    /// The undelivered mail in a mailbox.
    pub fn entries(&self, id: AgentId) -> &[QueueEntry] {
        self.mailboxes.get(&id).map_or(&[], |mailbox| &mailbox.entries)
    }

    pub(super) fn unread(&self, id: AgentId) -> usize {
        self.entries(id).len()
    }

    pub(super) fn work_given(&self, id: AgentId) -> Option<Time> {
        self.mailboxes.get(&id)?.recent_mail.work
    }

    /// Whether a message is still undelivered.
    pub(super) fn is_open(&self, mailbox: AgentId, id: MessageId) -> bool {
        self.position(mailbox, id).is_some()
    }

    fn position(&self, mailbox: AgentId, id: MessageId) -> Option<usize> {
        let search = |&priority: &Priority| {
            let key = |entry: &QueueEntry| (entry.priority, entry.id);
            self.entries(mailbox).binary_search_by_key(&(priority, id), key).ok()
        };
        Priority::ALL.iter().find_map(search)
    }

    pub(super) fn post(&mut self, message: &Message) -> Result<()> {
        let entry = mailbox::post(&self.store, message)?;
        // Noted without listing the folder, which would make a burst quadratic.
        let entries = &mut self.mailboxes.entry(message.mailbox).or_default().entries;
        let key = |entry: &QueueEntry| (entry.priority, entry.id);
        if let Err(index) = entries.binary_search_by_key(&key(&entry), key) {
            entries.insert(index, entry);
        }
        Ok(())
    }

    /// Takes a message back, unless it is on its way already.
    pub(super) fn withdraw(&mut self, mailbox: AgentId, id: MessageId) -> Result<()> {
        let Some(index) = self.position(mailbox, id) else { return Ok(()) };
        let entry = self.entries(mailbox)[index];
        if !entry.is_under_way()
            && let Some(message) = mailbox::read(&self.store, entry)?
            && mailbox::close(&self.store, entry, &message, MailState::Cancelled)?
        {
            self.mailboxes.entry(mailbox).or_default().entries.remove(index);
        }
        Ok(())
    }

    /// Has the next round check each binding against its file.
    pub fn doubt_bindings(&mut self) {
        self.bindings.clear();
    }

    /// Tells each conversation's hooks whose it is.
    pub(super) fn bind_talks(&mut self) {
        let route_replies = self.settings.mail.route_replies;
        let binding = |record: &Record| {
            let lead = || self.orchestrator(record).map(|lead| &lead.name);
            let briefing =
                record.is_named().then(|| frame::briefing(record, lead(), route_replies));
            Some((
                ConversationKey::of(record.conversation()?),
                Binding { version: Version, agent: record.id, briefing, route_replies },
            ))
        };
        // Until its gate is in place, a hook would hand over other mail ahead of RESTORE.
        let ready =
            self.registry.agents.iter().filter(|r| r.is_present() && !self.awaits_restore(r));
        let wanted: HashMap<_, _> = ready.filter_map(binding).collect();
        let is_first = self.bindings.is_empty();
        let conversations: HashSet<_> =
            self.conversations.all.keys().chain(self.bindings.keys()).copied().collect();
        let known = |key| {
            if is_first {
                binding::read(&self.store, key)
            } else {
                self.bindings.get(&key).cloned()
            }
        };
        let changed =
            conversations.into_iter().filter(|&key| known(key).as_ref() != wanted.get(&key));
        let faults: Vec<_> = changed
            .filter_map(|key| binding::write(&self.store, key, wanted.get(&key)).err())
            .collect();
        self.bindings = if faults.is_empty() { wanted } else { HashMap::new() };
        self.note(Job::Bindings, faults);
    }

    /// Handed to a conversation that has ended, and so never to be confirmed.
    fn is_stranded(&self, entry: &QueueEntry) -> bool {
        let Stage::Handed(key) = entry.stage else { return false };
        let owner = self.registry.get(entry.mailbox).filter(|owner| owner.is_present());
        owner
            .and_then(Record::conversation)
            .is_none_or(|current| ConversationKey::of(current) != key)
    }

    pub(super) fn tend_mail(&mut self, lock: &Lock, now: Time) {
        let present: HashSet<_> =
            self.registry.agents.iter().filter(|r| r.is_present()).map(|r| r.id).collect();
        let needs_care = |(id, mailbox): &(&AgentId, &Mailbox)| {
            let away = **id != AgentId::ADMIN && !present.contains(id);
            away && !mailbox.entries.is_empty()
                || mailbox
                    .entries
                    .iter()
                    .any(|entry| entry.is_abandoned() || self.is_stranded(entry))
        };
        let ids: Vec<_> = self.mailboxes.iter().filter(needs_care).map(|(&id, _)| id).collect();
        let faults: Vec<_> =
            ids.into_iter().filter_map(|id| self.tend(id, lock, now).err()).collect();
        self.note(Job::Mail, faults);
    }

    fn tend(&mut self, id: AgentId, lock: &Lock, now: Time) -> Result<()> {
        let entries = mailbox::entries(&self.store, id)?;
        mailbox::recover(&self.store, &entries, lock)?;
        for &entry in entries.iter().filter(|entry| self.is_stranded(entry)) {
            mailbox::restage(&self.store, entry, Stage::Queued)?;
        }
        let owner = self.registry.get(id);
        let successor = owner.and_then(|owner| Leads::of(&self.registry).successor(owner));
        let ended = id != AgentId::ADMIN && owner.is_none_or(Record::has_lapsed);
        let awaited = owner.is_some_and(|owner| matches!(owner.presence, Presence::Gone(at) if age(at, now) < self.settings.forget));
        let mut touched = vec![id];
        let entries = if ended || successor.is_some() {
            mailbox::entries(&self.store, id)?
        } else {
            Vec::new()
        };
        for entry in entries.into_iter().filter(|entry| !entry.is_under_way()) {
            let message = match mailbox::read(&self.store, entry) {
                Ok(Some(message)) => message,
                Ok(None) => continue,
                Err(error) if error.kind != Kind::Corrupt => return Err(error),
                Err(error) => {
                    rejected::reject(
                        &self.store,
                        &mailbox::entry_path(&self.store, entry),
                        &error,
                        now,
                    )?;
                    continue;
                }
            };
            let heir = match successor {
                Some(lead) if message.for_role => Recipient::new(&lead.name, lead.id),
                // The role's mail waits a while for the next orchestrator, then goes to the person.
                _ if !ended || message.for_role && awaited => continue,
                _ if message.for_role => Recipient {
                    note: Some(format!("{} has gone, and has no successor", message.to)),
                    ..Recipient::admin()
                },
                _ => {
                    touched.extend(self.bounce(entry, &message)?);
                    continue;
                }
            };
            mailbox::forward(&self.store, entry, &heir, lock)?;
            touched.push(heir.mailbox);
        }
        touched.dedup();
        touched.into_iter().for_each(|id| self.load_mailbox(id));
        Ok(())
    }

    /// Gives a message up, and returns the mailbox that was told so.
    fn bounce(&self, entry: QueueEntry, message: &Message) -> Result<Option<AgentId>> {
        let sender = message.sender.filter(|_| message.kind == MailKind::Letter).map(|id| {
            let record = self.registry.get(id).filter(|record| !record.has_lapsed());
            record.map_or_else(Recipient::admin, |record| Recipient::new(&record.name, id))
        });
        let told = sender.as_ref().map(|sender| sender.mailbox);
        if let Some(sender) = sender {
            let body = format!(
                "{} went away before reading this: {}\n`belfry messages show {}` has all of it.",
                message.to,
                text::summary(&message.body),
                message.id
            );
            let id = MessageId::about(message.id, "undeliverable");
            mailbox::post(
                &self.store,
                &Message {
                    reply_to: Some(message.id),
                    ..Message::notice(id, sender, "UNDELIVERABLE", body)
                },
            )?;
        }
        mailbox::close(&self.store, entry, message, MailState::Undeliverable)?;
        Ok(told)
    }
}

//! Deals with mail whose reader or recipient has gone.

use std::collections::{BTreeSet, HashSet};

use crate::error::{Kind, Result};
use crate::fleet::context::RoundContext;
use crate::fleet::faults::Job;
use crate::fleet::mailboxes::Mailboxes;
use crate::model::{AgentId, ConversationKey, Leads, Recipient, Record, Registry};
use crate::os::Lock;
use crate::store::bounce::{abandon, bounce};
use crate::store::{QueueEntry, Stage, mailbox, rejected};

pub fn tend_all(mailboxes: &mut Mailboxes, registry: &Registry, lock: &Lock, cx: &RoundContext) {
    let present: HashSet<_> = registry
        .everywhere()
        .filter(|record| record.is_present())
        .map(|record| record.id)
        .chain([AgentId::ADMIN])
        .collect();
    let links = registry.link_keys();
    let needs_care = |entry: &&QueueEntry| {
        !present.contains(&entry.mailbox)
            || entry.is_abandoned()
            || is_stranded(entry, registry, &links)
    };
    let ids: BTreeSet<_> =
        mailboxes.all_entries().filter(needs_care).map(|entry| entry.mailbox).collect();
    cx.note(
        Job::Mail,
        ids.into_iter().filter_map(|id| check_mailbox(id, mailboxes, registry, lock, cx).err()),
    );
}

/// Handed to a conversation that has ended, and so never to be confirmed.
fn is_stranded(entry: &QueueEntry, registry: &Registry, links: &[ConversationKey]) -> bool {
    let Stage::Handed(key) = entry.stage else { return false };
    if links.contains(&key) {
        return false;
    }
    let owner = registry.get(entry.mailbox).filter(|owner| owner.is_present());
    owner.and_then(Record::conversation_key) != Some(key)
}

fn check_mailbox(
    id: AgentId,
    mailboxes: &mut Mailboxes,
    registry: &Registry,
    lock: &Lock,
    cx: &RoundContext,
) -> Result<()> {
    let entries = mailbox::entries(&cx.store, id)?;
    mailbox::recover(&cx.store, &entries, lock)?;
    let links = registry.link_keys();
    let mut touched = BTreeSet::from([id]);
    for &entry in entries.iter().filter(|entry| is_stranded(entry, registry, &links)) {
        match mailbox::read(&cx.store, entry) {
            Ok(Some(message)) if message.to.host().is_some() && !message.for_role => {
                touched.extend(abandon(&cx.store, entry, &message, registry)?)
            }
            _ => drop(mailbox::restage(&cx.store, entry, Stage::Queued)?),
        }
    }
    let owner = registry.get(id);
    let successor = owner.and_then(|owner| Leads::of(registry).successor(owner));
    let is_gone = |owner: &Record| owner.is_gone_for_good() && owner.ending.is_some();
    let ended = id != AgentId::ADMIN && owner.is_none_or(is_gone);
    let awaited = owner.and_then(Record::ended).is_some_and(|at| cx.age(at) < cx.settings.forget);
    let entries =
        if ended || successor.is_some() { mailbox::entries(&cx.store, id)? } else { Vec::new() };
    for entry in entries.into_iter().filter(|entry| !entry.is_under_way()) {
        let message = match mailbox::read(&cx.store, entry) {
            Ok(Some(message)) => message,
            Ok(None) => continue,
            Err(error) if error.kind != Kind::Corrupt => return Err(error),
            Err(error) => {
                rejected::reject(
                    &cx.store,
                    &mailbox::entry_path(&cx.store, entry),
                    &error,
                    cx.now,
                )?;
                continue;
            }
        };
        let heir = match successor {
            Some(lead) if message.for_role => Recipient::of(lead),
            // The role's mail waits a while for the next orchestrator, then goes to the person.
            _ if !ended || message.for_role && awaited => continue,
            // The person is at the near host, which takes its own mail back.
            _ if message.for_role
                && !message.came_from.as_ref().is_some_and(|host| registry.is_dialled_by(host)) =>
            {
                Recipient::for_want_of(&message.to)
            }
            _ => {
                touched.extend(bounce(&cx.store, entry, &message, registry)?);
                continue;
            }
        };
        mailbox::forward(&cx.store, entry, &heir, lock)?;
        touched.insert(heir.mailbox);
    }
    touched.into_iter().for_each(|id| mailboxes.load(id));
    Ok(())
}

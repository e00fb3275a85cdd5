//! Follows the slots that hooks write.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use crate::fleet::context::{Access, RoundContext};
use crate::fleet::faults::Job;
use crate::model::conversation::Source;
use crate::model::{Conversation, ConversationKey, Heard, HookRecord, ProcessId, Record, Registry};
use crate::os::process::namespace;
use crate::os::{Stamp, process};
use crate::store::Store;
use crate::store::events::{self, is_lasting, key_of};

/// A conversation that is nobody's is kept this long after its end, in case its pane turns up.
const LINGER: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct HookEvents {
    pub conversations: BTreeMap<ConversationKey, Conversation>,
    /// The last event from each kind of agent.
    pub heard: BTreeMap<String, Heard>,
    /// `None` for a file that someone has deleted, and that is to be written again.
    stamps: HashMap<String, Option<Stamp>>,
    /// For processes in other pid namespaces, their ids and their ancestors' ids in this one.
    lines: HashMap<(String, ProcessId), Vec<ProcessId>>,
}

impl HookEvents {
    pub fn of(&self, record: &Record) -> Option<&Conversation> {
        self.conversations.get(&record.conversation_key()?)
    }

    /// The slots whose files have changed, come or gone.
    pub fn changed_slots(&self, cx: &RoundContext) -> BTreeSet<String> {
        let listed = events::slots(&cx.store);
        cx.note(Job::Events, listed.clone().err());
        let slots = listed.into_iter().flatten().chain(self.stamps.keys().cloned());
        BTreeSet::from_iter(slots)
            .into_iter()
            .filter(|slot| self.has_changed(slot, &cx.store))
            .collect()
    }

    fn has_changed(&self, slot: &str, store: &Store) -> bool {
        self.stamps.get(slot) != Some(&Stamp::of(&store.events_dir().join(slot)))
    }

    /// Whether any of these slots holds an event of a conversation that has yet to be read.
    pub fn has_unread(&self, key: ConversationKey, slots: &[String], store: &Store) -> bool {
        let is_unread =
            |slot: &String| self.has_changed(slot, store) && events::read(store, slot).is_ok();
        slots.iter().filter(|slot| key_of(slot) == Some(key)).any(is_unread)
    }

    /// Reads one slot. Returns its event, and whether that is the first of its conversation.
    pub fn read(
        &mut self,
        slot: &str,
        registry: &Registry,
        cx: &RoundContext,
    ) -> Option<(&HookRecord, bool)> {
        let (key, stamp) = (key_of(slot)?, Stamp::of(&cx.store.events_dir().join(slot)));
        // One that is being written is read again when the write is done.
        let Some(mut event) = events::read(&cx.store, slot).ok()? else {
            // An agent at rest will not say again which conversation it is in, or that it listens.
            let is_needed = cx.access == Access::Monitor
                && is_lasting(slot)
                && registry.present().any(|record| record.conversation_key() == Some(key));
            match self.stamps.get_mut(slot).filter(|_| is_needed) {
                Some(stamp) => *stamp = None,
                None => self.forget(key, slot),
            }
            return None;
        };
        self.stamps.insert(slot.into(), stamp);
        self.translate(&mut event.source);
        if self.heard.get(&event.kind).is_none_or(|heard| heard.at < event.at) {
            self.heard
                .insert(event.kind.clone(), Heard { at: event.at, event: event.name.clone() });
        }
        let slots = &mut self.conversations.entry(key).or_default().slots;
        let is_first = slots.is_empty();
        slots.insert(slot.into(), event.into());
        Some((&slots[slot], is_first))
    }

    fn forget(&mut self, key: ConversationKey, slot: &str) {
        self.stamps.remove(slot);
        let slots = &mut self.conversations.entry(key).or_default().slots;
        slots.remove(slot);
        if slots.is_empty() {
            self.conversations.remove(&key);
        }
    }

    /// Gives a hook in a sandbox the pids that its processes have here.
    fn translate(&mut self, source: &mut Source) {
        let Some(space) = source.namespace.take() else { return };
        let mut outside = |inner: ProcessId| {
            let key = (space.clone(), inner);
            if !self.lines.contains_key(&key) {
                let found = namespace::find(&space, inner)?;
                let line = [found.id].into_iter().chain(found.ancestors().map(|above| above.id));
                self.lines.insert(key.clone(), line.collect());
            }
            self.lines.get(&key).cloned()
        };
        source.line = source.line.iter().find_map(|&inner| outside(inner)).unwrap_or_default();
    }

    /// Writes the events of running agents again, if someone has deleted them.
    pub fn restore(&self, cx: &RoundContext) {
        let restore = |(slot, _): (&String, _)| {
            let event = self.conversations.get(&key_of(slot)?)?.slots.get(slot)?;
            events::restore(&cx.store, slot, event).err()
        };
        let lost = self.stamps.iter().filter(|(_, stamp)| stamp.is_none());
        cx.note(Job::LostEvents, lost.filter_map(restore));
    }

    /// Deletes the conversations that are over and are nobody's.
    pub fn prune(&mut self, registry: &Registry, cx: &RoundContext) {
        self.lines.retain(|_, line| {
            self.conversations
                .values()
                .any(|own| own.latest().is_some_and(|last| last.source.line == *line))
        });
        let current: BTreeSet<_> =
            registry.agents.iter().filter_map(Record::conversation_key).collect();
        let is_over = |conversation: &Conversation| {
            let runs = conversation.speaker().is_some_and(|(id, _)| process::pid_exists(id.pid));
            let patience =
                if runs && !conversation.is_closed() { cx.settings.forget } else { LINGER };
            conversation.latest().is_none_or(|latest| cx.age(latest.at) > patience)
        };
        let unwanted =
            self.conversations.iter().filter(|(key, own)| !current.contains(key) && is_over(own));
        let old: BTreeSet<_> = unwanted.map(|(&key, _)| key).collect();
        if !old.is_empty() && cx.access > Access::Read {
            cx.note(Job::OldEvents, events::forget_conversations(&cx.store, &old).err());
            self.conversations.retain(|key, _| !old.contains(key));
            self.stamps.retain(|slot, _| key_of(slot).is_none_or(|key| !old.contains(&key)));
        }
    }
}

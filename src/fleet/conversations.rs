//! Reads hook events, and proves which pane's agent each conversation belongs to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use super::{Access, Fleet, Job, census};
use crate::agents::codex;
use crate::model::cli::Cli;
use crate::model::history::Heard;
use crate::model::snapshot::Unbound;
use crate::model::time::whole_seconds;
use crate::model::{
    AgentId, AgentProcess, Conversation, ConversationKey, Evidence, HookRecord, PaneId, ProcessId,
    Record, Says, Time, age,
};
use crate::os::file::Stamp;
use crate::os::process;
use crate::store::events::{self, is_lasting, key_of};

/// A conversation that is nobody's is kept this long after its end, in case its pane turns up.
const LINGER: Duration = Duration::from_secs(120);

/// A pane on a server.
pub(super) type Spot = (ProcessId, PaneId);

#[derive(Default)]
pub(super) struct Talks {
    pub all: BTreeMap<ConversationKey, Conversation>,
    /// `None` for a file that someone has deleted, and that is to be written again.
    stamps: HashMap<String, Option<Stamp>>,
    /// The conversations of each pane, its agent's and that agent's children's alike.
    pub placed: HashMap<Spot, Vec<ConversationKey>>,
    pub unbound: Vec<ConversationKey>,
    /// Those that have had a pane. Codex's daemon ends one a minute after its pane has left it.
    once_placed: BTreeSet<ConversationKey>,
}

impl Talks {
    pub fn of(&self, record: &Record) -> Option<&Conversation> {
        self.all.get(&ConversationKey::of(record.conversation()?))
    }
}

impl Fleet {
    /// Reads the slots whose files have changed.
    pub fn load_events(&mut self) {
        let listed = events::slots(&self.store);
        self.note(Job::Events, listed.clone().err());
        let mut slots = BTreeSet::from_iter(listed.unwrap_or_default());
        slots.extend(self.conversations.stamps.keys().cloned());
        slots.retain(|slot| self.slot_has_changed(slot));
        for slot in &slots {
            self.load_event(slot);
        }
    }

    fn slot_has_changed(&self, slot: &str) -> bool {
        self.conversations.stamps.get(slot) != Some(&Stamp::of(&self.store.events_dir().join(slot)))
    }

    /// Reads one slot. True if it may change who is where.
    pub fn load_event(&mut self, slot: &str) -> bool {
        let Some(id) = key_of(slot) else { return false };
        let stamp = Stamp::of(&self.store.events_dir().join(slot));
        // One that is being written is read again when the write is done.
        let Ok(event) = events::read(&self.store, slot) else { return false };
        if event.is_none() && self.cannot_spare(id, slot) {
            self.conversations.stamps.insert(slot.into(), None);
            return false;
        }
        let c = self.conversations.all.entry(id).or_default();
        let Some(event) = event else {
            c.slots.remove(slot);
            self.conversations.stamps.remove(slot);
            if c.slots.is_empty() {
                self.conversations.all.remove(&id);
            }
            return false;
        };
        self.conversations.stamps.insert(slot.into(), stamp);
        let is_new = c.slots.is_empty();
        let says = event.evidence.as_ref().map(|item| item.says);
        if self.memory.heard.get(&event.kind).is_none_or(|heard| heard.at < event.at) {
            self.memory
                .heard
                .insert(event.kind.clone(), Heard { at: event.at, event: event.name.clone() });
        }
        let owner = self
            .registry
            .agents
            .iter()
            .find(|r| r.is_present() && r.conversation() == Some(&event.conversation));
        c.slots.insert(slot.into(), event.into());
        match owner.and_then(|record| Some((record.id, record.live_pane()?.key()))) {
            Some((owner, spot)) => {
                self.heed(owner, spot, matches!(says, Some(Says::Prompted | Says::Asking)));
                says == Some(Says::Opened)
            }
            None => {
                // Its pane may be one that has not been listed, or its title not read, yet.
                if is_new {
                    self.views.values_mut().for_each(|view| view.outdated = true);
                }
                is_new || says.is_some_and(|says| matches!(says, Says::Opened | Says::Prompted))
            }
        }
    }

    /// Whether any of these slots holds an event of this agent's that has yet to be read.
    pub(super) fn has_unread_event(&self, agent: AgentId, slots: &[String]) -> bool {
        let c = self.registry.get(agent).and_then(Record::conversation).map(ConversationKey::of);
        let is_unread =
            |slot: &String| self.slot_has_changed(slot) && events::read(&self.store, slot).is_ok();
        slots.iter().filter(|slot| c.is_some() && key_of(slot) == c).any(is_unread)
    }

    /// An agent at rest will not say again which conversation it is in, or that it listens.
    fn cannot_spare(&self, id: ConversationKey, slot: &str) -> bool {
        let is_in_it =
            |r: &Record| r.is_present() && r.conversation().map(ConversationKey::of) == Some(id);
        self.access == Access::Monitor
            && is_lasting(slot)
            && self.conversations.stamps.contains_key(slot)
            && self.registry.agents.iter().any(is_in_it)
    }

    /// Writes the events of running agents again, if someone has deleted them.
    pub fn restore_events(&mut self) {
        let lost = self.conversations.stamps.iter().filter(|(_, stamp)| stamp.is_none());
        let restore = |(slot, _): (&String, _)| {
            let event = self.conversations.all.get(&key_of(slot)?)?.slots.get(slot)?;
            events::restore(&self.store, slot, event).err()
        };
        let faults: Vec<_> = lost.filter_map(restore).collect();
        self.note(Job::LostEvents, faults);
    }

    /// Sorts the conversations into panes. One without proof touches none.
    pub(super) fn place_talks(&mut self) {
        let (mut roots, mut threads) = (HashMap::new(), HashMap::new());
        for record in &self.registry.agents {
            roots.extend(record.pane.as_ref().map(|pane| (pane.root, pane.key())));
        }
        for (&server, view) in &self.views {
            for (&pane, watched) in &view.panes {
                roots.extend(watched.root.as_ref().map(|root| (root.id, (server, pane))));
                // A title outlives the program that set it.
                let is_codex = watched.census.found.as_ref().is_some_and(|cli| cli.is(Cli::Codex));
                if let Some(thread) = codex::thread_in(&watched.pane.title) {
                    threads.entry(thread).or_insert_with(Vec::new).push((is_codex, (server, pane)));
                }
            }
        }
        let by_title = |conversation: &str| {
            let panes =
                (23..=conversation.len()).find_map(|len| threads.get(conversation.get(..len)?))?;
            panes.iter().max().map(|&(_, spot)| spot)
        };
        self.conversations.placed.clear();
        self.conversations.unbound.clear();
        self.conversations.once_placed.retain(|id| self.conversations.all.contains_key(id));
        for (&id, c) in &self.conversations.all {
            let Some(HookRecord { source, conversation, kind, .. }) = c.witness() else { continue };
            let spot = match source.shared {
                true => by_title(conversation).filter(|_| kind == Cli::Codex.as_str()),
                false => source.line.iter().find_map(|process| roots.get(process).copied()),
            };
            match spot {
                Some(spot) => {
                    self.conversations.placed.entry(spot).or_default().push(id);
                    self.conversations.once_placed.insert(id);
                }
                None if self.conversations.once_placed.contains(&id) => {}
                None => self.conversations.unbound.push(id),
            }
        }
    }

    /// The agent that a pane's hooks speak for, where no process there was recognised as one.
    pub(super) fn speaker_in(
        &self,
        spot: Spot,
        root: ProcessId,
        known: &HashSet<ProcessId>,
        now: Time,
    ) -> Option<AgentProcess> {
        let c = self.own_talks(spot).filter(|c| !c.is_closed()).max_by_key(|c| c.claim())?;
        let latest = c.latest().filter(|latest| !latest.source.shared)?;
        let (speaker, vouched) = c.speaker()?;
        let line = &latest.source.line;
        let top = line.iter().position(|&process| process == root)?;
        let within = &line[line.iter().position(|&process| process == speaker)?.min(top)..=top];
        // An agent that was known by its launcher does not come again as that launcher's child.
        if within.iter().any(|process| known.contains(process)) {
            return None;
        }
        let running = within.iter().copied().find(|&process| process::is_alive(process));
        // One that died unseen in mid-turn is still news.
        let last = c.evidence().filter(|item| item.subagent.is_none()).max_by_key(|item| item.at);
        let crashed = last.is_some_and(|item| {
            matches!(item.says, Says::Prompted | Says::Working | Says::Asking | Says::Answered)
        });
        let process = match vouched {
            true if running == Some(within[0])
                || crashed && age(latest.at, now) < self.settings.forget =>
            {
                within[0]
            }
            true => return None,
            false => running?,
        };
        Some(census::cli(&latest.kind, process))
    }

    /// The conversation that an agent is in now. `at_home` is when its screen showed none.
    pub(super) fn conversation_of(
        &self,
        spot: Spot,
        cli: &AgentProcess,
        at_home: Option<Time>,
    ) -> Option<String> {
        let is_its = |c: &&Conversation| {
            c.witness().is_some_and(|HookRecord { kind, source, .. }| {
                let started_by_it = source.unattended && source.line.first() != Some(&cli.process);
                *kind == cli.kind
                    && (source.shared || source.line.contains(&cli.process) && !started_by_it)
            })
        };
        let c = self.own_talks(spot).filter(is_its).max_by_key(|c| c.claim())?;
        let HookRecord { conversation, at, evidence: item, .. } = c.latest()?;
        // The home screen is still up for a moment when a first turn begins.
        let rests =
            |item: &Evidence| matches!(item.says, Says::Finished | Says::Resting | Says::Failed);
        if at_home > Some(*at) && item.as_ref().is_some_and(rests) {
            return None;
        }
        // After `/new` only the title says so, until the first prompt.
        let title = self
            .views
            .get(&spot.0)
            .and_then(|view| view.panes.get(&spot.1))
            .map(|w| w.pane.title.as_str());
        let shown = title.filter(|_| cli.is(Cli::Codex)).and_then(codex::thread_in);
        shown.is_none_or(|thread| conversation.starts_with(thread)).then(|| conversation.clone())
    }

    pub(super) fn unbound(&self, now: Time) -> impl Iterator<Item = (&HookRecord, Unbound)> {
        let open = self
            .conversations
            .unbound
            .iter()
            .filter_map(|id| self.conversations.all.get(id))
            .filter(|c| !c.is_closed());
        open.filter_map(Conversation::latest)
            .filter(move |event| age(event.at, now) < self.settings.stall)
            .map(|event| {
                let HookRecord { kind, conversation, folder, .. } = event.clone();
                (event, Unbound { kind, conversation, folder, updated: whole_seconds(event.at) })
            })
    }

    /// Deletes the conversations that are over and are nobody's.
    pub(super) fn prune_talks(&mut self, now: Time) {
        let current: BTreeSet<_> = self
            .registry
            .agents
            .iter()
            .filter_map(Record::conversation)
            .map(ConversationKey::of)
            .collect();
        let is_over = |c: &Conversation| {
            let Some(latest) = c.latest() else { return true };
            let ended =
                c.is_closed() || !c.speaker().is_some_and(|(id, _)| process::pid_exists(id.pid));
            age(latest.at, now) > if ended { LINGER } else { self.settings.forget }
        };
        let old: BTreeSet<_> = self
            .conversations
            .all
            .iter()
            .filter(|(id, c)| !current.contains(id) && is_over(c))
            .map(|(&id, _)| id)
            .collect();
        if !old.is_empty() && self.access > Access::Read {
            self.note(Job::OldEvents, events::forget_conversations(&self.store, &old).err());
            self.load_events();
        }
    }

    /// A pane's conversations, without those of agents that an agent there has started.
    fn own_talks(&self, spot: Spot) -> impl Iterator<Item = &Conversation> {
        let ids = self.conversations.placed.get(&spot).into_iter().flatten();
        let conversations: Vec<_> = ids.filter_map(|id| self.conversations.all.get(id)).collect();
        let parents: Vec<_> =
            conversations.iter().filter(|c| !c.is_closed()).filter_map(|c| c.speaker()).collect();
        conversations.into_iter().filter(move |c| {
            let line = c
                .latest()
                .filter(|latest| !latest.source.shared)
                .map_or(&[][..], |latest| &latest.source.line);
            let speaker = c.speaker().map(|(id, _)| id);
            let mut above = line.iter().skip_while(|&&id| Some(id) != speaker).skip(1);
            !above.any(|id| parents.iter().any(|(parent, _)| parent == id))
        })
    }
}

//! Proves which pane's agent each conversation belongs to.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::agents::native;
use crate::fleet::context::RoundContext;
use crate::fleet::observe::Observations;
use crate::model::{
    AgentProcess, Conversation, ConversationKey, Evidence, HookRecord, PaneKey, ProcessId, Record,
    Registry, Says,
};
use crate::os::process;

#[derive(Default)]
pub struct Conversations {
    /// Those of each pane, its agent's and that agent's children's alike.
    placed: HashMap<PaneKey, Vec<ConversationKey>>,
    pub unbound: Vec<ConversationKey>,
    /// Those that have had a pane. A daemon may end one a minute after its pane has left it.
    once_placed: BTreeSet<ConversationKey>,
}

impl Conversations {
    /// Sorts the conversations into panes. One without proof touches none.
    pub fn place(&mut self, registry: &Registry, seen: &Observations) {
        let panes = registry.agents.iter().flat_map(|record| &record.pane);
        let mut roots: HashMap<_, _> = panes.map(|pane| (pane.root, pane.key())).collect();
        let mut titled = HashMap::<(&str, &str), Vec<_>>::new();
        for (view, watched) in seen.panes() {
            let pane = (view.server.process, watched.pane.id);
            roots.extend(watched.root.as_ref().map(|root| (root.id, pane)));
            for &(kind, native) in native::ALL {
                // A title outlives the program that set it.
                let still_runs = watched.scan.found.as_ref().is_some_and(|cli| cli.kind == kind);
                if let Some(start) = native.conversation_in(&watched.pane.title) {
                    titled.entry((kind, start)).or_default().push((still_runs, pane));
                }
            }
        }
        let by_title = |kind: &str, id: &str| {
            let panes = (1..=id.len()).find_map(|len| titled.get(&(kind, id.get(..len)?)))?;
            panes.iter().max().map(|&(_, pane)| pane)
        };
        let job_of =
            |record: &Record| Some((seen.job_conversation(record)?, record.live_pane()?.key()));
        let jobs: HashMap<_, _> = registry.agents.iter().filter_map(job_of).collect();

        self.placed.clear();
        self.unbound.clear();
        self.once_placed.extend(registry.agents.iter().filter_map(Record::conversation_key));
        self.once_placed.retain(|key| seen.events.conversations.contains_key(key));
        for (&key, conversation) in &seen.events.conversations {
            let Some(HookRecord { source, conversation: id, kind, .. }) = conversation.witness()
            else {
                continue;
            };
            let pane = match source.shared {
                _ if jobs.contains_key(id.as_str()) => jobs.get(id.as_str()).copied(),
                true => by_title(kind, id),
                false => source.line.iter().find_map(|process| roots.get(process).copied()),
            };
            match pane {
                Some(pane) => {
                    self.placed.entry(pane).or_default().push(key);
                    self.once_placed.insert(key);
                }
                None if self.once_placed.contains(&key) => {}
                None => self.unbound.push(key),
            }
        }
    }

    /// The agent that a pane's hooks speak for, where no process there was recognised as one.
    pub fn speaker_in(
        &self,
        pane: PaneKey,
        root: ProcessId,
        known: &HashSet<ProcessId>,
        seen: &Observations,
        cx: &RoundContext,
    ) -> Option<AgentProcess> {
        let conversation =
            self.own(pane, seen).filter(|own| !own.is_closed()).max_by_key(|own| own.claim())?;
        let latest = conversation.latest().filter(|latest| !latest.source.shared)?;
        let (speaker, vouched) = conversation.speaker()?;
        let line = &latest.source.line;
        let top = line.iter().position(|&process| process == root)?;
        let within = &line[line.iter().position(|&process| process == speaker)?.min(top)..=top];
        // An agent that was known by its launcher does not come again as that launcher's child.
        if within.iter().any(|process| known.contains(process)) {
            return None;
        }
        let running = within.iter().copied().find(|&process| process::is_alive(process));
        // One that died unseen in mid-turn is still news.
        let last = conversation
            .evidence()
            .filter(|item| item.subagent.is_none())
            .max_by_key(|item| item.at);
        let crashed = last.is_some_and(|item| {
            matches!(item.says, Says::Prompted | Says::Working | Says::Asking | Says::Answered)
        });
        let process = match vouched {
            true if running == Some(within[0])
                || crashed && cx.age(latest.at) < cx.settings.forget =>
            {
                within[0]
            }
            true => return None,
            false => running?,
        };
        Some(process::as_agent(&latest.kind, process))
    }

    /// The conversation that an agent is in now.
    pub fn current(&self, record: &Record, seen: &Observations) -> Option<String> {
        let (pane, cli) = (record.pane.as_ref()?.key(), record.cli.as_ref()?);
        if let Some(id) = seen.job_conversation(record) {
            return Some(id.into());
        }
        let is_its = |conversation: &&Conversation| {
            conversation.witness().is_some_and(|HookRecord { kind, source, .. }| {
                let started_by_it = source.unattended && source.line.first() != Some(&cli.process);
                *kind == cli.kind
                    && (source.shared || source.line.contains(&cli.process) && !started_by_it)
            })
        };
        let latest = self.own(pane, seen).filter(is_its).max_by_key(|own| own.claim())?.latest()?;
        // The home screen is still up for a moment when a first turn begins.
        let rests =
            |item: &Evidence| matches!(item.says, Says::Finished | Says::Resting | Says::Failed);
        let at_home = seen.agents.get(&record.id).and_then(|own| own.screens.at_home);
        let has_left = at_home > Some(latest.at) && latest.evidence.as_ref().is_some_and(rests);
        // After `/new` only the title says so, until the first prompt.
        let shown =
            seen.pane(pane).and_then(|w| native::of(&cli.kind).conversation_in(&w.pane.title));
        (!has_left && shown.is_none_or(|start| latest.conversation.starts_with(start)))
            .then(|| latest.conversation.clone())
    }

    /// A pane's conversations, without those of agents that an agent there has started.
    fn own<'a>(
        &self,
        pane: PaneKey,
        seen: &'a Observations,
    ) -> impl Iterator<Item = &'a Conversation> {
        let keys = self.placed.get(&pane).into_iter().flatten();
        let all: Vec<_> = keys.filter_map(|key| seen.events.conversations.get(key)).collect();
        let parents: Vec<_> =
            all.iter().filter(|own| !own.is_closed()).filter_map(|own| own.speaker()).collect();
        all.into_iter().filter(move |conversation| {
            let source =
                conversation.latest().map(|latest| &latest.source).filter(|own| !own.shared);
            let speaker = conversation.speaker().map(|(id, _)| id);
            let line = source.iter().flat_map(|source| &source.line);
            let mut above = line.skip_while(|&&id| Some(id) != speaker).skip(1);
            !above.any(|id| parents.iter().any(|(parent, _)| parent == id))
        })
    }
}

//! Ties each agent CLI to a record: its pane's, else a new one with an automatic name.

use std::collections::{HashMap, HashSet};

use super::conversations::Conversations;
use super::names::{Names, found_in};
use crate::fleet::context::RoundContext;
use crate::fleet::observe::Observations;
use crate::model::{Declaration, Origin, PaneKey, Presence, ProcessId, Record, Registry, State};
use crate::os::{self, process};

pub fn admit(
    registry: &mut Registry,
    conversations: &Conversations,
    seen: &Observations,
    cx: &RoundContext,
) {
    let mut holders: HashMap<PaneKey, usize> = HashMap::new();
    let mut known: HashSet<ProcessId> = HashSet::new();
    for (index, record) in registry.agents.iter().enumerate() {
        known.extend(record.cli.as_ref().map(|cli| cli.process));
        if let Some(pane) = record.pane.as_ref().filter(|_| !record.has_lapsed()) {
            let holder = holders.entry(pane.key()).or_insert(index);
            *holder = if record.is_present() { index } else { *holder };
        }
    }
    let running_in = |pane: PaneKey| {
        let holder = holders.get(&pane).map(|&index| &registry.agents[index]);
        Some(holder.filter(|record| record.is_present())?.cli.as_ref()?.process)
    };
    let panes = Vec::from_iter(seen.panes().map(|(view, watched)| {
        (view, watched, running_in((view.server.process, watched.pane.id)))
    }));
    let new = Vec::from_iter(panes.iter().filter_map(|&(_, watched, running)| {
        watched.scan.found.as_ref().map(|cli| cli.process).filter(|&cli| running != Some(cli))
    }));
    let alive = os::map_on_all_cores(&new, |&cli| process::is_alive(cli).then_some(cli));
    let arrived: HashSet<_> = alive.into_iter().flatten().collect();
    let mut names = Names::of(registry);
    for (view, watched, running) in panes {
        let found = watched.scan.found.as_ref().filter(|cli| arrived.contains(&cli.process));
        let Some(root) = &watched.root else { continue };
        let pane = (view.server.process, watched.pane.id);
        let holder = holders.get(&pane).copied();
        let heard = || {
            running.is_none().then(|| conversations.speaker_in(pane, root.id, &known, seen, cx))?
        };
        let is_found = found.is_some();
        let Some(cli) = found.cloned().or_else(heard) else { continue };
        let record = match holder {
            Some(index) => Some(&mut registry.agents[index]),
            None => found_in(registry, &mut names, view, watched, cx.now),
        };
        if let Some(record) = record {
            let is_alive = is_found || process::is_alive(cli.process);
            record.take_in(cli);
            record.presence = if is_alive { Presence::Present } else { Presence::Gone(cx.now) };
        }
    }
}

pub fn follow_conversation(
    record: &mut Record,
    conversations: &Conversations,
    seen: &Observations,
) {
    let conversation = conversations.current(record, seen);
    // An agent that has gone keeps its last one, as evidence of how it went.
    let keeps = conversation.is_none() && (!record.is_present() || seen.pane_of(record).is_none());
    if let Some(cli) = record.cli.as_mut().filter(|_| !keeps) {
        cli.conversation = conversation;
    }
}

/// Once something else in a named pane reports, the agent CLI that was there is history.
pub fn release_pane(record: &mut Record, status: Option<&Declaration>) {
    let carries_on = status.zip(record.ended()).is_some_and(|(status, ended)| {
        status.at > ended && !matches!(status.state, State::Done | State::Error | State::Offline)
    });
    if carries_on
        && record.origin == Origin::Registered
        && record.cli.is_some()
        && record.pane.as_ref().is_some_and(|pane| process::is_alive(pane.root))
    {
        (record.cli, record.presence, record.pane_end) = (None, Presence::Present, None);
    }
}

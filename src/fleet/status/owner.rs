//! What is remembered of each agent from one round to the next.

use std::collections::HashMap;

use super::facts::{self, Inputs};
use super::{bells, row};
use crate::error::{Error, Result};
use crate::fleet::context::RoundContext;
use crate::fleet::faults::Job;
use crate::fleet::observe::WindowBell;
use crate::model::fold::Assessment;
use crate::model::{
    Agent, AgentId, Basis, Entry, Event, History, Mark, Memory, PaneRef, ProcessId, Reason, Record,
    Registry, Row, State, Time, newest,
};
use crate::os::process;
use crate::store::{Ring, Store, derived, journal};

const MOST_UNRECORDED: usize = 1000;

#[derive(Default)]
pub struct Status {
    memory: Memory,
    /// Bells whose agents are not known yet.
    unplaced: Vec<WindowBell>,
    /// Transitions that wait for room in the journal.
    unrecorded: Vec<Entry>,
}

#[derive(Default)]
pub struct Rows {
    /// In the order of the registry.
    pub agents: Vec<Agent>,
    pub transitions: Vec<Transition>,
    /// Where each agent CLI that has mail is in its turn, whatever it has declared.
    pub turns: HashMap<AgentId, Assessment>,
}

/// An agent has entered a state, or entered it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub from: Option<State>,
    pub agent: Agent,
}

impl Transition {
    pub fn entry(&self) -> Entry {
        let Row { id, ref name, state, reason, basis, ref message, .. } = self.agent.row;
        let event =
            Event::Transition { from: self.from, state, reason, basis, message: message.clone() };
        Entry::new(&format!("{id} {state} {}", self.agent.since), self.agent.since, name, event)
    }
}

impl Status {
    pub fn load(&mut self, store: &Store) -> Result<()> {
        self.memory = derived::read(store).or_else(Error::unless_too_new)?.unwrap_or_default();
        Ok(())
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        derived::save(store, &self.memory)
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn history(&self, agent: AgentId) -> Option<&History> {
        self.memory.histories.get(&agent)
    }

    fn history_mut(&mut self, agent: AgentId) -> &mut History {
        self.memory.histories.entry(agent).or_default()
    }

    /// Takes in the visits that tmux has seen.
    pub fn hear_looks(&mut self, rings: &[Ring], registry: &Registry) {
        for ring in rings {
            let Ring::Look { server, pane, at } = *ring else { continue };
            let is_there = |own: &PaneRef| (own.server.pid, own.id) == (server, pane);
            let visited = registry.agents.iter().filter(|r| r.pane.as_ref().is_some_and(is_there));
            visited.for_each(|record| self.history_mut(record.id).bell.see(at));
        }
    }

    pub fn hear_bells(&mut self, bells: impl Iterator<Item = WindowBell>) {
        self.unplaced.extend(bells);
    }

    pub fn hear_signal(&mut self, agent: AgentId, at: Time) {
        self.history_mut(agent).bell.moment(at);
    }

    pub fn mark(&mut self, marks: &[(AgentId, Mark, Time)]) {
        marks.iter().for_each(|&(agent, mark, at)| self.history_mut(agent).mark(mark, at));
    }

    /// The machine has slept, which no agent is to blame for.
    pub fn excuse_all(&mut self, now: Time) {
        self.memory.histories.values_mut().for_each(|history| history.excuse(now));
    }

    /// The clock has been set back.
    pub fn list_foreign_times(&mut self) {
        self.memory.list_foreign_times();
    }

    /// The time of an agent's newest evidence that is no signal.
    pub fn newest_evidence(&self, agent: AgentId) -> Option<Time> {
        newest(&self.history(agent)?.evidence, |item| item.basis != Basis::Signal)
            .map(|item| item.at)
    }

    /// When Escape, a failure or `/clear` last cut an agent's turn short, which no hook need say.
    pub fn turn_cut(&self, record: &Record, agent: &Agent, cx: &RoundContext) -> Option<Time> {
        let failed = (agent.row.state, agent.row.basis) == (State::Error, Basis::Transcript);
        let is_cut =
            failed || matches!(agent.row.reason, Some(Reason::Interrupted | Reason::RateLimit));
        is_cut.then_some(agent.since).max(row::cleared(record, self.history(record.id)?, cx))
    }

    /// Whether some agent's process has ended. Those at rest count only for a close look.
    pub fn has_a_death(&self, registry: &Registry, closely: bool, now: Time) -> bool {
        let has_ended = |record: &Record| {
            // Telling a process that nobody has reaped costs more, and matters only in mid-turn.
            let exists = match self.history(record.id).and_then(|own| Some(own.period?.state)) {
                Some(State::Working | State::Waiting) => process::is_alive,
                _ if !closely => return false,
                _ => |process: ProcessId| process::pid_exists(process.pid),
            };
            record.process().is_some_and(|process| !exists(process))
        };
        registry.present().any(has_ended)
            || registry.agents.iter().any(|r| r.awaits_pane_end(now) || r.awaits_ending())
    }

    pub fn fold(&mut self, inputs: Inputs) -> Rows {
        let (Self { memory, unplaced, .. }, records) = (self, &inputs.roster.registry().agents);
        unplaced.retain(|bell| !bells::place(bell, memory, inputs));
        for (kind, heard) in &inputs.seen.events.heard {
            if memory.heard.get(kind).is_none_or(|known| known.at < heard.at) {
                memory.heard.insert(kind.clone(), heard.clone());
            }
        }
        let names: HashMap<_, _> = records.iter().map(|record| (record.id, &record.name)).collect();
        // With no agent at all, the registry may just not have been readable.
        memory.histories.retain(|id, _| names.contains_key(id) || names.is_empty());
        let mut rows = Rows { agents: Vec::with_capacity(records.len()), ..Rows::default() };
        for record in records {
            let mut evidence = facts::evidence(record, inputs);
            memory.redate(&mut evidence);
            if record.cli.is_some() && !inputs.mailboxes.entries(record.id).is_empty() {
                rows.turns.insert(record.id, facts::turn(record, evidence.clone(), inputs));
            }
            let history = memory.histories.entry(record.id).or_default();
            let before = history.period;
            history.take(evidence);
            let lead = inputs.roster.lead_of(record.id).and_then(|lead| {
                names
                    .get(&lead)
                    .copied()
                    .or_else(|| Some(&inputs.roster.registry().get(lead)?.name))
            });
            let agent = row::describe(record, history, lead, inputs);
            if history.period != before && (before.is_some() || !agent.hidden) {
                rows.transitions
                    .push(Transition { from: before.map(|own| own.state), agent: agent.clone() });
            }
            rows.agents.push(agent);
        }
        rows
    }

    /// Writes transitions to the journal, or keeps them until it can.
    pub fn record(&mut self, transitions: &[Transition], cx: &RoundContext) {
        self.unrecorded.extend(transitions.iter().map(Transition::entry));
        if !self.unrecorded.is_empty() {
            let result = journal::record(&cx.store, &self.unrecorded);
            self.unrecorded.truncate(if result.is_ok() { 0 } else { MOST_UNRECORDED });
            self.unrecorded.shrink_to_fit();
            cx.note(Job::Journal, result.err());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::mailboxes::Mailboxes;
    use crate::fleet::roster::Roster;
    use crate::fleet::testing::{agent, scratch};
    use crate::model::Declaration;

    #[test]
    fn a_state_is_entered_once_and_work_stalls_as_time_passes() {
        let ((_home, mut cx), builder) = (scratch(), agent("builder"));
        let working = Declaration::new(State::Working, None, cx.now, Basis::StatusFile);
        let statuses = HashMap::from([(builder.id, working)]);
        let roster =
            &Roster::of(Registry { agents: vec![builder], ..Registry::default() }, statuses);
        let (mailboxes, mut status) = (&Mailboxes::new(&cx.store), Status::default());
        let mut entered_after = |pause| {
            cx.now += pause;
            let (seen, sent) = &Default::default();
            let rows = status.fold(Inputs { cx: &cx, seen, roster, mailboxes, sent });
            Vec::from_iter(rows.transitions.iter().map(|transition| transition.agent.row.state))
        };
        assert_eq!(entered_after(chrono::TimeDelta::zero()), [State::Working]);
        assert_eq!(entered_after(chrono::TimeDelta::minutes(29)), []);
        assert_eq!(entered_after(chrono::TimeDelta::minutes(2)), [State::Stalled]);
    }
}

//! What each agent has been doing for the last hour.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::model::{Agent, AgentName, Entry, Event, State, Time, age};

pub const SPAN: Duration = Duration::from_secs(3600);
/// The hour of an agent that has not been there for long would be mostly empty.
const SHORTER: [Duration; 3] =
    [Duration::from_secs(60), Duration::from_secs(300), Duration::from_secs(900)];

/// The journal's transitions, by the name in it: when, from what, and to what.
#[derive(Default)]
pub struct History(HashMap<AgentName, BTreeMap<Time, (Option<State>, State)>>);

/// Stretches of time in one state, oldest first. What is not known is a gap.
pub struct Timeline {
    pub span: Duration,
    start: Time,
    stretches: Vec<(Time, Time, State)>,
}

impl History {
    pub fn add(&mut self, entries: Vec<Entry>, now: Time) {
        for entry in entries {
            if let Event::Transition { from, state, .. } = entry.event {
                self.0.entry(entry.agent).or_default().insert(entry.at, (from, state));
            }
        }
        self.0.retain(|_, changes| {
            *changes = changes.split_off(&(now - SPAN));
            !changes.is_empty()
        });
    }

    pub fn timeline(&self, agent: &Agent, now: Time) -> Timeline {
        // What is older was another agent's, or is only the date on a file.
        let start = (now - SPAN).max(agent.created.min(now));
        let all = self.0.get(&agent.row.name).into_iter().flatten();
        let mut changes =
            all.filter(|(at, _)| (start..=agent.since.max(start)).contains(at)).peekable();
        let before = changes.peek().and_then(|(_, (from, _))| Some((start, (*from)?)));
        let begins: Vec<_> = (before.into_iter())
            .chain(changes.map(|(&at, &(_, state))| (at, state)))
            .chain([(agent.since.clamp(start, now), agent.row.state)])
            .collect();
        let ends = begins.iter().skip(1).map(|(at, _)| *at).chain([now]);
        let stretches = begins.iter().zip(ends).map(|(&(from, state), to)| (from, to, state));
        let known = age(begins[0].0, now);
        let span = SHORTER.into_iter().find(|&span| known < span).unwrap_or(SPAN);
        Timeline { span, start: now - span, stretches: stretches.collect() }
    }
}

impl Timeline {
    /// The most urgent state in each slice of the span, so that a short wait is not lost.
    pub fn cells(&self, count: u16) -> impl Iterator<Item = Option<State>> {
        let edge = move |cell: u16| self.start + self.span * cell.into() / count.into();
        (0..count).map(move |cell| {
            let (from, to) = (edge(cell), edge(cell + 1));
            let within =
                self.stretches.iter().filter(|(begin, end, _)| *begin <= to && from < *end);
            within.map(|(.., state)| *state).min()
        })
    }

    pub fn totals(&self) -> BTreeMap<State, Duration> {
        let mut totals = BTreeMap::new();
        for &(from, to, state) in &self.stretches {
            *totals.entry(state).or_default() += age(from, to);
        }
        totals.retain(|_, total: &mut Duration| total.as_secs() > 0);
        totals
    }
}

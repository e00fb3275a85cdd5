//! Decides what is due by the clock.

use std::time::Duration;

use crate::fleet::{Due, Fleet};
use crate::model::{Agent, AgentId, State, Time, age};

const TICK: Duration = Duration::from_secs(1);
const RESCAN: Duration = Duration::from_secs(30);
/// While nothing is about to happen, the passing of time alone is looked into this often.
const WHILE_CALM: Duration = Duration::from_secs(5);
/// Otherwise this often, along with the panes of agents that would tell of a change by themselves.
const WHILE_AT_WORK: Duration = Duration::from_secs(3);

/// How much can happen with no event to tell of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Busy,
    /// Nothing has changed lately, and those who print would tell of a change by themselves.
    Steady,
    /// Nobody prints, and nothing is about to change.
    Calm,
    /// Nor is anyone at work or waiting for anything, so the rescan's fold is enough.
    Still,
}

impl Pace {
    /// For a fleet in which nothing has changed lately.
    pub fn of(fleet: &Fleet) -> Self {
        let own = || fleet.snapshot.agents.iter().filter(|agent| agent.row.host.is_none());
        let may_fall_silent =
            |Agent { row, .. }: &Agent| row.state.is_busy() && row.pane.is_some() && !row.silent;
        let is_at_rest = |Agent { row, snoozed, .. }: &Agent| {
            matches!(row.state, State::Idle | State::Done | State::Exited)
                && snoozed.is_none()
                && (row.silent || row.pane.is_none() || row.state == State::Exited)
        };
        let mut mail = fleet.mail.mailboxes().all_entries();
        let would_tell = |Agent { row, server, .. }: &Agent| {
            let pane = server.zip(row.pane).and_then(|pane| fleet.observer.seen().pane(pane));
            pane.is_some_and(|watched| watched.would_tell)
        };
        if own().any(|agent| may_fall_silent(agent) && !would_tell(agent)) {
            Self::Busy
        } else if own().any(may_fall_silent) {
            Self::Steady
        } else if own().all(is_at_rest) && mail.all(|entry| entry.mailbox == AgentId::ADMIN) {
            Self::Still
        } else {
            Self::Calm
        }
    }
}

/// When each periodic job last ran. `None` makes it due.
#[derive(Default)]
pub struct Schedule {
    ticked: Option<Time>,
    rescanned: Option<Time>,
    /// A rescan has asked tmux, and has yet to read the files.
    is_rescanning: bool,
    looked_thoroughly: Option<Time>,
    pruned: Option<Time>,
}

impl Schedule {
    /// How long the loop may sleep.
    pub fn patience(&self, now: Time) -> Duration {
        TICK.saturating_sub(self.ticked.map_or(TICK, |at| age(at, now)))
    }

    pub fn rescan_now(&mut self) {
        self.rescanned = None;
    }

    /// True if tmux is to be asked for everything. A periodic rescan leaves the rest to the next
    /// step, which tmux's answer brings on, so that one round takes in both.
    pub fn add_rescan(&mut self, due: &mut Due, now: Time) -> bool {
        let is_urgent = self.rescanned.is_none();
        let begins = is_due(&mut self.rescanned, RESCAN, now);
        if std::mem::replace(&mut self.is_rescanning, begins && !is_urgent) || is_urgent {
            due.rescan();
        }
        due.fold |= begins;
        begins
    }

    /// `prune_every` is `None` until there is a registry to prune by.
    pub fn add_to(&mut self, due: &mut Due, pace: Pace, prune_every: Option<Duration>, now: Time) {
        due.tick = is_due(&mut self.ticked, TICK, now);
        let is_busy = pace == Pace::Busy;
        let every = if is_busy || pace == Pace::Steady { WHILE_AT_WORK } else { WHILE_CALM };
        due.thoroughly = due.tick && is_due(&mut self.looked_thoroughly, every, now);
        due.closely = due.thoroughly || is_busy;
        due.fold |= is_busy || due.thoroughly && pace != Pace::Still;
        due.prune = prune_every.is_some_and(|every| is_due(&mut self.pruned, every, now));
        // The agents that have ended are dropped by the roster.
        due.roster |= due.prune;
    }
}

/// Whether a periodic job is due, noting that it runs. A clock set back makes it due too.
fn is_due(last: &mut Option<Time>, every: Duration, now: Time) -> bool {
    let due = last.is_none_or(|last| last > now || age(last, now) >= every);
    if due {
        *last = Some(now);
    }
    due
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;

    #[test]
    fn only_a_periodic_rescan_leaves_the_files_to_the_next_step() {
        let mut schedule = Schedule::default();
        let step = |schedule: &mut Schedule, second| {
            let mut due = Due::default();
            (schedule.add_rescan(&mut due, at(second)), due.rescan)
        };
        let steps = [0, 1, 30, 30, 31].map(|second| step(&mut schedule, second));
        let (both, neither) = ((true, true), (false, false));
        assert_eq!(steps, [both, neither, (true, false), (false, true), neither]);
        schedule.rescan_now();
        assert_eq!(step(&mut schedule, 32), both);
    }
}

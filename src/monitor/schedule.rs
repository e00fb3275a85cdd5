//! Decides what is due by the clock.

use std::time::Duration;

use crate::fleet::Due;
use crate::model::{Time, age};

const TICK: Duration = Duration::from_secs(1);
const RESCAN: Duration = Duration::from_secs(30);
/// While nothing is about to happen, the passing of time alone is looked into this often.
const WHILE_CALM: Duration = Duration::from_secs(5);

/// When each periodic job last ran. `None` makes it due.
#[derive(Default)]
pub struct Schedule {
    ticked: Option<Time>,
    rescanned: Option<Time>,
    folded: Option<Time>,
    looked_closely: Option<Time>,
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

    /// `prune_every` is `None` until there is a registry to prune by.
    pub fn add_to(
        &mut self,
        due: &mut Due,
        is_calm: bool,
        prune_every: Option<Duration>,
        now: Time,
    ) {
        if is_due(&mut self.rescanned, RESCAN, now) {
            due.rescan();
        }
        due.tick = is_due(&mut self.ticked, TICK, now);
        due.closely = due.tick && is_due(&mut self.looked_closely, WHILE_CALM, now) || !is_calm;
        due.fold |= is_due(&mut self.folded, WHILE_CALM, now) || !is_calm;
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

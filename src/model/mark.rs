//! What the person has said about an agent's claim on their attention.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::history::History;
use super::time::Time;

pub const SNOOZE: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    SetBell,
    ClearBell,
    Snooze,
    Wake,
}

impl History {
    /// Saying the same again changes nothing.
    pub fn mark(&mut self, mark: Mark, at: Time) {
        match mark {
            Mark::SetBell => self.bell.pin(at),
            Mark::ClearBell => self.bell.see(at),
            Mark::Snooze => self.snoozed = Some(at),
            Mark::Wake => self.snoozed = None,
        }
    }

    /// When its snooze ends. A new state ends it early, as that is not what was put off.
    pub fn snoozed_until(&self, now: Time) -> Option<Time> {
        let at = self.snoozed.filter(|&at| self.period.is_none_or(|period| period.since <= at))?;
        Some(at + SNOOZE).filter(|&until| now < until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::history::Period;
    use crate::model::state::State;
    use crate::model::time::at;

    #[test]
    fn a_snooze_ends_with_its_time_or_with_the_state() {
        let period = |since| Some(Period { state: State::Waiting, since: at(since) });
        let mut history = History { period: period(0), ..History::default() };
        history.mark(Mark::Snooze, at(100));
        assert_eq!(history.snoozed_until(at(999)), Some(at(1000)));
        assert_eq!(history.snoozed_until(at(1000)), None);
        history.period = period(200);
        assert_eq!(history.snoozed_until(at(201)), None);
    }

    #[test]
    fn a_bell_set_by_hand_lasts_until_the_next_visit() {
        let mut history = History::default();
        history.mark(Mark::SetBell, at(10));
        history.mark(Mark::SetBell, at(10));
        history.bell.watch(&[], at(20));
        assert_eq!(history.bell.count(), 1);
        history.bell.see(at(30));
        assert_eq!(history.bell.count(), 0);
    }
}

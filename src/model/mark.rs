//! What the person has said about an agent's claim on their attention.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::Time;
use super::track::Track;

pub const SNOOZE: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    SetBell,
    ClearBell,
    Snooze,
    Wake,
}

impl Track {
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
        let at = self.snoozed.filter(|&at| self.spell.is_none_or(|spell| spell.since <= at))?;
        Some(at + SNOOZE).filter(|&until| now < until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::state::State;
    use crate::model::time::at;
    use crate::model::track::Spell;

    #[test]
    fn a_snooze_ends_with_its_time_or_with_the_state() {
        let spell = |since| Some(Spell { state: State::Waiting, since: at(since) });
        let mut track = Track { spell: spell(0), ..Track::default() };
        track.mark(Mark::Snooze, at(100));
        assert_eq!(track.snoozed_until(at(999)), Some(at(1000)));
        assert_eq!(track.snoozed_until(at(1000)), None);
        track.spell = spell(200);
        assert_eq!(track.snoozed_until(at(201)), None);
    }

    #[test]
    fn a_bell_set_by_hand_lasts_until_the_next_visit() {
        let mut track = Track::default();
        track.mark(Mark::SetBell, at(10));
        track.mark(Mark::SetBell, at(10));
        track.bell.watch(&[], at(20));
        assert_eq!(track.bell.count(), 1);
        track.bell.see(at(30));
        assert_eq!(track.bell.count(), 0);
    }
}

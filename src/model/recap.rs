//! What each agent has done in a span of time, summed up from the journal.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{AgentName, Attention, Reason, State, Time, Version, age};

/// As `recap --json` prints it. Those who need the person come first.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recap {
    pub version: Version,
    pub since: Time,
    pub agents: Vec<Summary>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub name: AgentName,
    pub state: State,
    pub reason: Option<Reason>,
    pub attention: Option<Attention>,
    /// What it asks, or why it has failed.
    pub message: Option<String>,
    /// How many came to their proper end, and how many failed.
    pub turns: u32,
    pub failures: u32,
    /// For a person, in seconds.
    pub waited: u64,
    /// The start of its last reply in that span.
    pub reply: Option<String>,
}

/// When the person last had a recap.
#[derive(Serialize, Deserialize)]
pub struct LastRecap {
    pub version: Version,
    pub at: Time,
}

/// Counts one agent's transitions, which come in order.
#[derive(Debug, Default)]
pub struct Tally {
    pub turns: u32,
    pub failures: u32,
    waited: Duration,
    last: Option<(Time, State)>,
    is_in_turn: bool,
    /// What it said as its last turn ended.
    pub said: Option<String>,
}

impl Tally {
    /// `from` is the state that it was in at `since`, if this is its first transition.
    pub fn add(
        &mut self,
        since: Time,
        from: Option<State>,
        (at, state): (Time, State),
        reason: Option<Reason>,
        message: Option<&str>,
    ) {
        let before = self.last.or(from.map(|from| (since, from)));
        if self.last.is_none() {
            self.is_in_turn = from.is_some_and(|from| from.is_busy() || from == State::Waiting);
        }
        self.waited += waited_since(before, at);
        // A turn that is too short to be seen leads from idle to idle.
        let was_in_turn =
            self.is_in_turn || state == State::Idle && before.is_some_and(|(_, old)| old == state);
        if was_in_turn
            && matches!(state, State::Idle | State::Done)
            && reason != Some(Reason::Interrupted)
        {
            self.turns += 1;
            self.said = message.map(String::from);
        }
        self.failures += u32::from(state == State::Error);
        self.is_in_turn = match state {
            State::Waiting if reason == Some(Reason::Dialog) => self.is_in_turn,
            State::Unknown => self.is_in_turn,
            State::Working => reason != Some(Reason::Compacting) || self.is_in_turn,
            _ => matches!(state, State::Waiting | State::Stalled),
        };
        self.last = Some((at, state));
    }

    /// `current` is the state that it is in now, and since when within the span.
    pub fn waited(&self, current: Option<(Time, State)>, now: Time) -> Duration {
        self.waited + current.map_or(Duration::ZERO, |current| waited_since(Some(current), now))
    }
}

fn waited_since(began: Option<(Time, State)>, until: Time) -> Duration {
    began
        .filter(|(_, state)| *state == State::Waiting)
        .map_or(Duration::ZERO, |(at, _)| age(at, until))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;
    use State::*;

    fn tally(from: State, steps: &[(i64, State, Option<Reason>)]) -> (u32, u32, u64) {
        let mut tally = Tally::default();
        for &(second, state, reason) in steps {
            tally.add(at(0), Some(from), (at(second), state), reason, None);
        }
        let current = steps.last().map(|&(second, state, _)| (at(second), state));
        (tally.turns, tally.failures, tally.waited(current, at(100)).as_secs())
    }

    #[test]
    fn only_a_turn_that_comes_to_its_proper_end_counts() {
        assert_eq!(
            tally(
                Working,
                &[(1, Idle, None), (2, Idle, None), (3, Working, None), (4, Done, None)]
            ),
            (3, 0, 0)
        );
        assert_eq!(
            tally(
                Working,
                &[(1, Idle, Some(Reason::Interrupted)), (2, Working, None), (3, Error, None)]
            ),
            (0, 1, 0)
        );
        assert_eq!(
            tally(Idle, &[(1, Waiting, Some(Reason::Dialog)), (3, Idle, None), (4, Done, None)]),
            (0, 0, 2)
        );
    }

    #[test]
    fn a_wait_counts_from_the_start_of_the_span_until_now() {
        assert_eq!(tally(Waiting, &[(10, Working, None), (70, Waiting, None)]), (0, 0, 40));
    }
}

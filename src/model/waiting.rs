//! Decides when `wait` has waited enough.

use std::str::FromStr;
use std::time::Duration;

use super::snapshot::Agent;
use super::state::State;
use super::time::{Time, age};

/// An agent can look idle for a moment between two turns.
pub const STEADY: Duration = Duration::from_millis(250);
/// The last word of an agent that has just gone may still be on its way for this long.
pub const LAST_WORD: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    State(State),
    Bell,
    Silent,
    Attention,
}

impl Until {
    pub fn words() -> impl Iterator<Item = &'static str> {
        State::ALL.iter().map(|state| state.as_str()).chain(["bell", "silent", "attention"])
    }
}

impl FromStr for Until {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word.to_ascii_lowercase().as_str() {
            "bell" => Ok(Self::Bell),
            "silent" => Ok(Self::Silent),
            "attention" => Ok(Self::Attention),
            _ => word
                .parse()
                .map(Self::State)
                .map_err(|states| format!("{states}, bell, silent, attention")),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Goal {
    /// Empty for the default: `done`, and for an agent CLI also `idle`.
    pub until: Vec<Until>,
    pub any: bool,
    pub keep_going: bool,
    /// Only states reached after this count.
    pub after: Option<Time>,
    /// A request that is settled sooner was nobody's to answer.
    pub grace: Duration,
}

/// In rising order of how much they matter to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Reached,
    Pending,
    NeedsPerson,
    Failed,
}

impl Goal {
    pub fn progress(&self, agent: &Agent, now: Time) -> Progress {
        let row = &agent.row;
        let lasted = age(agent.since, now);
        let is_fresh = |since: Option<Time>| self.after.is_none() || since > self.after;
        let holds = |until: &Until| match *until {
            Until::State(state) if state != row.state || !is_fresh(Some(agent.since)) => false,
            Until::State(State::Done | State::Idle) => agent.settled && lasted >= STEADY,
            Until::State(_) => true,
            Until::Bell => row.bell > 0 && is_fresh(agent.needy_since.max(agent.rang)),
            Until::Silent => row.silent,
            Until::Attention => {
                row.attention.is_some() && is_fresh(agent.needy_since.max(agent.rang))
            }
        };
        let default = [Until::State(State::Done), Until::State(State::Idle)];
        let until = if self.until.is_empty() {
            &default[..1 + usize::from(row.kind.is_some())]
        } else {
            &self.until
        };
        if until.iter().any(holds) {
            return Progress::Reached;
        }
        // Mail that is on its way may be the very answer or retry that the agent needs.
        let stands = agent.settled && is_fresh(Some(agent.since));
        match row.state {
            State::Waiting if row.request.is_some() && lasted >= self.grace => {
                Progress::NeedsPerson
            }
            State::Waiting if row.request.is_none() && stands => Progress::NeedsPerson,
            State::Error if stands => Progress::Failed,
            State::Stalled if is_fresh(Some(agent.since)) => Progress::Failed,
            _ if agent.ended.is_some_and(|at| age(at, now) >= LAST_WORD) => Progress::Failed,
            _ => Progress::Pending,
        }
    }

    /// How the whole wait ends, or `Pending`.
    pub fn outcome(&self, all: &[Progress]) -> Progress {
        let has = |progress| all.contains(&progress);
        match all.iter().copied().max() {
            _ if self.any && has(Progress::Reached) => Progress::Reached,
            Some(worst) if !(self.keep_going && has(Progress::Pending)) => worst,
            _ => Progress::Pending,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Progress::*;
    use super::*;

    #[test]
    fn a_failure_ends_the_wait_unless_it_is_to_keep_going() {
        let goal = |any, keep_going| Goal {
            until: Vec::new(),
            any,
            keep_going,
            after: None,
            grace: STEADY,
        };
        assert_eq!(goal(false, false).outcome(&[Reached, Pending]), Pending);
        assert_eq!(goal(false, false).outcome(&[Pending, NeedsPerson, Failed]), Failed);
        assert_eq!(goal(false, true).outcome(&[Pending, Failed]), Pending);
        assert_eq!(goal(false, true).outcome(&[Reached, NeedsPerson]), NeedsPerson);
        assert_eq!(goal(true, false).outcome(&[Reached, Failed]), Reached);
        assert_eq!(goal(false, false).outcome(&[]), Pending);
    }
}

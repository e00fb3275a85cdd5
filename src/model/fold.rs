//! From evidence to state. A pure function: nothing is latched, so late or repeated evidence
//! is harmless, and a 30-minute stall is tested in microseconds.

use std::time::Duration;

use super::clue::{Clue, Says, newest};
use super::state::{Basis, Reason, State};
use super::time::{Time, age};

/// Output this soon after a bell, such as a shell's next prompt, belongs to the bell.
const BELL_ECHO: Duration = Duration::from_secs(2);

/// Agents refresh a status file at least this often, so silence within it is no concern.
const STATUS_INTERVAL: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Alive,
    Gone(Time),
    /// No process is known: the agent has no pane.
    Unseen,
}

#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    pub life: Life,
    pub clues: &'a [Clue],
    /// When its pane last printed.
    pub output: Option<Time>,
    /// When its pane last rang.
    pub rang: Option<Time>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub silence: Duration,
    pub stall: Duration,
}

/// A state and the evidence that it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub state: State,
    pub reason: Option<Reason>,
    pub basis: Basis,
    /// When that evidence came to hold. `None` without any.
    pub at: Option<Time>,
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub finding: Finding,
    pub silent: bool,
    /// Silent while working, with no recent status file to explain it.
    pub worrying: bool,
    pub stale: bool,
    /// When it stalls, unless it makes progress first.
    pub stalls_at: Option<Time>,
}

impl Finding {
    fn new(state: State, basis: Basis, at: Option<Time>) -> Self {
        Self { state, reason: None, basis, at, message: None }
    }

    fn from_clue(state: State, clue: &Clue) -> Self {
        let (reason, message) = (clue.reason, clue.text.clone());
        Self { reason, message, ..Self::new(state, clue.basis, Some(clue.at)) }
    }
}

pub fn fold(evidence: Evidence, limits: Limits, now: Time) -> Verdict {
    let told = told(evidence.clues);
    let mut finding = match evidence.life {
        Life::Gone(at) => after_exit(told, at),
        Life::Alive | Life::Unseen => told.unwrap_or_else(|| guess(evidence, limits, now)),
    };

    let working = matches!(finding.state, State::Working | State::Restoring);
    let mut stalls_at = progress(evidence).filter(|_| working).map(|at| at + limits.stall);
    if let Some(at) = stalls_at.take_if(|at| now > *at) {
        finding = Finding { state: State::Stalled, reason: None, at: Some(at), ..finding };
    }

    let quiet = evidence.output.is_some_and(|at| age(at, now) >= limits.silence);
    let silent = quiet && evidence.life == Life::Alive;
    let status = newest(evidence.clues, |clue| clue.basis == Basis::StatusFile);
    let status_age = status.map(|clue| age(clue.at, now));
    let explained = status_age.is_some_and(|age| age < STATUS_INTERVAL);
    Verdict {
        worrying: silent && finding.state == State::Working && !explained,
        stale: status_age.is_some_and(|age| age > limits.stall),
        finding,
        silent,
        stalls_at,
    }
}

/// What the clues say, leaving the process and its output aside.
fn told(clues: &[Clue]) -> Option<Finding> {
    let turn = newest(clues, |clue| clue.says != Says::Resting)?;
    Some(match turn.says {
        Says::Declared(state) => Finding::from_clue(state, turn),
        _ => match newest(clues, |clue| clue.says == Says::Resting && clue.at > turn.at) {
            Some(rest) => Finding::from_clue(State::Idle, rest),
            None => Finding::from_clue(State::Working, turn),
        },
    })
}

fn after_exit(last: Option<Finding>, at: Time) -> Finding {
    use State::{Done, Error, Exited, Offline};
    let ended = |state| Finding::new(state, Basis::Process, Some(at));
    match last {
        Some(last) if matches!(last.state, Done | Error | Offline | Exited) => last,
        // Mail and trackers know that work began, but never hear of an ordinary exit.
        Some(last) if last.state.is_busy() && last.basis == Basis::StatusFile => {
            Finding { reason: Some(Reason::Crashed), message: last.message, ..ended(Error) }
        }
        _ => ended(Exited),
    }
}

/// With activity as the only evidence, output is work and silence is rest.
fn guess(evidence: Evidence, limits: Limits, now: Time) -> Finding {
    let Some(output) = evidence.output else {
        let basis = if evidence.life == Life::Alive { Basis::Process } else { Basis::Registry };
        return Finding::new(State::Unknown, basis, None);
    };
    let (state, at) = match evidence.rang {
        Some(rang) if output <= rang + BELL_ECHO => (State::Idle, rang),
        _ if age(output, now) >= limits.silence => (State::Idle, output),
        _ => (State::Working, output),
    };
    Finding::new(state, Basis::Activity, Some(at))
}

/// The newest sign of progress. A spinner is none, so output counts only where nothing
/// better exists.
fn progress(evidence: Evidence) -> Option<Time> {
    let newest_clue = newest(evidence.clues, |_| true).map(|clue| clue.at);
    let reports = evidence.clues.iter().any(|clue| clue.basis == Basis::StatusFile);
    if reports { newest_clue } else { newest_clue.max(evidence.output) }
}

#[cfg(test)]
mod tests;

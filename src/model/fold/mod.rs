//! From evidence to state. A pure function: nothing is latched, so late or repeated evidence
//! is harmless, and a 30-minute stall is tested in microseconds.

mod turn;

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
    /// When its transcript last grew.
    pub grew: Option<Time>,
    /// For an agent whose screen can be read.
    pub screen: Option<Sighting>,
}

/// The last look at a screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sighting {
    /// The screen last changed no earlier than this.
    pub drawn: Time,
    pub captured: Time,
    pub draft: bool,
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
    /// When each open request was made, oldest first.
    pub requests: Vec<Time>,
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
    let mut requests = turn::requests(evidence);
    let asking = requests.first().map(|request| Finding::from_clue(State::Waiting, request));
    let mut finding = match evidence.life {
        Life::Gone(at) => {
            requests.clear();
            after_exit(evidence, asking.is_some(), at)
        }
        Life::Alive | Life::Unseen => {
            asking.or_else(|| turn::told(evidence)).unwrap_or_else(|| guess(evidence, limits, now))
        }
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
        requests: requests.iter().map(|request| request.at).collect(),
        silent,
        stalls_at,
    }
}

fn after_exit(evidence: Evidence, was_asking: bool, at: Time) -> Finding {
    use State::{Done, Error, Exited, Offline};
    let ended = |state| Finding::new(state, Basis::Process, Some(at));
    let last = turn::told(evidence);
    let closed = newest(evidence.clues, |clue| clue.says == Says::Closed).map(|clue| clue.at);
    let unannounced =
        closed < newest(evidence.clues, Clue::is_prompt).map(|clue| clue.at) || closed.is_none();
    // Mail and trackers know that work began, but never hear of an ordinary exit.
    let knows_of_exits = |basis| !matches!(basis, Basis::Mail | Basis::Beads | Basis::Registry);
    let is_own_word =
        |basis| matches!(basis, Basis::StatusFile | Basis::Signal | Basis::Beads | Basis::Registry);
    match last {
        Some(last)
            if matches!(last.state, Done | Error | Offline | Exited) && is_own_word(last.basis) =>
        {
            last
        }
        Some(last)
            if unannounced
                && (last.state.is_busy() && knows_of_exits(last.basis)
                    || was_asking && last.state != State::Idle) =>
        {
            Finding { reason: Some(Reason::Crashed), message: last.message, ..ended(Error) }
        }
        _ => ended(Exited),
    }
}

/// With activity as the only evidence, output is work and silence is rest.
fn guess(evidence: Evidence, limits: Limits, now: Time) -> Finding {
    // An agent that redraws a menu is not working, and one that sits in it is not idle.
    if evidence.screen.is_some() {
        return Finding::new(State::Unknown, Basis::Screen, None);
    }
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
    let exact =
        newest(evidence.clues, |clue| !clue.is_seen()).map(|clue| clue.at).max(evidence.grew);
    let reports = |clue: &Clue| matches!(clue.basis, Basis::Hook | Basis::StatusFile);
    let has_better = evidence.grew.is_some() || evidence.clues.iter().any(reports);
    let began = newest(evidence.clues, |clue| clue.says == Says::Prompted).map(|clue| clue.at);
    if has_better { exact.max(began) } else { exact.max(evidence.output) }
}

#[cfg(test)]
mod tests;

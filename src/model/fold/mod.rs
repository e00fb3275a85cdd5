//! From evidence to state. A pure function: nothing is latched, so late or repeated evidence
//! is harmless, and a 30-minute stall is tested in microseconds.

pub mod declared;
mod facts;
mod request;
mod turn;

use std::time::Duration;

use super::evidence::{Evidence, Says, newest};
use super::state::{Basis, Reason, State};
use super::time::{Time, age};

pub use self::facts::{Assessment, DRAW_LAG, Facts, LastCapture, Life};

/// Output this soon after a bell, such as a shell's next prompt, belongs to the bell.
const BELL_ECHO: Duration = Duration::from_secs(2);

/// Agents refresh a status file at least this often, so silence within it is no concern.
const STATUS_INTERVAL: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub silence: Duration,
    pub stall: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Folded {
    pub assessment: Assessment,
    /// When each open request was made, the one that the state rests on first.
    pub requests: Vec<Time>,
    pub silent: bool,
    /// Silent while working, with no recent status file to explain it.
    pub worrying: bool,
    pub stale: bool,
    /// When it stalls, unless it makes progress first.
    pub stalls_at: Option<Time>,
}

pub fn fold(facts: Facts, limits: Limits, now: Time) -> Folded {
    let mut requests = request::open(facts);
    let mut assessment = match (facts.life, requests.first()) {
        (Life::Gone(at), _) => after_exit(facts, &std::mem::take(&mut requests), at),
        (_, Some(request)) => Assessment { state: State::Waiting, ..Assessment::of(request) },
        (_, None) => told(facts).unwrap_or_else(|| guess(facts, limits, now)),
    };

    let working = matches!(assessment.state, State::Working | State::Restoring);
    let mut stalls_at = progress(facts).filter(|_| working).map(|at| at + limits.stall);
    if let Some(at) = stalls_at.take_if(|at| now > *at) {
        assessment = Assessment { state: State::Stalled, reason: None, at: Some(at), ..assessment };
    }

    // A hook may not say what the question is.
    if assessment.reason == Some(Reason::Question) && assessment.message.is_none() {
        let shown =
            newest(facts.evidence, |item| item.is_seen() && item.reason == assessment.reason);
        assessment.message = shown.and_then(|item| item.text.clone());
    }

    let quiet = facts.output.is_some_and(|at| age(at, now) >= limits.silence);
    let silent = quiet && facts.life == Life::Alive;
    let status = newest(facts.evidence, |item| item.basis == Basis::StatusFile);
    let status_age = status.map(|item| age(item.at, now));
    let explained = status_age.is_some_and(|age| age < STATUS_INTERVAL);
    // Nobody refreshes a file that a later declaration has replaced.
    let replaced = newest(facts.evidence, |item| matches!(item.says, Says::Declared(_)))
        .is_some_and(|declared| Some(declared.at) > status.map(|item| item.at));
    Folded {
        worrying: silent && assessment.state == State::Working && !explained,
        stale: !replaced && status_age.is_some_and(|age| age > limits.stall),
        assessment,
        requests: requests.iter().map(|request| request.at).collect(),
        silent,
        stalls_at,
    }
}

/// What it declared or how it failed, while that lasts; else its turn.
fn told(facts: Facts) -> Option<Assessment> {
    let unreadable = || newest(facts.evidence, |item| item.says == Says::Declared(State::Unknown));
    (declared::lasting(facts).map(Assessment::of))
        .or_else(|| turn::current(facts))
        .or_else(|| unreadable().map(Assessment::of))
}

fn after_exit(facts: Facts, requests: &[&Evidence], at: Time) -> Assessment {
    use State::{Done, Error, Exited, Offline};
    let exited = Assessment::new(Exited, Basis::Process, Some(at));
    let last = told(facts);
    let is_declared_end = |last: &Assessment| {
        matches!(last.state, Done | Error | Offline | Exited) && last.basis.is_declaration()
    };
    if let Some(declared) = last.clone().filter(is_declared_end) {
        return declared;
    }
    // Mail and trackers know that work began, but never hear of an ordinary exit.
    let was_working = last.as_ref().is_some_and(|last| {
        last.state.is_busy() && !matches!(last.basis, Basis::Mail | Basis::Beads | Basis::Registry)
    });
    let was_asking = requests.iter().any(|request| !request.is_menu());
    let closed = newest(facts.evidence, |item| item.says == Says::Closed);
    let announced = closed.is_some_and(|closed| Some(closed.at) >= facts.last_prompt());
    if announced || !was_working && !was_asking {
        return exited;
    }
    let message = last.and_then(|last| last.message);
    Assessment { state: Error, reason: Some(Reason::Crashed), message, ..exited }
}

/// With activity as the only evidence, output is work and silence is rest.
fn guess(facts: Facts, limits: Limits, now: Time) -> Assessment {
    // An agent that redraws a menu is not working, and one that sits in it is not idle.
    if facts.screen.is_some() {
        return Assessment::new(State::Unknown, Basis::Screen, None);
    }
    let Some(output) = facts.output else {
        let basis = if facts.life == Life::Alive { Basis::Process } else { Basis::Registry };
        return Assessment::new(State::Unknown, basis, None);
    };
    let (state, at) = match facts.rang {
        Some(rang) if output <= rang + BELL_ECHO => (State::Idle, rang),
        _ if age(output, now) >= limits.silence => (State::Idle, output),
        _ => (State::Working, output),
    };
    Assessment::new(state, Basis::Activity, Some(at))
}

/// The newest sign of progress. A spinner is none, so output counts only where nothing
/// better exists.
fn progress(facts: Facts) -> Option<Time> {
    let counts = |item: &Evidence| !item.is_seen() || item.is_prompt();
    let told = newest(facts.evidence, counts).map(|item| item.at);
    let reports = |item: &Evidence| matches!(item.basis, Basis::Hook | Basis::StatusFile);
    let has_better = facts.grew.is_some() || facts.evidence.iter().any(reports);
    let output = facts.output.filter(|_| !has_better);
    // No event marks an approval, and the hour that it may have taken is not the agent's.
    told.max(facts.grew).max(output).max(facts.waited)
}

#[cfg(test)]
mod tests;

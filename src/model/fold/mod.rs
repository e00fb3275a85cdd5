//! From evidence to state. A pure function: nothing is latched, so late or repeated evidence
//! is harmless, and a 30-minute stall is tested in microseconds.

mod request;
mod turn;
mod word;

use std::time::Duration;

use super::clue::{Clue, Says, newest};
use super::state::{Basis, Reason, State};
use super::time::{Time, age};

/// Output this soon after a bell, such as a shell's next prompt, belongs to the bell.
const BELL_ECHO: Duration = Duration::from_secs(2);

/// An agent draws, or writes down, what a hook announced within this time.
const DRAW_LAG: Duration = Duration::from_millis(900);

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
    /// When it was last given work, which the clues of a new conversation no longer say.
    pub prompted: Option<Time>,
    /// When it was last seen waiting for a person.
    pub waited: Option<Time>,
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
    /// When each open request was made, the finding's first.
    pub requests: Vec<Time>,
    pub silent: bool,
    /// Silent while working, with no recent status file to explain it.
    pub worrying: bool,
    pub stale: bool,
    /// When it stalls, unless it makes progress first.
    pub stalls_at: Option<Time>,
}

impl<'a> Evidence<'a> {
    fn last_prompt(self) -> Option<Time> {
        newest(self.clues, Clue::is_prompt).map(|clue| clue.at).max(self.prompted)
    }

    /// What the agent's own status file says now.
    fn own_file(self) -> Option<&'a Clue> {
        newest(self.clues, |clue| clue.basis == Basis::AgentFile && clue.is_about_turn())
    }

    /// Whether the screen was captured late enough to show an event.
    fn has_drawn(self, event: Time) -> bool {
        self.screen.is_some_and(|screen| screen.captured >= event + DRAW_LAG)
    }
}

impl Finding {
    fn new(state: State, basis: Basis, at: Option<Time>) -> Self {
        Self { state, reason: None, basis, at, message: None }
    }

    fn of(clue: &Clue) -> Self {
        let (reason, message) = (clue.reason, clue.text.clone());
        Self { reason, message, ..Self::new(clue.state(), clue.basis, Some(clue.at)) }
    }
}

pub fn fold(evidence: Evidence, limits: Limits, now: Time) -> Verdict {
    let mut requests = request::open(evidence);
    let mut finding = match (evidence.life, requests.first()) {
        (Life::Gone(at), _) => after_exit(evidence, &std::mem::take(&mut requests), at),
        (_, Some(request)) => Finding { state: State::Waiting, ..Finding::of(request) },
        (_, None) => told(evidence).unwrap_or_else(|| guess(evidence, limits, now)),
    };

    let working = matches!(finding.state, State::Working | State::Restoring);
    let mut stalls_at = progress(evidence).filter(|_| working).map(|at| at + limits.stall);
    if let Some(at) = stalls_at.take_if(|at| now > *at) {
        finding = Finding { state: State::Stalled, reason: None, at: Some(at), ..finding };
    }

    // Gemini CLI's hook does not say what the question is.
    if finding.reason == Some(Reason::Question) && finding.message.is_none() {
        let shown = newest(evidence.clues, |clue| clue.is_seen() && clue.reason == finding.reason);
        finding.message = shown.and_then(|clue| clue.text.clone());
    }

    let quiet = evidence.output.is_some_and(|at| age(at, now) >= limits.silence);
    let silent = quiet && evidence.life == Life::Alive;
    let status = newest(evidence.clues, |clue| clue.basis == Basis::StatusFile);
    let status_age = status.map(|clue| age(clue.at, now));
    let explained = status_age.is_some_and(|age| age < STATUS_INTERVAL);
    // Nobody refreshes a file that a later declaration has replaced.
    let replaced = newest(evidence.clues, |clue| matches!(clue.says, Says::Declared(_)))
        .is_some_and(|declared| Some(declared.at) > status.map(|clue| clue.at));
    Verdict {
        worrying: silent && finding.state == State::Working && !explained,
        stale: !replaced && status_age.is_some_and(|age| age > limits.stall),
        finding,
        requests: requests.iter().map(|request| request.at).collect(),
        silent,
        stalls_at,
    }
}

/// What it declared or how it failed, while that lasts; else its turn.
fn told(evidence: Evidence) -> Option<Finding> {
    let unreadable = || newest(evidence.clues, |clue| clue.says == Says::Declared(State::Unknown));
    (word::lasting(evidence).map(Finding::of))
        .or_else(|| turn::current(evidence))
        .or_else(|| unreadable().map(Finding::of))
}

fn after_exit(evidence: Evidence, requests: &[&Clue], at: Time) -> Finding {
    use State::{Done, Error, Exited, Offline};
    let exited = Finding::new(Exited, Basis::Process, Some(at));
    let last = told(evidence);
    let is_declared_end = |last: &Finding| {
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
    let closed = newest(evidence.clues, |clue| clue.says == Says::Closed);
    let announced = closed.is_some_and(|closed| Some(closed.at) >= evidence.last_prompt());
    if announced || !was_working && !was_asking {
        return exited;
    }
    let message = last.and_then(|last| last.message);
    Finding { state: Error, reason: Some(Reason::Crashed), message, ..exited }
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
    let counts = |clue: &Clue| !clue.is_seen() || clue.is_prompt();
    let told = newest(evidence.clues, counts).map(|clue| clue.at);
    let reports = |clue: &Clue| matches!(clue.basis, Basis::Hook | Basis::StatusFile);
    let has_better = evidence.grew.is_some() || evidence.clues.iter().any(reports);
    let output = evidence.output.filter(|_| !has_better);
    // No event marks an approval, and the hour that it may have taken is not the agent's.
    told.max(evidence.grew).max(output).max(evidence.waited)
}

#[cfg(test)]
mod tests;

//! What the clues say while an agent runs: its open requests, what it declared, and its turn.

use std::time::Duration;

use super::{Evidence, Finding};
use crate::model::clue::{Clue, Says, newest};
use crate::model::state::{Basis, Reason, State};
use crate::model::time::Time;

/// An agent draws what a hook announced within this time.
const DRAW_LAG: Duration = Duration::from_millis(900);

/// The open requests, oldest first. A hook's are preferred, as they say what is asked.
pub fn requests<'a>(evidence: Evidence<'a>) -> Vec<&'a Clue> {
    let open = |clue: &&Clue| clue.says == Says::Asking && !is_settled(clue, evidence);
    let mut all: Vec<_> = evidence.clues.iter().filter(open).collect();
    if all.iter().any(|clue| clue.basis == Basis::Hook) {
        all.retain(|clue| clue.basis == Basis::Hook);
        all.sort_by_key(|clue| clue.at);
    } else {
        // The agent's own file and its screen show one and the same request.
        all.sort_by_key(|clue| (clue.text.is_none(), clue.is_seen()));
        all.truncate(1);
    }
    all
}

fn is_settled(request: &Clue, evidence: Evidence) -> bool {
    let file_is_waiting = own_file(evidence).is_some_and(|file| file.says == Says::Asking);
    // A screen speaks for the time at which it was last looked at.
    let at = evidence.screen.filter(|_| request.is_seen()).map_or(request.at, |s| s.captured);
    evidence.clues.iter().filter(|clue| clue.at > at).any(|clue| {
        match (request.basis, clue.basis) {
            (_, _) if matches!(clue.says, Says::Asking | Says::Declared(_)) => false,
            // The file is rewritten when the dialog closes, whoever it was that asked.
            (Basis::AgentFile, _) => clue.reason == Some(Reason::Interrupted) && !clue.is_seen(),
            (_, Basis::AgentFile) => true,
            (_, Basis::Hook | Basis::Transcript) => clue.subagent == request.subagent,
            (Basis::Hook, Basis::Title | Basis::Screen) => {
                clue.says == Says::Answered && !file_is_waiting && has_been_drawn(evidence, at)
            }
            _ => false,
        }
    })
}

/// What it declared or how it failed, while that lasts; else its turn.
pub fn told(evidence: Evidence) -> Option<Finding> {
    let prompt = newest(evidence.clues, Clue::is_prompt).map(|clue| clue.at);
    let last_word = newest(evidence.clues, |clue| match clue.says {
        Says::Declared(state) => state != State::Unknown,
        Says::Failed => clue.subagent.is_none() && !is_overtaken(clue, evidence),
        _ => false,
    });
    // Declaring is itself a tool call, so the events that end the turn do not erase it.
    let lasting = last_word.filter(|clue| Some(clue.at) >= prompt && !is_about_turn(clue));
    let exact_failure = || {
        let exact =
            |clue: &Clue| clue.says == Says::Failed && !clue.is_seen() && clue.subagent.is_none();
        newest(evidence.clues, exact).filter(|clue| Some(clue.at) >= prompt)
    };
    let lasting = lasting.map(|clue| match clue.says {
        Says::Failed => exact_failure().unwrap_or(clue),
        _ => clue,
    });
    let unreadable = || newest(evidence.clues, |clue| clue.says == Says::Declared(State::Unknown));
    lasting.map(finding).or_else(|| turn(evidence)).or_else(|| unreadable().map(finding))
}

/// A failure is over once the agent is known to be at work again.
fn is_overtaken(failure: &Clue, evidence: Evidence) -> bool {
    let resumes =
        |clue: &Clue| matches!(clue.says, Says::Working | Says::Opened) && !clue.is_seen();
    // An old error can stay on the screen while the agent's own file says that it is busy.
    let contradicted = failure.is_seen() && own_file(evidence).is_some_and(is_busy);
    let later = newest(evidence.clues, |clue| resumes(clue) && clue.subagent.is_none());
    contradicted || later.is_some_and(|clue| clue.at > failure.at)
}

fn turn(evidence: Evidence) -> Option<Finding> {
    let clues = evidence.clues;
    let seen =
        newest(clues, |clue| clue.is_seen() && matches!(clue.says, Says::Working | Says::Resting));
    let file = own_file(evidence);
    let exact = exact_turn(evidence);
    let chosen = match (exact, seen) {
        (Some(exact), Some(seen))
            if is_busy(exact) != is_busy(seen)
                && !file.is_some_and(is_busy)
                && overrules(seen, exact, evidence) =>
        {
            seen
        }
        _ => exact.or(seen)?,
    };
    let mut found = finding(chosen);
    // Only the screen tells of a retry, and often of an interrupt.
    if let Some(seen) =
        seen.filter(|seen| is_busy(seen) == is_busy(chosen) && found.reason.is_none())
        && chosen.says != Says::Finished
    {
        found.reason = seen.reason;
    }
    if !is_busy(chosen) && file.is_none() && has_a_subagent_at_work(clues) {
        return Some(Finding { state: State::Working, reason: Some(Reason::Background), ..found });
    }
    Some(found)
}

/// The newest exact word on the turn.
fn exact_turn<'a>(evidence: Evidence<'a>) -> Option<&'a Clue> {
    let clues = evidence.clues;
    let own =
        |clue: &Clue| clue.subagent.is_none() && !clue.is_seen() && clue.basis != Basis::AgentFile;
    let any_tool =
        || newest(clues, |clue| clue.basis == Basis::Hook && clue.says == Says::Answered);
    // Waiting for mail ends only the work that mail gave.
    let counts = |clue: &Clue| {
        let before = || newest(clues, |other| other.at < clue.at && other.says != Says::Resting);
        clue.basis != Basis::Mail
            || clue.says != Says::Resting
            || before().is_some_and(|other| other.basis == Basis::Mail)
    };
    let event =
        newest(clues, |clue| own(clue) && is_about_turn(clue) && counts(clue)).or_else(any_tool);
    // A transcript's last line does not know of work that carries on in the background.
    let event = event.map(|event| {
        let same = |clue: &Clue| own(clue) && clue.basis == Basis::Hook && is_about_turn(clue);
        let is_echo = |hook: &&Clue| {
            is_busy(hook) == is_busy(event) && hook.at + DRAW_LAG >= event.at
                || hook.reason == Some(Reason::Background) && event.says == Says::Finished
        };
        newest(clues, same)
            .filter(|hook| event.basis == Basis::Transcript && is_echo(hook))
            .unwrap_or(event)
    });
    match (event, own_file(evidence)) {
        (Some(event), Some(file)) if is_busy(event) == is_busy(file) => {
            Some(if event.reason.is_none() && file.reason.is_some() && !is_busy(file) {
                file
            } else {
                event
            })
        }
        (Some(event), Some(file)) if event.at > file.at && event.basis != Basis::Transcript => {
            Some(event)
        }
        (Some(event), Some(file)) if event.at > file.at && event.says != Says::Finished => {
            Some(event)
        }
        (event, file) => file.or(event),
    }
}

/// Whether the screen shows what no event has told. It must have been drawn since, and a
/// draft hides the signs of work, so only an explicit interrupt counts beside one.
fn overrules(seen: &Clue, exact: &Clue, evidence: Evidence) -> bool {
    let Some(screen) = evidence.screen else { return false };
    let interrupted = seen.reason == Some(Reason::Interrupted);
    let is_newer = screen.drawn > exact.at || interrupted && seen.at > exact.at;
    let is_sure =
        interrupted || is_busy(seen) || !screen.draft && exact.reason != Some(Reason::Background);
    is_newer && is_sure && has_been_drawn(evidence, exact.at)
}

fn has_been_drawn(evidence: Evidence, event: Time) -> bool {
    evidence.screen.is_some_and(|screen| screen.captured >= event + DRAW_LAG)
}

/// A subagent's clues go when it ends. One that never said so is dropped at the next prompt.
fn has_a_subagent_at_work(clues: &[Clue]) -> bool {
    let prompt = newest(clues, Clue::is_prompt).map(|clue| clue.at);
    clues.iter().any(|clue| clue.subagent.is_some() && Some(clue.at) > prompt)
}

fn own_file<'a>(evidence: Evidence<'a>) -> Option<&'a Clue> {
    let is_level = |clue: &Clue| matches!(clue.says, Says::Working | Says::Asking | Says::Resting);
    newest(evidence.clues, |clue| clue.basis == Basis::AgentFile && is_level(clue))
}

fn is_about_turn(clue: &Clue) -> bool {
    match clue.says {
        Says::Declared(state) => matches!(state, State::Working | State::Idle | State::Restoring),
        Says::Answered | Says::Failed | Says::Closed => false,
        _ => true,
    }
}

fn is_busy(clue: &Clue) -> bool {
    state_of(clue).is_busy()
}

fn state_of(clue: &Clue) -> State {
    match clue.says {
        Says::Declared(state) => state,
        Says::Prompted | Says::Working | Says::Asking | Says::Answered => State::Working,
        Says::Opened | Says::Finished | Says::Resting | Says::Closed => State::Idle,
        Says::Failed => State::Error,
    }
}

fn finding(clue: &Clue) -> Finding {
    let found = Finding::from_clue(state_of(clue), clue);
    // A request that has been settled leaves its tool running.
    if clue.says == Says::Asking { Finding { reason: None, ..found } } else { found }
}

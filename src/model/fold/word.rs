//! An agent's last word: a declaration or a failure, which outlasts the turn that it came in.

use super::Evidence;
use crate::model::clue::{Clue, Says, newest};
use crate::model::state::State;

/// Declaring is itself a tool call, so the events that end the turn do not erase it. Only a
/// prompt or another declaration does.
pub fn lasting<'a>(evidence: Evidence<'a>) -> Option<&'a Clue> {
    let prompt = evidence.last_prompt();
    let stands = |clue: &Clue| match clue.says {
        _ if Some(clue.at) < prompt => false,
        Says::Declared(state) => state != State::Unknown,
        Says::Failed => clue.subagent.is_none() && !is_overtaken(clue, evidence),
        _ => false,
    };
    let last = newest(evidence.clues, stands).filter(|clue| !clue.is_about_turn())?;
    // An event names a failure better than the screen that goes on to show it.
    let is_exact_failure = |clue: &Clue| clue.says == Says::Failed && !clue.is_seen();
    let exact = newest(evidence.clues, |clue| is_exact_failure(clue) && stands(clue));
    exact.filter(|_| last.says == Says::Failed).or(Some(last))
}

/// A failure is over once the agent is known to be at work again.
fn is_overtaken(failure: &Clue, evidence: Evidence) -> bool {
    let resumes = |clue: &Clue| {
        matches!(clue.says, Says::Working | Says::Opened)
            && clue.at > failure.at
            && clue.subagent.is_none()
            && !clue.is_seen()
    };
    // An old error can stay on the screen while the agent's own file says that it is busy.
    failure.is_seen() && evidence.own_file().is_some_and(Clue::is_busy)
        || evidence.clues.iter().any(resumes)
}

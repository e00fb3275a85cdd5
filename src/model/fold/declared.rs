//! An agent's last word: a declaration or a failure, which outlasts the turn that it came in.

use super::facts::Facts;
use crate::model::evidence::{Evidence, Says, newest};
use crate::model::state::State;

/// Declaring is itself a tool call, so the events that end the turn do not erase it. Only a
/// prompt or another declaration does.
pub fn lasting<'a>(facts: Facts<'a>) -> Option<&'a Evidence> {
    let prompt = facts.last_prompt();
    let stands = |item: &Evidence| match item.says {
        _ if Some(item.at) < prompt => false,
        Says::Declared(state) => state != State::Unknown,
        Says::Failed => item.subagent.is_none() && !is_overtaken(item, facts),
        _ => false,
    };
    let last = newest(facts.evidence, stands).filter(|item| !item.is_about_turn())?;
    // An event names a failure better than the screen that goes on to show it.
    let is_exact_failure = |item: &Evidence| item.says == Says::Failed && !item.is_seen();
    let exact = newest(facts.evidence, |item| is_exact_failure(item) && stands(item));
    exact.filter(|_| last.says == Says::Failed).or(Some(last))
}

/// A failure is over once the agent is known to be at work again.
fn is_overtaken(failure: &Evidence, facts: Facts) -> bool {
    let resumes = |item: &Evidence| {
        matches!(item.says, Says::Working | Says::Opened)
            && item.at > failure.at
            && item.subagent.is_none()
            && !item.is_seen()
    };
    // An old error can stay on the screen while the agent's own file says that it is busy.
    failure.is_seen() && facts.own_file().is_some_and(Evidence::is_busy)
        || facts.evidence.iter().any(resumes)
}

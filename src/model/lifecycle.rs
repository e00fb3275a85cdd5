//! The lifecycle of a `--lifecycle` agent: RESTORE, pending mail, work, idle, DISTILL.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clue::{Clue, Says};
use super::id::MessageId;
use super::state::{State, words};
use super::time::{Time, age};
use super::track::Spell;

words! {
    /// The words name the templates.
    Chore {
        Restore = "restore",
        Distill = "distill",
    }
}

impl Chore {
    pub fn topic(self) -> &'static str {
        match self {
            Self::Restore => "RESTORE",
            Self::Distill => "DISTILL",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lifecycle {
    /// Names the process and conversation that were last restored.
    pub context: Option<String>,
    pub step: Option<Step>,
    /// When the last chore began. Only work since then calls for another DISTILL.
    pub since: Option<Time>,
    /// When it ended.
    pub ended: Option<Time>,
}

/// A chore that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub chore: Chore,
    pub message: MessageId,
    /// The id is saved before the mail is posted, so that a crash in between doubles nothing.
    pub posted: bool,
}

impl Lifecycle {
    pub fn is_restoring(&self) -> bool {
        self.step.is_some_and(|step| step.chore == Chore::Restore)
    }

    /// The chore to begin now, if any.
    pub fn due(
        &self,
        context: &str,
        spell: Spell,
        worked: Option<Time>,
        distill_after: Duration,
        now: Time,
    ) -> Option<Chore> {
        if self.context.as_deref() != Some(context) {
            return Some(Chore::Restore);
        }
        let at_rest = matches!(spell.state, State::Idle | State::Done)
            && age(spell.since, now) >= distill_after;
        (self.step.is_none() && at_rest && worked > self.since).then_some(Chore::Distill)
    }

    pub fn begin(&mut self, chore: Chore, context: String, message: MessageId, now: Time) {
        *self = Self {
            context: Some(context),
            step: Some(Step { chore, message, posted: false }),
            since: Some(now),
            ended: None,
        };
    }

    pub fn finish(&mut self, now: Time) {
        (self.step, self.ended) = (None, Some(now));
    }

    /// Like [`last_work`], but what an agent declares during a chore is about that chore.
    pub fn last_work(&self, clues: &[Clue]) -> Option<Time> {
        let is_in_chore =
            |at| Some(at) >= self.since && (self.step.is_some() || Some(at) <= self.ended);
        last_work(clues.iter().filter(|clue| clue.is_prompt() || !is_in_chore(clue.at)))
    }
}

/// When an agent was last given work, or said that it had some.
pub fn last_work<'a>(clues: impl IntoIterator<Item = &'a Clue>) -> Option<Time> {
    let is_work = |clue: &&Clue| {
        clue.is_prompt() || matches!(clue.says, Says::Declared(State::Working | State::Done))
    };
    clues.into_iter().filter(is_work).map(|clue| clue.at).max()
}

/// Whether an agent is known to have come to rest since a time.
pub fn has_rested(clues: &[Clue], since: Time) -> bool {
    let has_hooks = clues.iter().any(|clue| clue.basis == super::state::Basis::Hook);
    clues.iter().filter(|clue| clue.at >= since && clue.subagent.is_none()).any(|clue| {
        match clue.says {
            // Declaring is a tool call, so with hooks the end of the turn is still to come.
            Says::Declared(state) => !has_hooks && !state.is_busy(),
            // A short turn may show as no more than a screen that has changed.
            _ if clue.is_seen() => {
                !has_hooks || clue.reason.is_some() && clue.says != Says::Working
            }
            Says::Finished | Says::Resting | Says::Failed => true,
            _ => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;

    const TEN_MINUTES: Duration = Duration::from_secs(600);

    #[test]
    fn each_context_is_restored_once_and_each_spell_of_work_distilled_once() {
        let idle = Spell { state: State::Idle, since: at(100) };
        let mut life = Lifecycle::default();
        assert_eq!(life.due("a", idle, None, TEN_MINUTES, at(0)), Some(Chore::Restore));
        life.begin(Chore::Restore, "a".into(), MessageId::fresh(at(0)), at(0));
        assert_eq!(life.due("a", idle, Some(at(50)), TEN_MINUTES, at(999)), None);
        life.step = None;
        assert_eq!(life.due("a", idle, None, TEN_MINUTES, at(999)), None);
        assert_eq!(life.due("a", idle, Some(at(50)), TEN_MINUTES, at(699)), None);
        assert_eq!(life.due("a", idle, Some(at(50)), TEN_MINUTES, at(700)), Some(Chore::Distill));
        life.begin(Chore::Distill, "a".into(), MessageId::fresh(at(700)), at(700));
        life.step = None;
        assert_eq!(life.due("a", idle, Some(at(50)), TEN_MINUTES, at(9999)), None);
        assert_eq!(life.due("b", idle, Some(at(50)), TEN_MINUTES, at(9999)), Some(Chore::Restore));
    }
}

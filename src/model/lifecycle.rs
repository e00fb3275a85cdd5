//! The lifecycle of a `--lifecycle` agent: RESTORE, pending mail, work, idle, DISTILL.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Says};
use super::history::Period;
use super::id::MessageId;
use super::state::{State, words};
use super::time::{Time, age};

words! {
    /// The words name the templates.
    Task {
        Restore = "restore",
        Distill = "distill",
    }
}

impl Task {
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
    /// When the last task began. Only work since then calls for another DISTILL.
    pub since: Option<Time>,
    /// When it ended.
    pub ended: Option<Time>,
}

/// A task that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    #[serde(rename = "chore")]
    pub task: Task,
    pub message: MessageId,
    /// The id is saved before the mail is posted, so that a crash in between doubles nothing.
    pub posted: bool,
}

impl Lifecycle {
    pub fn is_restoring(&self) -> bool {
        self.step.is_some_and(|step| step.task == Task::Restore)
    }

    /// The task to begin now, if any.
    pub fn due(
        &self,
        context: &str,
        period: Period,
        worked: Option<Time>,
        distill_after: Duration,
        now: Time,
    ) -> Option<Task> {
        if self.context.as_deref() != Some(context) {
            return Some(Task::Restore);
        }
        let at_rest = matches!(period.state, State::Idle | State::Done)
            && age(period.since, now) >= distill_after;
        (self.step.is_none() && at_rest && worked > self.since).then_some(Task::Distill)
    }

    pub fn begin(&mut self, task: Task, context: String, message: MessageId, now: Time) {
        *self = Self {
            context: Some(context),
            step: Some(Step { task, message, posted: false }),
            since: Some(now),
            ended: None,
        };
    }

    pub fn finish(&mut self, now: Time) {
        (self.step, self.ended) = (None, Some(now));
    }

    /// Like [`last_work`], but what an agent declares during a task is about that task.
    pub fn last_work(&self, evidence: &[Evidence]) -> Option<Time> {
        let is_in_task =
            |at| Some(at) >= self.since && (self.step.is_some() || Some(at) <= self.ended);
        last_work(evidence.iter().filter(|item| item.is_prompt() || !is_in_task(item.at)))
    }
}

/// When an agent was last given work, or said that it had some.
pub fn last_work<'a>(evidence: impl IntoIterator<Item = &'a Evidence>) -> Option<Time> {
    let is_work = |item: &&Evidence| {
        item.is_prompt() || matches!(item.says, Says::Declared(State::Working | State::Done))
    };
    evidence.into_iter().filter(is_work).map(|item| item.at).max()
}

/// Whether an agent is known to have come to rest since a time.
pub fn has_rested(evidence: &[Evidence], since: Time) -> bool {
    let has_hooks = evidence.iter().any(|item| item.basis == super::state::Basis::Hook);
    evidence.iter().filter(|item| item.at >= since && item.subagent.is_none()).any(|item| {
        match item.says {
            // Declaring is a tool call, so with hooks the end of the turn is still to come.
            Says::Declared(state) => !has_hooks && !state.is_busy(),
            // A short turn may show as no more than a screen that has changed.
            _ if item.is_seen() => {
                !has_hooks || item.reason.is_some() && item.says != Says::Working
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
        let idle = Period { state: State::Idle, since: at(100) };
        let mut life = Lifecycle::default();
        assert_eq!(life.due("a", idle, None, TEN_MINUTES, at(0)), Some(Task::Restore));
        life.begin(Task::Restore, "a".into(), MessageId::fresh(at(0)), at(0));
        assert_eq!(life.due("a", idle, Some(at(50)), TEN_MINUTES, at(999)), None);
        life.step = None;
        assert_eq!(life.due("a", idle, None, TEN_MINUTES, at(999)), None);
        assert_eq!(life.due("a", idle, Some(at(50)), TEN_MINUTES, at(699)), None);
        assert_eq!(life.due("a", idle, Some(at(50)), TEN_MINUTES, at(700)), Some(Task::Distill));
        life.begin(Task::Distill, "a".into(), MessageId::fresh(at(700)), at(700));
        life.step = None;
        assert_eq!(life.due("a", idle, Some(at(50)), TEN_MINUTES, at(9999)), None);
        assert_eq!(life.due("b", idle, Some(at(50)), TEN_MINUTES, at(9999)), Some(Task::Restore));
    }
}

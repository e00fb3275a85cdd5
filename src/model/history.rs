//! What belfry remembers of an agent from one look to the next.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::bell::Bell;
use super::evidence::{Evidence, Says, newest};
use super::fold::Assessment;
use super::id::AgentId;
use super::mark::{Mark, SNOOZE};
use super::state::{Basis, Reason, State};
use super::time::{Time, age, is_future};
use super::version::Version;

const BRIEF_REST: Duration = Duration::from_millis(700);

/// Losing this loses no mail or signal: only bell counts and the times at which states began.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub version: Version,
    #[serde(rename = "tracks")]
    pub histories: BTreeMap<AgentId, History>,
    /// The last hook event from each kind of agent.
    pub heard: BTreeMap<String, Heard>,
    /// Times in other programs' files from before the clock was set back, and what they are now.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub redated: BTreeMap<Time, Time>,
}

impl Memory {
    /// Lists the times of the evidence whose files are not ours to change, so that they are set
    /// back with our own.
    pub fn list_foreign_times(&mut self) {
        let written: BTreeMap<_, _> = self.redated.iter().map(|(&old, &new)| (new, old)).collect();
        let evidence = self.histories.values().flat_map(|history| &history.evidence);
        let times = evidence.filter(|item| is_foreign(item)).map(|item| item.at);
        self.redated = times.map(|at| (*written.get(&at).unwrap_or(&at), at)).collect();
    }

    pub fn redate(&self, evidence: &mut [Evidence]) {
        for item in evidence.iter_mut().filter(|item| is_foreign(item)) {
            item.at = *self.redated.get(&item.at).unwrap_or(&item.at);
        }
    }
}

fn is_foreign(item: &Evidence) -> bool {
    use Basis::{AgentFile, Registry, StatusFile, Transcript};
    matches!(item.basis, AgentFile | Registry | StatusFile | Transcript)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Heard {
    pub at: Time,
    pub event: String,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    #[serde(rename = "spell")]
    pub period: Option<Period>,
    /// The evidence for the current state, which `show` prints.
    #[serde(rename = "clues")]
    pub evidence: Vec<Evidence>,
    pub bell: Bell,
    /// When a turn last came to its proper end.
    pub finished: Option<Time>,
    /// When it was last known to have come to rest, in any way.
    pub rested: Option<Time>,
    /// When the person snoozed it.
    pub snoozed: Option<Time>,
    /// When the person took it out of the lists.
    pub dismissed: Option<Time>,
    /// When it was last known to be given work.
    pub prompted: Option<Time>,
    /// When a request of its was last seen to close, or the machine woke in mid-turn.
    pub answered: Option<Time>,
    pub pause: Option<Pause>,
}

/// A part of a turn whose end may leave no evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pause {
    Request,
    Background,
}

/// An unbroken stretch in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Period {
    pub state: State,
    pub since: Time,
}

impl History {
    /// Saying the same again changes nothing.
    pub fn mark(&mut self, mark: Mark, at: Time) {
        match mark {
            Mark::SetBell => self.bell.pin(at),
            Mark::ClearBell => self.bell.see(at),
            Mark::Snooze => self.snoozed = Some(at),
            Mark::Wake => self.snoozed = None,
            Mark::Dismiss => {
                self.dismissed = Some(self.period.map_or(at, |period| period.since.max(at)))
            }
        }
    }

    /// When its snooze ends. A new state ends it early, as that is not what was put off.
    pub fn snoozed_until(&self, now: Time) -> Option<Time> {
        let at = self.snoozed.filter(|&at| self.period.is_none_or(|period| period.since <= at))?;
        Some(at + SNOOZE).filter(|&until| now < until)
    }

    /// Replaces the evidence.
    pub fn take(&mut self, evidence: Vec<Evidence>) {
        let is_sure = |item: &Evidence| matches!(item.basis, Basis::Hook | Basis::Transcript);
        let prompt = newest(&evidence, |item| item.is_prompt() && is_sure(item));
        self.prompted = self.prompted.max(prompt.map(|item| item.at));
        self.evidence = evidence;
    }

    /// When it last had a request open.
    pub fn waited(&self, now: Time) -> Option<Time> {
        if self.pause == Some(Pause::Request) { Some(now) } else { self.answered }
    }

    /// Counts towards a stall from now on: no agent makes progress while the machine sleeps.
    pub fn excuse(&mut self, now: Time) {
        if self
            .period
            .is_some_and(|period| matches!(period.state, State::Working | State::Restoring))
        {
            self.answered = Some(now);
        }
    }

    /// Moves on to a new assessment, and returns the run of one state that it is part of.
    pub fn advance(&mut self, assessment: &Assessment, first_seen: Time, now: Time) -> Period {
        let at = assessment.at.map(|at| if is_future(at, now) { now } else { at });
        let since = match self.period {
            None => at.unwrap_or(first_seen),
            Some(last) if last.state == assessment.state => {
                if self.began_again(assessment, last.since) {
                    at.unwrap_or(now)
                } else {
                    last.since
                }
            }
            // The evidence is the end of the turn, which came before the subagent's.
            Some(_) if self.pause == Some(Pause::Background) && assessment.state == State::Idle => {
                now
            }
            // The call that asked can be dated just after its own request, and says nothing of the answer.
            Some(last) if last.state == State::Waiting && assessment.state == State::Working => {
                let answered = newest(&self.evidence, |item| {
                    item.basis == Basis::AgentFile && item.says != Says::Asking
                })
                .map(|item| item.at.min(now));
                at.max(answered).filter(|&at| at > last.since).unwrap_or(now)
            }
            Some(last) => at.filter(|&at| at > last.since).unwrap_or(now),
        };
        let pause = Pause::of(assessment);
        if pause != Some(Pause::Request) {
            self.answered = self.waited(now);
        }
        self.pause = pause;
        *self.period.insert(Period { state: assessment.state, since })
    }

    /// Notes the end of a turn, once the rest after it has proved real. True if the turn came
    /// to its proper end.
    pub fn note_rest(&mut self, assessment: &Assessment, now: Time) -> bool {
        let is_rest =
            |state: State| !state.is_busy() && !matches!(state, State::Waiting | State::Unknown);
        let Some(period) = self.period.filter(|period| is_rest(period.state)) else { return false };
        let Some(turn) = self.last_turn().filter(|item| Some(item.at) > self.rested) else {
            return false;
        };
        // An agent can look idle for a moment between two turns, or just before it says why.
        let is_announced = (turn.basis, turn.says) == (Basis::Hook, Says::Finished);
        if !is_announced && age(period.since, now) < BRIEF_REST {
            return false;
        }
        // A source that tells of a prompt tells of its proper end too, but a screen cannot.
        let finished = (turn.says == Says::Finished || turn.is_seen())
            && period.state == State::Idle
            && assessment.reason != Some(Reason::Interrupted);
        self.rested = Some(turn.at.max(period.since));
        if finished {
            self.finished = self.rested;
        }
        finished
    }

    /// The end of the newest turn, else its start.
    fn last_turn(&self) -> Option<&Evidence> {
        let start = newest(&self.evidence, |item| item.is_prompt() && item.basis != Basis::Mail);
        let end_by = |basis| {
            let end =
                newest(&self.evidence, |item| (item.basis, item.says) == (basis, Says::Finished));
            end.filter(|end| start.is_none_or(|start| end.at >= start.at))
        };
        end_by(Basis::Hook).or_else(|| end_by(Basis::Transcript)).or(start)
    }

    /// Whether it left this state and came back too quickly to be seen.
    fn began_again(&self, assessment: &Assessment, since: Time) -> bool {
        let prompt = newest(&self.evidence, Evidence::is_prompt).map(|item| item.at);
        let prompted =
            prompt > Some(since) && prompt <= assessment.at && !assessment.state.is_busy();
        assessment.at > Some(since) && (prompted || assessment.basis == Basis::Signal)
    }
}

impl Pause {
    fn of(assessment: &Assessment) -> Option<Self> {
        match (assessment.state, assessment.reason) {
            (State::Waiting, _) if !assessment.basis.is_declaration() => Some(Self::Request),
            (State::Working, Some(Reason::Background)) => Some(Self::Background),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests;

//! What belfry remembers of an agent from one look to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::bell::Bell;
use super::clue::{Clue, Says, newest};
use super::fold::Finding;
use super::id::{AgentId, MessageId};
use super::lifecycle::Lifecycle;
use super::state::{Basis, Reason, State};
use super::time::{Time, age, is_future};
use super::version::Version;

const BRIEF_REST: Duration = Duration::from_millis(700);

/// Losing this loses no mail or signal: only bell counts and the times at which states began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub version: Version,
    pub tracks: BTreeMap<AgentId, Track>,
    /// The last hook event from each kind of agent.
    pub heard: BTreeMap<String, Heard>,
    /// Unread mail that the person has been told of, and its mailbox.
    pub escalated: BTreeMap<MessageId, AgentId>,
    /// The notice that told the person of what the loop guard holds.
    pub loop_notice: Option<MessageId>,
    /// Notices whose cause has cleared, until they are out of their mailboxes.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub withdrawn: BTreeSet<MessageId>,
    /// Times in other programs' files from before the clock was set back, and what they are now.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub redated: BTreeMap<Time, Time>,
}

impl Memory {
    /// Lists the times of the clues whose files are not ours to change, so that they are set
    /// back with our own.
    pub fn list_foreign_times(&mut self) {
        let written: BTreeMap<_, _> = self.redated.iter().map(|(&old, &new)| (new, old)).collect();
        let clues = self.tracks.values().flat_map(|track| &track.clues);
        let times = clues.filter(|clue| is_foreign(clue)).map(|clue| clue.at);
        self.redated = times.map(|at| (*written.get(&at).unwrap_or(&at), at)).collect();
    }

    pub fn redate(&self, clues: &mut [Clue]) {
        for clue in clues.iter_mut().filter(|clue| is_foreign(clue)) {
            clue.at = *self.redated.get(&clue.at).unwrap_or(&clue.at);
        }
    }
}

fn is_foreign(clue: &Clue) -> bool {
    use Basis::{AgentFile, Registry, StatusFile, Transcript};
    matches!(clue.basis, AgentFile | Registry | StatusFile | Transcript)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heard {
    pub at: Time,
    pub event: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Track {
    pub spell: Option<Spell>,
    /// The evidence for the current state, which `show` prints.
    pub clues: Vec<Clue>,
    pub bell: Bell,
    /// When a turn last came to its proper end.
    pub finished: Option<Time>,
    /// When it was last known to have come to rest, in any way.
    pub rested: Option<Time>,
    pub told: Option<Told>,
    /// When the person snoozed it.
    pub snoozed: Option<Time>,
    pub lifecycle: Lifecycle,
    /// When it was last known to be given work.
    pub prompted: Option<Time>,
    /// When a request of its was last seen to close, or the machine woke in mid-turn.
    pub answered: Option<Time>,
    pub pause: Option<Pause>,
}

/// A part of a turn whose end may leave no clue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pause {
    Request,
    Background,
}

/// An unbroken stretch in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spell {
    pub state: State,
    pub since: Time,
}

/// The mail that told an orchestrator about the current state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Told {
    pub state: State,
    pub at: Time,
    pub mailbox: AgentId,
    pub message: MessageId,
    /// The id is saved before the mail is posted, so that a crash in between doubles nothing.
    pub posted: bool,
    /// The agent's own signal, if this mail is that signal or stood in for it.
    pub signal: Option<MessageId>,
    /// The open request that it told of.
    #[serde(default)]
    pub request: Option<String>,
}

impl Track {
    /// Replaces the clues.
    pub fn take(&mut self, clues: Vec<Clue>) {
        let is_sure = |clue: &Clue| matches!(clue.basis, Basis::Hook | Basis::Transcript);
        let prompt = newest(&clues, |clue| clue.is_prompt() && is_sure(clue));
        self.prompted = self.prompted.max(prompt.map(|clue| clue.at));
        self.clues = clues;
    }

    /// When it last had a request open.
    pub fn waited(&self, now: Time) -> Option<Time> {
        if self.pause == Some(Pause::Request) { Some(now) } else { self.answered }
    }

    /// Counts towards a stall from now on: no agent makes progress while the machine sleeps.
    pub fn excuse(&mut self, now: Time) {
        if self.spell.is_some_and(|spell| matches!(spell.state, State::Working | State::Restoring))
        {
            self.answered = Some(now);
        }
    }

    /// Moves on to a finding, and returns the spell that it is part of.
    pub fn advance(&mut self, finding: &Finding, first_seen: Time, now: Time) -> Spell {
        let at = finding.at.map(|at| if is_future(at, now) { now } else { at });
        let since = match self.spell {
            None => at.unwrap_or(first_seen),
            Some(last) if last.state == finding.state => {
                if self.began_again(finding, last.since) {
                    at.unwrap_or(now)
                } else {
                    last.since
                }
            }
            // The evidence is the end of the turn, which came before the subagent's.
            Some(_) if self.pause == Some(Pause::Background) && finding.state == State::Idle => now,
            Some(last) => at.filter(|&at| at > last.since).unwrap_or(now),
        };
        let pause = Pause::of(finding);
        if pause != Some(Pause::Request) {
            self.answered = self.waited(now);
        }
        self.pause = pause;
        *self.spell.insert(Spell { state: finding.state, since })
    }

    /// Notes the end of a turn, once the rest after it has proved real. True if the turn came
    /// to its proper end.
    pub fn note_rest(&mut self, finding: &Finding, now: Time) -> bool {
        let is_rest =
            |state: State| !state.is_busy() && !matches!(state, State::Waiting | State::Unknown);
        let Some(spell) = self.spell.filter(|spell| is_rest(spell.state)) else { return false };
        let Some(turn) = self.last_turn().filter(|clue| Some(clue.at) > self.rested) else {
            return false;
        };
        // An agent can look idle for a moment between two turns, or just before it says why.
        let is_announced = (turn.basis, turn.says) == (Basis::Hook, Says::Finished);
        if !is_announced && age(spell.since, now) < BRIEF_REST {
            return false;
        }
        // A source that tells of a prompt tells of its proper end too, but a screen cannot.
        let finished = (turn.says == Says::Finished || turn.is_seen())
            && spell.state == State::Idle
            && finding.reason != Some(Reason::Interrupted);
        self.rested = Some(turn.at.max(spell.since));
        if finished {
            self.finished = self.rested;
        }
        finished
    }

    /// The end of the newest turn, else its start.
    fn last_turn(&self) -> Option<&Clue> {
        let start = newest(&self.clues, |clue| clue.is_prompt() && clue.basis != Basis::Mail);
        let end_by = |basis| {
            let end =
                newest(&self.clues, |clue| (clue.basis, clue.says) == (basis, Says::Finished));
            end.filter(|end| start.is_none_or(|start| end.at >= start.at))
        };
        end_by(Basis::Hook).or_else(|| end_by(Basis::Transcript)).or(start)
    }

    /// Whether it left this state and came back too quickly to be seen.
    fn began_again(&self, finding: &Finding, since: Time) -> bool {
        let prompt = newest(&self.clues, Clue::is_prompt).map(|clue| clue.at);
        let prompted = prompt > Some(since) && prompt <= finding.at && !finding.state.is_busy();
        finding.at > Some(since) && (prompted || finding.basis == Basis::Signal)
    }
}

impl Pause {
    fn of(finding: &Finding) -> Option<Self> {
        match (finding.state, finding.reason) {
            (State::Waiting, _) if !finding.basis.is_declaration() => Some(Self::Request),
            (State::Working, Some(Reason::Background)) => Some(Self::Background),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests;

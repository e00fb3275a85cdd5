//! What belfry remembers of an agent from one look to the next.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::bell::Bell;
use super::clue::{Clue, Says, newest};
use super::fold::Finding;
use super::id::{AgentId, MessageId};
use super::lifecycle::Lifecycle;
use super::state::{Basis, Reason, State};
use super::time::{Time, age};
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
}

/// An unbroken stretch in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spell {
    pub state: State,
    pub since: Time,
}

/// The mail that told an orchestrator about the current state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Told {
    pub state: State,
    pub at: Time,
    pub mailbox: AgentId,
    pub message: MessageId,
    /// The id is saved before the mail is posted, so that a crash in between doubles nothing.
    pub posted: bool,
    /// The agent's own signal, if this mail is that signal or stood in for it.
    pub signal: Option<MessageId>,
}

impl Track {
    /// Moves on to a finding, and returns the spell that it is part of.
    pub fn advance(&mut self, finding: &Finding, first_seen: Time, now: Time) -> Spell {
        let at = finding.at.map(|at| at.min(now));
        let since = match self.spell {
            None => at.unwrap_or(first_seen),
            Some(last) if last.state != finding.state => {
                at.filter(|&at| at > last.since).unwrap_or(now)
            }
            Some(last) if self.began_again(finding, last.since) => at.unwrap_or(now),
            Some(last) => last.since,
        };
        *self.spell.insert(Spell { state: finding.state, since })
    }

    /// Notes the end of a turn, once the rest after it has proved real. True if there was one.
    pub fn note_rest(&mut self, finding: &Finding, now: Time) -> bool {
        let Some(spell) = self.spell.filter(|spell| !spell.state.is_busy()) else { return false };
        let of_turn = |clue: &Clue| {
            let ended = clue.says == Says::Finished && clue.basis == Basis::Hook;
            ended || clue.is_prompt() && clue.basis != Basis::Mail
        };
        let Some(turn) = newest(&self.clues, of_turn).filter(|clue| Some(clue.at) > self.rested)
        else {
            return false;
        };
        // An agent can look idle for a moment between two turns, or just before it says why.
        let is_sure = turn.says == Says::Finished || age(spell.since, now) >= BRIEF_REST;
        if !is_sure || matches!(spell.state, State::Waiting | State::Unknown) {
            return false;
        }
        let at = turn.at.max(spell.since);
        self.rested = Some(at);
        let finished = spell.state == State::Idle && finding.reason != Some(Reason::Interrupted);
        if finished {
            self.finished = Some(at);
        }
        finished
    }

    /// Whether it left this state and came back too quickly to be seen.
    fn began_again(&self, finding: &Finding, since: Time) -> bool {
        let prompt = newest(&self.clues, Clue::is_prompt).map(|clue| clue.at);
        let prompted = prompt > Some(since) && prompt <= finding.at && !finding.state.is_busy();
        finding.at > Some(since) && (prompted || finding.basis == Basis::Signal)
    }
}

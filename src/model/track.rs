//! What belfry remembers of an agent from one look to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bell::Bell;
use super::clue::{Clue, Says, newest};
use super::fold::Finding;
use super::id::{AgentId, MessageId};
use super::state::{Basis, State};
use super::time::Time;
use super::version::Version;

/// Losing this loses no mail or signal: only bell counts and the times at which states began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub version: Version,
    pub tracks: BTreeMap<AgentId, Track>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Track {
    pub spell: Option<Spell>,
    /// The evidence for the current state, which `show` prints.
    pub clues: Vec<Clue>,
    pub bell: Bell,
    pub told: Option<Told>,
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

    /// Whether it left this state and came back too quickly to be seen.
    fn began_again(&self, finding: &Finding, since: Time) -> bool {
        let prompt = newest(&self.clues, |clue| clue.says == Says::Prompted).map(|clue| clue.at);
        let prompted = prompt > Some(since) && prompt <= finding.at && !finding.state.is_busy();
        finding.at > Some(since) && (prompted || finding.basis == Basis::Signal)
    }
}

//! Decides when to alert a person, whom, and in what words.
//!
//! Calls are derived from the states as they are, so one that is settled in time just vanishes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::id::{AgentId, MessageId, PaneId, ProcessId, SessionId};
use super::snapshot::{Agent, Row};
use super::state::{Reason, State, words};
use super::text;
use super::time::{Time, age};
use super::version::Version;

/// Calls that follow each other this closely are one burst, however short the grace.
const GATHER: Duration = Duration::from_millis(500);
/// A burst that goes on holds an alert back no longer than this.
const LONGEST_HOLD: Duration = Duration::from_secs(3);
/// An ending that is this old when it is first seen, as in a project just opened, is no news.
const HISTORY: Duration = Duration::from_secs(5 * 60);
/// An agent's own bell may come this long before the evidence of why it rang.
const EARLY_BELL: Duration = Duration::from_secs(2);
const MOST_NAMES: usize = 3;

words! {
    /// What a person can be alerted to, most urgent first.
    Occasion {
        Waiting = "waiting",
        Error = "error",
        Stalled = "stalled",
        /// Mail came for the person.
        Mail = "mail",
        Done = "done",
        /// A turn ended.
        Finished = "finished",
    }
}

/// One thing that happened. It is alerted at most once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Call {
    Agent { id: AgentId, occasion: Occasion, at: Time },
    Mail(MessageId),
}

impl Call {
    pub fn of(agent: &Agent) -> Option<Self> {
        let (occasion, at) = match agent.row.state {
            State::Waiting => (Occasion::Waiting, agent.since),
            State::Error => (Occasion::Error, agent.since),
            State::Stalled => (Occasion::Stalled, agent.since),
            State::Done => (Occasion::Done, agent.since),
            // A turn that was cut short leaves the end of the one before it on record.
            State::Idle => (Occasion::Finished, agent.finished.filter(|&at| at >= agent.since)?),
            _ => return None,
        };
        Some(Self::Agent { id: agent.row.id, occasion, at }).filter(|_| !agent.hidden)
    }

    pub fn occasion(self) -> Occasion {
        match self {
            Self::Agent { occasion, .. } => occasion,
            Self::Mail(_) => Occasion::Mail,
        }
    }

    pub fn at(self) -> Time {
        match self {
            Self::Agent { at, .. } => at,
            Self::Mail(id) => id.time(),
        }
    }

    fn is_history(self, now: Time) -> bool {
        matches!(self.occasion(), Occasion::Done | Occasion::Finished | Occasion::Error)
            && age(self.at(), now) > HISTORY
    }
}

/// The calls that have been dealt with. It is saved before anyone is alerted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Alerted {
    version: Version,
    /// Each agent's last, which outlasts a moment in which its state cannot be told.
    agents: BTreeMap<AgentId, Call>,
    mail: BTreeSet<MessageId>,
}

impl Alerted {
    pub fn has(&self, call: Call) -> bool {
        match call {
            Call::Agent { id, .. } => self.agents.get(&id) == Some(&call),
            Call::Mail(id) => self.mail.contains(&id),
        }
    }

    pub fn enter(&mut self, call: Call) {
        match call {
            Call::Agent { id, .. } => drop(self.agents.insert(id, call)),
            Call::Mail(id) => drop(self.mail.insert(id)),
        }
    }

    /// Lets an agent's call be alerted again, as at the end of a snooze.
    pub fn strike(&mut self, agent: AgentId) {
        self.agents.remove(&agent);
    }

    /// Forgets all but these agents and this mail.
    pub fn keep(&mut self, agents: &BTreeSet<AgentId>, mail: &BTreeSet<MessageId>) {
        self.agents.retain(|id, _| agents.contains(id));
        self.mail.retain(|id| mail.contains(id));
    }
}

/// The calls that nobody has been alerted to yet, and when each was first seen.
#[derive(Debug, Default)]
pub struct Pending(BTreeMap<Call, Time>);

impl Pending {
    /// Follows the calls that stand now.
    pub fn follow(&mut self, standing: impl Iterator<Item = Call>, alerted: &Alerted, now: Time) {
        let seen = |call: Call| match self.0.get(&call) {
            Some(&seen) => Some((call, seen.min(now))),
            None => (!call.is_history(now)).then_some((call, now)),
        };
        self.0 = standing.filter(|&call| !alerted.has(call)).filter_map(seen).collect();
    }

    /// When to alert: once the whole burst is past its grace.
    pub fn due(&self, grace: Duration) -> Option<Time> {
        let ripe = || self.0.iter().map(|(&call, &seen)| ripens(call, seen, grace));
        let first = ripe().min()?;
        ripe().filter(|&at| at <= first + LONGEST_HOLD).max()
    }

    /// Takes the calls that are past their grace, most urgent first.
    pub fn take(&mut self, grace: Duration, now: Time) -> Vec<Call> {
        let ripe = self.0.extract_if(.., |&call, &mut seen| ripens(call, seen, grace) <= now);
        let mut calls: Vec<_> = ripe.map(|(call, _)| call).collect();
        calls.sort_by_key(|call| (call.occasion(), call.at()));
        calls
    }
}

fn ripens(call: Call, seen: Time, grace: Duration) -> Time {
    (call.at().min(seen) + grace).max(seen + GATHER)
}

/// A pane, and the sessions that show it.
#[derive(Clone, Debug)]
pub struct Whereabouts {
    pub server: ProcessId,
    pub pane: PaneId,
    pub sessions: Vec<SessionId>,
}

/// A person at a tmux client.
#[derive(Clone, Copy, Debug)]
pub struct Person {
    pub server: ProcessId,
    pub session: SessionId,
    /// `None` while the terminal does not have the focus.
    pub looking_at: Option<PaneId>,
    pub attached: Time,
}

/// A call, with what is needed to tell of it.
#[derive(Clone, Debug)]
pub struct News {
    pub call: Call,
    /// The agent, or the mail's sender.
    pub name: String,
    pub text: String,
    pub whereabouts: Option<Whereabouts>,
    pub orchestrator: Option<Whereabouts>,
    /// When the agent's own bell last rang, if tmux passes bells on.
    pub rang: Option<Time>,
}

/// What one person is told of a burst.
#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub first: Call,
    pub text: String,
    /// The agents' own bells have told this person already.
    pub rung: bool,
}

impl Person {
    fn is_near(&self, whereabouts: &Whereabouts) -> bool {
        self.server == whereabouts.server && whereabouts.sessions.contains(&self.session)
    }

    fn sees(&self, whereabouts: &Whereabouts) -> bool {
        self.server == whereabouts.server && self.looking_at == Some(whereabouts.pane)
    }
}

impl News {
    fn is_for(&self, person: &Person, everyone: &[Person]) -> bool {
        let is_watched = |whereabouts| everyone.iter().any(|other| other.sees(whereabouts));
        let desk = (self.orchestrator.as_ref())
            .filter(|_| self.call.occasion() == Occasion::Done)
            .filter(|desk| everyone.iter().any(|other| other.is_near(desk)));
        !self.whereabouts.as_ref().is_some_and(is_watched)
            && desk.is_none_or(|desk| person.is_near(desk))
    }

    /// tmux passes a pane's bell only to the clients of the sessions that show it.
    fn has_rung_for(&self, person: &Person) -> bool {
        self.whereabouts.as_ref().is_some_and(|whereabouts| person.is_near(whereabouts))
            && self.rang >= Some(person.attached.max(self.call.at() - EARLY_BELL))
    }
}

/// The one alert that a person gets for a burst, if any of it is for them.
pub fn alert(burst: &[News], person: &Person, everyone: &[Person]) -> Option<Alert> {
    let own: Vec<_> = burst.iter().filter(|news| news.is_for(person, everyone)).collect();
    let text = match own[..] {
        [] => return None,
        [only] => only.text.clone(),
        _ => {
            let kinds = own.chunk_by(|one, other| one.call.occasion() == other.call.occasion());
            kinds.map(roll_call).collect::<Vec<_>>().join("; ")
        }
    };
    let rung = own.iter().all(|news| news.has_rung_for(person));
    Some(Alert { first: own[0].call, text: text::summary(&text), rung })
}

/// `waiting: a, b, c and 4 more`.
fn roll_call(alike: &[&News]) -> String {
    let names: Vec<_> = alike.iter().take(MOST_NAMES).map(|news| news.name.as_str()).collect();
    let more = alike.len() - names.len();
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    format!("{}: {}{more}", alike[0].call.occasion(), names.join(", "))
}

/// An agent's state as a sentence: `builder needs approval: Bash: cargo publish`.
pub fn sentence(row: &Row) -> String {
    let what = match (row.state, row.reason) {
        (State::Waiting, Some(Reason::Approval)) => "needs approval".into(),
        (State::Waiting, Some(Reason::Question)) => "has a question".into(),
        (State::Error, Some(reason)) if reason != Reason::Reported => format!("failed ({reason})"),
        (State::Error, _) => "failed".into(),
        (State::Stalled | State::Exited, _) => format!("has {}", row.state),
        (state, _) => format!("is {state}"),
    };
    let message = row.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
    text::summary(&format!("{} {what}{message}", row.name))
}

#[cfg(test)]
mod tests;

//! What crosses a link of an agent's state: all of it to the near host, and no text to a far one.

use crate::model::name::is_name_char;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::id::{AgentId, digest};
use crate::model::journal::{Entry, Event};
use crate::model::link::Link;
use crate::model::mail::MAX_QUEUED;
use crate::model::name::{ADMIN, AgentName};
use crate::model::snapshot::{Agent, Row};
use crate::model::state::{Basis, Reason, State};
use crate::model::text;
use crate::model::time::{Time, whole_seconds};

/// From one far host.
pub const MOST_AGENTS: usize = 2000;
const MOST_TEXT: usize = 512;
const MOST_OPTIONS: usize = 16;

/// A far agent as the near host shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FarRow {
    pub agent: Agent,
    /// When its state began by the far clock, and what was added to that.
    since_there: Time,
    offset_ms: i64,
}

/// What a far host learns of another host's agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub id: AgentId,
    pub kind: Option<String>,
    pub state: State,
    pub reason: Option<Reason>,
    pub basis: Basis,
    pub since: Time,
    pub ended: Option<Time>,
    pub is_settled: bool,
    pub is_hidden: bool,
    pub is_stale: bool,
}

/// Another clock's time on ours. Whatever it was, the result can be added to and printed.
pub fn shifted(at: Time, offset: TimeDelta) -> Time {
    let latest = Time::UNIX_EPOCH + TimeDelta::days(200 * 365);
    at.checked_add_signed(offset).unwrap_or(at).clamp(Time::UNIX_EPOCH, latest)
}

fn plain(text: &mut String) {
    *text = text::one_line(text::prefix(text, MOST_TEXT));
}

/// Of a bounded size, and with nothing that names a process or a folder for belfry to use.
pub fn abridged(mut agent: Agent) -> Agent {
    let row = &mut agent.row;
    let texts = [
        &mut row.kind,
        &mut row.title,
        &mut row.request,
        &mut row.message,
        &mut row.progress,
        &mut row.server,
        &mut row.location,
        &mut row.project,
        &mut row.role,
        &mut row.word,
        &mut row.model,
        &mut row.folder,
        &mut row.branch,
        &mut row.conversation,
        &mut agent.held,
    ];
    texts.into_iter().flatten().for_each(plain);
    if let Some(options) = &mut row.options {
        *options = options.drain(..).take(MOST_OPTIONS).collect();
        options.iter_mut().for_each(plain);
    }
    row.kind.take_if(|kind| !kind.chars().all(is_name_char));
    row.unread = row.unread.min(2 * MAX_QUEUED);
    Agent { server: None, place: None, asking: Vec::new(), ..agent }
}

impl FarRow {
    /// `None` for a row that is not of the far host's own agent.
    pub fn new(theirs: Agent, link: &Link, offset: TimeDelta, last: Option<&Self>) -> Option<Self> {
        // A state is known by the time at which it began, so a new offset must not move that.
        let same = last.filter(|last| last.since_there == theirs.since);
        let offset = same.map_or(offset, |last| TimeDelta::milliseconds(last.offset_ms));
        let (since_there, offset_ms) = (theirs.since, offset.num_milliseconds());
        let shift = |at| shifted(at, TimeDelta::milliseconds(offset_ms));

        let mut agent = abridged(theirs);
        let Agent {
            row,
            needy_since,
            snoozed,
            finished,
            delivered,
            prompted,
            rang,
            ended,
            since,
            created,
            ..
        } = &mut agent;
        row.name = link.speaker_here(&row.name).filter(|_| !row.name.is_reserved())?;
        (row.id, row.host) = (link.id_here(row.id), Some(link.host.clone()));
        row.orchestrator = row.orchestrator.as_ref().map(|lead| link.name_here(lead));
        let exact = [needy_since, snoozed, finished, delivered, prompted, rang, ended];
        for at in exact.into_iter().flatten().chain([since, created]) {
            *at = shift(*at);
        }
        let public = [&mut row.stalls_at, &mut row.resets_at];
        for at in public.into_iter().flatten().chain([&mut row.since, &mut row.updated]) {
            *at = whole_seconds(shift(*at));
        }
        Some(Self { agent, since_there, offset_ms })
    }
}

impl Brief {
    pub fn of(agent: &Agent) -> Self {
        let Row { id, state, reason, basis, stale, .. } = agent.row;
        Self {
            id,
            kind: agent.row.kind.clone(),
            state,
            reason,
            basis,
            since: agent.since,
            ended: agent.ended,
            is_settled: agent.settled,
            is_hidden: agent.hidden,
            is_stale: stale,
        }
    }

    #[must_use]
    pub fn here(self, link: &Link, offset: TimeDelta) -> Self {
        let shift = |at| shifted(at, offset);
        Self {
            id: link.id_here(self.id),
            since: shift(self.since),
            ended: self.ended.map(shift),
            ..self
        }
    }

    /// It calls for no attention here, since the person is at the near host.
    pub fn into_agent(self, name: AgentName) -> Agent {
        let mut agent = Agent::bare(self.id, name, self.state, self.basis, self.since);
        let row = &mut agent.row;
        row.host = row.name.host().and_then(|host| host.parse().ok());
        (row.kind, row.reason, row.stale) = (self.kind, self.reason, self.is_stale);
        Agent { ended: self.ended, settled: self.is_settled, hidden: self.is_hidden, ..agent }
    }
}

impl Link {
    /// A far journal's entry for ours. Mail that has crossed the link is in ours already.
    pub fn entry_here(&self, theirs: Entry, offset: TimeDelta) -> Option<Entry> {
        let mut event = theirs.event;
        let said = match &mut event {
            Event::Transition { message, .. } | Event::Signal { message, .. } => message.as_mut(),
            Event::Mail { from, message, .. } => {
                *from = self.speaker_here(from).filter(|_| !from.is(ADMIN))?;
                Some(message)
            }
            Event::Typing { by, message, .. } => {
                if !by.is(ADMIN) {
                    *by = self.name_here(by);
                }
                message.as_mut()
            }
            Event::Bell { .. } => None,
        };
        said.into_iter().for_each(plain);
        let agent = self.speaker_here(&theirs.agent).filter(|_| !theirs.agent.is_reserved())?;
        let seed = format!("{}@{}", digest(&theirs.id), self.host);
        Some(Entry::new(&seed, shifted(theirs.at, offset), &agent, event))
    }
}

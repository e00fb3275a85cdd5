//! Blocks until agents reach a state.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::caller::Caller;
use super::context::Context;
use super::look::{self, Look};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::team::team;
use crate::model::waiting::{Goal, Progress, STEADY, Until};
use crate::model::{Agent, AgentId, AgentName, PaneId, Record, Registry, State};
use crate::os::{self, FolderWatch};
use crate::render;
use crate::settings::Settings;
use crate::store::{
    Change, Depth, QueueEntry, Trust, change, doorbell, mailbox, reader, recent_mail,
};

/// What to wait for. With neither names nor a team: the caller's team, or for the person every agent.
pub struct Awaited<'a> {
    pub names: &'a [String],
    pub team: Option<&'a str>,
    pub until: &'a [Until],
    pub any: bool,
    /// Count only states reached from now on.
    pub fresh: bool,
    pub keep_going: bool,
    pub timeout: Option<Duration>,
}

/// How things stood when a wait ended.
pub struct Ending {
    pub look: Look,
    pub agents: Vec<(Agent, Progress)>,
    /// `Pending` if the time ran out.
    pub outcome: Progress,
    pub unseen: Vec<String>,
}

/// `note` is told once of each name that no agent has yet.
pub fn wait(context: &Context, awaited: &Awaited, note: impl Fn(&Error)) -> Result<Ending> {
    let Awaited { until, any, fresh, keep_going, timeout, .. } = *awaited;
    let (after, grace) = (fresh.then(os::now), Settings::load()?.alerts.grace);
    let goal = Goal { until: until.to_vec(), any, keep_going, after, grace };
    doorbell::await_monitor(&context.store, Depth::Files);
    let registry = look::registry(context, Access::TakeSignals)?;
    let caller = Caller::identify(&registry)?.agent().map(|agent| agent.id);
    stand_by(context, caller);
    let watch = FolderWatch::new(&[context.store.root()], timeout);
    let (mut noted, mut members) = (BTreeSet::new(), BTreeSet::new());
    loop {
        let (look, registry) =
            (look::at_fleet(context, Access::TakeSignals)?, context.store.registry()?);
        let (mut ids, mut unseen) = (Vec::new(), Vec::new());
        for name in awaited.names {
            match context.find(&registry, name).map(|record| record.id) {
                Ok(id) if look.snapshot.get(id).is_some() => ids.push(id),
                Ok(_) => unseen.push(name.clone()),
                Err(error) if registry.addressed(name, None).len() > 1 => return Err(error),
                Err(error) => {
                    check_possible(name)?;
                    unseen.push(name.clone());
                    if noted.insert(name) {
                        note(&error);
                    }
                }
            }
        }
        // A member stays one after it has exited.
        let is_shown = |id: &AgentId| look.snapshot.get(*id).is_some_and(|agent| !agent.hidden);
        members.extend(
            team_members(context, &registry, awaited, caller)?.into_iter().filter(is_shown),
        );
        ids.extend(members.iter().filter(|id| !ids.contains(id)).copied().collect::<Vec<_>>());
        if ids.is_empty() && unseen.is_empty() {
            return Err(
                failed!("there is no agent to wait for").hint("name one, or start one first")
            );
        }

        let now = os::now();
        let judge = |agent: &Agent| {
            let settled = agent.settled && !has_newer_mail(context, agent);
            let agent = Agent { settled, ..agent.clone() };
            let progress = goal.progress(&agent, now);
            (agent, progress)
        };
        let agents: Vec<_> =
            ids.iter().filter_map(|&id| look.snapshot.get(id)).map(judge).collect();
        let all = agents
            .iter()
            .map(|(_, progress)| *progress)
            .chain(unseen.iter().map(|_| Progress::Pending));
        let outcome = goal.outcome(&all.collect::<Vec<_>>());
        // With no monitor, our own look is what changes the folder.
        let pause =
            || if look.monitor { watch.wait_at_most(STEADY) } else { watch.sleep(STEADY * 2) };
        if outcome != Progress::Pending || !pause() {
            return Ok(Ending { look, agents, outcome, unseen });
        }
    }
}

/// Whether an agent has been sent mail that a snapshot does not know of, as when the monitor
/// is slow or a sandbox cannot ask it to catch up. It looks in the direction that mail moves.
fn has_newer_mail(context: &Context, agent: &Agent) -> bool {
    let id = agent.row.id;
    let is_for_it = |path: &PathBuf| {
        matches!(change::read(path, Trust::Unverified), Ok(Some(Change::Mail(mail)))
            if mail.iter().map(QueueEntry::queued).any(|entry| entry.mailbox == id && entry.is_pressing()))
    };
    change::pending(&context.store, Trust::Unverified)
        .is_ok_and(|dropped| dropped.iter().any(is_for_it))
        || mailbox::entries(&context.store, id).is_ok_and(|entries| {
            entries.iter().any(|entry| entry.is_new_work(agent.row.reason, agent.delivered))
        })
        || recent_mail::read(&context.store, id).delivered > agent.delivered
}

fn team_members(
    context: &Context,
    registry: &Registry,
    awaited: &Awaited,
    caller: Option<AgentId>,
) -> Result<Vec<AgentId>> {
    let (centre, members): (_, Vec<&Record>) =
        match (awaited.team, caller.and_then(|id| registry.get(id))) {
            (Some(name), _) => context
                .find(registry, name)
                .map(|member| (Some(member.id), team(registry, member)))?,
            _ if !awaited.names.is_empty() => return Ok(Vec::new()),
            (None, Some(caller)) => (None, team(registry, caller)),
            (None, None) => (None, registry.everywhere().collect()),
        };
    let leads = |record: &Record| {
        record.is_orchestrator()
            || Some(record.id) == centre && members.iter().any(|m| m.orchestrator == centre)
    };
    Ok(members
        .iter()
        .filter(|record| !leads(record) && Some(record.id) != caller)
        .map(|record| record.id)
        .collect())
}

/// Notes that an agent is only waiting, so that `max_working` gives its place to another.
pub(super) fn stand_by(context: &Context, agent: Option<AgentId>) {
    // An `inbox --wait` that it has in the background says as much, and must be served.
    let listens =
        |agent| reader::listener(&context.store, agent).is_some_and(|l| l.for_mail && l.is_alive());
    if let Some(agent) = agent.filter(|&agent| agent != AgentId::ADMIN && !listens(agent)) {
        // A sandbox cannot say so, and then merely keeps its place.
        reader::listen(&context.store, agent, false).ok();
    }
}

/// A name that no agent can ever have must not be awaited for ever.
fn check_possible(name: &str) -> Result<()> {
    match AgentName::address(name) {
        Ok(name) if name.is_reserved() => {
            Err(failed!("{name} is a reserved name, and no agent to wait for")
                .hint("name an agent, or use --team"))
        }
        Err(cause) if name.parse::<PaneId>().is_err() => Err(Error::failed(cause)),
        _ => Ok(()),
    }
}

/// Why the wait ended, as an error unless the agents got there.
pub fn verdict(ending: &Ending, by_default: bool) -> Result<()> {
    let those = ending.agents.iter().filter(|(_, progress)| *progress == ending.outcome);
    let cause = |(agent, _): &(Agent, _)| {
        let row = &agent.row;
        // These look like the states that were awaited, so the difference needs saying.
        let catch = match row.state {
            State::Idle | State::Done if !agent.settled && row.unread > 0 => {
                let why = agent.held.as_deref().unwrap_or("`belfry messages` says why");
                format!(" with unread mail ({why})")
            }
            State::Idle | State::Done if !agent.settled => {
                ", but has not finished what it was given".into()
            }
            State::Idle if row.kind.is_none() && by_default => {
                " (`--until idle` would count that)".into()
            }
            _ => String::new(),
        };
        format!("{} is {}{catch}", row.name, render::agents::state(row))
    };
    let mut causes: Vec<_> = those.map(cause).collect();
    let (kind, opening) = match ending.outcome {
        Progress::Reached => return Ok(()),
        Progress::Failed => (Kind::AgentFailed, "an agent will not get there"),
        Progress::NeedsPerson => (Kind::AgentWaiting, "an agent needs a person"),
        Progress::Pending => {
            causes.extend(ending.unseen.iter().map(|name| format!("{name} never appeared")));
            (Kind::TimedOut, "timed out")
        }
    };
    Err(Error::new(kind, format!("{opening}: {}", causes.join(", "))))
}

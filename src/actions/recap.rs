//! What has happened since the person last looked.

use std::time::Duration;

use indexmap::IndexMap;

use super::{Context, caller, look, read};
use crate::error::Result;
use crate::fleet::Access;
use crate::model::recap::{LastRecap, Recap, Summary, Tally};
use crate::model::{Agent, AgentName, Attention, Event, State, Time, Version, text, whole_seconds};
use crate::os;
use crate::settings::Settings;
use crate::store::{Reader, derived};

/// Without `span`, it goes back to the person's last recap, and becomes that once `show` has it.
pub fn recap<T>(
    context: &Context,
    span: Option<Duration>,
    show: impl FnOnce(Recap) -> Result<T>,
) -> Result<T> {
    look::catch_up(context)?;
    let (snapshot, registry) =
        (look::at_fleet(context, Access::Record)?.snapshot, context.store.registry()?);
    let now = os::now();
    let last =
        derived::read::<LastRecap>(&context.store)?.map(|last| last.at).filter(|&at| at <= now);
    let since = span.map(|span| now - span).or(last).unwrap_or(now - Settings::load()?.forget);
    let mut tallies = tallies(context, since)?;

    let mut agents = Vec::new();
    for agent in snapshot.agents.iter().filter(|agent| !agent.dismissed) {
        let tally = tallies.shift_remove(&agent.row.name);
        if tally.is_some() || agent.row.attention.is_some_and(|why| why != Attention::Bell) {
            agents.push((agent, tally.unwrap_or_default()));
        }
    }
    let finished = agents
        .iter()
        .filter(|(_, tally)| tally.turns > 0)
        .filter_map(|(agent, _)| registry.get(agent.row.id));
    let replies = read::replies(context, &finished.collect::<Vec<_>>())?;
    let summary = |(agent, tally): (&Agent, Tally)| {
        let row = &agent.row;
        let reply = replies
            .get(&row.id)
            .filter(|(_, at)| *at >= since)
            .map(|(reply, _)| text::summary(reply));
        Summary {
            name: row.name.clone(),
            state: row.state,
            reason: row.reason,
            attention: row.attention,
            message: row
                .message
                .clone()
                .filter(|_| matches!(row.state, State::Waiting | State::Error | State::Stalled)),
            turns: tally.turns,
            failures: tally.failures,
            waited: tally.waited(Some((agent.since.max(since), row.state)), now).as_secs(),
            reply: reply.or(tally.said).filter(|_| row.state != State::Error),
        }
    };
    let known = |name: &AgentName| snapshot.agents.iter().any(|agent| agent.row.name == *name);
    let forgotten =
        tallies.into_iter().filter(|(name, _)| !known(name)).map(|(name, tally)| Summary {
            name,
            state: State::Exited,
            reason: None,
            attention: None,
            message: None,
            turns: tally.turns,
            failures: tally.failures,
            waited: tally.waited(None, now).as_secs(),
            reply: tally.said,
        });
    let agents = agents.into_iter().map(summary).chain(forgotten).collect();

    let shown = show(Recap { version: Version, since: whole_seconds(since), agents })?;
    if span.is_none() && caller::is_no_agents(&registry) {
        // Where this cannot be noted, the next recap only goes further back.
        derived::save(&context.store, &LastRecap { version: Version, at: now }).ok();
    }
    Ok(shown)
}

fn tallies(context: &Context, since: Time) -> Result<IndexMap<AgentName, Tally>> {
    let mut tallies = IndexMap::<_, Tally>::new();
    Reader::new(&context.store, since).read(|entry| {
        if let Event::Transition { from, state, reason, message, .. } = entry.event {
            tallies.entry(entry.agent).or_default().add(
                since,
                from,
                (entry.at, state),
                reason,
                message.as_deref(),
            );
        }
        Ok(())
    })?;
    Ok(tallies)
}

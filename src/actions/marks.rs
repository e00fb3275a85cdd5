//! What the person can say about an agent: its bell, a snooze, its name, that it can go.

use super::context::Context;
use super::hosts::request::{Far, Request};
use super::jump::{self, paneless};
use super::look;
use super::register::{self, Details};
use crate::error::Result;
use crate::model::{Agent, AgentId, AgentName, Ending, Mark, Row, State};
use crate::os;
use crate::store::{Change, Trust, change};

pub fn mark(context: &Context, agent: AgentId, mark: Mark) -> Result<()> {
    if let Some(far) = Far::find(context, &agent.to_string())? {
        return far.ask(context, Request::Mark(far.id, mark));
    }
    context.store.prepare()?;
    change::submit(&context.store, &Change::Mark { agent, mark, at: os::now() }, Trust::Verified)?;
    look::catch_up(context)
}

/// Takes agents that have ended out of the lists, until they start again: all of them, or none.
/// `restore` then leaves them closed.
pub fn dismiss(context: &Context, names: &[String]) -> Result<Vec<AgentName>> {
    let ended = |name: &String| {
        let Agent { row, ended, .. } = look::at_agent(context, name)?.agent;
        let says_so = row.pane.is_none()
            && matches!(
                row.state,
                State::Done | State::Error | State::Stalled | State::Offline | State::Exited
            );
        if ended.is_some() || says_so {
            Ok(row)
        } else {
            Err(refused!("{} has not ended", row.name))
        }
    };
    let rows = names.iter().map(ended).collect::<Result<Vec<_>>>()?;
    register::change_registry(context, |registry, _| {
        let dismissed =
            registry.agents.iter_mut().filter(|own| rows.iter().any(|row| row.id == own.id));
        dismissed.filter(|own| own.went_down()).for_each(|own| own.ending = Some(Ending::Alone));
        Ok(())
    })?;
    let dismiss = |row: &Row| match Far::find(context, &row.id.to_string())? {
        Some(far) => far.ask(context, Request::Dismiss(far.id)),
        None => mark(context, row.id, Mark::Dismiss),
    };
    rows.into_iter().map(|row| dismiss(&row).map(|()| row.name)).collect()
}

/// Registers an agent's pane under a name.
pub fn rename(context: &Context, row: &Row, name: &AgentName) -> Result<()> {
    register::check_is_here(&row.name)?;
    let pane = row.pane.ok_or_else(|| paneless(&row.name))?;
    if jump::server_of(context, row.id)?.process != context.server()?.process {
        return Err(failed!("{} is on another tmux server", row.name).hint("name it from there"));
    }
    register::register(context, name, Some(pane), &Details::default()).map(drop)
}

//! What the person can say about an agent from the dashboard: its bell, a snooze, its name.

use super::context::Context;
use super::jump::{self, paneless};
use super::look;
use super::register::{self, Details};
use crate::error::Result;
use crate::model::{AgentId, AgentName, Mark, Row};
use crate::os;
use crate::store::{Change, Trust, change};

pub fn mark(context: &Context, agent: AgentId, mark: Mark) -> Result<()> {
    context.store.prepare()?;
    change::submit(&context.store, &Change::Mark { agent, mark, at: os::now() }, Trust::Verified)?;
    look::catch_up(context)
}

/// Registers an agent's pane under a name.
pub fn rename(context: &Context, row: &Row, name: &AgentName) -> Result<()> {
    let pane = row.pane.ok_or_else(|| paneless(&row.name))?;
    if jump::server_of(context, row.id)?.process != context.server()?.process {
        return Err(failed!("{} is on another tmux server", row.name).hint("name it from there"));
    }
    register::register(context, name, Some(pane), &Details::default()).map(drop)
}

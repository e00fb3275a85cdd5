//! What the person can say about an agent from the dashboard: its bell, a snooze, its name.

use super::Context;
use super::jump::paneless;
use super::register::Details;
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::model::id::AgentId;
use crate::model::mark::Mark;
use crate::model::name::AgentName;
use crate::model::snapshot::Row;
use crate::os;
use crate::store::change::{Change, Trust};
use crate::store::doorbell::Depth;

impl Context {
    pub fn mark(&self, agent: AgentId, mark: Mark) -> Result<()> {
        self.store.prepare()?;
        self.store.submit(&Change::Mark { agent, mark, at: os::now() }, Trust::Verified)?;
        if !self.store.await_monitor(Depth::Files) && !self.has_monitor()? {
            self.scan(Access::Record, None)?;
        }
        Ok(())
    }

    /// Registers an agent's pane under a name.
    pub fn rename(&self, row: &Row, name: &AgentName) -> Result<()> {
        let pane = row.pane.ok_or_else(|| paneless(&row.name))?;
        if self.server_of(row.id)?.process != self.server()?.process {
            return Err(Error::failed(format!("{} is on another tmux server", row.name))
                .hint("name it from there"));
        }
        self.register(name, Some(pane), &Details::default()).map(drop)
    }
}

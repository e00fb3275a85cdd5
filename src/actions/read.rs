//! What an agent last said, and what its pane shows.

use super::Context;
use crate::agents::transcript::Transcript;
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::model::id::ConversationKey;
use crate::model::registry::{PaneRef, Record};
use crate::model::server::Server;
use crate::tmux::window;

impl Context {
    /// Its whole last reply: as its hook saw it, else from its transcript.
    pub fn last_reply(&self, name: &str) -> Result<String> {
        let record = self.find(&self.registry(Access::Record)?, name)?.clone();
        if let Some(reply) = record
            .conversation()
            .map(|id| self.store.reply(ConversationKey::of(id)))
            .transpose()?
            .flatten()
        {
            return Ok(reply);
        }
        let fleet = self.scan(Access::Read, None)?;
        let transcript = record.cli().zip(fleet.transcript_of(&record));
        transcript.and_then(|(cli, path)| Transcript::last_reply(cli, path)).ok_or_else(|| {
            Error::failed(format!("no reply of {} is known", record.name))
                .hint(format!("`belfry read {} --screen` prints its pane", record.name))
        })
    }

    pub fn pane_text(&self, name: &str) -> Result<String> {
        let registry = self.registry(Access::Record)?;
        let (server, pane) = self.locate(self.find(&registry, name)?)?;
        window::text(&server, pane.id)
    }

    /// An agent's pane, and the server that has it.
    pub fn locate<'a>(&self, record: &'a Record) -> Result<(Server, &'a PaneRef)> {
        let name = &record.name;
        let pane =
            record.pane.as_ref().ok_or_else(|| Error::failed(format!("{name} has no pane")))?;
        let known = self.store.server(pane.server)?.map(|known| known.server);
        let server =
            known.or_else(|| self.server().ok().filter(|server| server.process == pane.server));
        Ok((
            server.ok_or_else(|| {
                Error::failed(format!("the tmux server of {name} is gone or not watched"))
            })?,
            pane,
        ))
    }
}

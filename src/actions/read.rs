//! What an agent last said, and what its pane shows.

use super::context::Context;
use super::look;
use crate::error::Result;
use crate::fleet::Access;
use crate::model::{PaneRef, Record, Server};
use crate::store::{events, servers};
use crate::tmux::window;

/// Its whole last reply: as its hook saw it, else from its transcript.
pub fn last_reply(context: &Context, name: &str) -> Result<String> {
    let record = look::find(context, name)?;
    if let Some(key) = record.conversation_key()
        && let Some(reply) = events::reply(&context.store, key)?
    {
        return Ok(reply);
    }
    let fleet = look::scan(context, Access::Read, None)?;
    let signs = fleet.observer.seen().agents.get(&record.id);
    signs.and_then(|own| own.files.transcript.as_ref()?.last_reply()).ok_or_else(|| {
        failed!("no reply of {} is known", record.name)
            .hint(format!("`belfry read {} --screen` prints its pane", record.name))
    })
}

pub fn pane_text(context: &Context, name: &str) -> Result<String> {
    locate(context, &look::find(context, name)?)
        .and_then(|(server, pane)| window::text(&server, pane.id))
}

/// An agent's pane, and the server that has it.
pub fn locate<'a>(context: &Context, record: &'a Record) -> Result<(Server, &'a PaneRef)> {
    let name = &record.name;
    let pane = record.pane.as_ref().ok_or_else(|| failed!("{name} has no pane"))?;
    let known = servers::read(&context.store, pane.server)?.map(|known| known.server);
    let server =
        known.or_else(|| context.server().ok().filter(|server| server.process == pane.server));
    Ok((server.ok_or_else(|| failed!("the tmux server of {name} is gone or not watched"))?, pane))
}

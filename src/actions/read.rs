//! What an agent last said, and what its pane shows.

use super::context::Context;
use super::look;
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::model::{ConversationKey, PaneRef, Record, Server};
use crate::store::{events, servers};
use crate::tmux::window;

/// Its whole last reply: as its hook saw it, else from its transcript.
pub fn last_reply(context: &Context, name: &str) -> Result<String> {
    let record = context.find(&look::registry(context, Access::Record)?, name)?.clone();
    if let Some(reply) = record
        .conversation()
        .map(|id| events::reply(&context.store, ConversationKey::of(id)))
        .transpose()?
        .flatten()
    {
        return Ok(reply);
    }
    let fleet = look::scan(context, Access::Read, None)?;
    let signs = fleet.observer.seen().agents.get(&record.id);
    signs.and_then(|own| own.files.transcript.as_ref()?.last_reply()).ok_or_else(|| {
        Error::failed(format!("no reply of {} is known", record.name))
            .hint(format!("`belfry read {} --screen` prints its pane", record.name))
    })
}

pub fn pane_text(context: &Context, name: &str) -> Result<String> {
    let registry = look::registry(context, Access::Record)?;
    let (server, pane) = locate(context, context.find(&registry, name)?)?;
    window::text(&server, pane.id)
}

/// An agent's pane, and the server that has it.
pub fn locate<'a>(context: &Context, record: &'a Record) -> Result<(Server, &'a PaneRef)> {
    let name = &record.name;
    let pane = record.pane.as_ref().ok_or_else(|| Error::failed(format!("{name} has no pane")))?;
    let known = servers::read(&context.store, pane.server)?.map(|known| known.server);
    let server =
        known.or_else(|| context.server().ok().filter(|server| server.process == pane.server));
    Ok((
        server.ok_or_else(|| {
            Error::failed(format!("the tmux server of {name} is gone or not watched"))
        })?,
        pane,
    ))
}

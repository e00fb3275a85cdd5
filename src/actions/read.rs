//! What an agent last said, and what its pane shows.

use std::collections::HashMap;

use serde::Serialize;

use super::context::Context;
use super::hosts::request::{Far, Request};
use super::look::{self, Examined};
use crate::error::{Kind, Result};
use crate::fleet::Access;
use crate::model::host::shifted;
use crate::model::{
    Agent, AgentId, AgentName, Evidence, PaneRef, Reason, Record, Says, Server, State, Time,
    Version, newest, text, whole_seconds,
};
use crate::os;

use crate::store::{events, servers};
use crate::tmux::window;

/// As `read --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LastReply {
    version: Version,
    pub name: AgentName,
    pub reply: String,
    pub at: Time,
    /// A later turn has begun.
    #[serde(skip)]
    pub is_old: bool,
}

/// An agent with its evidence, which for a far one comes from its host.
pub fn examine(context: &Context, name: &str) -> Result<Examined> {
    let far = match Far::find(context, name) {
        // Of the near host's agents, the row is all that is known.
        Err(error) if error.kind == Kind::Refused => None,
        other => other?,
    };
    let Some(far) = far else { return look::at_agent(context, name) };
    let (mut evidence, then): (Vec<Evidence>, Time) = far.ask(context, Request::Show(far.id))?;
    evidence.iter_mut().for_each(|item| item.at = shifted(item.at, os::now() - then));
    let mut found = look::at_agent(context, &far.record.id.to_string())?;
    found.history.evidence = evidence;
    Ok(found)
}

/// Its whole last reply, unless a turn has failed since.
pub fn last_reply(context: &Context, name: &str) -> Result<LastReply> {
    if let Some(far) = Far::find(context, name)? {
        let (reply, at, is_old, then): (_, _, _, Time) =
            far.ask(context, Request::Reply(far.id))?;
        let at = whole_seconds(shifted(at, os::now() - then));
        return Ok(LastReply { version: Version, name: far.record.name, reply, at, is_old });
    }
    let id = look::find(context, name)?.id.to_string();
    let Examined { agent: Agent { row, prompted, .. }, history, .. } =
        look::at_agent(context, &id)?;
    // That look may have tied it to a new conversation.
    let record = look::find(context, &id)?;
    let name = record.name.clone();
    let found = replies(context, &[&record])?.remove(&record.id);
    let replied = found.as_ref().map(|(_, at)| *at);
    let hint = format!("`belfry read {name} --screen` prints its pane");

    let is_failure = |item: &Evidence| {
        item.says == Says::Failed
            && item.subagent.is_none()
            && (!item.is_seen() || row.state == State::Error)
    };
    let failure = newest(&history.evidence, is_failure).filter(|item| Some(item.at) >= replied);
    let cause = failure
        .map(|item| item.text.clone().or(item.reason.map(|reason| reason.to_string())))
        .or((row.reason == Some(Reason::Crashed)).then(|| Some("it crashed".into())));
    if let Some(cause) = cause {
        return Err(failed!(
            "the last turn of {name} failed{}, and has no reply",
            text::aside(cause)
        )
        .hint(hint));
    }
    let (reply, at) = found.ok_or_else(|| failed!("no reply of {name} is known").hint(hint))?;
    Ok(LastReply {
        version: Version,
        name,
        reply,
        at: whole_seconds(at),
        is_old: prompted > Some(at) && row.state != State::Done,
    })
}

/// The last replies of these agents, and their times: as their hooks saw them, else from transcripts.
pub(super) fn replies(
    context: &Context,
    records: &[&Record],
) -> Result<HashMap<AgentId, (String, Time)>> {
    let (mut found, mut fleet) = (HashMap::new(), None);
    for record in records.iter().filter(|record| record.cli.is_some()) {
        let mut reply =
            record.conversation_key().map_or(Ok(None), |key| events::reply(&context.store, key))?;
        if reply.is_none() {
            let fleet = match &mut fleet {
                Some(fleet) => fleet,
                none => none.insert(look::scan(context, Access::Read, None)?),
            };
            reply = fleet
                .observer
                .seen()
                .agents
                .get(&record.id)
                .and_then(|own| own.files.transcript.as_ref()?.last_reply());
        }
        found.extend(reply.map(|reply| (record.id, reply)));
    }
    Ok(found)
}

pub fn pane_text(context: &Context, name: &str) -> Result<String> {
    if let Some(far) = Far::find(context, name)? {
        return far.ask(context, Request::Text(far.id));
    }
    locate(context, &look::find(context, name)?)
        .and_then(|(server, pane)| window::text(&server, pane.id))
}

/// What its pane shows, with colours.
pub fn pane_screen(context: &Context, agent: AgentId) -> Result<String> {
    if let Some(far) = Far::find(context, &agent.to_string())? {
        return far.ask(context, Request::Screen(far.id));
    }
    let registry = context.store.registry()?;
    let (server, pane) = locate(context, registry.find(&agent.to_string(), None)?)?;
    window::screen(&server, pane.id)?
        .map(|(_, screen)| screen)
        .ok_or_else(|| failed!("its pane has gone"))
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

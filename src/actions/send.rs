//! Routes mail, and tells the truth about where it is.

use std::time::Duration;

use super::caller::{self, Caller};
use super::context::Context;
use super::{declare, inbox, look, messages, receipts, typing};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::name::ADMIN;
use crate::model::routing::{self, Sender};
use crate::model::{
    AgentId, AgentName, Envelope, Leads, MailRow, MailState, Message, MessageId, PaneId, Priority,
    Registry, Topic, Volume,
};
use crate::os::{self, place};
use crate::settings::{self, Settings};
use crate::store::{Change, Depth, batch, doorbell, mailbox, reader, recent_mail};

/// A message as a person or an agent has written it.
#[derive(Default)]
pub struct Draft {
    pub to: Vec<Recipient>,
    /// By default the caller.
    pub from: Option<AgentName>,
    pub topic: Option<Topic>,
    pub priority: Priority,
    /// By default the template's.
    pub body: Option<String>,
    pub template: Option<String>,
    pub reply_to: Option<String>,
    pub keys: bool,
    pub force: bool,
    /// The state to wait for.
    pub wait: Option<MailState>,
    pub timeout: Option<Duration>,
}

pub enum Recipient {
    Name(AgentName),
    Pane(PaneId),
    /// That very agent, or once it is forgotten whoever has its name.
    Agent(AgentId, AgentName),
}

/// Where each copy is now, and after a wait the answers.
pub struct Sent {
    pub rows: Vec<MailRow>,
    pub answers: Option<Vec<MailRow>>,
}

/// `show` is called whenever mail was stored, also if the typing or the wait then failed. Answers
/// count as delivered once it has succeeded. Its failure hides no other.
pub fn send<T>(
    context: &Context,
    draft: &Draft,
    show: impl FnOnce(Sent) -> Result<T>,
) -> Result<T> {
    let messages = compose(context, draft)?;
    let (sent, typed) = match &messages[..] {
        _ if !draft.keys => (dispatch(context, messages)?, Ok(())),
        [message] => match typing::type_message(context, message, draft.force) {
            Err(error) if error.kind != Kind::TimedOut => return Err(error),
            typed => (messages, typed),
        },
        _ => return Err(Error::usage("--keys types to one agent at a time")),
    };
    let Some(wanted) = draft.wait.filter(|_| typed.is_ok()) else {
        let shown = show(Sent { rows: follow_up(context, sent), answers: None });
        return typed.and(shown);
    };
    let reached = receipts::await_receipts(context, &sent, wanted, draft.timeout);
    let (batch, taker) = match wanted {
        MailState::Answered => receipts::answers_to(context, &sent)?,
        _ => Default::default(),
    };
    let state = if taker.is_some() { MailState::Delivered } else { MailState::Queued };
    let answers = batch.messages().map(|answer| MailRow::new(answer.clone(), state, None));
    let shown = show(Sent { rows: follow_up(context, sent), answers: Some(answers.collect()) });
    let taker = taker.filter(|_| shown.is_ok());
    taker.map_or(Ok(()), |mailbox| inbox::confirm(context, mailbox, &batch))?;
    let late = format!("the mail is stored, but was not {wanted} in time");
    reached?.then_some(shown).ok_or(Error::new(Kind::TimedOut, late))?
}

/// Stores a message for every recipient of every envelope, or none at all.
pub fn route(context: &Context, envelopes: &[Envelope]) -> Result<Vec<MailRow>> {
    let registry = look::registry(context, Access::Record)?;
    let messages = address(context, &registry, &Caller::identify(&registry)?, envelopes, None)?;
    Ok(follow_up(context, dispatch(context, messages)?))
}

fn compose(context: &Context, draft: &Draft) -> Result<Vec<Message>> {
    let registry = look::registry(context, Access::Record)?;
    let caller = Caller::identify(&registry)?;
    let name = |recipient: &Recipient| match recipient {
        Recipient::Pane(pane) => Ok(context.find(&registry, &pane.to_string())?.name.clone()),
        Recipient::Agent(id, _) if registry.get(*id).is_some() => {
            id.to_string().parse().map_err(Error::failed)
        }
        Recipient::Name(name) | Recipient::Agent(_, name) => Ok(name.clone()),
    };
    let template = draft.template.as_deref();
    let named_after_template =
        || template.filter(|_| draft.body.is_none())?.to_uppercase().parse().ok();
    let envelope = Envelope {
        to: draft.to.iter().map(name).collect::<Result<_>>()?,
        from: draft.from.clone().map_or_else(|| caller.name("--from"), Ok)?,
        topic: draft.topic.clone().or_else(named_after_template),
        priority: draft.priority,
        body: draft.body.clone().map_or_else(|| text_of(template.unwrap_or_default()), Ok)?,
    };
    let mut messages =
        address(context, &registry, &caller, &[envelope], draft.reply_to.as_deref())?;
    let leads = template.map(|_| Leads::of(&registry));
    let is_person = matches!(caller, Caller::Person) && caller::is_no_agents(&registry);
    for message in &mut messages {
        message.by_person = is_person && message.from.is(ADMIN);
        message.wants_reply |= draft.wait == Some(MailState::Answered);
        if let Some(leads) = &leads {
            let lead = registry.get(message.mailbox).and_then(|agent| leads.above(agent));
            message.body = settings::fill(&message.body, &message.to, lead.map(|lead| &lead.name));
        }
    }
    Ok(messages)
}

fn text_of(template: &str) -> Result<String> {
    Settings::load()?.template(template).map(String::from).ok_or_else(|| {
        failed!("no template is named {template:?}")
            .hint("add it under [templates] in the settings")
    })
}

/// Makes a message for every recipient of every envelope, and stores nothing.
fn address(
    context: &Context,
    registry: &Registry,
    caller: &Caller,
    envelopes: &[Envelope],
    reply_to: Option<&str>,
) -> Result<Vec<Message>> {
    let place = place::current();
    let sender = Sender { agent: caller.agent(), place: place.as_ref() };
    let answered =
        reply_to.map(|id| messages::message(context, id)).transpose()?.map(|(message, _)| message);
    // Mail must get through whatever has become of the settings.
    let hop_limit = Settings::load().unwrap_or_default().mail.hop_limit;
    let (mut messages, mut volume) = (Vec::<Message>::new(), Volume::default());
    for envelope in envelopes {
        let first =
            messages.last().map_or_else(|| MessageId::fresh(os::now()), |last| last.id.next());
        let copies = routing::address(registry, envelope, sender, first)?;
        volume.add(copies.len(), &envelope.body)?;
        messages.extend(copies);
    }

    for message in &mut messages {
        // Following up one's own message does not answer it.
        let is_answer =
            |old: &&Message| old.sender != message.sender || old.sender == Some(old.mailbox);
        message.answers = answered.iter().filter(is_answer).map(|old| old.id).collect();
        message.reply_to = answered.as_ref().map(|old| old.id);
        let writer = sender
            .agent
            .map(|agent| agent.id)
            .or(message.sender)
            .filter(|&id| id != AgentId::ADMIN);
        if let Some(writer) = writer {
            let mut recent_mail =
                recent_mail::unanswered(&context.store, recent_mail::read(&context.store, writer));
            recent_mail.depth =
                recent_mail.depth.max(answered.as_ref().map_or(0, |answered| answered.depth));
            let signal = registry.get(writer).and_then(|writer| writer.signal.as_ref());
            recent_mail.given(signal).stamp(message, hop_limit);
        }
    }
    Ok(messages)
}

/// Stores all of these messages, or none.
fn dispatch(context: &Context, messages: Vec<Message>) -> Result<Vec<Message>> {
    mailbox::room_check(&context.store)(&messages)?;
    match post_all(context, &messages) {
        Err(error) if error.kind == Kind::Denied => {
            messages.iter().try_for_each(Message::check_unverified).map_err(|_| error)?;
            declare::drop_off(context, &Change::Mail(messages.clone()))?;
        }
        other => other?,
    }
    doorbell::await_monitor(&context.store, Depth::Files);
    Ok(messages)
}

/// Where messages that were just sent are now.
fn follow_up(context: &Context, messages: Vec<Message>) -> Vec<MailRow> {
    // They are stored, so a fleet that cannot be looked at must not fail the command.
    let snapshot =
        look::at_fleet(context, Access::Record).map(|look| look.snapshot).unwrap_or_default();
    let row = |message: Message| {
        let closed = mailbox::find_closed(&context.store, message.id).ok().flatten();
        messages::row(&snapshot, message, closed.map_or(MailState::Queued, |(_, state)| state))
    };
    messages.into_iter().map(row).collect()
}

fn post_all(context: &Context, messages: &[Message]) -> Result<()> {
    context.store.prepare()?;
    if let [message] = messages {
        let listener = reader::listener(&context.store, message.mailbox);
        return mailbox::post_new(&context.store, message, listener.is_some_and(|it| it.for_mail));
    }
    batch::accept(&context.store, messages, &context.store.lock()?)
}

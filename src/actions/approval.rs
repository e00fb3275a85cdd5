//! Answers an approval: the request that was named, and only while its own dialog is on show.

use std::time::Duration;

use super::context::Context;
use super::hosts::request::{Far, Request};
use super::look;
use super::send::{self, Draft, Recipient};
use super::target::{self, Target};
use super::typing::{self, Answer, confirm, press};
use crate::agents::Reading;
use crate::error::{Kind, Result};
use crate::model::{Agent, Basis, Dialog, Evidence, Priority, age, mail, request, text};
use crate::os;

/// A dialog is drawn some time after its request is made.
const DRAW_LAG: Duration = Duration::from_secs(2);

/// An agent that a denial stops is back at its prompt within this time.
const UNTIL_REST: Duration = Duration::from_secs(5);

/// Without `request`, the one that `list` gives is meant, else the dialog that is on show.
pub fn answer(context: &Context, name: &str, answer: Answer, request: Option<&str>) -> Result<()> {
    let action = answer.action();
    if let Some(far) = Far::to_type_to(context, name)? {
        return far.ask(
            context,
            Request::Approval { agent: far.id, answer: action, request: request.map(String::from) },
        );
    }
    let target = target::take_to_answer(context, name)?;
    let Target { record, agent, .. } = &target;
    let name = &record.name;

    let (_, first) = read_dialog(&target)?;
    let meant = prove(&target, agent, &first, request)?;
    let delay = Duration::from_millis(target.profile.keys.dialog_delay_ms);
    let is_known = |item: &Evidence| item.dialog.as_deref() == Some(&first);
    let is_new = |item: &Evidence| age(item.at, os::now()) < delay + DRAW_LAG;
    if !agent.asking.iter().any(is_known) || agent.asking.iter().any(is_new) {
        std::thread::sleep(delay);
    }

    // The screen is read last, since all that follows adds to the time in which it can change.
    let current = || look::at_agent(context, &record.id.to_string()).map(|found| found.agent);
    let now = current()?;
    let (shown, dialog) = read_dialog(&target)?;
    let hooked = prove(&target, &now, &dialog, request)?;
    // An agent may lay a new dialog out again, which is no change if a hook vouches for both.
    let is_same = if meant.is_some() { hooked == meant } else { dialog == first };
    if !is_same {
        return Err(refused!("the request of {name} has just changed"));
    }
    let keys = match answer {
        Answer::Approve => &shown.answers.approve,
        Answer::Always => &shown.answers.always,
        Answer::Deny => &shown.answers.deny,
    };
    let keys = keys
        .as_ref()
        .ok_or_else(|| refused!("the dialog of {name} offers no safe way to {action}"))?;
    press(&target, &keys.iter().map(|key| key.bytes()).collect::<String>(), &shown.lines)?;
    let words = hooked.and_then(|item| item.text.as_deref()).or(shown.message.as_deref());
    typing::journal(context, record, action, words)?;
    confirm(format!("the keys were sent, but {name} still shows the dialog"), || {
        Ok(!read_dialog(&target).is_ok_and(|(_, still)| still == dialog)
            || matches!(hooked, Some(item) if !current()?.asking.contains(item)))
    })
}

fn read_dialog(target: &Target) -> Result<(Reading, Dialog)> {
    let found = target.read()?.and_then(|mut shown| shown.dialog.take().map(|d| (shown, d)));
    found.ok_or_else(|| refused!("{} shows no approval dialog", target.record.name))
}

/// Refuses a dialog that is not for the request that is meant. Returns its hook's evidence, if any.
fn prove<'a>(
    target: &Target,
    agent: &'a Agent,
    dialog: &Dialog,
    named: Option<&str>,
) -> Result<Option<&'a Evidence>> {
    let (name, asking) = (&target.record.name, &agent.asking);
    let id_of = |place: usize| request::id(&asking[place..], agent.row.id, agent.since);
    let (place, own_id) = (request::position(dialog, asking), dialog.id(agent.row.id, agent.since));
    let hooked = place.map(|place| &asking[place]);
    let Some(meant) = named.or_else(|| listed(&target.agent)) else { return Ok(hooked) };
    // Two commands that differ only out of view have the same dialog.
    let is_own = meant == own_id && (named.is_none() || !dialog.cut);
    if is_own || place.and_then(id_of).as_deref() == Some(meant) {
        return Ok(hooked);
    }
    if meant != own_id && !(0..asking.len()).any(|place| id_of(place).as_deref() == Some(meant)) {
        return Err(refused!("request {meant} of {name} is no longer open"));
    }
    let error = refused!("cannot prove that the dialog of {name} is request {meant}");
    Err(match place.and_then(id_of).or((!dialog.cut).then_some(own_id)) {
        Some(id) => error.hint(format!("look at its pane; `--request {id}` answers what it shows")),
        None => error.hint("some of it is out of view; enlarge the pane, or answer there"),
    })
}

/// The request that `list` gives, once a hook or a look at its dialog has said what it is.
fn listed(agent: &Agent) -> Option<&str> {
    let is_telling = |item: &Evidence| item.basis == Basis::Hook || item.dialog.is_some();
    agent.row.request.as_deref().filter(|_| agent.asking.iter().any(is_telling))
}

/// Denies, and tells the agent why: as a prompt where that ends its turn, or else by urgent mail.
/// True if it went by mail.
pub fn deny_with_reason(
    context: &Context,
    name: &str,
    request: Option<&str>,
    reason: &str,
) -> Result<bool> {
    mail::check_body(&text::printable(reason))?;
    if let Some(far) = Far::to_type_to(context, name)? {
        return far.ask(
            context,
            Request::Deny {
                agent: far.id,
                request: request.map(String::from),
                reason: reason.into(),
            },
        );
    }
    let record = look::find(context, name)?;
    let id = record.id.to_string();
    answer(context, &id, Answer::Deny, request)?;
    let text = format!("I denied that, for this reason: {reason}");
    if let Ok(ready) = typing::await_prompt(context, &id, false, Some(UNTIL_REST)) {
        match typing::type_at(context, ready, &text) {
            Err(error) if error.kind == Kind::Refused => {}
            typed => return typed.map(|()| false),
        }
    }
    let draft = Draft {
        to: vec![Recipient::Agent(record.id, record.name)],
        priority: Priority::Urgent,
        body: Some(text),
        ..Draft::default()
    };
    send::send(context, &draft, |_| Ok(true))
}

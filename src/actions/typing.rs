//! Typing, when asked. One path: prove that it is safe, paste, prove again, submit, confirm.
//!
//! Nothing is ever sent twice, and no key is sent to prepare the way: Enter on an approval
//! dialog approves it, and a shell would run the text.

use std::time::{Duration, Instant};

use super::caller::Caller;
use super::context::Context;
use super::hosts::request::{Far, Request};
use super::look;
use super::target::{self, LOOK_AGAIN, Ready, Target};
use crate::agents::{Prompt, Reading};
use crate::error::{Error, Kind, Result};
use crate::model::recent_mail::Update;
use crate::model::{
    AgentId, AgentName, ConversationKey, Entry, Event, Message, Reason, Record, State, Typing, age,
    envelope, mail, text,
};
use crate::os;
use crate::store::{Stage, journal, mailbox, reader, recent_mail};
use crate::tmux::typing;

/// Agents take an Enter that comes sooner than this as part of the paste.
const AFTER_PASTE: Duration = Duration::from_millis(350);
/// For a program to read its input, and again for it to draw that.
const PATIENCE: Duration = Duration::from_secs(5);
const CONFIRM_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Approve,
    Always,
    Deny,
}

impl Answer {
    pub(super) fn action(self) -> Typing {
        match self {
            Self::Approve => Typing::Approve,
            Self::Always => Typing::Always,
            Self::Deny => Typing::Deny,
        }
    }
}

/// Types text as it is given, and submits it.
/// With `patience`, it waits that long for an empty prompt.
pub fn type_text(
    context: &Context,
    name: &str,
    text: &str,
    force: bool,
    patience: Option<Duration>,
) -> Result<()> {
    mail::check_body(&text::printable(text))?;
    let Some(far) = Far::to_type_to(context, name)? else {
        return type_at(context, await_prompt(context, name, force, patience)?, text);
    };
    let start = Instant::now();
    loop {
        let request =
            Request::Type { agent: far.id, text: text.into(), force, waits: patience.is_some() };
        let Some(not_yet): Option<String> = far.ask(context, request)? else { return Ok(()) };
        if patience.is_none_or(|patience| start.elapsed() >= patience) {
            return Err(timed_out!("on {}: {}", far.host.link.host, text::summary(&not_yet)));
        }
    }
}

/// The pane is not held while it waits, so that others can answer a dialog there.
pub(super) fn await_prompt(
    context: &Context,
    name: &str,
    force: bool,
    patience: Option<Duration>,
) -> Result<(Target, Ready)> {
    let (start, mut name) = (Instant::now(), name.to_owned());
    loop {
        let target = target::take(context, &name)?;
        name = target.record.id.to_string();
        outwait_interrupt(&target);
        let refusal = match target.check_prompt(force) {
            Ok(ready) => return Ok((target, ready)),
            Err(refusal) => refusal,
        };
        match patience.filter(|_| refusal.kind == Kind::Refused && target.kind().is_some()) {
            None => return Err(refusal),
            Some(patience) if start.elapsed() >= patience => {
                return Err(timed_out!("nothing was typed in time: {refusal}"));
            }
            Some(_) => drop(target),
        }
        std::thread::sleep(LOOK_AGAIN * 5);
    }
}

pub(super) fn type_at(
    context: &Context,
    (target, ready): (Target, Ready),
    text: &str,
) -> Result<()> {
    paste(context, &target, &ready, Typing::Type, text)?;
    if ready.may_submit && !text.starts_with(['/', '!']) {
        recent_mail::update(&context.store, target.record.id, &[Update::Typed(os::now())])?;
    }
    submit(context, &target, &ready, text)?;
    if matches!(text.trim(), "/clear" | "/new") {
        await_new_conversation(context, &target)?;
    }
    Ok(())
}

fn outwait_interrupt(Target { agent, profile, .. }: &Target) {
    if agent.row.reason == Some(Reason::Interrupted) {
        let delay = Duration::from_millis(profile.keys.interrupt_delay_ms);
        std::thread::sleep(delay.saturating_sub(age(agent.since, os::now())));
    }
}

/// Some CLIs keep the old conversation running, and fire no hook on leaving it.
/// Until belfry has seen that, mail would start a turn there that nobody sees.
fn await_new_conversation(context: &Context, target: &Target) -> Result<()> {
    let Record { id, name, .. } = &target.record;
    let Some(old) =
        target.record.conversation().filter(|_| target.profile.hooks.starts_with_prompt)
    else {
        return Ok(());
    };
    confirm(format!("typed, but {name} still seems to be in its old conversation"), || {
        let asks = look::at_agent(context, &id.to_string())?.agent.row.state == State::Waiting;
        Ok(asks || context.store.registry()?.get(*id).and_then(Record::conversation) != Some(old))
    })
}

/// Types a message instead of queueing it. One that is refused is not stored.
pub fn type_message(context: &Context, message: &Message, force: bool) -> Result<()> {
    if message.mailbox == AgentId::ADMIN {
        return Err(refused!("the person has no pane to type into"));
    }
    let target = target::take(context, &message.mailbox.to_string())?;
    if message.parked {
        return Err(refused!("the loop guard would hold this message")
            .hint("send it without --keys, and a person can release it"));
    }
    outwait_interrupt(&target);
    let ready = target.check_prompt(force)?;
    let Message { id, from, to, topic, priority, body, .. } = message;
    let key = target.record.conversation().map(ConversationKey::of);
    // With hooks, the id comes back in the prompt as the receipt.
    let receipt = key.map(|_| format!(" (id {id})")).unwrap_or_default();
    let text =
        format!("{} {body}{receipt}", envelope::heading(from, to, topic.as_ref(), *priority));
    paste(context, &target, &ready, Typing::Send, &text)?;

    // It is in the pane now, and must not come a second time by another way.
    let entry = mailbox::post_at(
        &context.store,
        message,
        key.map_or(Stage::Claimed(os::process::own_id()?), Stage::Handed),
    )?;
    if key.is_none() {
        reader::confirm(&context.store, &reader::peek(&context.store, &[entry]))?;
    }
    submit(context, &target, &ready, &text)?;
    reader::confirm(&context.store, &reader::peek(&context.store, &[entry]))
}

fn paste(
    context: &Context,
    target: &Target,
    ready: &Ready,
    action: Typing,
    text: &str,
) -> Result<()> {
    let mut text = text::printable(text);
    if text.ends_with('\\') && target.profile.keys.backslash_breaks_line {
        text.push(' ');
    }
    paste_in(target, &text, ready.before.as_ref().map_or("", |before| &before.lines))?;
    journal(context, &target.record, action, Some(&text))
}

fn submit(context: &Context, target: &Target, ready: &Ready, text: &str) -> Result<()> {
    let name = &target.record.name;
    let withheld = |why: &dyn std::fmt::Display| timed_out!("pasted, but not submitted: {why}");
    if !ready.may_submit {
        return Err(withheld(&format!("{name} is working")));
    }
    std::thread::sleep(AFTER_PASTE);
    let Some(before) = &ready.before else {
        // A program without rules has read the text, and gives nothing else to go by.
        return press(target, "\r", "").map_err(|error| withheld(&error));
    };
    let look = || look::at_agent(context, &target.record.id.to_string()).map(|found| found.agent);
    let (pasted, text) = (Instant::now(), text::printable(text));
    let (prompted, shown) = loop {
        let (agent, is_late) = (look()?, pasted.elapsed() > PATIENCE);
        let shown = target.read().map_err(|error| withheld(&error))?;
        let shown = shown.filter(|s| agent.row.request.is_none() && s.state != State::Waiting);
        let shown = shown.ok_or_else(|| withheld(&format!("{name} has opened a dialog")))?;
        let takes_text = shown.prompt != Prompt::None
            || shown.state == State::Idle && text.starts_with(['/', '!']);
        let both = shown.typed.as_ref().zip(before.typed.as_ref());
        if takes_text && both.is_some_and(|(now, before)| now.has_gained(before, &text)) {
            break (agent.prompted, shown);
        }
        if is_late {
            return Err(withheld(&format!("{name} does not show the text in its prompt")));
        }
        std::thread::sleep(LOOK_AGAIN);
    };
    press(target, "\r", &shown.lines).map_err(|error| withheld(&error))?;
    confirm(format!("typed, but {name} has not shown that it took the text"), || {
        let has_moved_on = |now: Reading| {
            now.state != shown.state || shown.prompt != Prompt::Empty && now.prompt == Prompt::Empty
        };
        // `/exit` leaves nothing to read.
        Ok(look()?.prompted > prompted
            || !target.read().is_ok_and(|now| !now.is_some_and(has_moved_on)))
    })
}

pub(super) fn journal(
    context: &Context,
    record: &Record,
    action: Typing,
    text: Option<&str>,
) -> Result<()> {
    let by = Caller::identify(&context.store.registry()?)?
        .name("")
        .unwrap_or_else(|_| AgentName::agent());
    let event = Event::Typing { action, by, message: text.map(text::summary) };
    journal::record(
        &context.store,
        &[Entry::new(&ulid::Ulid::generate().to_string(), os::now(), &record.name, event)],
    )
}

pub(super) fn paste_in(target: &Target, text: &str, shown: &str) -> Result<()> {
    let (server, pane) = (&target.server, &target.pane);
    if text.contains('\n') && target.kind().is_some_and(|kind| kind.screen.brackets) {
        let pieces = ["\x1b[200~", &format!("{text}\x1b[201~")];
        return feed(target, pieces, shown, |piece, shown| {
            typing::press(server, pane, piece, shown)
        });
    }
    let lines = split_before(text, '\n');
    feed(target, lines, shown, |line, shown| typing::paste(server, pane, line, shown))
}

/// Presses keys, if these lines are still on the screen.
pub(super) fn press(target: &Target, keys: &str, shown: &str) -> Result<()> {
    let press = |keys: &str, _: &str| typing::press(&target.server, &target.pane, keys, shown);
    feed(target, split_before(keys, '\r'), shown, press)
}

/// What a program leaves unread goes to the shell that outlives it. So no line feed or Enter is
/// sent before all in front of it has been read, and what is not read is taken back.
fn feed<'a>(
    target: &Target,
    pieces: impl IntoIterator<Item = &'a str>,
    shown: &str,
    put: impl Fn(&str, &str) -> Result<()>,
) -> Result<()> {
    let name = &target.record.name;
    let mut terminal = target.check_process()?;
    if !terminal.drains(PATIENCE) {
        return Err(refused!("{name} is not reading its terminal"));
    }

    for (number, piece) in pieces.into_iter().enumerate() {
        if number == 0 {
            put(piece, shown)?;
        } else {
            terminal = target.check_process().map_err(in_part)?;
            put(piece, "").map_err(in_part)?;
        }
        // At the start of a line, that key would end the program's input.
        if let Some(key) = terminal.hand_over_key().filter(|_| !piece.ends_with(['\n', '\r'])) {
            typing::press(&target.server, &target.pane, &key.to_string(), "").map_err(in_part)?;
        }
        if !terminal.drains(PATIENCE) {
            let fate = if terminal.discard(PATIENCE) { "was taken back" } else { "is still there" };
            let why = format!("{name} is not reading its terminal; what it left unread {fate}");
            return Err(Error::new(Kind::TimedOut, why));
        }
    }
    Ok(())
}

pub(super) fn in_part(error: Error) -> Error {
    Error { hint: error.hint.clone(), ..timed_out!("typed in part: {error}") }
}

/// Cuts a text before each run of a character.
fn split_before(text: &str, mark: char) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let marks = rest.len() - rest.trim_start_matches(mark).len();
        let piece;
        (piece, rest) = rest.split_at(rest[marks..].find(mark).map_or(rest.len(), |at| marks + at));
        (!piece.is_empty()).then_some(piece)
    })
}

pub(super) fn confirm(
    failure: String,
    mut is_confirmed: impl FnMut() -> Result<bool>,
) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < CONFIRM_PATIENCE {
        std::thread::sleep(LOOK_AGAIN);
        if is_confirmed()? {
            return Ok(());
        }
    }
    Err(Error::new(Kind::TimedOut, failure).hint("nothing is sent twice; look at its pane"))
}

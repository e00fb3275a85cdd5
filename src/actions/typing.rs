//! Typing, when asked. One path: prove that it is safe, paste, prove again, submit, confirm.
//!
//! Nothing is ever sent twice, and no key is sent to prepare the way: Enter on an approval
//! dialog approves it, and a shell would run the text.

use std::time::{Duration, Instant};

use super::Context;
use super::caller::{self, Caller};
use super::target::{Target, refused};
use crate::agents::screen::{Key, Prompt, Reading};
use crate::error::{Error, Kind, Result};
use crate::model::cli::Cli;
use crate::model::id::TalkId;
use crate::model::journal::{Entry, Event, Typing};
use crate::model::mail::{self, Message};
use crate::model::registry::{Record, Registry};
use crate::model::state::{Reason, State};
use crate::model::time::age;
use crate::model::{envelope, text};
use crate::os;
use crate::store::slip::Stage;
use crate::tmux::typing;

/// Agents take an Enter that comes sooner than this as part of the paste.
const AFTER_PASTE: Duration = Duration::from_millis(350);
/// Claude Code ignores keys in a dialog's first moments.
const DEAF_DIALOG: Duration = Duration::from_secs(1);
const DRAW_PATIENCE: Duration = Duration::from_secs(2);
const CONFIRM_PATIENCE: Duration = Duration::from_secs(10);
pub(super) const LOOK_AGAIN: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Approve,
    Always,
    Deny,
}

impl Context {
    /// Types text as it is given, and submits it.
    pub fn type_text(&self, name: &str, text: &str, force: bool) -> Result<()> {
        mail::check_body(&text::printable(text))?;
        let target = self.target(name)?;
        let submit = target.check_prompt(force)?;
        self.paste(&target, Typing::Type, text)?;
        if submit && !text.starts_with(['/', '!']) {
            self.store.update_intake(
                target.record.id,
                &[crate::model::intake::Update::Typed(os::now())],
            )?;
        }
        self.submit(&target, text, submit)?;
        if matches!(text.trim(), "/clear" | "/new") {
            self.await_new_conversation(&target)?;
        }
        Ok(())
    }

    /// Codex and opencode keep the old conversation running, and fire no hook on leaving it.
    /// Until belfry has seen that, mail would start a turn there that nobody sees.
    fn await_new_conversation(&self, target: &Target) -> Result<()> {
        let Record { id, name, .. } = &target.record;
        let (Some(Cli::Codex | Cli::Opencode), Some(old)) =
            (target.record.cli(), target.record.conversation())
        else {
            return Ok(());
        };
        confirm(format!("typed, but {name} still seems to be in its old conversation"), || {
            let asks = self.examine(&id.to_string())?.agent.row.state == State::Waiting;
            Ok(asks || self.store.registry()?.get(*id).and_then(Record::conversation) != Some(old))
        })
    }

    /// Types a message instead of queueing it. One that is refused is not stored.
    pub fn type_message(&self, message: &Message, force: bool) -> Result<()> {
        if message.mailbox == crate::model::id::AgentId::ADMIN {
            return Err(refused("the person has no pane to type into".into()));
        }
        let target = self.target(&message.mailbox.to_string())?;
        if message.parked {
            return Err(refused("the loop guard would hold this message".into())
                .hint("send it without --keys, and a person can release it"));
        }
        let submit = target.check_prompt(force)?;
        let Message { id, from, to, topic, priority, body, .. } = message;
        let talk = target.record.conversation().map(TalkId::of);
        // With hooks, the id comes back in the prompt as the receipt.
        let receipt = talk.map(|_| format!(" (id {id})")).unwrap_or_default();
        let text =
            format!("{} {body}{receipt}", envelope::heading(from, to, topic.as_ref(), *priority));
        self.paste(&target, Typing::Send, &text)?;

        // It is in the pane now, and must not come a second time by another way.
        let slip = self
            .store
            .post_at(message, talk.map_or(Stage::Claimed(os::process::own_id()?), Stage::Handed))?;
        if talk.is_none() {
            self.store.confirm(&self.store.peek(&[slip]))?;
        }
        self.submit(&target, &text, submit)?;
        self.store.confirm(&self.store.peek(&[slip]))
    }

    /// Answers the approval that is on the agent's screen, if it is still the one that was meant.
    pub fn answer(&self, name: &str, answer: Answer, request: Option<&str>) -> Result<()> {
        let target = self.target(name)?;
        let name = &target.record.name;
        if caller::agent_cli(&self.store.registry()?)?
            .is_some_and(|agent| agent.id == target.record.id)
        {
            return Err(refused(format!("{name} cannot answer its own requests")));
        }
        let open = target.agent.row.request.as_deref();
        if let Some(request) = request.filter(|&request| open != Some(request)) {
            return Err(refused(format!("request {request} of {name} is no longer open")));
        }
        let dialog = || {
            let shown = target.read()?.filter(|shown| shown.reason == Some(Reason::Approval));
            shown.ok_or_else(|| refused(format!("{name} shows no approval dialog")))
        };
        let changed = || refused(format!("the request of {name} has just changed"));
        let mut shown = dialog()?;
        // The dialog is drawn some time after the request is made.
        let is_new =
            open.is_none() || age(target.agent.since, os::now()) < DEAF_DIALOG + DRAW_PATIENCE;
        if is_new && target.record.cli() == Some(Cli::Claude) {
            std::thread::sleep(DEAF_DIALOG);
            if std::mem::replace(&mut shown, dialog()?).message != shown.message {
                return Err(changed());
            }
        }
        let (action, keys) = match answer {
            Answer::Approve => (Typing::Approve, &shown.answers.approve),
            Answer::Always => (Typing::Always, &shown.answers.always),
            Answer::Deny => (Typing::Deny, &shown.answers.deny),
        };
        let keys = keys.as_ref().ok_or_else(|| {
            refused(format!("the dialog of {name} offers no safe way to {action}"))
        })?;
        // The screen may already be that of the next request.
        let current =
            || self.examine(&target.record.id.to_string()).map(|found| found.agent.row.request);
        if open.is_some() && current()?.as_deref() != open {
            return Err(changed());
        }
        target.check_process()?;
        typing::press(
            &target.server,
            &target.seat,
            &keys.iter().map(bytes_of).collect::<String>(),
        )?;
        self.journal(
            &target.record,
            action,
            target.agent.row.message.as_deref().or(shown.message.as_deref()),
        )?;
        confirm(format!("the keys were sent, but {name} still shows the dialog"), || {
            let is_same =
                |now: Reading| now.state == State::Waiting && now.message == shown.message;
            Ok(!target.read().is_ok_and(|now| now.is_some_and(is_same))
                || open.is_some() && current()?.as_deref() != open)
        })
    }

    fn paste(&self, target: &Target, action: Typing, text: &str) -> Result<()> {
        let mut text = text::printable(text);
        // Claude Code takes Enter after a backslash as a line break.
        if text.ends_with('\\') && target.record.cli() == Some(Cli::Claude) {
            text.push(' ');
        }
        target.check_process()?;
        typing::paste(&target.server, &target.seat, &text)?;
        self.journal(&target.record, action, Some(&text))
    }

    fn submit(&self, target: &Target, text: &str, wanted: bool) -> Result<()> {
        let name = &target.record.name;
        let withheld = |why: &dyn std::fmt::Display| {
            Error::new(Kind::TimedOut, format!("pasted, but not submitted: {why}"))
        };
        if !wanted {
            return Err(withheld(&format!("{name} is working")));
        }
        let pasted = Instant::now();
        std::thread::sleep(AFTER_PASTE);
        let mut shown = target.read().map_err(|error| withheld(&error))?;
        while shown.as_ref().is_some_and(|s| s.prompt == Prompt::Empty)
            && pasted.elapsed() < DRAW_PATIENCE
        {
            std::thread::sleep(LOOK_AGAIN);
            shown = target.read().map_err(|error| withheld(&error))?;
        }
        let look = || self.examine(&target.record.id.to_string()).map(|found| found.agent);
        let before = look()?;
        let takes_text = |shown: &Reading| {
            shown.prompt != Prompt::None
                || shown.state == State::Idle && text.starts_with(['/', '!'])
        };
        if before.row.request.is_some()
            || !target.read().is_ok_and(|now| now.as_ref().is_none_or(takes_text))
        {
            return Err(withheld(&format!(
                "{name} has opened a dialog, or no longer shows its prompt"
            )));
        }
        typing::press(&target.server, &target.seat, "\r").map_err(|error| withheld(&error))?;
        // A program without rules gives nothing to confirm by.
        let Some(shown) = shown else { return Ok(()) };
        confirm(format!("typed, but {name} has not shown that it took the text"), || {
            let has_moved_on = |now: Reading| {
                now.state != shown.state
                    || shown.prompt != Prompt::Empty && now.prompt == Prompt::Empty
            };
            // `/exit` leaves nothing to read.
            Ok(look()?.prompted > before.prompted
                || !target.read().is_ok_and(|now| !now.is_some_and(has_moved_on)))
        })
    }

    fn journal(&self, record: &Record, action: Typing, text: Option<&str>) -> Result<()> {
        let by = Caller::identify(&self.store.registry()?)?
            .name("")
            .unwrap_or_else(|_| crate::model::name::AgentName::agent());
        let event = Event::Typing { action, by, message: text.map(text::summary) };
        self.store.record(&[Entry::new(
            &ulid::Ulid::generate().to_string(),
            os::now(),
            &record.name,
            event,
        )])
    }
}

/// Refuses an agent CLI's command, unless a person has let that agent type. This prevents
/// accidents; whoever can reach tmux's socket can type without belfry.
pub(super) fn check_caller(registry: &Registry) -> Result<()> {
    match caller::agent_cli(registry)? {
        Some(agent) if !agent.may_type => Err(refused(format!("{} is an agent, and may not type into panes", agent.name))
            .hint(format!("send mail instead; a person can allow it with `belfry register {} --pane ID --may-type`", agent.name))),
        _ => Ok(()),
    }
}

fn confirm(failure: String, mut is_confirmed: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < CONFIRM_PATIENCE {
        std::thread::sleep(LOOK_AGAIN);
        if is_confirmed()? {
            return Ok(());
        }
    }
    Err(Error::new(Kind::TimedOut, failure).hint("nothing is sent twice; look at its pane"))
}

fn bytes_of(key: &Key) -> String {
    match key {
        Key::Char(c) => return c.to_string(),
        Key::Enter => "\r",
        Key::Escape => "\x1b",
        Key::Up => "\x1b[A",
        Key::Down => "\x1b[B",
        Key::Right => "\x1b[C",
        Key::Left => "\x1b[D",
    }
    .into()
}

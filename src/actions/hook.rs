//! What an agent's hook does. It touches a few files, waits on no lock and starts no process,
//! but for a monitor that has crashed.

use std::io;
use std::time::Duration;

use super::delivery::{self, Delivery};
use crate::agents::{HookAnswer, HookEvent, Payload, ancestry};
use crate::error::Result;
use crate::model::conversation::Source;
use crate::model::{ConversationKey, Evidence, HookRecord, Says, Time, Version};
use crate::store::{ClaimedMail, Depth, Store, binding, doorbell, events, journal};
use crate::tmux::Surroundings;
use crate::{launch, os};

/// How long a new conversation's first hook waits for the monitor to say whose it is.
const BINDING_PATIENCE: Duration = Duration::from_millis(600);

/// `say` gives the agent an answer, if there is one.
pub fn handle(
    store: &Store,
    payload: &Payload,
    say: impl FnOnce(HookAnswer) -> io::Result<()>,
) -> Result<()> {
    let event = payload.event;
    let begins = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
    if begins {
        store.prepare()?;
    }
    let key = ConversationKey::of(&payload.conversation);
    let source = ancestry::source(payload.profile, payload.get("client_pid"));
    if payload.subagent().is_some() {
        return record(store, payload, source, None, os::now());
    }
    let server = Surroundings::read().and_then(|here| here.server_pid);
    let in_tmux = source.shared || source.line.iter().any(|process| Some(process.pid) == server);
    let mut delivery = Delivery {
        store,
        payload,
        key,
        binding: binding::read(store, key),
        in_tmux,
        by_person: false,
    };

    // Mail that cannot move must not cost the agent its state, so each step stands alone.
    let mut claimed = ClaimedMail::default();
    let of_mail = match event {
        HookEvent::UserPromptSubmit => delivery.receive().unwrap_or_default(),
        HookEvent::Stop => {
            delivery.post_reply().ok();
            claimed = delivery.fetch(event).unwrap_or_default();
            delivery::evidence_of(&claimed.batch)
        }
        HookEvent::Interrupt | HookEvent::StopFailure | HookEvent::SessionEnd => {
            delivery.end_turn().ok().and(None)
        }
        _ => None,
    };
    record(store, payload, source, of_mail, os::now())?;
    if begins && store.monitor()?.is_none() {
        // A monitor that is started may fail again, and neither fault may hold up the mail.
        if !matches!(launch::spawn(store), Ok(Some(_))) {
            journal::note_unwatched(store).ok();
        }
        events::trim_slots(store).ok();
    }
    if begins
        && in_tmux
        && delivery.binding.is_none()
        && doorbell::await_monitor_within(store, Depth::FilesAndTmux, BINDING_PATIENCE)
    {
        delivery.binding = binding::read(store, key);
        if event == HookEvent::UserPromptSubmit {
            delivery.receive().ok();
        }
    }
    if event != HookEvent::Stop {
        claimed = delivery.fetch(event).unwrap_or_default();
    }
    delivery.hand_over(event, claimed, say)
}

/// `of_mail` stands in for the event's own where mail begins a turn.
pub fn record(
    store: &Store,
    payload: &Payload,
    source: Source,
    of_mail: Option<Evidence>,
    at: Time,
) -> Result<()> {
    let (key, event) = (ConversationKey::of(&payload.conversation), payload.event);
    let slot = |event: &str| events::slot(key, payload.subagent(), event);
    let item = of_mail.map(|item| Evidence { at, ..item }).or_else(|| payload.evidence(at));
    match event {
        HookEvent::SubagentStop if payload.subagent().is_some() => {
            return events::clear_slots(store, |name| name.starts_with(&slot("")));
        }
        HookEvent::PostModelRequest if item.is_none() => {
            return events::clear_slot(store, &slot(&payload.name));
        }
        HookEvent::SubagentStop | HookEvent::FileChanged | HookEvent::MailRefused => return Ok(()),
        HookEvent::Stop => drop(payload.reply().map(|reply| events::save_reply(store, key, reply))),
        _ => {}
    }
    if event == HookEvent::Stop && payload.lists_no_task() {
        // A subagent that was killed never says that it has stopped.
        let own = events::slot(key, None, "");
        events::clear_slots(store, |name| {
            events::key_of(name) == Some(key) && !name.starts_with(&own)
        })?;
    }
    let record = HookRecord {
        version: Version,
        kind: payload.profile.kind.clone(),
        name: payload.name.clone(),
        conversation: payload.conversation.clone(),
        at,
        listens: matches!(event, HookEvent::SessionStart | HookEvent::CwdChanged),
        transcript: payload.get("transcript_path"),
        folder: payload.get("cwd"),
        source,
        evidence: item,
    };
    let name = match &record.evidence {
        // Starting again after a compaction must not erase the real start,
        None => "Other",
        // nor a background task's report the real prompt.
        Some(item) if event == HookEvent::UserPromptSubmit && item.says != Says::Prompted => {
            "Resumed"
        }
        Some(_) => &record.name,
    };
    events::write(store, &slot(name), &record)
}

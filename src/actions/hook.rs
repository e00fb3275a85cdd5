//! What an agent's hook does. It touches a few files, waits on no lock and starts no process,
//! but for a monitor that has crashed.

use std::io;
use std::time::Duration;

use super::delivery::Delivery;
use crate::agents::{HookAnswer, HookEvent, Payload, WakeBy, ancestry};
use crate::error::Result;
use crate::model::conversation::Source;
use crate::model::{ConversationKey, Evidence, HookRecord, Reason, Says, Time, Version};
use crate::os::process::namespace;
use crate::store::claimed::evidence_of;
use crate::store::{ClaimedMail, Depth, Store, binding, doorbell, events, journal, receipt};
use crate::tmux::TmuxEnv;
use crate::{launch, os};

/// How long a new conversation's first hook waits for the monitor to say whose it is.
const BINDING_PATIENCE: Duration = Duration::from_millis(600);
/// On a busy disk, a woken turn can end this long before its transcript says that it began.
const LOG_PATIENCE: Duration = Duration::from_secs(3);

/// `say` gives the agent an answer, if there is one.
pub fn handle(
    store: &Store,
    payload: &Payload,
    say: impl FnOnce(HookAnswer) -> io::Result<()>,
) -> Result<()> {
    let event = payload.event;
    let begins = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
    let namespace = store.check_in_sight().err().and_then(|_| namespace::name("self"));
    if begins && namespace.is_none() {
        store.prepare()?;
    }
    let (key, source) = (
        ConversationKey::of(&payload.conversation),
        ancestry::source(payload.profile, payload.get("client_pid"), namespace),
    );
    if payload.subagent().is_some() {
        return record(store, payload, source, None, os::now());
    }
    if payload.is_aside() {
        return Ok(());
    }
    let server = TmuxEnv::read().and_then(|here| here.server_pid);
    let in_tmux = source.shared
        || source.line.iter().any(|process| Some(process.pid) == server)
        || source.namespace.is_some() && server.is_some();
    let mut delivery = Delivery {
        store,
        payload,
        key,
        binding: binding::read(store, key),
        in_tmux,
        by_person: false,
    };

    // Mail that cannot move must not cost the agent its state, so each step stands alone.
    if payload.profile.wake.by == WakeBy::Socket
        && let Some(to) = &delivery.binding
    {
        let heard = describe(payload, source.clone(), None, os::now());
        let ends = matches!(event, HookEvent::Stop | HookEvent::StopFailure);
        let patience = if ends { LOG_PATIENCE } else { Duration::ZERO };
        os::poll::until(patience, || receipt::take(store, to.agent, &heard).unwrap_or(true));
    }
    let mut claimed = ClaimedMail::default();
    let of_mail = match event {
        HookEvent::UserPromptSubmit => delivery.receive().unwrap_or_default(),
        HookEvent::Stop => {
            delivery.post_reply().ok();
            claimed = delivery.fetch(event).unwrap_or_default();
            evidence_of(&claimed.batch)
        }
        // The round ends this turn, and has its mail taken up again.
        HookEvent::StopFailure if payload.failure() == Reason::RateLimit => None,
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
    let record = describe(payload, source, item, at);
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

fn describe(payload: &Payload, source: Source, evidence: Option<Evidence>, at: Time) -> HookRecord {
    HookRecord {
        version: Version,
        kind: payload.profile.kind.clone(),
        name: payload.name.clone(),
        conversation: payload.conversation.clone(),
        at,
        listens: matches!(payload.event, HookEvent::SessionStart | HookEvent::CwdChanged),
        transcript: payload.get("transcript_path"),
        folder: payload.get("cwd"),
        usage: Some(payload.usage())
            .filter(|usage| !usage.is_empty() && payload.subagent().is_none())
            .map(Box::new),
        source,
        evidence,
        quit: payload.is_quit(),
        is_new: payload.event == HookEvent::SessionStart
            && matches!(
                payload.get::<String>("source").as_deref(),
                Some("startup" | "clear" | "new")
            ),
        inbox: payload.profile.wake.socket.of_caller(),
    }
}

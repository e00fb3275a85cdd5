//! What an agent's hook does. It touches a few files, waits on no lock and starts no process,
//! but for a monitor that has crashed.

use std::io;
use std::time::Duration;

use super::delivery::{self, Answer, ClaimedMail, Delivery};
use crate::agents::codex;
use crate::agents::payload::{HookEvent, Payload};
use crate::error::Result;
use crate::launch;
use crate::model::cli::Cli;
use crate::model::conversation::Source;
use crate::model::{ConversationKey, Evidence, HookRecord, Says, Time, Version};
use crate::os;
use crate::os::process::{self, Process};
use crate::store::doorbell::{self, Depth};
use crate::store::{Store, binding, events, journal};
use crate::tmux::Surroundings;

/// How long a new conversation's first hook waits for the monitor to say whose it is.
const BINDING_PATIENCE: Duration = Duration::from_millis(600);

/// `say` gives the agent an answer, if there is one.
pub fn handle(
    store: &Store,
    cli: Cli,
    payload: &Payload,
    say: impl FnOnce(&Answer) -> io::Result<()>,
) -> Result<()> {
    let Some(event) = payload.event().filter(|_| !payload.session_id.is_empty()) else {
        return Ok(());
    };
    let begins = matches!(event, HookEvent::Start | HookEvent::Prompt);
    if begins {
        store.prepare()?;
    }
    let (key, source) = (ConversationKey::of(&payload.session_id), source(cli));
    if payload.subagent().is_some() {
        return record(store, cli, payload, event, source, None, os::now());
    }
    let server = Surroundings::read().and_then(|here| here.server_pid);
    let in_tmux = source.shared || source.line.iter().any(|process| Some(process.pid) == server);
    let mut delivery = Delivery {
        store,
        cli,
        payload,
        key,
        binding: binding::read(store, key),
        in_tmux,
        by_person: false,
    };

    // Mail that cannot move must not cost the agent its state, so each step stands alone.
    let mut claimed = ClaimedMail::default();
    let of_mail = match event {
        HookEvent::Prompt => delivery.receive().unwrap_or_default(),
        HookEvent::Stop => {
            delivery.post_reply().ok();
            claimed = delivery.fetch(event).unwrap_or_default();
            delivery::evidence_of(&claimed.batch)
        }
        HookEvent::Interrupt | HookEvent::Failure | HookEvent::End => {
            delivery.end_turn().ok().and(None)
        }
        _ => None,
    };
    record(store, cli, payload, event, source, of_mail, os::now())?;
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
        if event == HookEvent::Prompt {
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
    cli: Cli,
    payload: &Payload,
    event: HookEvent,
    source: Source,
    of_mail: Option<Evidence>,
    at: Time,
) -> Result<()> {
    let key = ConversationKey::of(&payload.session_id);
    let slot = |event: &str| events::slot(key, payload.subagent(), event);
    let item = of_mail.map(|item| Evidence { at, ..item }).or_else(|| payload.evidence(at));
    match event {
        HookEvent::SubagentStop if payload.subagent().is_some() => {
            return events::clear_slots(store, |name| name.starts_with(&slot("")));
        }
        HookEvent::ModelRequest if item.is_none() => {
            return events::clear_slot(store, &slot(&payload.hook_event_name));
        }
        HookEvent::SubagentStop | HookEvent::Doorbell | HookEvent::Refusal => return Ok(()),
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
        kind: cli.to_string(),
        name: payload.hook_event_name.clone(),
        conversation: payload.session_id.clone(),
        at,
        listens: matches!(event, HookEvent::Start | HookEvent::NewFolder),
        transcript: payload.transcript_path.clone(),
        folder: payload.cwd.clone(),
        source,
        evidence: item,
    };
    let name = match &record.evidence {
        // Starting again after a compaction must not erase the real start,
        None => "Other",
        // nor a background task's report the real prompt.
        Some(item) if event == HookEvent::Prompt && item.says != Says::Prompted => "Resumed",
        Some(_) => &record.name,
    };
    events::write(store, &slot(name), &record)
}

fn source(cli: Cli) -> Source {
    let ancestors: Vec<_> = Process::current().iter().flat_map(Process::ancestors).collect();
    let named =
        os::env("CLAUDE_PID").and_then(|pid| pid.parse().ok()).filter(|_| cli == Cli::Claude);
    let certain = ancestors.iter().position(|process| Some(process.id.pid) == named);
    let first = certain.unwrap_or_else(|| go_betweens(&ancestors));
    let could_be_daemon =
        |process: &&Process| cli == Cli::Codex || process.name.starts_with("codex");
    let unattended = os::env("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|value| value == "0")
        || os::env("CLAUDE_CODE_ENTRYPOINT").is_some_and(|value| value.starts_with("sdk"));
    Source {
        line: ancestors[first..].iter().map(|process| process.id).collect(),
        certain: certain.is_some(),
        shared: ancestors
            .iter()
            .filter(could_be_daemon)
            .any(|p| codex::is_daemon(&process::arguments(p.id.pid))),
        unattended: unattended && cli == Cli::Claude,
        pane: os::env("TMUX_PANE").and_then(|pane| pane.parse().ok()),
    }
}

/// How many of the nearest ancestors exist only to run this hook: a `sh -c` that has not made
/// way for it, and subshells, which are copies of their parents.
fn go_betweens(ancestors: &[Process]) -> usize {
    let arguments = |process: &Process| process::arguments(process.id.pid);
    let is_copy = |pair: &&[Process]| {
        pair[0].name == pair[1].name && arguments(&pair[0]) == arguments(&pair[1])
    };
    let copies = ancestors.windows(2).take_while(is_copy).count();
    let runs_a_string = |flag: &String| flag.starts_with('-') && flag.ends_with('c');
    let is_wrapper =
        |shell: &Process| shell.is_shell() && arguments(shell).get(1).is_some_and(runs_a_string);
    copies + usize::from(ancestors.get(copies).is_some_and(is_wrapper))
}

//! Replays what the real CLIs did, from `tests/fixtures/recordings`, through the hook, the
//! adapters and the fold. The expectations come from what was done to each CLI, and when.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::hook;
use crate::agents::{Payload, Profile, Profiles, Transcript};
use crate::model::conversation::{self, Source};
use crate::model::fold::{Facts, Life, fold};
use crate::model::{Basis, Conversation, ConversationKey, Evidence, History, Says, Time, age};
use crate::settings::Settings;
use crate::store::{Store, events};

/// Claude Code's file flickers between two turns, and hooks and files race by about this much.
const FLICKER: Duration = Duration::from_millis(250);
const TICK: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Step {
    #[serde(with = "chrono::serde::ts_milliseconds")]
    at: Time,
    #[serde(flatten)]
    act: Act,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Act {
    Hook(Value),
    /// `None` once the file is removed.
    Status(Option<Value>),
    /// A name for the file, and a line of it.
    Transcript(PathBuf, Value),
    Exit(()),
}

struct Replay {
    profile: Profile,
    store: Store,
    life: Life,
    file: Vec<Evidence>,
    transcript: Option<Transcript>,
    history: History,
    /// Each state with its reason, and when it was entered.
    states: Vec<(String, Time)>,
    finished: usize,
}

impl Replay {
    fn act(&mut self, act: Act, at: Time) {
        match act {
            Act::Hook(json) => {
                if let Some(payload) = Payload::parse(&self.profile, &json.to_string()) {
                    hook::record(&self.store, &payload, Source::default(), None, at).unwrap();
                }
            }
            Act::Status(Some(json)) => {
                let status = self.profile.native().read_status(
                    Path::new(""),
                    json.to_string().as_bytes(),
                    at,
                );
                self.file = Vec::from_iter(status.unwrap().evidence);
            }
            Act::Status(None) => {
                self.file = vec![Evidence::new(at, Basis::AgentFile, Says::Closed)]
            }
            Act::Transcript(path, line) => {
                self.transcript.take_if(|open| open.path() != path);
                self.transcript
                    .get_or_insert_with(|| Transcript::new(self.profile.native(), path))
                    .take(&line, at);
            }
            Act::Exit(()) => self.life = Life::Gone(at),
        }
    }

    fn conversation(&self) -> Option<Conversation> {
        let mut conversations = BTreeMap::<ConversationKey, Conversation>::new();
        for slot in events::slots(&self.store).unwrap() {
            let event = events::read(&self.store, &slot).unwrap().unwrap();
            conversations
                .entry(events::key_of(&slot).unwrap())
                .or_default()
                .slots
                .insert(slot, event.into());
        }
        conversations.into_values().max_by_key(Conversation::claim)
    }

    fn look(&mut self, now: Time) {
        let logged = self.transcript.iter().flat_map(Transcript::evidence);
        let shown = logged.chain(&self.file).cloned().collect();
        self.history.take(conversation::gather(
            shown,
            self.conversation().as_ref(),
            Time::UNIX_EPOCH,
        ));
        let facts = Facts {
            life: self.life,
            evidence: &self.history.evidence,
            output: None,
            rang: None,
            grew: None,
            screen: None,
            prompted: self.history.prompted,
            waited: self.history.waited(now),
        };
        let found = fold(facts, Settings::default().limits(), now).assessment;
        self.history.advance(&found, now, now);
        self.finished += usize::from(self.history.note_rest(&found, now));
        let state =
            found.reason.map_or(found.state.to_string(), |why| format!("{}/{why}", found.state));
        if self.states.last().is_none_or(|(last, _)| *last != state) {
            self.states.push((state, now));
        }
    }
}

/// The states that lasted at least so long, and the number of turns that finished.
fn replay(cli: &str, name: &str, hooks: bool, shortest: Duration) -> (String, usize) {
    let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/recordings");
    let text = std::fs::read_to_string(recordings.join(format!("{cli}/{name}.jsonl"))).unwrap();
    let steps = text.lines().map(|line| serde_json::from_str::<Step>(line).unwrap());
    let home = tempfile::tempdir().unwrap();
    let mut replay = Replay {
        profile: Profiles::load(home.path()).0.take(cli),
        store: Store::at(home.path().into()).unwrap(),
        life: Life::Alive,
        file: Vec::new(),
        transcript: None,
        history: History::default(),
        states: Vec::new(),
        finished: 0,
    };
    replay.store.prepare().unwrap();
    let mut steps = steps.filter(|step| hooks || !matches!(step.act, Act::Hook(_))).peekable();
    while let Some(Step { at, act }) = steps.next() {
        replay.act(act, at);
        replay.look(at);
        if steps.peek().is_none_or(|next| next.at > at + TICK) {
            replay.look(at + TICK);
        }
    }
    let ends = replay.states.iter().skip(1).map(|&(_, at)| at).chain([Time::MAX_UTC]);
    let periods = replay.states.iter().zip(ends);
    let lasting = periods.filter(|((_, since), end)| age(*since, *end) >= shortest);
    let mut states: Vec<_> =
        lasting.map(|((state, _), _)| state.as_str()).skip_while(|&s| s == "unknown").collect();
    states.dedup();
    (states.join(" "), replay.finished)
}

/// Each case is a recording, its states, and how many of its turns came to their proper end.
#[track_caller]
fn check(cli: &str, hooks: bool, cases: &[(&str, &str, usize)]) {
    let shortest = if cli == "claude" { FLICKER } else { Duration::ZERO };
    let wrong = cases.iter().filter_map(|&(name, states, finished)| {
        let (found, count) = replay(cli, name, hooks, shortest);
        ((found.as_str(), count) != (states, finished))
            .then(|| format!("{name}:\n  wanted {finished}: {states}\n  found  {count}: {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// Claude Code's own file and transcript tell these as well as its hooks do.
const CLAUDE: &[(&str, &str, usize)] = &[
    ("idle", "idle working idle", 1),
    ("stalled", "idle working", 0),
    ("kill-9", "idle working error/crashed", 0),
    ("plan", "idle working waiting/approval working idle", 1),
    ("api-retries", "idle working error/api", 0),
    (
        "api-errors",
        "idle working error/api working error/rate_limit working error/api working error/api \
         working error/auth",
        0,
    ),
    (
        "question",
        "idle working waiting/question working idle working waiting/question idle/interrupted",
        1,
    ),
    ("background-shell", "idle working waiting/approval working idle/background working idle", 2),
];

#[test]
fn claude_code_replays_with_hooks() {
    check("claude", true, CLAUDE);
    let cases = [
        // The queued third prompt runs straight after the second.
        ("turn", "idle working idle working idle", 2), // The recording ends before the file says that the fourth turn has.
        (
            "approve-1",
            "idle working waiting/approval working idle \
             working waiting/approval working waiting/approval working idle \
             working waiting/approval working idle working waiting/approval working",
            3,
        ),
        (
            "deny-escape",
            "idle working waiting/approval idle/interrupted working waiting/approval \
             idle/interrupted working waiting/approval working/background working idle",
            1,
        ),
        (
            "interrupt",
            "idle working idle/interrupted working waiting/approval working idle/interrupted \
             working idle/interrupted working idle/interrupted",
            0,
        ),
        (
            "subagent",
            "idle working working/background working idle working working/background working idle \
             working waiting/approval working/background working idle",
            3,
        ),
        (
            "clear-compact-exit",
            "idle working idle working idle working idle working idle working/compacting idle \
             waiting/dialog idle exited",
            3,
        ),
    ];
    check("claude", true, &cases);
}

#[test]
fn claude_code_replays_without_hooks() {
    check("claude", false, CLAUDE);
    let cases = [
        // It never rests between the second turn and the queued third.
        ("turn", "idle working idle working idle", 2),
        // The next prompt comes within half a second of the second and third turns, and the
        // recording ends before the file does after the fourth.
        (
            "approve-1",
            "idle working waiting/approval working idle \
             working waiting/approval working waiting/approval working idle \
             working waiting/approval working idle working waiting/approval working",
            1,
        ),
        (
            "deny-escape",
            "idle working waiting/approval idle/interrupted working waiting/approval \
             idle/interrupted working waiting/approval working idle",
            1,
        ),
        // Escape before the first token leaves no line in the transcript.
        (
            "interrupt",
            "idle working idle working waiting/approval working idle/interrupted \
             working idle/interrupted working idle/interrupted",
            0,
        ),
        ("subagent", "idle working idle working idle working waiting/approval working idle", 3),
        (
            "clear-compact-exit",
            "idle working idle working idle working idle working idle working idle \
             waiting/dialog idle exited",
            3,
        ),
    ];
    check("claude", false, &cases);
}

const CODEX: &[(&str, &str, usize)] = &[
    ("interrupt", "working idle/interrupted", 0),
    ("api-error-400", "working error/api", 0),
    ("api-error-429", "working error/rate_limit", 0),
    ("api-error-500", "working error/api", 0),
];

#[test]
fn codex_replays_with_hooks() {
    check("codex", true, CODEX);
    let cases = [
        ("turn", "working idle", 1),
        ("approval-once", "working waiting/approval working idle", 1),
        ("approval-deny", "working waiting/approval idle/interrupted", 0),
        ("question", "working waiting/question working idle", 1),
        ("api-unreachable", "working working/retrying", 0),
        ("model-request-hooks", "working idle working working/retrying error/api", 1),
        ("compact", "working working/compacting idle", 0),
        ("clear-new", "working idle working idle", 2),
        ("subagent", "working working/background idle", 1),
        // Another hook allows the first request and denies the second.
        (
            "permission-hook-decides",
            "working waiting/approval working idle working waiting/approval idle",
            2,
        ),
    ];
    check("codex", true, &cases);
}

/// Its transcript has no line for a request: only its title and screen show one.
#[test]
fn codex_replays_without_hooks() {
    check("codex", false, CODEX);
    let cases = [
        ("turn", "working idle", 1),
        ("approval-once", "working idle", 1),
        ("approval-deny", "working idle/interrupted", 0),
        ("api-unreachable", "working", 0),
        ("model-request-hooks", "working idle working error/api", 1),
        ("compact", "working idle", 0),
        ("clear-new", "working idle working idle", 2),
        ("subagent", "working idle", 1),
    ];
    check("codex", false, &cases);
}

/// Only its hooks say where its transcript is.
#[test]
fn gemini_cli_replays_with_hooks() {
    let cases = [
        ("turn", "working idle", 1),
        ("approval-once", "working waiting/approval working idle", 1),
        ("approval-deny", "working waiting/approval idle/interrupted", 0),
        ("question", "working waiting/question working idle", 1),
        ("interrupt", "working idle/interrupted", 0),
        ("api-error-400", "working error/api", 0),
        // It is still retrying, without a sign, when Escape is pressed.
        ("api-error-500", "working idle/interrupted", 0),
        ("clear-new", "idle working idle", 1),
    ];
    check("gemini", true, &cases);
}

/// These are what belfry's extension sent, with another beside it that asks before each command.
#[test]
fn pi_replays_with_its_extension() {
    let cases = [
        (
            "approval-and-question",
            "idle working waiting/approval working waiting/question working idle",
            1,
        ),
        ("interrupt", "working idle/interrupted", 0),
        ("retry-cancelled", "working working/retrying idle/interrupted", 0),
        ("retries-spent", "working working/retrying error/rate_limit", 0),
        ("compact", "working/compacting idle", 0),
    ];
    check("pi", true, &cases);
}

/// These are the payloads that the plugin makes of the recorded bus events. It announces each
/// session just before its first prompt.
#[test]
fn opencode_replays_with_its_plugin() {
    let cases = [
        ("turn", "idle working idle", 1),
        ("approval-once", "idle working waiting/approval working idle", 1),
        ("approval-deny", "idle working waiting/approval working idle/interrupted", 0),
        ("question", "idle working waiting/question working idle", 1),
        ("interrupt", "idle working idle/interrupted", 0),
        ("api-error-400", "idle working error/api", 0),
        // Escape is pressed between two attempts.
        ("api-error-500", "idle working working/retrying idle/interrupted", 0),
        ("subagent", "idle working idle", 1),
        ("exit", "idle working idle", 1),
        ("kilo-progress", "idle working idle", 1),
    ];
    check("opencode", true, &cases);
}

/// What its hooks and belfry's extension sent in one session.
#[test]
fn copilot_replays_with_its_extension() {
    let turns = [
        "idle working idle",
        "working waiting/approval working idle",
        "working waiting/approval working idle/interrupted",
        "working waiting/question working idle",
        "working working/retrying working idle",
        // A subagent in the background asks, and its report begins the last part of the turn.
        "working waiting/approval working/background working idle",
        "working working/retrying error/api exited",
    ];
    check("copilot", true, &[("session", &turns.join(" "), 5)]);
}

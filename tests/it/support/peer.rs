//! A [`Mock`] that takes part in mail as its CLI does. Each step returns what its model would read.

use std::cell::RefCell;
use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::fleet::TestFleet;
use super::mock::Mock;
use super::pane::{Pane, SHELL};
use super::server::Server;
use super::wait::eventually;

/// Keeps the text of a `codex queue` under the name of its thread.
const CODEX_QUEUE: &str = r#"
    if [ "$1 $2 $4" = "queue --thread --message" ]; then
        printf %s "$5" >"$TMPDIR/$$" && exec mv "$TMPDIR/$$" "$TMPDIR/$3.queue"
    fi
"#;

pub struct Peer<'a> {
    mock: Mock<'a>,
    /// The file that its hooks last told it to watch.
    bell: RefCell<Option<PathBuf>>,
}

impl<'a> Server<'a> {
    /// An agent at rest in a conversation, which nobody has named.
    pub fn peer(&self, kind: &'static str, name: &str) -> Peer<'a> {
        Peer::of(self.mock(kind, name)).at_rest()
    }

    /// The same, registered with these arguments before it starts. The first is its name.
    pub fn member(&self, kind: &'static str, registration: &str) -> Peer<'a> {
        let peer = Peer::of(self.mock(kind, registration.split(' ').next().unwrap()));
        peer.belfry("register").words(registration).ok();
        peer.at_rest()
    }

    /// Waits for `belfry spawn` to start one of the [installed](TestFleet::install_peers) CLIs.
    pub fn spawned(&self, kind: &'static str, name: &str) -> Peer<'a> {
        let row = self.fleet.await_agent(name, json!({"kind": kind}));
        let ids = self.format(row["pane"].as_str().unwrap(), "#{pane_id} #{window_id} #{pane_pid}");
        let pane = Pane::adopt(self.fleet, self.fleet.path("tmp").join(name), &ids);
        Peer::of(Mock::of(pane, kind, &format!("conversation-of-{name}")))
    }
}

impl TestFleet {
    /// Puts a `claude` and a `codex` on the `PATH`, for `belfry spawn` to start.
    pub fn install_peers(&self) {
        let shell = format!(r#"set -- "$TMPDIR/$BELFRY_AGENT"{SHELL}"#);
        self.program("bin/claude", &shell);
        self.program("bin/codex", &format!("{CODEX_QUEUE}{shell}"));
    }

    /// Mail with this body, or null.
    pub fn message(&self, body: &str) -> Value {
        self.messages().into_iter().find(|message| message["body"] == body).unwrap_or_default()
    }

    /// Waits until mail with this body is queued for a reason that has these words.
    #[track_caller]
    pub fn await_held(&self, body: &str, why: &str) {
        let says_why = |row: &Value| row["held"].as_str().is_some_and(|held| held.contains(why));
        eventually(&format!("{body:?} to be held with {why:?}"), || self.message(body), says_why);
    }

    /// All mail to someone, in whatever state.
    pub fn mail_to(&self, name: &str) -> Vec<Value> {
        self.messages().into_iter().filter(|message| message["to"] == name).collect()
    }
}

impl<'a> Peer<'a> {
    /// One that has no conversation yet.
    pub fn of(mock: Mock<'a>) -> Self {
        if mock.kind == "codex" && !mock.fleet.path("bin/codex").exists() {
            mock.fleet.program("bin/codex", CODEX_QUEUE);
        }
        Self { mock, bell: RefCell::default() }
    }

    pub fn start(&self) -> String {
        self.begin("startup")
    }

    /// As after `/clear`.
    pub fn clear(&mut self) -> String {
        self.tell("SessionEnd", json!({"reason": "clear"}));
        self.mock.conversation += "-cleared";
        self.begin("clear")
    }

    pub fn prompt(&self, text: &str) -> String {
        self.tell(self.own("UserPromptSubmit", "BeforeAgent"), json!({"prompt": text}))
    }

    pub fn use_tool(&self) -> String {
        self.tell(self.own("PostToolUse", "AfterTool"), json!({"tool_name": "Bash"}))
    }

    /// Ends the turn, unless it returns mail, with which the turn goes on.
    pub fn reply(&self, text: &str) -> String {
        let field = self.own("last_assistant_message", "prompt_response");
        self.tell(self.own("Stop", "AfterAgent"), json!({field: text}))
    }

    /// Waits to be woken, and begins that turn.
    #[track_caller]
    pub fn wake(&self) -> String {
        let text = self.await_wake_up();
        let opening = if self.kind == "claude" { "<task-notification>\n" } else { "" };
        let more = self.prompt(&format!("{opening}{text}"));
        // A slow test is rung for twice.
        if self.kind != "codex" && self.is_rung() {
            fs::remove_file(self.channel().unwrap()).unwrap();
        }
        text + &more
    }

    /// Waits until its channel has handed it a text, of which it has yet to give a receipt.
    #[track_caller]
    pub fn await_wake_up(&self) -> String {
        let take = || {
            let path = self.channel().filter(|_| self.is_rung())?;
            let text = self.fleet.read(&path);
            fs::remove_file(&path).unwrap();
            if self.kind == "codex" {
                return Some(text);
            }
            let woken = self.hook("FileChanged", json!({"file_path": path}));
            match (self.kind, woken.status) {
                ("claude", 2) => Some(woken.stderr),
                _ => Some(woken.stdout.parse::<Value>().ok()?["wake"].as_str()?.into()),
            }
        };
        eventually("a wake-up", take, Option::is_some).unwrap()
    }

    pub fn is_rung(&self) -> bool {
        self.channel().is_some_and(|path| path.exists())
    }

    /// Runs a hook, and returns the text that it adds to the turn.
    pub fn tell(&self, event: &str, fields: Value) -> String {
        let answer = self.hook_command(event, fields).ok().stdout.parse().unwrap_or(Value::Null);
        let (own, is_plugin) = (&answer["hookSpecificOutput"], self.kind == "opencode");
        if matches!(event, "SessionStart" | "CwdChanged") {
            let watch = if is_plugin { &answer["watch"] } else { &own["watchPaths"][0] };
            self.bell.replace(watch.as_str().map(PathBuf::from));
        }
        let text = match (self.kind, event) {
            ("opencode", _) => &answer["context"],
            ("codex", "Stop") if answer["decision"] == "block" => &answer["reason"],
            ("codex", "Stop") => &Value::Null,
            _ => &own["additionalContext"],
        };
        text.as_str().unwrap_or_default().into()
    }

    fn at_rest(self) -> Self {
        self.start();
        // It has no conversation before its first turn.
        if self.kind == "codex" {
            self.reply("");
        }
        self
    }

    fn begin(&self, source: &str) -> String {
        let told = self.tell("SessionStart", json!({"source": source}));
        // On a slow machine the hook returns before the monitor has bound its conversation.
        let whoami =
            || self.fleet.belfry("whoami").env("CODEX_THREAD_ID", &self.conversation).run();
        eventually("its conversation to be known", whoami, |outcome| outcome.status == 0);
        told
    }

    fn channel(&self) -> Option<PathBuf> {
        match self.kind {
            "codex" => Some(self.fleet.path(format!("tmp/{}.queue", self.conversation))),
            _ => self.bell.borrow().clone(),
        }
    }

    fn own(&self, usual: &'static str, geminis: &'static str) -> &'static str {
        if self.kind == "gemini" { geminis } else { usual }
    }
}

impl<'a> Deref for Peer<'a> {
    type Target = Mock<'a>;

    fn deref(&self) -> &Mock<'a> {
        &self.mock
    }
}

/// The first line of each message in a batch.
pub fn letters(batch: &str) -> Vec<&str> {
    batch.lines().filter(|line| line.starts_with('@')).collect()
}

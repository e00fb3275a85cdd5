//! A stand-in for an agent CLI: a pane's shell under the CLI's name, which emits hook events and
//! paints recorded screens when told to.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::command::{Cmd, Outcome, quote};
use super::fleet::TestFleet;
use super::pane::{PROGRAM, Pane, SHELL};
use super::server::Server;
use super::{eventually, eventually_eq, fixture, has};

pub struct Mock<'a> {
    pane: Pane<'a>,
    pub(super) kind: &'static str,
    pub conversation: String,
}

impl<'a> Server<'a> {
    /// Opens a window of 100x30, the size of most recordings, and waits until its agent is known.
    pub fn mock(&self, kind: &'static str, name: &str) -> Mock<'a> {
        let script = self.fleet.program(self.fleet.unique("cli").join(kind), SHELL);
        let pane = Pane::open_as(
            self,
            self.command("new-window -d -t main: -n").arg(name),
            &self.fleet.home(),
            &[script.as_os_str()],
        );
        self.tmux(&format!("resize-window -t {} -x 100 -y 30", pane.window));
        eventually_eq(
            || self.belfry("show --json").arg(&pane.id).run().stdout.contains(kind),
            true,
        );
        Mock::of(pane, kind, &format!("conversation-of-{name}"))
    }

    /// Opens a window of that size with only a shell in it, to launch stand-ins from.
    pub fn shell(&self, name: &str) -> Pane<'a> {
        let pane = self.window(name);
        self.tmux(&format!("resize-window -t {} -x 100 -y 30", pane.window));
        pane
    }
}

impl TestFleet {
    /// Installs a program for [`Pane::launch`], and returns its path as a word of shell code.
    pub fn stand_in(&self, path: &str) -> String {
        quote(self.program(path, PROGRAM))
    }

    /// Waits until `show` gives evidence with these fields, and returns all of it.
    #[track_caller]
    pub fn await_evidence(&self, name: &str, fields: Value) -> Vec<Value> {
        let look = || self.belfry("show --json").arg(name).ok().json()["evidence"].take();
        let look = || look().as_array().unwrap().clone();
        eventually(&format!("evidence {fields}"), look, |all| all.iter().any(|e| has(e, &fields)))
    }
}

impl<'a> Mock<'a> {
    pub fn of(pane: Pane<'a>, kind: &'static str, conversation: &str) -> Self {
        Self { pane, kind, conversation: conversation.into() }
    }

    /// Runs the hook as the CLI would, with these fields beside the common ones.
    pub fn hook(&self, event: &str, fields: Value) -> Outcome {
        self.hook_command(event, fields).run()
    }

    pub fn hook_command(&self, event: &str, mut fields: Value) -> Cmd<'_> {
        let object = fields.as_object_mut().unwrap();
        object.insert("hook_event_name".into(), json!(event));
        object.entry("session_id").or_insert(json!(self.conversation));
        self.pane.belfry("hook").arg(self.kind).stdin(fields.to_string())
    }

    /// Replaces the screen with one from `tests/fixtures/screens`.
    pub fn paint(&self, screen: &str) {
        let text = fixture(&format!("screens/{screen}"));
        self.pane.print(&format!("\x1b[0m\x1b[2J\x1b[H{}", text.trim_end_matches('\n')));
    }

    /// Where Claude Code keeps this process's status.
    pub fn status_path(&self) -> String {
        format!("home/.claude/sessions/{}.json", self.process.number())
    }

    /// Rewrites that file, as of now, with these fields beside the common ones.
    pub fn set_status(&self, mut fields: Value) {
        fields["sessionId"] = json!(self.conversation);
        fields["cwd"] = json!("/home/user/shop");
        fields["statusUpdatedAt"] = json!(chrono::Utc::now().timestamp_millis());
        self.pane.fleet.write(self.status_path(), fields.to_string());
    }

    /// Where Claude Code would keep its transcript.
    pub fn transcript(&self) -> PathBuf {
        let name = &self.conversation;
        self.pane.fleet.path(format!("home/.claude/projects/-home-user-shop/{name}.jsonl"))
    }

    /// Adds a line, dated now, to a transcript.
    pub fn log(&self, transcript: &Path, mut line: Value) {
        line["timestamp"] = json!(chrono::Utc::now());
        let fleet = self.pane.fleet;
        fleet.replace(transcript, format!("{}{line}\n", fleet.read(transcript)));
    }

    pub fn set_title(&self, title: &str) {
        self.pane.print(&format!("\x1b]2;{title}\x1b\\"));
    }
}

impl<'a> Deref for Mock<'a> {
    type Target = Pane<'a>;

    fn deref(&self) -> &Pane<'a> {
        &self.pane
    }
}

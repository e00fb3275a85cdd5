//! A stand-in for an agent CLI: a pane's shell under the CLI's name, which emits hook events and
//! paints recorded screens when told to.

use std::ops::Deref;

use serde_json::{Value, json};

use super::command::Outcome;
use super::pane::{Pane, SHELL};
use super::server::Server;
use super::{fixture, wait::eventually_eq};

pub struct Mock<'a> {
    pane: Pane<'a>,
    kind: &'static str,
    pub conversation: String,
}

impl<'a> Server<'a> {
    /// Opens a window of 100x30, the size of most recordings, and waits until its agent is known.
    pub fn mock(&self, kind: &'static str, name: &str) -> Mock<'a> {
        let script = self.fleet.program(self.fleet.unique("cli").join(kind), SHELL);
        let pane = Pane::open_as(
            self,
            self.command("new-window -d -n").arg(name),
            &self.fleet.home(),
            &[script.as_os_str()],
        );
        self.tmux(&format!("resize-window -t {} -x 100 -y 30", pane.window));
        eventually_eq(
            || self.belfry("show --json").arg(&pane.id).run().stdout.contains(kind),
            true,
        );
        Mock { pane, kind, conversation: format!("conversation-of-{name}") }
    }
}

impl Mock<'_> {
    /// Runs the hook as the CLI would, with these fields beside the common ones.
    pub fn hook(&self, event: &str, mut fields: Value) -> Outcome {
        let object = fields.as_object_mut().unwrap();
        object.insert("hook_event_name".into(), json!(event));
        object.entry("session_id").or_insert(json!(self.conversation));
        self.pane.belfry("hook").arg(self.kind).stdin(fields.to_string()).run()
    }

    /// Replaces the screen with one from `tests/fixtures/screens`.
    pub fn paint(&self, screen: &str) {
        let text = fixture(&format!("screens/{screen}"));
        self.pane.print(&format!("\x1b[0m\x1b[2J\x1b[H{}", text.trim_end_matches('\n')));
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

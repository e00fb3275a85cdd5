//! A real CLI in a pane: the person at its keyboard, and what belfry says of it.

use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::cli::Cli;
use crate::model::Gate;
use crate::support::{Cmd, Process, Value, eventually, has, json};
use crate::world::{World, patiently};

/// These CLIs take an Enter that comes hard on other input for a part of a paste, and nothing
/// shows when they would no longer.
const BEFORE_ENTER: Duration = Duration::from_millis(400);

/// Claude Code ignores keys in a dialog's first moments, again with nothing to show for it.
const BEFORE_ANSWER: Duration = Duration::from_secs(1);

/// Copilot CLI drops keys for a second or so after Escape, and shows that no better.
const AFTER_INTERRUPT: Duration = Duration::from_millis(1500);

pub struct Agent<'a> {
    pub world: &'a World<'a>,
    pub cli: &'a Cli,
    pub name: &'a str,
    pane: String,
}

impl<'a> Agent<'a> {
    /// Starts it from a shell in a window of this name, and waits until it is idle.
    #[track_caller]
    pub fn start(world: &'a World<'a>, cli: &'a Cli, name: &'a str) -> Self {
        let agent = Self::shell(world, cli, name);
        agent.launch();
        agent
    }

    /// One that belfry has started.
    pub fn find(world: &'a World<'a>, cli: &'a Cli, name: &'a str) -> Self {
        let pane = world.fleet.agent(name)["pane"].as_str().unwrap().to_owned();
        world.server.tmux(&format!("resize-window -t {pane} -x 100 -y 30"));
        Self { world, cli, name, pane }
    }

    /// Opens only the window.
    pub fn shell(world: &'a World<'a>, cli: &'a Cli, name: &'a str) -> Self {
        let new = world.server.command("new-window -d -P -F '#{pane_id}' -n").arg(name);
        let new = new.current_dir(world.fleet.path("home/shop"));
        let pane = new.words("env SHELL=/bin/bash bash --norc").ok().line();
        world.server.tmux(&format!("resize-window -t {pane} -x 100 -y 30"));
        Self { world, cli, name, pane }
    }

    #[track_caller]
    pub fn launch(&self) {
        self.submit(self.cli.command);
        self.await_screen(self.cli.ready);
        self.expect(json!({"kind": self.cli.kind, "state": "idle"}));
    }

    pub fn is(&self, kind: &str) -> bool {
        self.cli.kind == kind
    }

    pub fn screen(&self) -> String {
        self.world.server.command("capture-pane -p -t").arg(&self.pane).ok().stdout
    }

    #[track_caller]
    pub fn await_screen(&self, part: &str) {
        patiently(&format!("{part:?} on the screen"), || self.screen().contains(part), |on| *on);
    }

    pub fn press(&self, key: &str) {
        self.world.server.command("send-keys -t").arg(&self.pane).arg(key).ok();
    }

    /// Presses a key in a dialog.
    pub fn answer(&self, key: &str) {
        thread::sleep(BEFORE_ANSWER);
        self.press(key);
    }

    #[track_caller]
    pub fn write(&self, text: &str) {
        // Gemini CLI drops what is typed while it finishes a `/clear`.
        let mut sent: Option<Instant> = None;
        let is_shown = || {
            let is_shown = sent.is_some() && self.screen().contains(text);
            if !is_shown && sent.is_none_or(|at| at.elapsed() > Duration::from_secs(15)) {
                self.world.server.command("send-keys -l -t").arg(&self.pane).arg(text).ok();
                sent = Some(Instant::now());
            }
            is_shown
        };
        patiently(&format!("{text:?} on the screen"), is_shown, |on| *on);
    }

    #[track_caller]
    pub fn submit(&self, text: &str) {
        if self.is("copilot") && self.row()["reason"] == "interrupted" {
            thread::sleep(AFTER_INTERRUPT);
        }
        self.write(text);
        thread::sleep(BEFORE_ENTER);
        self.press("Enter");
    }

    /// Proves that a draft is still in the input box, whole and unsent, by sending it.
    #[track_caller]
    pub fn finish_draft(&self, draft: &str) {
        assert_eq!(self.world.model.times_told(self.cli, draft), 0);
        self.submit(", at last");
        self.world.model.await_told(self.cli, &format!("{draft}, at last"));
    }

    /// Gives a prompt that makes the model take these steps.
    #[track_caller]
    pub fn prompt(&self, steps: impl IntoIterator<Item = Value>) {
        let script = self.world.model.script(steps);
        self.submit(&script);
        self.world.model.await_told(self.cli, &script);
    }

    /// Has a whole turn, and returns the reply.
    #[track_caller]
    pub fn turn(&self) -> String {
        let reply = self.world.model.word("Reply ");
        self.prompt([json!({"say": reply})]);
        self.await_screen(&reply);
        self.expect(json!({"state": "idle"}));
        reply
    }

    /// Begins a reply that streams until its gate is opened.
    #[track_caller]
    pub fn begin_work(&self) -> Gate<'a> {
        let gate = self.world.model.gate();
        self.prompt([gate.hold()]);
        self.await_screen(&gate.held());
        self.expect(json!({"state": "working"}));
        gate
    }

    /// Brings up the dialog for a command that runs until its gate is opened.
    #[track_caller]
    pub fn begin_approval(&self) -> Gate<'a> {
        let gate = self.world.model.gate();
        self.prompt([json!({"ask": gate.command()})]);
        self.await_screen(self.cli.dialog);
        self.expect(json!({"state": "waiting", "reason": "approval"}));
        gate
    }

    #[track_caller]
    pub fn await_options(&self, label: &str) {
        patiently(
            &format!("the option {label}"),
            || self.row()["options"].to_string(),
            |all| all.contains(label),
        );
    }

    pub fn interrupt(&self) {
        self.press("Escape");
        if ["opencode", "kilo", "copilot"].contains(&self.cli.kind) {
            self.await_screen("again to interrupt");
            self.press("Escape");
        }
        // It puts the prompt back as a draft, which ends in a zero-width space.
        if self.is("qwen") {
            self.await_screen("\u{200b}");
            self.press("C-u");
        }
    }

    /// `kill -9` for the job in the pane's foreground.
    pub fn kill(&self) {
        let shell = self.world.server.format(&self.pane, "#{pane_pid}");
        let stat = self.world.fleet.read(format!("/proc/{shell}/stat"));
        let job = stat.rsplit_once(") ").unwrap().1.split(' ').nth(5).unwrap();
        Process::parse(job).unwrap().signal_group(Signal::KILL);
    }

    /// Runs a belfry command as the person, with this agent as its first argument.
    pub fn belfry(&self, command: &str) -> Cmd<'a> {
        self.world.server.belfry(command).arg(self.name)
    }

    pub fn register(&self, options: &str) {
        self.belfry("register").arg("--pane").arg(&self.pane).words(options).ok();
    }

    pub fn row(&self) -> Value {
        self.world.fleet.agent(self.name)
    }

    /// Waits until belfry says this of it, and returns its whole row.
    #[track_caller]
    pub fn expect(&self, fields: Value) -> Value {
        let what = format!("{} to have {fields}", self.name);
        let row = eventually(&what, || self.row(), |row| has(row, &fields));
        assert_eq!(row["pane"], self.pane);
        row
    }

    /// The same, after a key or a signal that may fire no hook. Prints how long that took,
    /// which includes the CLI's own reaction.
    #[track_caller]
    pub fn heals(&self, after: &str, fields: Value) {
        let start = Instant::now();
        let basis = self.expect(fields)["basis"].take();
        let (kind, hooks, seconds) =
            (self.cli.kind, self.world.hooks, start.elapsed().as_secs_f32());
        println!("    {kind}, {hooks:?} hooks, {after}: {seconds:.2} s, by {basis}");
    }
}

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        if !thread::panicking() {
            return;
        }
        let screen = self.world.server.command("capture-pane -p -t").arg(&self.pane).run().stdout;
        eprintln!("--- {} ---\n{}", self.name, screen.trim_end());
        eprintln!("{}", self.belfry("show").run().stdout);
        eprintln!("{}", self.world.server.belfry("messages --agent").arg(self.name).run().stdout);
        let last = self.world.model.requests(self.cli).pop().map(|request| request.history);
        for (role, text) in last.unwrap_or_default().iter().rev().take(4).rev() {
            eprintln!("{role}: {text:.400}");
        }
    }
}

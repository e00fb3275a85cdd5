//! The agent's side of typing: it draws what is pasted, asks for approval, and hangs.

use rustix::process::Signal;
use serde_json::json;

use super::command::quote;
use super::fleet::TestFleet;
use super::mock::Mock;
use super::pane::Pane;
use super::process::Process;
use super::{eventually, eventually_eq, fixture};

pub fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// Claude Code's screen with this in its input box.
pub fn draft(text: &str) -> String {
    let screen = fixture("screens/claude/idle-02-draft.ansi");
    screen.replace("half typed draft", &wrap(text, "\n  "))
}

/// Claude Code's screen with the dialog for this command.
pub fn dialog(command: &str) -> String {
    let screen = fixture("screens/claude/approve-1-01-dialog.ansi");
    screen.replace("python3 work.py 8", &wrap(command, "\n "))
}

fn wrap(text: &str, line_break: &str) -> String {
    let rows = |line: &str| {
        let chars: Vec<_> = line.chars().collect();
        chars.chunks(90).map(String::from_iter).collect::<Vec<_>>()
    };
    text.lines().flat_map(rows).collect::<Vec<_>>().join(line_break)
}

impl Pane<'_> {
    /// Shell code that replaces the screen, and waits until tmux has all of it.
    pub fn drawing(&self, screen: &str) -> String {
        let file = self.fleet.unique("screen");
        let title = file.file_name().unwrap().to_str().unwrap();
        let screen = screen.trim_end_matches('\n');
        self.fleet.write(&file, format!("\x1b[0m\x1b[2J\x1b[H{screen}\x1b]2;{title}\x1b\\"));
        let ask = format!("{} -S \"${{TMUX%%,*}}\" display -p", quote(self.fleet.tmux()));
        let pane = &self.id;
        format!(
            r##"cat {} >"$({ask} -t {pane} '#{{pane_tty}}')"
            until [ "$({ask} -t {pane} '#{{pane_title}}')" = {title} ]; do sleep 0.01; done"##,
            quote(&file)
        )
    }

    pub fn draw(&self, screen: &str) {
        self.sh(&self.drawing(screen)).ok();
    }

    /// Leaves all input unread until the process that is returned is continued.
    pub fn hang(&self) -> Process {
        let reader = self.reader();
        reader.signal(Signal::STOP);
        reader
    }

    /// All that it has received, with nothing still on its way.
    pub fn received_in_all(&self) -> String {
        let mark = self.fleet.unique("mark");
        let mark = format!("<{}>", mark.file_name().unwrap().display());
        let paste = r#""$1" set-buffer -b mark "$2" \; paste-buffer -d -b mark -t "$3""#;
        self.sh(paste).arg(self.fleet.tmux()).arg(&mark).arg(&self.id).ok();
        eventually_eq(|| self.received().ends_with(&mark), true);
        regex_lite::Regex::new("<mark[^>]*>").unwrap().replace_all(&self.received(), "").into()
    }
}

impl Mock<'_> {
    /// Draws a paste once it has come, and returns all that was received up to Enter.
    pub fn take_paste(&self, draw: impl Fn(&str) -> String) -> String {
        let is_whole = |bytes: &String| bytes.ends_with("\x1b[201~");
        let paste = eventually("a paste", || self.received(), is_whole);
        let text = paste.rsplit("\x1b[200~").next().unwrap().trim_end_matches("\x1b[201~");
        self.draw(&draw(text));
        eventually("Enter", || self.received(), |bytes| bytes.ends_with('\r'))
    }

    /// A hook event about a subagent's command.
    pub fn announce(&self, event: &str, subagent: &str, command: &str) {
        let input = json!({"command": command});
        self.hook(event, json!({"agent_id": subagent, "tool_name": "Bash", "tool_input": input}));
    }
}

impl TestFleet {
    /// Puts a `tmux` on the `PATH` that can be interrupted by [`Self::before_keys`]. Call it
    /// before the monitor starts.
    pub fn intercept_keys(&self) {
        let (trap, tmux) = (quote(self.path("trap")), quote(self.tmux()));
        let script = format!(
            r#"case "$*" in *'source-file -') ;; *) exec {tmux} "$@" ;; esac
            commands=$(cat)
            case $commands in *paste-buffer*)
                if [ -e {trap} ]; then mv {trap} {trap}.sprung; TMUX=$3 sh {trap}.sprung >&2; fi
            esac
            printf '%s\n' "$commands" | {tmux} "$@""#
        );
        self.program("bin/tmux", &script);
    }

    /// Runs shell code once, between belfry's last look and the next bytes that it sends.
    pub fn before_keys(&self, script: &str) {
        self.replace("trap", script);
    }
}

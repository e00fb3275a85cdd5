//! Any number of tmux commands in one call, with the output cut back into sections.
//!
//! Commands go through `source-file -`. Unlike arguments it has no size limit, and it carries
//! on past a pane or a client that has just gone.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tmux_interface::{DisplayMessage, IfShell, TmuxCommand};

use super::escape;
use crate::error::{Error, Result};
use crate::model::{Server, text};
use crate::os::child::Started;
use crate::os::process;

const TIMEOUT: Duration = Duration::from_secs(5);

/// Only tmux 3.4 prints this as `\$x`, which shows that it escapes `$` in every value.
const DOLLAR_PROBE: &str = "$x";

const OTHER_SERVER: &str = "other-server";

pub struct Script {
    text: String,
    /// Starts each section. Random, so that no pane can print it.
    marker: String,
    timeout: Duration,
    started: Option<Started>,
}

pub struct Output {
    sections: Vec<(String, String)>,
    escapes_dollars: bool,
    /// What tmux said about commands that failed.
    pub errors: String,
}

impl Script {
    pub fn new() -> Self {
        Self {
            text: String::new(),
            marker: format!("{} ", ulid::Ulid::generate()),
            timeout: TIMEOUT,
            started: None,
        }
    }

    /// For commands that wait for a person.
    pub fn with_timeout(timeout: Duration) -> Self {
        Self { timeout, ..Self::new() }
    }

    /// Has it run by a tmux that [`start`] has made ready.
    pub fn through(self, started: Option<Started>) -> Self {
        Self { started, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn add(&mut self, command: TmuxCommand) {
        self.text += &line(&command);
        self.text.push('\n');
    }

    /// Whatever the following commands print goes under this name.
    pub(super) fn section(&mut self, name: &'static str) {
        self.add(DisplayMessage::new().print().message(format!("{}{name}", self.marker)).build());
    }

    /// Adds a command that prints, in a section of its own.
    pub(super) fn ask(&mut self, section: &'static str, command: TmuxCommand) {
        self.section(section);
        self.add(command);
    }

    pub(super) fn print(&mut self, section: &'static str, format: &str) {
        self.ask(section, DisplayMessage::new().print().message(format).build());
    }

    /// What a command can print to begin a section by itself.
    pub(super) fn heading(&self, name: &'static str) -> String {
        format!("{}{name}\n", self.marker)
    }

    pub fn run(mut self, server: &Server) -> Result<Output> {
        if !process::is_alive(server.process) {
            return Err(failed!("the tmux server has exited"));
        }
        // A new server may be listening on the same socket, with the same pane ids. It reads
        // `%if` before it runs anything.
        let commands = std::mem::take(&mut self.text);
        self.text = format!("%if '#{{==:#{{pid}},{}}}'\n{commands}\n%else\n", server.process.pid);
        self.section(OTHER_SERVER);
        self.text += "%endif\n";
        let output = self.run_on(&server.program, Some(&server.socket))?;
        if output.raw(OTHER_SERVER).next().is_some() {
            return Err(socket_taken(server.process.pid));
        }
        Ok(output)
    }

    /// Runs commands that must all work.
    pub(super) fn apply(self, server: &Server) -> Result<()> {
        self.run(server)?.checked().map(drop)
    }

    pub(super) fn run_on(mut self, program: &Path, socket: Option<&Path>) -> Result<Output> {
        self.section(DOLLAR_PROBE);
        let tmux = self.started.map_or_else(|| start_on(program, socket), Ok)?;
        let output = tmux.finish(self.text.as_bytes(), self.timeout)?;
        let errors = text::summary_of(&output.stderr);
        let stdout = String::from_utf8_lossy(&output.stdout);
        let split =
            |part: &str| part.split_once('\n').map(|(name, body)| (name.into(), body.into()));
        let mut sections: Vec<(String, _)> =
            stdout.split(&self.marker).skip(1).filter_map(split).collect();
        match sections.pop() {
            Some((last, _)) if last.ends_with(DOLLAR_PROBE) => {
                Ok(Output { sections, escapes_dollars: last != DOLLAR_PROBE, errors })
            }
            _ if errors.is_empty() => Err(failed!("tmux gave no usable answer")),
            _ => Err(failed!("tmux: {errors}")),
        }
    }
}

/// A tmux that connects to a server, and waits for its commands.
pub fn start(server: &Server) -> Result<Started> {
    start_on(&server.program, Some(&server.socket))
}

fn start_on(program: &Path, socket: Option<&Path>) -> Result<Started> {
    let mut command = Command::new(program);
    // Without -u, a client in the C locale prints tabs and all but ASCII as `_`.
    command.arg("-u").env_remove("TMUX_PANE");
    if let Some(socket) = socket {
        command.arg("-S").arg(socket);
    }
    Started::new(command.args(["source-file", "-"]))
}

pub(super) fn socket_taken(pid: u32) -> Error {
    failed!("another tmux server has taken the socket of server {pid}")
        .hint(format!("end the new one, and `kill -USR1 {pid}` makes the old one listen again"))
}

/// A command as tmux's parser reads it, with every word quoted.
pub fn line(command: &TmuxCommand) -> String {
    let words: Vec<_> = command.to_vec().iter().map(|word| escape::word(word)).collect();
    words.join(" ")
}

/// Runs the first of `lines` if `format` is true for `target`, and else the second, if there is one.
/// tmux decides and acts in one step.
pub(super) fn choice<'a>(
    target: Option<&'a str>,
    format: &'a str,
    lines: impl IntoIterator<Item = String>,
) -> TmuxCommand<'a> {
    let mut command = IfShell::new().not_execute().build();
    if let Some(target) = target {
        command.push_option("-t", target);
    }
    command.push_param(format);
    for line in lines {
        command.push_param(line);
    }
    command
}

impl Output {
    /// The sections with this name, as printed.
    pub fn raw(&self, name: &str) -> impl Iterator<Item = &str> {
        self.sections.iter().filter(move |(own, _)| own == name).map(|(_, body)| body.as_str())
    }

    /// A section of formats or options.
    pub fn text(&self, name: &str) -> String {
        self.values(self.raw(name).next().unwrap_or_default())
    }

    pub fn values(&self, printed: &str) -> String {
        if !self.escapes_dollars {
            return printed.into();
        }
        let mut parts = printed.split("\\$");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| {
            let was_escaped =
                part.starts_with(|c: char| c.is_ascii_alphabetic() || "_{".contains(c));
            text + if was_escaped { "$" } else { "\\$" } + part
        })
    }

    /// Fails if any command did.
    pub(super) fn checked(self) -> Result<Self> {
        if self.errors.is_empty() { Ok(self) } else { Err(failed!("tmux: {}", self.errors)) }
    }
}

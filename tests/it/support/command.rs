//! Running a command, as the person or from inside a pane, and what came of it.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::Signal;
use serde_json::Value;

use super::fleet::TestFleet;
use super::pane::Pane;
use super::process::Process;
use super::terminal::Terminal;
use super::wait::eventually;

/// One word of shell code.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    format!("'{}'", word.as_ref().to_str().unwrap().replace('\'', r"'\''"))
}

#[must_use = "nothing runs until ok, fails, run or spawn is called"]
pub struct Cmd<'a> {
    fleet: &'a TestFleet,
    pane: Option<&'a Pane<'a>>,
    /// Holds only what the test asked for. The rest comes from the fleet, or from the pane.
    asked: Command,
    stdin: Vec<u8>,
}

impl<'a> Cmd<'a> {
    pub(super) fn new(fleet: &'a TestFleet, program: &Path, pane: Option<&'a Pane<'a>>) -> Self {
        Self { fleet, pane, asked: Command::new(program), stdin: Vec::new() }
    }

    /// Adds one argument, exactly as it is.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.asked.arg(arg);
        self
    }

    /// Adds the words of a line, split as a shell would. Nothing is expanded.
    pub fn words(mut self, line: &str) -> Self {
        self.asked.args(shlex::split(line).expect("unbalanced quotes"));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.asked.env(name, value);
        self
    }

    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.asked.current_dir(folder);
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().finish()
    }

    /// Runs it, and asserts that it succeeded.
    #[track_caller]
    pub fn ok(self) -> Outcome {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Outcome {
        let outcome = self.run();
        assert_eq!(outcome.status, status, "{outcome:#?}");
        outcome
    }

    /// Starts it without waiting. Its streams are files, so it never blocks on the test.
    pub fn spawn(self) -> Running<'a> {
        let fleet = self.fleet;
        let files = fleet.unique("command");
        let stdin = fleet.write(files.with_extension("in"), &self.stdin);
        let child = if let Some(pane) = self.pane {
            pane.execute(&self.script(&files));
            None
        } else {
            let mut command = self.outside_tmux();
            command.stdin(File::open(stdin).unwrap());
            command.stdout(fleet.create(&files.with_extension("out")));
            command.stderr(fleet.create(&files.with_extension("err")));
            Some(command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", self.asked)))
        };
        Running { fleet, command: format!("{:?}", self.asked), files, child }
    }

    /// Starts it on a terminal of its own.
    pub fn on_terminal(self, columns: u16, rows: u16) -> Terminal<'a> {
        assert!(self.pane.is_none(), "a pane has a terminal already");
        Terminal::open(self.fleet, self.outside_tmux(), columns, rows)
    }

    fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.asked.get_envs().map(|(name, value)| (name, value.unwrap()))
    }

    fn outside_tmux(&self) -> Command {
        let mut command = self.fleet.hermetic(self.asked.get_program().as_ref());
        command.args(self.asked.get_args()).envs(self.variables());
        if let Some(folder) = self.asked.get_current_dir() {
            command.current_dir(folder);
        }
        command
    }

    /// The same command as shell code that leaves its streams and status beside `files`.
    fn script(&self, files: &Path) -> String {
        let folder = quote(self.asked.get_current_dir().unwrap_or(".".as_ref()));
        let variables =
            self.variables().map(|(name, value)| format!("{}={}", name.display(), quote(value)));
        let argv = [self.asked.get_program()].into_iter().chain(self.asked.get_args()).map(quote);
        let line = variables.chain(argv).collect::<Vec<_>>().join(" ");
        let f = quote(files);
        format!("(cd {folder} && {line} <{f}.in >{f}.out 2>{f}.err; echo $? >{f}.status) &")
    }
}

/// A command under way. Outside tmux it ends when this is dropped, else with its pane.
pub struct Running<'a> {
    fleet: &'a TestFleet,
    command: String,
    files: PathBuf,
    child: Option<Child>,
}

impl Running<'_> {
    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.fleet.read(self.files.with_extension("out"))
    }

    pub fn stderr(&self) -> String {
        self.fleet.read(self.files.with_extension("err"))
    }

    pub fn process(&self) -> Process {
        let child = self.child.as_ref().expect("only a command outside tmux is our child");
        Process::parse(&child.id().to_string()).unwrap()
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let what = format!("{} to finish", self.command);
        let look = || (self.status(), self.stderr());
        let (status, stderr) = eventually(&what, look, |(status, _)| status.is_some());
        let command = self.command.clone();
        Outcome { command, status: status.unwrap(), stdout: self.stdout(), stderr }
    }

    /// As a shell reports it: 128 and up for a signal.
    fn status(&mut self) -> Option<i32> {
        let Some(child) = &mut self.child else {
            let line = self.fleet.read(self.files.with_extension("status"));
            return line.strip_suffix('\n').map(|status| status.parse().unwrap());
        };
        let status = child.try_wait().unwrap()?;
        status.code().or(status.signal().map(|signal| 128 + signal))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            end(child);
        }
    }
}

/// Ends a child that leads a process group, with all that it started there.
pub(super) fn end(child: &mut Child) {
    if child.try_wait().unwrap().is_none() {
        Process::parse(&child.id().to_string()).unwrap().signal_group(Signal::KILL);
        child.wait().unwrap();
    }
}

#[derive(Debug)]
pub struct Outcome {
    command: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The output without its last newline.
    pub fn line(&self) -> String {
        self.stdout.strip_suffix('\n').unwrap_or(&self.stdout).to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{} printed no JSON ({error}): {}", self.command, self.stdout),
        }
    }
}

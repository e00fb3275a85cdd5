//! A pane that stands in for an agent. Its shell takes orders from a FIFO, so its commands truly
//! descend from the pane, while every byte that reaches its terminal is logged and runs nothing.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::command::{Cmd, quote};
use super::fleet::TestFleet;
use super::process::Process;
use super::server::Server;
use super::wait::eventually;

/// Descriptor 4 stays the screen, also for a command whose output is kept. (On Linux, writing to
/// `/dev/tty` would not move the modification time of the pane's terminal.)
pub(super) const SHELL: &str = r#"
    stty raw -echo opost
    mkfifo "$1.orders"
    exec 3<>"$1.orders" 4>&1
    cat </dev/tty >"$1.received" 3<&- &
    echo $! >"$1.reader"
    : >"$1.ready"
    while read -r order <&3; do . "$order" 3<&-; done
"#;

/// The same for a program that runs in a pane. Its last argument says where its orders are.
pub(super) const PROGRAM: &str = r#"
    for files; do :; done
    mkfifo "$files.orders"
    exec 3<>"$files.orders"
    echo $$ >"$files.ready"
    while read -r order <&3; do . "$order" 3<&-; done
"#;

pub struct Pane<'a> {
    pub(super) fleet: &'a TestFleet,
    /// Such as `%5`.
    pub id: String,
    /// The window that it was opened in, such as `@3`.
    pub window: String,
    pub process: Process,
    files: PathBuf,
    orders: File,
}

impl<'a> Pane<'a> {
    pub(super) fn open(server: &Server<'a>, command: Cmd<'a>, folder: &Path) -> Self {
        Self::open_as(server, command, folder, &["/bin/sh", "-c", SHELL, "sh"].map(OsStr::new))
    }

    /// `shell` is a command that runs [`SHELL`] with one more argument.
    pub(super) fn open_as(
        server: &Server<'a>,
        command: Cmd<'a>,
        folder: &Path,
        shell: &[&OsStr],
    ) -> Self {
        let fleet = server.fleet;
        let files = fleet.unique("pane");
        // tmux expands formats in `-c`, but takes the client's own folder as it is.
        let command = command.current_dir(folder);
        let command = command.words("-P -F '#{pane_id} #{window_id} #{pane_pid}'");
        let printed = shell.iter().fold(command, Cmd::arg).arg(&files).ok().line();
        Self::adopt(fleet, files, &printed)
    }

    /// A pane that runs [`SHELL`] with these files. `printed` has its id, its window and its pid.
    pub(super) fn adopt(fleet: &'a TestFleet, files: PathBuf, printed: &str) -> Self {
        let [id, window, pid] = printed.split(' ').collect::<Vec<_>>()[..] else {
            panic!("tmux made no pane: {printed}");
        };
        eventually("the pane's shell", || files.with_extension("ready").exists(), |ready| *ready);
        // Open for reading too, so that it does not block if the shell has gone.
        let orders = File::options().read(true).write(true).open(files.with_extension("orders"));
        let (id, window, process) = (id.into(), window.into(), Process::parse(pid).unwrap());
        Self { fleet, id, window, process, files, orders: orders.unwrap() }
    }

    /// Starts a [stand-in](TestFleet::stand_in) as a child of this process, on the same screen.
    pub fn launch(&self, line: &str) -> Self {
        let files = self.fleet.unique("program");
        self.execute(&format!("{line} {} &", quote(&files)));
        let ready = || Process::parse(&self.fleet.read(files.with_extension("ready")));
        let process = eventually(line, ready, Option::is_some).unwrap();
        let orders = File::options().read(true).write(true).open(files.with_extension("orders"));
        let (id, window, files) = (self.id.clone(), self.window.clone(), self.files.clone());
        Self { fleet: self.fleet, id, window, process, files, orders: orders.unwrap() }
    }

    /// Runs belfry from inside the pane. Its output goes to the test, and not to the screen.
    pub fn belfry(&self, line: &str) -> Cmd<'_> {
        self.command("belfry").words(line)
    }

    pub fn sh(&self, script: &str) -> Cmd<'_> {
        self.command("/bin/sh").arg("-c").arg(script).arg("sh")
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Cmd<'_> {
        Cmd::new(self.fleet, program.as_ref(), Some(self))
    }

    /// Writes to the pane's screen.
    pub fn print(&self, text: &str) {
        self.sh(r#"printf %s "$1" >&4"#).arg(text).ok();
    }

    pub fn ring(&self) {
        self.print("\x07");
    }

    /// Every byte that was typed or pasted into the pane so far.
    pub fn received(&self) -> String {
        self.fleet.read(self.files.with_extension("received"))
    }

    /// The process that reads those bytes.
    pub fn reader(&self) -> Process {
        Process::parse(&self.fleet.read(self.files.with_extension("reader"))).unwrap()
    }

    /// Has the pane's own shell run some code, on the pane's screen. It does not wait.
    pub fn execute(&self, script: &str) {
        let order = self.fleet.write(self.fleet.unique("order"), script);
        (&self.orders).write_all(format!("{}\n", order.display()).as_bytes()).unwrap();
    }

    pub fn exit(&self, status: u8) {
        self.execute(&format!("exit {status}"));
        self.process.await_exit();
    }
}

//! The scratch folder and environment of one test, and the end of everything that ran in it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use rustix::process::{Signal, geteuid};

use super::command::Cmd;
use super::process::Process;
use super::server::{self, Server};
use super::wait::eventually_eq;

const NOBODY: u32 = 65534;

/// Runs when its stdin closes, so it also tidies up after a test run that was interrupted.
const JANITOR: &str = r#"
    read -r _
    for socket in "$1"/tmux-*/*; do
        if [ -S "$socket" ]; then "$2" -S "$socket" kill-server 2>/dev/null; fi
    done
    chmod -R u+rwx "$1"
    rm -rf "$1"
"#;

pub struct TestFleet {
    root: PathBuf,
    tmux: PathBuf,
    /// Whom commands run as, when that is not whoever runs the tests.
    user: Option<u32>,
    serial: AtomicUsize,
    janitor: Child,
    pub(super) servers: Mutex<Vec<(PathBuf, Process)>>,
}

impl TestFleet {
    pub fn new() -> Self {
        Self::for_user(None)
    }

    /// A fleet that file permissions apply to, even when the tests run as root.
    pub fn unprivileged() -> Self {
        Self::for_user(geteuid().is_root().then_some(NOBODY))
    }

    fn for_user(user: Option<u32>) -> Self {
        // Not under TMPDIR, which can be too long for the path of a socket.
        let root = tempfile::Builder::new().prefix("belfry-").tempdir_in("/tmp").unwrap().keep();
        let root = root.canonicalize().unwrap();
        let tmux = find_tmux();
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", JANITOR, "janitor"]).args([&root, &tmux]);
        janitor.env_clear().env("PATH", "/usr/bin:/bin").stdin(Stdio::piped()).process_group(0);
        let janitor = janitor.spawn().unwrap();
        let fleet = Self { root, tmux, user, janitor, serial: 0.into(), servers: Mutex::default() };

        fleet.own(&fleet.root);
        for folder in ["home", "tmp", "bin"] {
            fleet.folder(folder);
        }
        symlink(&fleet.tmux, fleet.path("bin/tmux")).unwrap();
        let (built, installed) = (env!("CARGO_BIN_EXE_belfry"), fleet.path("bin/belfry"));
        if user.is_some() {
            // The build folder may be closed to that user.
            assert!(Command::new("cp").arg(built).arg(installed).status().unwrap().success());
        } else {
            symlink(built, installed).unwrap();
        }
        fleet
    }

    /// A path in the scratch folder. An absolute one is left as it is.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    pub fn state(&self) -> PathBuf {
        self.path("home/state")
    }

    pub fn folder(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        if !path.is_dir() {
            self.folder(path.parent().unwrap());
            fs::create_dir_all(&path).unwrap();
            self.own(&path);
        }
        path
    }

    /// Writes a file in place, as `>` does, making its folder first.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        self.folder(path.parent().unwrap());
        fs::write(&path, content).unwrap();
        self.own(&path);
        path
    }

    /// Puts a file there in one step, by renaming.
    pub fn replace(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        self.folder(path.parent().unwrap());
        fs::rename(self.write(self.unique("staged"), content), &path).unwrap();
        path
    }

    /// A file's text. Empty if there is no such file yet.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.path(path)).unwrap_or_default()).into_owned()
    }

    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.path(path), Permissions::from_mode(mode)).unwrap();
    }

    /// Installs a shell script as a program. Those in `bin` are on the fleet's `PATH`.
    pub fn program(&self, path: impl AsRef<Path>, script: &str) -> PathBuf {
        let path = self.path(path);
        self.folder(path.parent().unwrap());
        // A child writes it: a file that we had open while another test forked cannot be run yet.
        let install = self.sh(r#"rm -f "$1" && cat >"$1" && chmod 755 "$1""#);
        install.arg(&path).stdin(format!("#!/bin/sh\n{script}\n")).ok();
        path
    }

    /// Runs belfry as the person, outside tmux. The line is split into words as a shell would.
    pub fn belfry(&self, line: &str) -> Cmd<'_> {
        self.command("belfry").words(line)
    }

    /// Runs shell code as the person. Further arguments are `$1` and on.
    pub fn sh(&self, script: &str) -> Cmd<'_> {
        self.command("/bin/sh").arg("-c").arg(script).arg("sh")
    }

    /// Shell code whose processes each get this much for their data, and 20 seconds of CPU.
    pub fn capped(&self, mebibytes: u32, script: &str) -> Cmd<'_> {
        self.sh(&format!("ulimit -d {} && ulimit -t 20 && {script}", mebibytes << 10))
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Cmd<'_> {
        Cmd::new(self, program.as_ref(), None)
    }

    /// Starts the fleet's default tmux server, with one session, `main`, and without belfry.
    /// It reads `home/.tmux.conf` if the test wrote one.
    pub fn server(&self) -> Server<'_> {
        self.server_named("default")
    }

    /// Takes over the default server, once belfry has started it.
    #[cfg(target_os = "linux")]
    pub fn default_server(&self) -> Server<'_> {
        Server::adopt(self, self.path(format!("tmux-{}/default", geteuid().as_raw())))
    }

    pub fn server_named(&self, name: &str) -> Server<'_> {
        let uid = self.user.unwrap_or_else(|| geteuid().as_raw());
        let sockets = self.folder(format!("tmux-{uid}"));
        self.chmod(&sockets, 0o700);
        Server::start(self, sockets.join(name))
    }

    /// The monitor, if one is running. Unlike a belfry command, asking never restarts it.
    pub fn monitor(&self) -> Option<Process> {
        let holder = Process::parse(&self.read(self.state().join("monitor.lock")));
        holder.filter(|process| process.runs("belfry"))
    }

    /// Deletes the state folder under a running monitor, and waits until it is there again.
    #[track_caller]
    pub fn delete_state(&self) {
        let monitor = self.monitor().unwrap();
        monitor.signal(Signal::STOP);
        eventually_eq(|| fs::remove_dir_all(self.state()).is_ok(), true);
        monitor.signal(Signal::CONT);
        let is_back = |name| self.state().join(name).exists();
        eventually_eq(|| ["monitor.lock", "registry.json"].map(is_back), [true; 2]);
    }

    /// The real tmux, whatever is on the fleet's `PATH`.
    pub fn tmux(&self) -> &Path {
        &self.tmux
    }

    /// A program that runs its arguments in this fleet, as `docker exec -i` does in a container.
    #[cfg(target_os = "linux")]
    pub fn way_in(&self) -> PathBuf {
        let variables = self
            .variables()
            .into_iter()
            .map(|(name, value)| super::quote(format!("{name}={value}")));
        self.program(
            "way-in",
            &format!(r#"exec env -i {} "$@""#, Vec::from_iter(variables).join(" ")),
        )
    }

    #[cfg(target_os = "linux")]
    pub(super) fn variables(&self) -> Vec<(String, String)> {
        let command = self.hermetic("env".as_ref());
        let text = |text: &std::ffi::OsStr| text.to_str().unwrap().to_owned();
        command.get_envs().map(|(name, value)| (text(name), text(value.unwrap()))).collect()
    }

    /// A path that nothing else uses.
    pub(super) fn unique(&self, kind: &str) -> PathBuf {
        self.path(format!("run/{kind}-{}", self.serial.fetch_add(1, Ordering::Relaxed)))
    }

    /// Creates a file that the fleet's processes may write too.
    pub(super) fn create(&self, path: &Path) -> File {
        File::options().append(true).open(self.write(path, "")).unwrap()
    }

    pub(super) fn own(&self, path: &Path) {
        if self.user.is_some() {
            chown(path, self.user, self.user).unwrap();
        }
    }

    /// A command that sees nothing of the machine's own home, settings or tmux.
    pub(super) fn hermetic(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.home()).process_group(0);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("HOME", self.home()).env("BELFRY_HOME", self.state());
        command.env("TMPDIR", self.path("tmp")).env("TMUX_TMPDIR", &self.root);
        // A zone other than UTC, so that mixing the two up shows.
        command.env("TZ", "PST8").env("LANG", "C.UTF-8").env("SHELL", "/bin/sh");
        for name in ["BELFRY_POLL", "BELFRY_PORTABLE"] {
            command.envs(env::var_os(name).map(|value| (name, value)));
        }
        let machine = Some(self.path("machine.so")).filter(|library| library.exists());
        command.envs(machine.map(|library| ("LD_PRELOAD", library)));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

impl Drop for TestFleet {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- monitor.log ---\n{}", self.read(self.state().join("monitor.log")));
        }
        // Panes go first, since a command in one could start another monitor.
        let servers = std::mem::take(self.servers.get_mut().unwrap());
        for (socket, process) in servers {
            server::end(self, &socket, process);
        }
        if self.state().is_dir() {
            self.chmod(self.state(), 0o700);
        }
        if let Some(monitor) = self.monitor() {
            monitor.kill();
        }
        self.janitor.wait().unwrap();
    }
}

fn find_tmux() -> PathBuf {
    let chosen = env::var_os("BELFRY_TEST_TMUX").map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = || env::split_paths(&path).map(|dir| dir.join("tmux")).find(|f| f.is_file());
    let tmux = chosen.or_else(on_path).expect("tmux is not installed; scripts/test installs it");
    assert!(tmux.is_file(), "BELFRY_TEST_TMUX names {}, which is not a file", tmux.display());
    std::path::absolute(tmux).unwrap()
}

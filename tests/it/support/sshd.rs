//! A real sshd on loopback, with keys, settings and a user of its own, that leads into one fleet.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::process::{Signal, getegid, geteuid};

use super::command::{Running, quote};
use super::fleet::TestFleet;
use super::process::Process;
use super::wait::eventually;

pub struct Sshd<'a> {
    far: &'a TestFleet,
    port: u16,
    running: Mutex<Option<Running<'a>>>,
}

impl TestFleet {
    /// Its sessions have a bare `PATH`, and belfry is where cargo would have installed it.
    pub fn sshd(&self) -> Sshd<'_> {
        self.sshd_with_shell("/bin/sh".as_ref())
    }

    pub fn sshd_with_shell(&self, shell: &Path) -> Sshd<'_> {
        self.folder("ssh/bin");
        symlink(self.tmux(), self.path("ssh/bin/tmux")).unwrap();
        symlink(self.path("bin/belfry"), self.folder("home/.cargo/bin").join("belfry")).unwrap();
        for key in ["ssh/host", "ssh/user"] {
            self.command("ssh-keygen")
                .words("-q -t ed25519 -N '' -C test -f")
                .arg(self.path(key))
                .ok();
        }
        self.invent_user(shell);
        // Another test may take a free port before sshd does.
        let start = |_| {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let sshd = Sshd { far: self, port, running: Mutex::default() };
            sshd.try_to_start().then_some(sshd)
        };
        (0..10).find_map(start).unwrap_or_else(|| panic!("sshd: {}", self.read("ssh/log")))
    }

    /// Returns the variables that make a program see only that user, whose home is the fleet's.
    fn invent_user(&self, shell: &Path) -> [(&'static str, PathBuf); 3] {
        let (uid, gid, home) = (geteuid().as_raw(), getegid().as_raw(), self.home());
        let user = format!("person:x:{uid}:{gid}::{}:{}", home.display(), shell.display());
        self.write("ssh/passwd", format!("{user}\nsshd:x:65534:65534::/:/bin/false\n"));
        self.write("ssh/group", format!("person:x:{gid}:\n"));
        self.as_invented_user()
    }

    fn as_invented_user(&self) -> [(&'static str, PathBuf); 3] {
        [
            ("LD_PRELOAD", "libnss_wrapper.so".into()),
            ("NSS_WRAPPER_PASSWD", self.path("ssh/passwd")),
            ("NSS_WRAPPER_GROUP", self.path("ssh/group")),
        ]
    }

    /// The ssh that belfry last started, if that still runs.
    pub fn ssh(&self) -> Option<Process> {
        Process::parse(&self.read("ssh/pid")).filter(|process| process.runs("ssh"))
    }
}

impl Sshd<'_> {
    /// Gives a fleet the real ssh, with settings in which `alias` leads here.
    pub fn admit(&self, near: &TestFleet, alias: &str) {
        let (port, key) = (self.port, self.far.path("ssh/user"));
        let known = near.write(
            format!("ssh/{alias}.known"),
            format!("[127.0.0.1]:{port} {}", self.far.read("ssh/host.pub")),
        );
        let entry = format!(
            "Host {alias}\nHostName 127.0.0.1\nPort {port}\nUser person\nIdentityFile {}\nIdentitiesOnly yes\n\
             UserKnownHostsFile {}\nGlobalKnownHostsFile /dev/null\n",
            key.display(),
            known.display()
        );
        let config = near.write("ssh/config", near.read("ssh/config") + &entry);
        let variables = near
            .invent_user("/bin/sh".as_ref())
            .map(|(name, value)| format!("{name}={}", quote(value)));
        let (pid, variables) = (quote(near.path("ssh/pid")), variables.join(" "));
        near.program(
            "bin/ssh",
            &format!(r#"echo $$ >{pid}; {variables} exec /usr/bin/ssh -F {} "$@""#, quote(config)),
        );
    }

    /// Its port may be another's for a moment.
    pub fn start(&self) {
        eventually("sshd to start", || self.try_to_start(), |&started| started);
    }

    fn try_to_start(&self) -> bool {
        let far = self.far;
        let program = PathBuf::from(
            std::env::var_os("BELFRY_TEST_SSHD").expect("run scripts/test, which finds an sshd"),
        );
        let mut variables = far.variables();
        variables.retain(|(name, _)| !["PATH", "HOME", "SHELL", "LANG"].contains(&name.as_str()));
        variables.push(("PATH".into(), format!("{}:/usr/bin:/bin", far.path("ssh/bin").display())));
        let variables =
            Vec::from_iter(variables.iter().map(|(name, value)| format!("{name}={value}")))
                .join(" ");
        let (dir, port) = (far.path("ssh").display().to_string(), self.port);
        let mut config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {dir}/host\nAuthorizedKeysFile {dir}/user.pub\nPidFile none\n\
             UsePAM no\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv {variables}\n"
        );
        // Later releases are several programs, which in a package that is only unpacked are not where they look.
        for (option, part) in [("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth")] {
            let part = program.parent().unwrap().join("../lib/openssh").join(part);
            config.extend(part.exists().then(|| format!("{option} {}\n", part.display())));
        }
        let log = far.write("ssh/log", "");
        let command = far
            .command(program)
            .arg("-D")
            .arg("-f")
            .arg(far.write("ssh/sshd_config", config))
            .arg("-E")
            .arg(log);
        let running = far
            .as_invented_user()
            .iter()
            .fold(command, |command, (name, value)| command.env(name, value))
            .spawn();
        let look =
            || (far.read("ssh/log").contains("Server listening"), running.process().is_alive());
        let (listens, _) =
            eventually("sshd to listen", look, |&(listens, is_alive)| listens || !is_alive);
        *self.running.lock().unwrap() = Some(running);
        listens && TcpStream::connect(("127.0.0.1", port)).is_ok()
    }

    /// Its processes for the connections that are open, and the far ends of their links.
    pub fn sessions(&self) -> Vec<Process> {
        let all = self.running.lock().unwrap().as_ref().map(|own| own.process().descendants());
        let is_of_link = |process: &Process| {
            let words =
                std::fs::read(format!("/proc/{}/cmdline", process.number())).unwrap_or_default();
            process.runs("sshd") || words.ends_with(b"host\0serve\0")
        };
        all.into_iter().flatten().filter(is_of_link).collect()
    }

    /// Kills it, with every connection.
    pub fn stop(&self) {
        let sessions = self.sessions();
        self.running.lock().unwrap().take();
        sessions.into_iter().for_each(|session| session.signal(Signal::KILL));
    }
}

impl Drop for Sshd<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

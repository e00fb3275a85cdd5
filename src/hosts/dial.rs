//! Starts belfry on another host, and says why that failed.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};

use super::greeting::{Greeting, Welcome};
use super::wire::{self, Pokes, Wire};
use crate::error::{Context, Error, Result};
use crate::launch;
use crate::model::host::Names;
use crate::model::{HostName, Link, text};
use crate::os::{self, child, poll};
use crate::settings::{Host, Settings, Way};
use crate::store::journal::Position;
use crate::store::{Store, hosts};

/// What ssh and the container tools log in with. The monitor may have been started without them.
const FOR_LOGGING_IN: [&str; 9] = [
    "PATH",
    "SSH_AUTH_SOCK",
    "KRB5CCNAME",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "CONTAINER_HOST",
    "CONTAINER_CONNECTION",
    "KUBECONFIG",
];

/// Nothing may prompt or open a port. A master connection is the user's own, and a frozen one
/// would hang each new session. How host keys are checked is left to the user's settings.
const SSH_OPTIONS: [&str; 10] = [
    "BatchMode=yes",
    "ControlPath=none",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "ConnectTimeout=10",
    "ServerAliveInterval=15",
    "LogLevel=ERROR",
];

/// A session without a terminal has a bare `PATH`. The login shell may be fish or csh, so this
/// goes to `sh` in single quotes, and holds no `!`, backslash or line feed.
const WIDEN_PATH: &str = r#"PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin:$HOME/bin:/usr/local/bin:/opt/homebrew/bin"; for d in "$HOME"/.tmux/plugins/*belfry "$HOME"/.config/tmux/plugins/*belfry; do PATH="$PATH:$d/target/release"; done; export PATH; cd; exec "$0" "$@""#;

/// A host, with all that it takes to reach it.
#[derive(Clone, PartialEq)]
pub struct Route {
    pub link: Link,
    pub host: Host,
    pub variables: BTreeMap<String, String>,
}

/// The program that carries a link. It ends when this is dropped.
pub(super) struct Carrier(Child);

/// This process's variables for logging in.
pub fn own_variables() -> BTreeMap<String, String> {
    FOR_LOGGING_IN.into_iter().filter_map(|name| Some((name.into(), os::env(name)?))).collect()
}

impl Route {
    /// `used` is the name that this host has gone by there, if the caller knows it.
    pub fn new(
        store: &Store,
        settings: &Settings,
        name: &HostName,
        host: &Host,
        used: Option<&HostName>,
    ) -> Self {
        // A laptop takes its name from the network, and mail that waits for it must still find it.
        let used = || {
            used.cloned().or_else(|| Some(hosts::read::<Names>(store, name).ok()??.link.own_name))
        };
        let own_name =
            settings.host_name.clone().or_else(used).unwrap_or_else(|| settings.own_name());
        let saved = hosts::read::<hosts::Environment>(store, name).unwrap_or_default();
        let variables = saved.unwrap_or_default().variables;
        Self {
            link: Link { host: name.clone(), own_name, dials_us: false },
            host: host.clone(),
            variables,
        }
    }

    /// Runs `belfry host` with these arguments there. They are belfry's own words and ids.
    pub fn command(&self, arguments: &[&str], has_terminal: bool) -> Result<Command> {
        let belfry = self.host.path.as_deref().unwrap_or("belfry");
        let words = match &self.host.way {
            Way::Command(prefix) => prefix.clone(),
            Way::Ssh(destination) => {
                let options = SSH_OPTIONS.into_iter().flat_map(|option| ["-o", option]);
                let start =
                    ["ssh", if has_terminal { "-tt" } else { "-T" }].into_iter().chain(options);
                start
                    .chain(["--", destination, &format!("sh -c '{WIDEN_PATH}'")])
                    .map(String::from)
                    .collect()
            }
        };
        let belfry = match &self.host.way {
            Way::Command(_) => belfry.into(),
            Way::Ssh(_) if belfry.contains(['\'', '\\', '!', '\n']) => {
                return Err(failed!("not every shell can be given the path {belfry:?}")
                    .hint("link belfry to a plainer one"));
            }
            Way::Ssh(_) => format!(
                "'{}'",
                belfry.strip_prefix("~/").map_or(belfry.into(), |rest| format!("./{rest}"))
            ),
        };
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args([&belfry, "host"]).args(arguments).env_clear();
        command.envs(launch::INHERITED.into_iter().filter_map(|name| Some((name, os::env(name)?))));
        // An ssh agent's socket lasts only as long as the login that made it.
        let has_gone =
            |name: &str, value: &str| name == "SSH_AUTH_SOCK" && !Path::new(value).exists();
        command.envs(self.variables.iter().filter(|(name, value)| !has_gone(name, value)));
        Ok(command)
    }

    /// Makes the link and closes it again, leaving the monitor's own alone.
    pub fn try_out(&self, store: &Store) -> Result<()> {
        let (_poker, pokes) = wire::pokes()?;
        self.connect(&self.greeting(store, true, None), &pokes, || {}).map(drop)
    }

    pub(super) fn greeting(
        &self,
        store: &Store,
        is_trial: bool,
        journal: Option<Position>,
    ) -> Greeting {
        let Link { host, own_name, .. } = self.link.clone();
        Greeting {
            name: own_name,
            calls_you: host,
            fleet: Greeting::fleet_of(store),
            is_trial,
            journal,
        }
    }

    pub(super) fn connect(
        &self,
        greeting: &Greeting,
        pokes: &Pokes,
        poked: impl FnMut(),
    ) -> Result<(Carrier, Wire, Welcome)> {
        let mut command = self.command(&["serve"], false)?;
        // With no terminal of its own, it cannot ask anything on the person's.
        child::detach(&mut command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut carrier = Carrier(command.spawn().doing("run", Path::new(command.get_program()))?);
        let Child { stdin, stdout, stderr, .. } = &mut carrier.0;
        let (input, output) =
            stdout.take().zip(stdin.take()).ok_or_else(|| failed!("it has no pipes"))?;
        let mut wire = Wire::new(input.into(), output.into(), stderr.take().map(Into::into))?;
        wire.greet(greeting)?;
        match wire.await_greeting(pokes, poked) {
            Ok(Welcome { refusal: Some(why), .. }) => Err(failed!("{}", text::summary(&why))),
            Ok(welcome) => Ok((carrier, wire, welcome)),
            Err(error) => Err(self.explain(error, &mut carrier, &mut wire)),
        }
    }

    /// If the program has ended, its last words are the cause.
    pub(super) fn explain(&self, error: Error, carrier: &mut Carrier, wire: &mut Wire) -> Error {
        if !wire.has_ended() {
            return error;
        }
        let mut status = None;
        poll::until(Duration::from_secs(1), || {
            status = carrier.0.try_wait().ok().flatten();
            status.is_some()
        });
        diagnose(&wire.complaints(), status.and_then(|status| status.code()), &self.host)
            .unwrap_or(error)
    }
}

impl Drop for Carrier {
    fn drop(&mut self) {
        // Until it has been waited for, its id cannot be another's.
        if matches!(self.0.try_wait(), Ok(None)) {
            rustix::process::kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
            self.0.wait().ok();
        }
    }
}

fn diagnose(said: &str, status: Option<i32>, host: &Host) -> Option<Error> {
    let last = said.lines().rfind(|line| !line.trim().is_empty() && !line.starts_with("hint: "));
    let last = last.map(|line| text::summary(line.trim_start_matches("error: ")));
    let last = last.or_else(|| {
        Some(format!("the command ended with status {}", status.filter(|&status| status != 0)?))
    })?;
    let says = |parts: &[&str]| parts.iter().any(|part| said.contains(part));
    let (by_hand, ssh_failed) = match &host.way {
        Way::Ssh(destination) => (format!("`ssh {destination}`"), status == Some(255)),
        Way::Command(_) => (String::new(), false),
    };
    let unreachable = ["connect to host", "Could not resolve", "during banner exchange"];
    Some(if ssh_failed && says(&["IDENTIFICATION HAS CHANGED"]) {
        failed!("its host key has changed: {last}")
            .hint(format!("find out why; {by_hand} shows both keys"))
    } else if ssh_failed && says(&["Host key verification failed"]) {
        failed!("unknown host key: {last}")
            .hint(format!("run {by_hand} once, and check its fingerprint"))
    } else if ssh_failed && says(&["Permission denied", "Too many authentication failures"]) {
        failed!("key refused: {last}")
            .hint("belfry cannot ask for a password; `ssh-add` your key, or `ssh-copy-id` it")
    } else if ssh_failed && says(&unreachable) {
        failed!("no route: {last}").hint(format!("check that {by_hand} works"))
    } else if says(&["unrecognized subcommand 'host'"]) {
        failed!("the versions are apart: the belfry there is too old for links")
            .hint("upgrade belfry there")
    } else if matches!(status, Some(126 | 127)) || says(&["executable file not found"]) {
        failed!("no belfry there: {last}")
            .hint("install it there, or say where it is with `host add --path`")
    } else {
        Error::failed(last)
    })
}

//! Questions about how the user has configured a server, for `setup` and `doctor`.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use tmux_interface::{ListClients, ListWindows};

use super::options::Options;
use super::panes::VIEW_SESSION;
use super::script::Script;
use crate::error::{Error, Result};
use crate::model::{Server, text};
use crate::os::child;

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Session {
    pub id: String,
    pub name: String,
    /// Only the options and hooks that are set on the session itself.
    pub options: Options,
    /// The ids of its windows in which `monitor-bell` is off.
    pub windows_without_bell: Vec<String>,
}

/// The files that the server was told to read, by default or with `-f`.
pub fn config_files(server: &Server) -> Result<Vec<PathBuf>> {
    let mut script = Script::new();
    script.print("files", "#{config_files}");
    Ok(script.run(server)?.text("files").trim_end().split(',').map(PathBuf::from).collect())
}

/// The version of the tmux on `PATH`, which must be new enough. It needs no server.
pub fn installed_version() -> Result<String> {
    let output = child::run(Command::new(super::program()?).arg("-V"), b"", TIMEOUT)?;
    let printed = text::summary_of(&output.stdout);
    let version = printed.strip_prefix("tmux ").ok_or_else(|| Error::failed("`tmux -V` failed"))?;
    super::version::check(version).map(|()| printed.clone())
}

/// Whether a failure to reach tmux says only that no server has been started.
pub fn means_no_server(error: &Error) -> bool {
    ["no server running", "No such file or directory"]
        .iter()
        .any(|printed| error.message.contains(printed))
}

/// The user's own sessions. `options` were read with them.
pub fn sessions(server: &Server, options: &Options) -> Result<Vec<Session>> {
    let mut script = Script::new();
    script.section("windows");
    let format = "#{session_id}\t#{window_id}\t#{monitor-bell}\t#{session_name}";
    script.add(ListWindows::new().all().format(format).build());
    let mut sessions: Vec<Session> = Vec::new();
    for line in script.run(server)?.text("windows").lines() {
        let [id, window, monitors_bell, name] = line.splitn(4, '\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        if name.starts_with(VIEW_SESSION) {
            continue;
        }
        if sessions.last().is_none_or(|last| last.id != id) {
            let own = options.sessions.iter().find(|own| own.session == id.parse().ok());
            let options = own.cloned().unwrap_or_default();
            sessions.push(Session {
                id: id.into(),
                name: name.into(),
                options,
                ..Session::default()
            });
        }
        if let Some(session) = sessions.last_mut().filter(|_| monitors_bell == "0") {
            session.windows_without_bell.push(window.into());
        }
    }
    Ok(sessions)
}

/// For each attached client, whether it is in control mode.
pub fn control_modes(server: &Server) -> Result<Vec<bool>> {
    let mut script = Script::new();
    script.ask("modes", ListClients::new().format("#{client_control_mode}").build());
    Ok(script.run(server)?.text("modes").lines().map(|mode| mode == "1").collect())
}

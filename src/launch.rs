//! Starts and stops the monitor, and the plugin with it.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;

use crate::agents::{Profile, Profiles};
use crate::error::{Context, Result};
use crate::model::{Server, Version};
use crate::os::{self, child, poll, process};
use crate::settings::Settings;
use crate::store::{Depth, Known, Launch, Store, doorbell, prune, servers};
use crate::tmux::{keys, plugin};

/// All that the monitor inherits, beside where agents' folders are. Whoever restarts it may be an
/// agent, with keys and variables that are not the monitor's to hold.
pub(super) const INHERITED: [&str; 18] = [
    "HOME",
    "USER",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TZ",
    "LANG",
    "LC_ALL",
    "TMPDIR",
    "BELFRY_POLL",
    "BELFRY_PORTABLE",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "SSH_AUTH_SOCK",
];

const PATIENCE: Duration = Duration::from_secs(10);

/// Loads the plugin into a server and makes sure that the monitor runs.
pub fn start(store: &Store, server: Server) -> Result<()> {
    let known = loaded(server)?;
    {
        let _lock = store.lock_plugin()?;
        servers::save(store, &known)?;
        keys::set_commands(&known.server, &invocation(store)?)?;
        plugin::load(&known.server, &store.doorbell())?;
    }
    // A monitor that was just losing its last server goes away without answering.
    for _ in 0..3 {
        revive(store)?;
        if doorbell::await_monitor(store, Depth::FilesAndTmux) && store.monitor()?.is_some() {
            break;
        }
    }
    Ok(())
}

/// Takes the plugin out of a server, and ends the monitor unless another server or host needs it.
pub fn stop(store: &Store, server: Option<&Server>) -> Result<()> {
    if let Some(server) = server {
        servers::stop(store, server.process)?;
        // The monitor must have had its last word with this server first.
        doorbell::await_monitor(store, Depth::FilesAndTmux);
        let _lock = store.lock_plugin()?;
        plugin::unload(server)?;
    }
    if launcher(store)?.is_some() || store.monitor()?.is_none() {
        return Ok(());
    }
    doorbell::ask_monitor_to_quit(store)?;
    let is_gone = || !store.has_monitor();
    if !poll::until(Duration::from_secs(3), is_gone)
        && let Some(pid) = store.monitor()?.and_then(|monitor| monitor.pid)
    {
        // It is suspended or stuck, and is built to be killed.
        rustix::process::kill_process(pid, Signal::KILL).map_err(std::io::Error::from)?;
        poll::until(PATIENCE, is_gone);
    }
    Ok(())
}

/// Starts the monitor if a server has the plugin and none runs. True if one runs now.
pub fn revive(store: &Store) -> Result<bool> {
    if store.monitor()?.is_some() {
        return Ok(true);
    }
    spawn(store)?.map_or(Ok(false), |monitor| await_start(store, monitor).map(|()| true))
}

/// Starts the monitor for a link, which needs one even if no server has the plugin.
pub fn revive_for_link(store: &Store) -> Result<()> {
    if revive(store)? {
        return Ok(());
    }
    await_start(store, spawn_as(store, own_launch()?)?)
}

fn await_start(store: &Store, mut monitor: std::process::Child) -> Result<()> {
    // One that loses the race to another exits, which is as good.
    poll::until(PATIENCE, || store.has_monitor() || !matches!(monitor.try_wait(), Ok(None)));
    if store.monitor()?.is_none() {
        let log = store.path("monitor.log");
        let said = std::fs::read_to_string(&log).unwrap_or_default();
        let cause =
            said.lines().rfind(|line| line.starts_with("error")).unwrap_or("it gave no cause");
        return Err(failed!("the monitor did not start: {cause}")
            .hint(format!("its log is {}", log.display())));
    }
    doorbell::await_monitor(store, Depth::FilesAndTmux);
    // A caller that lives long would otherwise keep each monitor that has ended in the process table.
    std::thread::spawn(move || monitor.wait());
    Ok(())
}

/// Starts a monitor without waiting for it. `None` if no server wants one.
pub fn spawn(store: &Store) -> Result<Option<std::process::Child>> {
    launcher(store)?.map(|launch| spawn_as(store, launch)).transpose()
}

fn spawn_as(store: &Store, launch: Launch) -> Result<std::process::Child> {
    let path = store.path("monitor.log");
    prune::trim_log(store)?;
    let log = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(&path)
        .doing("write", &path)?;
    let program = if launch.program.exists() { launch.program } else { child::own_program()? };
    let mut command = Command::new(&program);
    command.args(["watch", "--detached"]).env_clear().envs(launch.environment);
    command.env("BELFRY_HOME", store.root()).stderr(log);
    child::detach(&mut command).spawn().doing("run", &program)
}

/// The words that run this belfry, with this state and these settings, from a tmux key or popup.
pub(super) fn invocation(store: &Store) -> Result<Vec<String>> {
    Ok(vec![
        "env".into(),
        format!("BELFRY_HOME={}", store.root().display()),
        format!("BELFRY_CONFIG={}", Settings::path().display()),
        child::own_program()?.display().to_string(),
    ])
}

/// The record of a server that has the plugin, with this process's way of starting a monitor.
pub(super) fn loaded(server: Server) -> Result<Known> {
    Ok(Known { version: Version, server, launch: Some(own_launch()?) })
}

fn own_launch() -> Result<Launch> {
    let profiles = Profiles::with_cli();
    let names = INHERITED.into_iter().chain(profiles.iter().filter_map(Profile::folder_variable));
    let inherited = names.filter_map(|name| Some((name.into(), os::env(name)?)));
    let settings = ("BELFRY_CONFIG".into(), Settings::path().to_string_lossy().into_owned());
    Ok(Launch {
        program: child::own_program()?,
        environment: inherited.chain([settings]).collect(),
    })
}

/// How to start the monitor, if any running server has the plugin.
fn launcher(store: &Store) -> Result<Option<Launch>> {
    let running =
        servers::all(store)?.into_iter().flatten().filter(|k| process::is_alive(k.server.process));
    Ok(running.filter_map(|known| known.launch).next_back())
}

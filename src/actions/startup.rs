//! What `spawn`, `restore` and `restart` share: an agent is put in a pane before its program runs,
//! and watched until that program has come up or died.

use std::time::{Duration, Instant};

use super::context::Context;
use super::{look, register};
use crate::agents::{Profile, Prompt};
use crate::error::{Error, Result};
use crate::fleet::{Access, pane_ref};
use crate::model::{AgentId, PaneId, PaneRef, Pending, ProcessId, Record, Server, State, Time};
use crate::os::{self, Process};
use crate::store::{Depth, doorbell};
use crate::tmux::{Pane, open, window};

/// A program that ends sooner has died at once.
const AT_ONCE: Duration = Duration::from_secs(1);
/// An agent CLI gets this long to show its input box, or to find fault with its arguments.
pub(super) const CLI_PATIENCE: Duration = Duration::from_secs(3);
/// If the command that starts or ends an agent is itself ended, the monitor takes over after this long.
const AT_MOST: Duration = Duration::from_secs(90);
pub(super) const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// The variables that make a new pane's belfry use this one's state and settings.
pub(super) fn environment() -> Vec<(String, String)> {
    let absolute = |name: &str| {
        Some((name.into(), std::path::absolute(os::env(name)?).ok()?.display().to_string()))
    };
    ["BELFRY_HOME", "BELFRY_CONFIG"].into_iter().filter_map(absolute).collect()
}

/// A pane whose program was started at about this time, and may have ended already.
pub(super) fn started_in(server: &Server, pane: &Pane, started: Time) -> PaneRef {
    let no_process = ProcessId { pid: pane.pid, start: 0 };
    let root = Process::read(pane.pid).map_or(no_process, |process| process.id);
    PaneRef { started, ..pane_ref(server, pane, root, os::now()) }
}

/// From now until [`finish`], nobody is told that its process has ended.
pub(super) fn hush(record: &mut Record, reopens: bool) {
    record.pending = Some(Pending { until: os::now() + AT_MOST, reopens, placeholder: None });
}

/// The same for an agent that has just been given a pane, in which its program is yet to run.
pub(super) fn begin(record: &mut Record, reopens: bool) {
    record.pending =
        Some(Pending { until: os::now() + AT_MOST, reopens, placeholder: record.process() });
}

/// Has the CLIs that now run taken in, and then leaves their agents to the monitor.
pub(super) fn finish(context: &Context, agents: &[AgentId]) -> Result<()> {
    look_again(context)?;
    register::change_registry(context, |registry, _| {
        let started = registry.agents.iter_mut().filter(|record| agents.contains(&record.id));
        started.for_each(|record| record.pending = None);
        Ok(())
    })?;
    look_again(context)
}

pub(super) fn look_again(context: &Context) -> Result<()> {
    if doorbell::await_monitor(&context.store, Depth::FilesAndTmux) {
        return Ok(());
    }
    look::registry(context, Access::Record).map(drop)
}

/// Whether a program that still runs can be taken to have started.
pub(super) fn has_come_up(
    (server, pane): (&Server, PaneId),
    cli: Option<&Profile>,
    since: Instant,
    patience: Duration,
) -> bool {
    let is_ready = |cli: &Profile| {
        window::screen(server, pane).ok().flatten().is_some_and(|(pane, screen)| {
            let shown = cli.read(&screen, &pane.title);
            shown.prompt != Prompt::None || shown.state != State::Unknown
        })
    };
    since.elapsed() >= AT_ONCE && (since.elapsed() >= patience || cli.is_none_or(is_ready))
}

/// The error for a program that has died at once, with what it last printed. Without a status, a
/// signal ended it.
pub(super) fn died(server: &Server, pane: PaneId, program: &str, status: Option<u8>) -> Error {
    let how = status.map_or("by a signal".into(), |status| format!("with status {status}"));
    match open::last_output(server, pane).unwrap_or_default().as_str() {
        "" => failed!("{program} ended at once {how}, and printed nothing"),
        output => failed!("{program} ended at once {how}:\n{output}"),
    }
}

//! Checks each link from an agent's hook to the status line, and names the fix for a broken one.

mod agents;
mod files;
mod hosts;
mod inbox;
mod layers;
mod release;
mod tmux;

use self::agents::Seen;
use crate::actions::{Context, look};
use crate::error::Result;
use crate::fleet::Access;
use crate::model::check::RUN_START;
use crate::model::{Check, Checks, Memory, Snapshot};
use crate::settings::Settings;
use crate::store::{Depth, derived, doorbell};

/// Takes the context as it came, since a state folder that cannot be opened is a finding.
pub fn examine(context: Result<Context>) -> Vec<Check> {
    let mut checks = Checks { area: "belfry".into(), ..Checks::default() };
    let settings = files::settings(&mut checks);
    files::rules(&mut checks);
    match context {
        Ok(context) => examine_links(&mut checks, &context, settings),
        Err(error) => checks.error("state", &error, "check the state folder's owner and mode"),
    }
    checks.all
}

fn examine_links(checks: &mut Checks, context: &Context, settings: Option<Settings>) {
    let has_settings = settings.is_some();
    let settings = settings.unwrap_or_default();
    files::folders(checks, &context.store, &settings);
    let server = context.server();
    monitor(checks, context, server.is_ok());
    // With no monitor, a look would only fail over the settings again.
    let seen = look(context).inspect(|seen| warnings(checks, &seen.snapshot));
    if let Some(error) = seen.as_ref().err().filter(|_| has_settings) {
        checks.error("fleet", error, "correct or remove what it names");
    }
    hosts::examine(
        checks,
        &context.store,
        &settings,
        seen.as_ref().map_or(&[], |seen| &seen.snapshot.hosts),
    );
    checks.area = "tmux".into();
    tmux::examine(checks, context, &settings, server);
    if let Err(error) =
        agents::examine(checks, &context.store, &settings, &seen.unwrap_or_default())
    {
        checks.area = "belfry".into();
        checks.error("agents", &error, "check the state folder's owner and mode");
    }
}

fn monitor(checks: &mut Checks, context: &Context, has_server: bool) {
    match context.has_monitor() {
        Ok(true) if doorbell::await_monitor(&context.store, Depth::Files) => checks.ok("monitor", "it answers"),
        Ok(true) => checks.fail(
            "monitor",
            "the monitor runs but does not answer",
            "run `belfry stop`, then `belfry start`; a sandbox around this command also causes this",
        ),
        Ok(false) if has_server => checks.fail("monitor", "no monitor is running", RUN_START),
        Ok(false) => checks.skip("monitor", "none runs, and there is no tmux server to watch"),
        Err(error) => checks.error("monitor", &error, RUN_START),
    }
}

fn look(context: &Context) -> Result<Seen> {
    let snapshot = look::at_fleet(context, Access::Record)?.snapshot;
    Ok(Seen {
        snapshot,
        memory: derived::read::<Memory>(&context.store)?.unwrap_or_default(),
        registry: context.store.registry()?,
    })
}

/// Adds those that no check has reported yet.
fn warnings(checks: &mut Checks, snapshot: &Snapshot) {
    // Each link has a check of its own.
    let is_of_link = |warning: &str| {
        snapshot
            .hosts
            .iter()
            .any(|host| warning.starts_with(&format!("host {} is down", host.name)))
    };
    for warning in snapshot.warnings.iter().filter(|warning| !is_of_link(warning)) {
        if !checks.all.iter().any(|check| warning.contains(&check.message) && check.fix.is_some()) {
            checks.fail("warning", warning, "correct or remove what it names");
        }
    }
}

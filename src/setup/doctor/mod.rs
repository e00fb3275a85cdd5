//! Checks each link from an agent's hook to the status line, and names the fix for a broken one.

mod agents;
mod codex;
mod files;
mod tmux;

use std::fmt::Display;

use serde::Serialize;

use crate::actions::{Context, look};
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::model::state::words;
use crate::model::{Memory, Registry, Snapshot};
use crate::settings::Settings;
use crate::store::doorbell::{self, Depth};

const RUN_SETUP: &str = "run `belfry setup`";
const RUN_START: &str = "run `belfry start` inside tmux";

words! {
    Status {
        Ok = "ok",
        /// There is nothing to check, as for an agent that is not installed.
        Skipped = "skipped",
        /// It works, and could work better.
        Tip = "tip",
        Fail = "fail",
    }
}

/// One finding, as `--json` prints it.
#[derive(Debug, Serialize)]
pub struct Check {
    /// `tmux`, `belfry`, or a kind of agent.
    pub area: &'static str,
    pub name: &'static str,
    pub status: Status,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Default)]
struct Report {
    /// Where the next findings go.
    area: &'static str,
    checks: Vec<Check>,
}

/// What belfry makes of the fleet.
#[derive(Default)]
struct Seen {
    snapshot: Snapshot,
    memory: Memory,
    registry: Registry,
}

/// Takes the context as it came, since a state folder that cannot be opened is a finding.
pub fn examine(context: Result<Context>) -> Vec<Check> {
    let mut report = Report { area: "belfry", ..Report::default() };
    let settings = files::settings(&mut report);
    files::rules(&mut report);
    match context {
        Ok(context) => examine_links(&mut report, &context, settings),
        Err(error) => report.error("state", &error, "check the state folder's owner and mode"),
    }
    report.checks
}

fn examine_links(report: &mut Report, context: &Context, settings: Option<Settings>) {
    let has_settings = settings.is_some();
    let settings = settings.unwrap_or_default();
    files::folders(report, &context.store, &settings);
    let server = context.server();
    monitor(report, context, server.is_ok());
    // With no monitor, a look would only fail over the settings again.
    let seen = look(context).inspect(|seen| warnings(report, &seen.snapshot));
    if let Some(error) = seen.as_ref().err().filter(|_| has_settings) {
        report.error("fleet", error, "correct or remove what it names");
    }
    report.area = "tmux";
    tmux::examine(report, context, server);
    if let Err(error) =
        agents::examine(report, &context.store, &settings, &seen.unwrap_or_default())
    {
        report.area = "belfry";
        report.error("agents", &error, "check the state folder's owner and mode");
    }
}

fn monitor(report: &mut Report, context: &Context, has_server: bool) {
    match context.has_monitor() {
        Ok(true) if doorbell::await_monitor(&context.store, Depth::Files) => report.ok("monitor", "it answers"),
        Ok(true) => report.fail(
            "monitor",
            "the monitor runs but does not answer",
            "run `belfry stop`, then `belfry start`; a sandbox around this command also causes this",
        ),
        Ok(false) if has_server => report.fail("monitor", "no monitor is running", RUN_START),
        Ok(false) => report.skip("monitor", "none runs, and there is no tmux server to watch"),
        Err(error) => report.error("monitor", &error, RUN_START),
    }
}

fn look(context: &Context) -> Result<Seen> {
    let snapshot = look::at_fleet(context, Access::Record)?.snapshot;
    Ok(Seen { snapshot, memory: context.store.memory()?, registry: context.store.registry()? })
}

/// Adds those that no check has reported yet.
fn warnings(report: &mut Report, snapshot: &Snapshot) {
    for warning in &snapshot.warnings {
        if !report
            .checks
            .iter()
            .any(|check| warning.contains(&check.message) && check.fix.is_some())
        {
            report.fail("warning", warning, "correct or remove what it names");
        }
    }
}

impl Report {
    fn ok(&mut self, name: &'static str, message: impl Display) {
        self.add(name, Status::Ok, message, None);
    }

    fn skip(&mut self, name: &'static str, message: impl Display) {
        self.add(name, Status::Skipped, message, None);
    }

    fn tip(&mut self, name: &'static str, message: impl Display, fix: impl Display) {
        self.add(name, Status::Tip, message, Some(fix.to_string()));
    }

    fn fail(&mut self, name: &'static str, message: impl Display, fix: impl Display) {
        self.add(name, Status::Fail, message, Some(fix.to_string()));
    }

    /// Fails with the error's own hint, if it has one.
    fn error(&mut self, name: &'static str, error: &Error, fix: &str) {
        self.fail(name, error, error.hint.as_deref().unwrap_or(fix));
    }

    /// Passes a check, unless something was found under its name.
    fn otherwise_ok(&mut self, name: &'static str, message: impl Display) {
        if !self.checks.iter().any(|check| (check.area, check.name) == (self.area, name)) {
            self.ok(name, message);
        }
    }

    fn add(
        &mut self,
        name: &'static str,
        status: Status,
        message: impl Display,
        fix: Option<String>,
    ) {
        self.checks.push(Check {
            area: self.area,
            name,
            status,
            message: message.to_string(),
            fix,
        });
    }
}

//! The link to each host in the settings.

use std::thread;

use crate::hosts::dial::Route;
use crate::model::check::RUN_START;
use crate::model::{Checks, HostRow, LinkState};
use crate::settings::Settings;
use crate::store::Store;

/// One that the monitor does not have up is tried now, all at once, since each can take seconds.
pub fn examine(checks: &mut Checks, store: &Store, settings: &Settings, known: &[HostRow]) {
    thread::scope(|scope| {
        let trials = Vec::from_iter(settings.hosts.iter().map(|(name, host)| {
            let row = known.iter().find(|row| row.name == *name);
            let is_up = row.is_some_and(|row| row.state == LinkState::Connected);
            let route = Route::new(store, settings, name, host, None);
            (name, row, (!is_up).then(|| scope.spawn(move || route.try_out(store))))
        }));
        for (name, row, trial) in trials {
            checks.area = format!("host {name}");
            let cause = row.and_then(|row| row.error.as_deref()).unwrap_or("it is connecting");
            match trial.and_then(|trial| trial.join().ok()) {
                None => checks
                    .ok("link", format!("connected; agents: {}", row.map_or(0, |row| row.agents))),
                Some(Err(error)) => checks.error(
                    "link",
                    &error,
                    &format!("mend that, or run `belfry host remove {name}`"),
                ),
                Some(Ok(())) if !store.has_monitor() => {
                    checks.fail("link", "it works, but no monitor keeps it up", RUN_START)
                }
                Some(Ok(())) => checks.fail(
                    "link",
                    format!("it works, but is not up: {cause}"),
                    "the monitor tries again within 30 seconds",
                ),
            }
        }
    });
}

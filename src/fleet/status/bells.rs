//! Works out which agent a window's bell belongs to. tmux names only the window.

use std::time::Duration;

use super::facts::Inputs;
use crate::fleet::context::Access;
use crate::fleet::observe::{ServerView, WatchedPane, WindowBell};
use crate::model::{Entry, Event, Memory, State, age};
use crate::store::journal;

/// A new pane can ring before it has been listed or named.
const PATIENCE: Duration = Duration::from_secs(6);
/// How far apart the hooks of one bell can run.
const ECHO: Duration = Duration::from_secs(1);

/// Counts a bell for the agents that can have rung it. False if it must wait for them to be known.
pub fn place(
    bell: &WindowBell,
    memory: &mut Memory,
    Inputs { cx, seen, roster, .. }: Inputs,
) -> bool {
    let is_there = |(view, w): &(&ServerView, &WatchedPane)| {
        view.server.process.pid == bell.server && w.pane.window == bell.window
    };
    let may_have_rung = |(_, w): &(_, &WatchedPane)| w.activity.may_have_rung(&w.pane, bell.at);
    let mut suspects: Vec<_> = seen.panes().filter(is_there).collect();
    if suspects.iter().any(may_have_rung) {
        suspects.retain(may_have_rung);
    }
    let mut is_placed = false;
    for (view, watched) in suspects {
        let Some(record) = roster.registry().in_pane((view.server.process, watched.pane.id)) else {
            continue;
        };
        is_placed = true;
        let history = memory.histories.entry(record.id).or_default();
        // The hook runs once for each session that shows the window, and those runs may be
        // heard together or apart.
        let sessions = watched.pane.links.len() as u32;
        let is_echo = |rang| sessions > 1 && age(rang, bell.at) < ECHO;
        if history.bell.rang().is_some_and(|rang| bell.is_old || is_echo(rang)) {
            continue;
        }
        let times = (bell.times / sessions).max(1);
        match history.period {
            Some(period) if period.state == State::Waiting && record.cli.is_some() => {
                history.bell.echo(bell.at)
            }
            _ => history.bell.ring(times, bell.at),
        }
        if cx.access > Access::Read {
            let seed = format!("bell {} {}", record.id, bell.at);
            let entry = Entry::new(&seed, bell.at, &record.name, Event::Bell { times });
            // Whatever stops this write also stops the snapshot, which reports it.
            journal::record(&cx.store, &[entry]).ok();
        }
    }
    is_placed || cx.age(bell.heard) >= PATIENCE
}

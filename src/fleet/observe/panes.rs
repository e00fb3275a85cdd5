//! Finds out what runs in each pane, and which panes are worth capturing.

use std::collections::HashMap;
use std::thread;

use super::observations::Observations;
use super::query::Query;
use super::read_ahead::ReadAhead;
use super::server::{ServerView, WatchedPane};
use crate::fleet::context::RoundContext;
use crate::model::{PaneId, Record, Registry, Time};
use crate::os;
use crate::os::process::Tree;
use crate::tmux::Script;

/// The panes of these agents, and of programs that may be agents, that may have printed since
/// they were last captured.
pub fn panes_to_capture<'a>(
    seen: &Observations,
    view: &ServerView,
    agents: impl Iterator<Item = &'a Record>,
    now: Time,
) -> Vec<PaneId> {
    let in_doubt = |record: &Record| {
        let pane = record.live_pane().filter(|pane| pane.server == view.server.process)?;
        Some((
            pane.id,
            seen.agents.get(&record.id).is_some_and(|own| own.screens.needs_second_look()),
        ))
    };
    let of_agents: HashMap<_, _> = agents.filter_map(in_doubt).collect();
    let is_due = |w: &&WatchedPane| match of_agents.get(&w.pane.id) {
        Some(&in_doubt) => in_doubt || w.scan.needs_second_look() || w.activity.is_unread(),
        None => w.activity.is_unread() && (w.scan.found.is_some() || w.scan.wants_screen(now)),
    };
    view.panes.values().filter(is_due).map(|w| w.pane.id).collect()
}

/// Lists the panes, and captures those that may be agents'.
pub fn ask_tmux(seen: &mut Observations, registry: &Registry, cx: &RoundContext) {
    ask_all(seen, |_, _| Query { panes: true, options: true, ..Query::default() });
    // tmux captures whatever is not a shell while the processes and their files are being read.
    let is_program = |w: &&WatchedPane| {
        w.root.as_ref().is_some_and(|root| !root.is_shell() || !root.is_in_foreground())
    };
    let capture = |view: &ServerView| {
        let query =
            Query::bare(view.panes.values().filter(is_program).map(|w| w.pane.id).collect());
        let server = view.server.clone();
        (!query.is_empty())
            .then(|| (server.process, thread::spawn(move || query.run(Script::new(), &server))))
    };
    let calls: Vec<_> = seen.servers.values().filter_map(capture).collect();
    scan_processes(seen, true, cx);
    seen.read_ahead = ReadAhead::of(seen.panes().map(|(_, watched)| watched), cx);
    for (server, call) in calls {
        if let (Some(view), Ok(response)) = (seen.servers.get_mut(&server), call.join()) {
            view.absorb(response, os::now());
        }
    }
    ask_all(seen, |seen, view| {
        let clis = registry.agents.iter().filter(|record| record.cli.is_some());
        let panes = panes_to_capture(seen, view, clis, cx.now).into_iter();
        Query::bare(panes.filter(|pane| view.panes[pane].capture.is_none()).collect())
    });
    identify_screens(seen, cx);
}

/// In parallel, so that a hung server delays no other.
fn ask_all(seen: &mut Observations, query: impl Fn(&Observations, &ServerView) -> Query) {
    let queries: Vec<_> = seen.servers.values().map(|view| query(seen, view)).collect();
    thread::scope(|scope| {
        for (view, query) in seen.servers.values_mut().zip(&queries) {
            scope.spawn(|| view.ask(query));
        }
    });
}

/// True if an agent has started or ended.
pub fn scan_processes(seen: &mut Observations, everywhere: bool, cx: &RoundContext) -> bool {
    let (tree, views) = (Tree::default(), seen.servers.values_mut());
    views
        .fold(false, |any, view| view.scan_processes(&cx.profiles, &tree, everywhere, cx.now) | any)
}

/// Tries the screens of programs whose names say nothing. True if an agent came or went.
pub fn identify_screens(seen: &mut Observations, cx: &RoundContext) -> bool {
    let mut found = false;
    for watched in seen.servers.values_mut().flat_map(|view| view.panes.values_mut()) {
        if let Some(capture) =
            watched.capture.as_ref().filter(|_| watched.scan.wants_screen(cx.now))
        {
            found |= watched.scan.try_screen(
                &cx.profiles,
                &capture.text,
                &watched.pane.title,
                capture.at,
            );
        }
    }
    found
}

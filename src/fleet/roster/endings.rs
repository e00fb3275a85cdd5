//! Notices that an agent has ended, and works out what became of its pane and of its name.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use super::names::pane_ref;
use crate::fleet::context::{Access, RoundContext};
use crate::fleet::observe::{Observations, ServerView};
use crate::model::resume::Circumstances;
use crate::model::{
    Conversation, Ending, Origin, PaneEnd, PaneRef, Presence, Record, Registry, Time, age,
};
use crate::os::{self, process};

/// tmux runs its `pane-exited` hook within this time of closing a pane.
const HOOK_LAG: Duration = Duration::from_secs(1);

/// Follows an agent to its pane's new folder or new process, and notices its end.
pub fn follow_pane(record: &mut Record, seen: &Observations, now: Time) {
    if record.pending.take_if(|pending| pending.until <= now).is_some()
        && record.process().is_some_and(process::is_alive)
    {
        // A `kill` was cut short.
        record.ending = None;
    }
    let Some(held) = &record.pane else { return };
    // A failed or old list of panes proves nothing, so the process has the last word.
    let view = seen.servers.get(&held.server).filter(|view| view.scanned > Some(held.taken));
    let watched = view.and_then(|view| view.panes.get(&held.id));
    if let Some((view, watched)) = view.zip(watched)
        && let Some(root) = watched.root.as_ref().filter(|root| root.id != held.root)
        && record.origin == Origin::Registered
    {
        record.move_to(pane_ref(&view.server, &watched.pane, root.id, held.taken));
    }
    let has_left = seen
        .pane_of(record)
        .zip(record.cli.as_ref())
        .is_some_and(|(own, cli)| own.scan.has_lost(cli));
    let closed = view.is_some() && watched.is_none() || has_left;
    let running = |pane: &PaneRef| {
        record.process().is_some_and(process::is_alive) && process::pid_exists(pane.server.pid)
    };

    if record.pending.is_none() && record.live_pane().is_some_and(|pane| closed || !running(pane)) {
        record.presence = Presence::Gone(now);
    }
    if let Some(place) = watched.and_then(|watched| watched.place.as_ref())
        && record.is_present()
        && !record.pinned
        && record.place.as_ref() != Some(place)
    {
        record.place = Some(place.clone());
    }
}

pub fn follow_pane_end(record: &mut Record, seen: &Observations, cx: &RoundContext) {
    let Some((at, pane)) = record.ended().zip(record.pane.as_ref()) else { return };
    // A lone command has listed the panes only just before it noticed.
    let is_current = |view: &&ServerView| {
        view.scanned > Some(pane.taken) && (view.scanned > Some(at) || cx.access < Access::Monitor)
    };
    let exited = seen.exits.contains_key(&(pane.server.pid, pane.id));
    record.pane_end =
        pane_end(record, pane, seen.server_of(record).filter(is_current), exited, cx.now);
}

/// Works out whether it went down with its server.
pub fn follow_ending(
    record: &mut Record,
    is_resumable: bool,
    seen: &Observations,
    cx: &RoundContext,
) {
    let Some(at) = record.ended() else { return };
    let cli = record.cli.as_ref().filter(|_| cx.age(at) < cx.settings.keep);
    let Some((cli, pane)) = cli.zip(record.pane.as_ref()) else {
        record.ending = record.ending.filter(|&own| own == Ending::Killed).or(Some(Ending::Alone));
        return;
    };
    if matches!(record.ending, Some(Ending::Alone | Ending::Killed)) {
        return;
    }
    // The first release noted only this much.
    if record.ending.is_none()
        && !is_resumable
        && record.pane_end.is_some_and(|end| end != PaneEnd::Killed)
    {
        record.ending = Some(Ending::Alone);
        return;
    }
    let last = seen.events.of(record).and_then(Conversation::latest);
    // A server that is told to end closes all its panes at once.
    let outlives = |view: &ServerView| {
        let is_later = view.scanned > Some(at)
            || cx.access < Access::Monitor
            || view.closed.contains_key(&pane.id);
        is_later && !view.panes.is_empty()
    };
    let found = Circumstances {
        ago: cx.age(at),
        has_quit: last.is_some_and(|event| event.quit && event.at >= cli.started),
        is_resumable,
        server_runs: process::is_alive(pane.server),
        was_outlived: seen.server_of(record).is_some_and(outlives),
        has_rebooted: os::uptime() < cx.age(at),
    };
    record.ending = match Ending::judge(record.ending, found) {
        // A command does not stay to see whether the machine goes down.
        Some(Ending::BeforeServer) if cx.access < Access::Monitor => Some(Ending::Alone),
        judged => judged,
    };
}

/// Gives an automatic name up once another agent has it, so that no list has it twice.
pub fn rename_lapsed(registry: &mut Registry) {
    let (mut lapsed, others): (Vec<_>, Vec<_>) =
        registry.agents.iter_mut().partition(|record| record.has_lapsed());
    let mut taken: HashSet<_> = others.iter().map(|record| record.name.clone()).collect();
    lapsed.sort_by_key(|record| Reverse(record.created));
    lapsed.retain(|record| !taken.insert(record.name.clone()));
    for record in lapsed {
        let mut names = (1..).map(|number| record.name.ended(number));
        record.name = names.find(|name| taken.insert(name.clone())).unwrap_or(record.name.clone());
    }
}

/// `listed` is its server, if that has listed its panes since the agent ended.
fn pane_end(
    record: &Record,
    pane: &PaneRef,
    listed: Option<&ServerView>,
    exited: bool,
    now: Time,
) -> Option<PaneEnd> {
    let known = match record.pane_end {
        None | Some(PaneEnd::Killed) if exited => Some(PaneEnd::ClosedItself),
        Some(PaneEnd::ClosedLater | PaneEnd::Killed) => return record.pane_end,
        other => other,
    };
    if !process::is_alive(pane.server) {
        return Some(known.map_or(PaneEnd::Killed, |_| PaneEnd::ClosedLater));
    }
    let Some(view) = listed else { return known };
    match (known, view.panes.get(&pane.id)) {
        // Otherwise tmux is about to close it.
        (None, Some(open)) => (open.pane.dead || open.root.is_some()).then_some(PaneEnd::StillOpen),
        (Some(PaneEnd::StillOpen), None) => Some(PaneEnd::ClosedLater),
        (None, None) => match view.closed.get(&pane.id) {
            Some(&closed) => (age(closed, now) >= HOOK_LAG).then_some(PaneEnd::Killed),
            // With no hook to tell, a shell does not end because its child has.
            None if record.process() != Some(pane.root) => Some(PaneEnd::ClosedLater),
            None => Some(PaneEnd::ClosedItself),
        },
        _ => known,
    }
}

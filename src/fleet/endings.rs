//! What follows an agent's end: what became of its pane, and of its name.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use super::view::View;
use super::{Access, Fleet};
use crate::model::registry::PaneEnd;
use crate::model::{PaneId, PaneRef, Presence, Record, Time, age};
use crate::os::process;

/// tmux runs its `pane-exited` hook within this time of closing a pane.
const HOOK_LAG: Duration = Duration::from_secs(1);

impl Fleet {
    /// tmux has closed a pane because its process ended.
    pub fn hear_exit(&mut self, server: u32, pane: PaneId, now: Time) {
        self.exits.retain(|_, heard| age(*heard, now) < Duration::from_secs(120));
        self.exits.insert((server, pane), now);
    }

    pub(super) fn follow_pane_ends(&mut self, now: Time) {
        for record in &mut self.registry.agents {
            let (Presence::Gone(at), Some(pane)) = (record.presence, &record.pane) else {
                continue;
            };
            let view = self.views.get_mut(&pane.server);
            let exited = self.exits.contains_key(&(pane.server.pid, pane.id));
            let is_current = |view: &View| view.scanned > Some(at) || self.access < Access::Monitor;
            let listed = view.as_deref().filter(|v| v.scanned > Some(pane.taken) && is_current(v));
            record.pane_end = pane_end(record, pane, listed, exited, now);
            if let Some(view) = view {
                view.outdated |= record.awaits_pane_end(now);
            }
        }
    }

    /// Gives an automatic name up once another agent has it, so that no list has it twice.
    pub(super) fn rename_lapsed(&mut self) {
        let (mut lapsed, others): (Vec<_>, Vec<_>) =
            self.registry.agents.iter_mut().partition(|record| record.has_lapsed());
        let mut taken: HashSet<_> = others.iter().map(|record| record.name.clone()).collect();
        lapsed.sort_by_key(|record| Reverse(record.created));
        lapsed.retain(|record| !taken.insert(record.name.clone()));
        for record in lapsed {
            let mut names = (1..).map(|number| record.name.ended(number));
            record.name =
                names.find(|name| taken.insert(name.clone())).unwrap_or(record.name.clone());
        }
    }
}

/// `listed` is its server, if that has listed its panes since the agent ended.
fn pane_end(
    record: &Record,
    pane: &PaneRef,
    listed: Option<&View>,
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

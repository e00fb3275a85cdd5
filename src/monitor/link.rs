//! The monitor's line to one tmux server.
//!
//! Each server has its own thread, so that one that hangs delays no other. At most one call is
//! under way, and whatever comes up meanwhile goes into the next.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::news::News;
use crate::error::Result;
use crate::fleet::{Fleet, Query, Response, ServerView, panes_to_capture};
use crate::model::{PaneId, ProcessId, Server, SessionId, Time, age};
use crate::render::{Theme, segment};
use crate::store::{Store, servers};
use crate::tmux::push::{self, Variables};
use crate::tmux::{Client, Options, Script, plugin, script};

/// Windows often open in bursts, and one list of panes covers them all.
const BETWEEN_SCANS: Duration = Duration::from_millis(200);
/// tmux serves nobody else during a call. If more panes than this are printing, they take turns.
const SCREENS_PER_CALL: usize = 100;

enum Job {
    /// A call is about to follow, so its tmux can be started.
    Prepare,
    Call(Script, Query),
}

pub(super) struct Link {
    server: ProcessId,
    jobs: Sender<Job>,
    is_busy: bool,
    is_prepared: bool,
    last_scan: Option<Time>,
    /// What the server's variables hold. `None` after a failed call, which may have half worked.
    pushed: Option<Variables>,
    theme: Theme,
    undrawn: bool,
    renew: bool,
    capture: bool,
    /// Panes whose first capture has been asked for this second.
    tried: BTreeSet<PaneId>,
    clients: bool,
    /// A scan is wanted, but was put off.
    behind: bool,
    /// The sessions, and the time of the list of panes that they are from.
    sessions: (BTreeSet<SessionId>, Option<Time>),
}

impl Link {
    pub fn open(server: &Server, store: &Store, news: Sender<News>) -> Self {
        let (jobs, queue) = mpsc::channel();
        let (own, store) = (server.clone(), store.clone());
        thread::spawn(move || {
            let mut started = None;
            for job in queue {
                let Job::Call(script, query) = job else {
                    // If this fails, the call tries again and says why.
                    started = script::start(&own).ok();
                    continue;
                };
                let script = script.through(started.take());
                let reply = query.run(script, &own).and_then(|reply| repair(reply, &own, &store));
                if news.send(News::Answered(own.process, Box::new(reply))).is_err() {
                    break;
                }
            }
        });
        Self {
            server: server.process,
            jobs,
            is_busy: false,
            is_prepared: false,
            last_scan: None,
            pushed: None,
            theme: Theme::default(),
            undrawn: true,
            renew: true,
            capture: false,
            tried: BTreeSet::new(),
            clients: false,
            behind: false,
            sessions: Default::default(),
        }
    }

    /// Has the next call read everything, check the plugin, and renew the segment's deadline.
    pub fn renew(&mut self) {
        self.renew = true;
    }

    pub fn tick(&mut self) {
        self.capture = true;
    }

    pub fn ask_for_clients(&mut self) {
        self.clients = true;
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    pub fn is_behind(&self) -> bool {
        self.behind
    }

    /// Has tmux start up during the fold, if that is all but sure to change the status line.
    pub fn prepare(&mut self, fleet: &Fleet) {
        let view = fleet.observer.seen().servers.get(&self.server);
        let has_news = |view: &ServerView| view.has_news || fleet.far_rows.has_news();
        if view.is_some_and(|view| has_news(view) && view.loaded && view.fault.is_none())
            && !(self.is_busy || self.is_prepared)
        {
            self.is_prepared = self.jobs.send(Job::Prepare).is_ok();
        }
    }

    /// Makes one call with everything that is wanted, if anything is or a tmux is waiting. True if
    /// it changes the status line.
    pub fn call(&mut self, fleet: &mut Fleet, now: Time) -> bool {
        let Some(view) =
            fleet.observer.seen().servers.get(&self.server).filter(|_| !self.is_busy())
        else {
            return false;
        };
        // A server that has failed is tried again once a second, with everything.
        if view.fault.is_some() {
            if !self.capture && !self.renew {
                return false;
            }
            self.renew = true;
        }
        self.follow_sessions(view);
        let rested = self.last_scan.is_none_or(|at| at > now || age(at, now) >= BETWEEN_SCANS);
        self.behind = view.outdated && !rested;
        let query = Query {
            panes: self.renew || view.outdated && rested,
            options: self.renew,
            ..self.choose_screens(fleet, view, now)
        };
        let mut script = Script::new();
        let has_changed = view.loaded && self.push(&mut script, fleet, view, now);
        if view.loaded && self.renew {
            Options::ask_for_sessions(&mut script, self.sessions.0.iter().copied());
        }
        let wanted = self.clients || self.is_prepared || !script.is_empty() || !query.is_empty();
        (self.renew, self.capture, self.clients, self.is_prepared) = Default::default();
        if query.panes {
            self.last_scan = Some(now);
        }
        if wanted {
            fleet.observer.note_call(self.server, &query, now);
            self.is_busy = self.jobs.send(Job::Call(script, query)).is_ok();
        }
        has_changed
    }

    /// Notes an answer, before the fleet takes it in.
    pub fn finish(&mut self, view: Option<&ServerView>, response: &Result<Response>) {
        self.is_busy = false;
        let Ok(Response { options, clients, .. }) = response else { return self.pushed = None };
        if let Some(options) = options {
            (self.pushed, self.theme) = (Some(Variables::found(options)), Theme::of(options));
        }
        // A client that has just attached may have drawn its line before the last push.
        let is_known = |client: &Client| {
            view.iter().flat_map(|view| &view.clients).any(|own| own.name == client.name)
        };
        self.undrawn |= !clients.iter().all(is_known);
    }

    /// A new session may come with a status line of its own.
    fn follow_sessions(&mut self, view: &ServerView) {
        let (known, listed) = &self.sessions;
        if *listed != view.scanned {
            let links = view.panes.values().flat_map(|watched| &watched.pane.links);
            let sessions: BTreeSet<_> = links.map(|link| link.session).collect();
            self.renew |= view.loaded && listed.is_some() && !sessions.is_subset(known);
            self.sessions = (sessions, view.scanned);
        }
    }

    fn choose_screens(&mut self, fleet: &Fleet, view: &ServerView, now: Time) -> Query {
        let captured = |pane: &PaneId| view.panes[pane].activity.captured;
        // A pane that has never been captured, or whose agent has just spoken, does not wait.
        let is_urgent = |pane: &PaneId| view.capture_now.contains(pane) || captured(pane).is_none();
        let mut screens = panes_to_capture(
            fleet.observer.seen(),
            view,
            fleet.roster.registry().agents.iter(),
            now,
        );
        let is_due =
            |pane: &PaneId| self.capture && (!view.panes[pane].is_put_off || is_urgent(pane));
        screens.retain(|pane| is_due(pane) || !self.tried.contains(pane) && is_urgent(pane));
        screens.sort_by_key(|pane| (!is_urgent(pane), captured(pane)));
        let new = screens.partition_point(|pane| captured(pane).is_none());
        screens.truncate(new.max(SCREENS_PER_CALL));
        if self.capture {
            self.tried.clear();
        }
        self.tried.extend(&screens[..new]);
        Query { screens, bare: new > SCREENS_PER_CALL, ..Query::default() }
    }

    fn push(&mut self, script: &mut Script, fleet: &Fleet, view: &ServerView, now: Time) -> bool {
        let mut changed = false;
        if let Some(pushed) = self.pushed.as_mut().filter(|_| fleet.is_ready) {
            let wanted =
                Variables::wanted(&segment::display(&fleet.snapshot, &view.server, &self.theme));
            changed = *pushed != wanted;
            pushed.change_to(&wanted, script);
            *pushed = wanted;
        }
        if self.renew {
            push::renew_lease(script, now);
        }
        // After a death or a long sleep the line says `belfry down` until it is drawn again.
        self.undrawn |= changed || view.scanned.is_none_or(|at| age(at, now) > push::LEASE);
        if view.scanned.is_some()
            && (changed || self.renew || self.capture)
            && std::mem::take(&mut self.undrawn)
        {
            push::redraw(script, &view.clients);
        }
        changed
    }
}

/// Puts back whatever a reload of tmux's configuration has removed.
fn repair(mut reply: Response, server: &Server, store: &Store) -> Result<Response> {
    let is_loaded = || {
        servers::read(store, server.process).map(|known| known.is_some_and(|k| k.launch.is_some()))
    };
    if reply.options.as_ref().is_some_and(|options| !plugin::is_whole(options, &store.doorbell()))
        && is_loaded()?
    {
        // Asked again under the lock, since `stop` may be taking the plugin out.
        let _lock = store.lock_plugin()?;
        if is_loaded()? {
            plugin::load(server, &store.doorbell())?;
            reply.options = Some(Options::read(server)?);
        }
    }
    Ok(reply)
}

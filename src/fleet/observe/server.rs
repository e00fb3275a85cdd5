//! What is known of one tmux server and its panes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::activity::Activity;
use super::bells::Bells;
use super::process_scan::ProcessScan;
use super::query::{Query, Response};
use crate::agents::Profiles;
use crate::error::{Error, Result};
use crate::model::{PaneId, Place, Server, Time, WindowId, age};
use crate::os::process::{self, Tree};
use crate::os::{self, Process, place};
use crate::tmux::{Client, Options, Pane, Script};

/// Nothing waits for a server that takes longer than this.
const SLOW: Duration = Duration::from_millis(1500);
/// How long the end of a pane is remembered.
pub const LATELY: Duration = Duration::from_secs(120);

pub struct ServerView {
    pub server: Server,
    /// The plugin is loaded, so the server rings the doorbell and shows the segment.
    pub loaded: bool,
    pub panes: BTreeMap<PaneId, WatchedPane>,
    pub clients: Vec<Client>,
    pub options: Options,
    /// When the last good list of panes was asked for.
    pub scanned: Option<Time>,
    /// The last call failed: what is here may be out of date, but nothing has "gone".
    pub fault: Option<Error>,
    /// A fresh list of panes is needed.
    pub outdated: bool,
    /// Panes to capture without waiting for the next second.
    pub capture_now: BTreeSet<PaneId>,
    /// Since the last call, an agent here has begun or ended a turn, or asked something.
    pub has_news: bool,
    /// The panes that have closed lately, while the plugin's hooks were there to say why.
    pub closed: HashMap<PaneId, Time>,
    /// When the call that is under way began.
    calling: Option<Time>,
    pub(super) bells: Bells,
}

pub struct WatchedPane {
    pub pane: Pane,
    /// `None` in a dead pane, and in one that shows another host's.
    pub root: Option<Process>,
    pub place: Option<Place>,
    pub activity: Activity,
    pub scan: ProcessScan,
    /// Its agent's hooks or own status file would tell of a change, so most seconds it is put off.
    pub would_tell: bool,
    pub is_put_off: bool,
    /// A screen that has yet to be read.
    pub(super) capture: Option<Capture>,
    /// When `pane` was asked for.
    described: Time,
}

pub(super) struct Capture {
    pub text: String,
    pub drawn: Time,
    pub at: Time,
}

impl WatchedPane {
    pub fn may_have_changed(&self, now: Time) -> bool {
        !self.is_put_off && self.activity.is_lively(now)
    }
}

impl ServerView {
    pub fn new(server: Server) -> Self {
        let (panes, clients, options, capture_now, closed) = Default::default();
        let (scanned, fault, calling) = (None, None, None);
        Self {
            bells: Bells::new(server.process.pid),
            server,
            loaded: false,
            panes,
            clients,
            options,
            scanned,
            fault,
            outdated: true,
            capture_now,
            has_news: false,
            closed,
            calling,
        }
    }

    pub fn note_call(&mut self, query: &Query, now: Time) {
        self.capture_now.clear();
        self.has_news = false;
        self.outdated &= !query.panes;
        self.calling = Some(now);
    }

    pub fn is_slow(&self, now: Time) -> bool {
        self.calling.is_some_and(|since| age(since, now) > SLOW)
    }

    pub fn awaits_screen(&self, pane: PaneId, now: Time) -> bool {
        self.scanned.is_some_and(|listed| age(listed, now) < SLOW)
            && self.panes.get(&pane).is_some_and(|watched| watched.activity.captured.is_none())
    }

    /// Takes in an answer. True if it may have changed who is where.
    pub fn absorb(&mut self, response: Result<Response>, now: Time) -> bool {
        self.calling = None;
        let Ok(reply) = response.map_err(|error| self.fault = Some(error)) else { return false };
        self.clients = reply.clients;
        if let Some(options) = reply.options {
            self.options = options;
        }
        let listed = reply.panes.is_some();
        if let Some(panes) = reply.panes {
            self.closed.retain(|_, closed| age(*closed, now) < LATELY);
            let gone = self.panes.extract_if(.., |id, _| !panes.contains_key(id));
            self.closed.extend(gone.filter(|_| self.loaded).map(|(id, _)| (id, now)));
            let mut places = HashMap::new();
            let panes = Vec::from_iter(panes.into_values());
            let roots = os::map_on_all_cores(&panes, |pane| {
                Process::read(pane.pid).filter(|_| !pane.dead && pane.shows.is_none())
            });
            for (pane, root) in panes.into_iter().zip(roots) {
                let find = |folder: &std::path::PathBuf| {
                    places.entry(folder.clone()).or_insert_with(|| place::of(folder)).clone()
                };
                let place = pane.folder.as_ref().map(find);
                self.note_flag(&pane, now);
                self.list(pane, root, place, reply.asked);
            }
            (self.scanned, self.fault) = (Some(reply.asked), None);
        }
        for (pane, screen) in reply.screens {
            self.capture(pane, screen, reply.asked, now);
        }
        for (pane, text) in reply.bare_screens {
            let Some(watched) = self.panes.get_mut(&pane) else { continue };
            let drawn = watched.activity.compare(&watched.pane, &text, reply.asked, now);
            watched.capture = Some(Capture { text, drawn, at: reply.asked });
        }
        listed
    }

    /// Whether a person has this pane in front of them.
    pub fn is_in_view(&self, pane: PaneId) -> bool {
        self.people().any(|client| client.focused && client.pane == pane)
    }

    /// The clients at which a person is known to sit.
    pub fn people(&self) -> impl Iterator<Item = &Client> {
        self.clients.iter().filter(|client| self.fault.is_none() && !client.is_view)
    }

    pub fn panes_in(&self, window: WindowId) -> impl Iterator<Item = &WatchedPane> {
        self.panes.values().filter(move |watched| watched.pane.window == window)
    }

    /// Asks, and waits for the answer.
    pub fn ask(&mut self, query: &Query) {
        if !query.is_empty() && self.fault.is_none() {
            self.absorb(query.run(Script::new(), &self.server), os::now());
        }
    }

    /// Has every pane's program and screen looked at again.
    pub fn forget_screens(&mut self) {
        for watched in self.panes.values_mut() {
            watched.activity.captured = None;
            watched.scan.forget();
        }
    }

    /// Looks into the panes where a program may have started. True if an agent came or went.
    pub fn scan_processes(
        &mut self,
        profiles: &Profiles,
        tree: &Tree,
        everywhere: bool,
        now: Time,
    ) -> bool {
        let due = |w: &&mut WatchedPane| everywhere || !w.scan.is_done || w.may_have_changed(now);
        let scans = self
            .panes
            .values_mut()
            .filter(due)
            .map(|w| w.scan.run(w.root.as_ref(), profiles, tree));
        scans.fold(false, |any, changed| any | changed)
    }

    /// Looks at each pane's terminal, which costs no call to tmux. True if there may be news.
    pub fn probe(&mut self, thoroughly: bool, now: Time) -> bool {
        self.outdated |= !os::has_tty_times() || self.fault.is_some();
        let window_of = |client: &Client| Some(self.panes.get(&client.pane)?.pane.window);
        let (on_show, mut is_lively) =
            (Vec::from_iter(self.clients.iter().filter_map(window_of)), false);
        for watched in self.panes.values_mut() {
            watched.is_put_off =
                watched.would_tell && !thoroughly && !on_show.contains(&watched.pane.window);
            if watched.is_put_off {
                continue;
            }
            watched.activity.probe(&watched.pane, now);
            is_lively |= watched.activity.is_lively(now);
            // No hook tells of a `cd`, or of a dead pane that is started again.
            let moved = |folder| watched.pane.folder.as_ref().is_some_and(|known| *known != folder);
            self.outdated |= watched.activity.is_lively(now)
                && watched.root.as_ref().and_then(Process::foreground_folder).is_some_and(moved);
            self.outdated |=
                watched.root.take_if(|root| !process::pid_exists(root.id.pid)).is_some();
        }
        self.outdated || is_lively
    }

    fn list(&mut self, pane: Pane, root: Option<Process>, place: Option<Place>, asked: Time) {
        let old = self.panes.remove(&pane.id).filter(|old| old.pane.pid == pane.pid);
        let watched = match old {
            Some(old) => {
                WatchedPane { pane, root, place, described: asked, is_put_off: false, ..old }
            }
            None => {
                let (activity, scan) = (Activity::new(&pane, asked), ProcessScan::default());
                WatchedPane {
                    pane,
                    root,
                    place,
                    activity,
                    scan,
                    would_tell: false,
                    is_put_off: false,
                    capture: None,
                    described: asked,
                }
            }
        };
        self.panes.insert(watched.pane.id, watched);
    }

    fn capture(&mut self, pane: Pane, text: String, asked: Time, now: Time) {
        self.note_flag(&pane, now);
        let Some(watched) = self.panes.get_mut(&pane.id) else { return };
        self.outdated |= pane.pid != watched.pane.pid || pane.folder != watched.pane.folder;
        let drawn = watched.activity.compare(&pane, &text, asked, now);
        watched.capture = Some(Capture { text, drawn, at: asked });
        (watched.pane.window_name, watched.pane.window_was_named) =
            (pane.window_name, pane.window_was_named);
        watched.pane.title = pane.title;
        watched.pane.bell_flag = pane.bell_flag;
        watched.described = asked;
    }

    fn note_flag(&mut self, pane: &Pane, now: Time) {
        let known = || self.panes_in(pane.window);
        if pane.bell_flag && !known().any(|watched| watched.pane.bell_flag) {
            let last_down = known().map(|watched| watched.described).max();
            self.bells.see_flag(pane.window, last_down, self.scanned.is_none(), now);
        }
    }
}

//! What is known of one tmux server, and the one call that brings it up to date.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::activity::Activity;
use super::census::Census;
use crate::error::{Error, Result};
use crate::model::{PaneId, Place, Server, Time, WindowId, age};
use crate::os::process::{self, Process};
use crate::os::{self, place};
use crate::tmux::options::Options;
use crate::tmux::panes::{self, Client, Pane};
use crate::tmux::script::Script;

pub struct View {
    pub server: Server,
    /// The plugin is loaded, so the server rings the doorbell and shows the segment.
    pub loaded: bool,
    pub panes: BTreeMap<PaneId, Watched>,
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
    /// The panes that have closed lately, while the plugin's hooks were there to say why.
    pub(super) closed: HashMap<PaneId, Time>,
    /// When each window last rang through the hook.
    pub(super) rung: HashMap<WindowId, Time>,
    /// Windows whose bell flag has risen without the hook, and whether at first sight.
    pub(super) flagged: BTreeMap<WindowId, bool>,
}

pub struct Watched {
    pub pane: Pane,
    /// `None` in a dead pane.
    pub root: Option<Process>,
    pub place: Option<Place>,
    pub activity: Activity,
    pub(super) census: Census,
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

/// What to ask in one call. The clients are always listed.
#[derive(Default)]
pub struct Query {
    pub panes: bool,
    pub options: bool,
    pub screens: Vec<PaneId>,
    /// Their panes have only just been listed, and need not be described again.
    pub bare: bool,
}

pub struct Reply {
    asked: Time,
    panes: Option<BTreeMap<PaneId, Pane>>,
    pub clients: Vec<Client>,
    screens: Vec<(Pane, String)>,
    bare_screens: Vec<(PaneId, String)>,
    pub options: Option<Options>,
}

impl Query {
    pub fn is_empty(&self) -> bool {
        !self.panes && !self.options && self.screens.is_empty()
    }

    /// Runs after whatever `script` holds already.
    pub fn run(&self, mut script: Script, server: &Server) -> Result<Reply> {
        let asked = os::now();
        if self.panes {
            panes::ask_for_panes(&mut script);
        }
        if self.options {
            Options::ask(&mut script);
        }
        if self.bare {
            panes::ask_for_bare_screens(&mut script, &self.screens);
        } else {
            self.screens.iter().for_each(|&pane| panes::ask_for_screen(&mut script, pane));
        }
        panes::ask_for_clients(&mut script);
        let output = script.run(server)?;
        Ok(Reply {
            asked,
            panes: self.panes.then(|| panes::panes(&output)).transpose()?,
            clients: panes::clients(&output),
            screens: panes::screens(&output),
            bare_screens: panes::bare_screens(&output, &self.screens)?,
            options: self.options.then(|| Options::parse(&output)),
        })
    }
}

impl View {
    pub fn new(server: Server) -> Self {
        Self {
            server,
            loaded: false,
            panes: BTreeMap::new(),
            clients: Vec::new(),
            options: Options::default(),
            scanned: None,
            fault: None,
            outdated: true,
            capture_now: BTreeSet::new(),
            closed: HashMap::new(),
            rung: HashMap::new(),
            flagged: BTreeMap::new(),
        }
    }

    /// Takes in a reply. True if it may have changed who is where.
    pub fn absorb(&mut self, reply: Result<Reply>, now: Time) -> bool {
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) => {
                self.fault = Some(error);
                return false;
            }
        };
        self.clients = reply.clients;
        if let Some(options) = reply.options {
            self.options = options;
        }
        let listed = reply.panes.is_some();
        if let Some(panes) = reply.panes {
            self.closed.retain(|_, closed| age(*closed, now).as_secs() < 120);
            let gone = self.panes.extract_if(.., |id, _| !panes.contains_key(id));
            self.closed.extend(gone.filter(|_| self.loaded).map(|(id, _)| (id, now)));
            let mut places = HashMap::new();
            for pane in panes.into_values() {
                let find = |folder: &std::path::PathBuf| {
                    places.entry(folder.clone()).or_insert_with(|| place::of(folder)).clone()
                };
                let place = pane.folder.as_ref().map(find);
                self.list(pane, place, reply.asked);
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
        self.fault.is_none() && self.clients.iter().any(|c| c.focused && c.pane == pane)
    }

    /// Whether any pane may have printed just now.
    pub fn is_lively(&self, now: Time) -> bool {
        self.panes.values().any(|watched| watched.activity.is_lively(now))
    }

    pub fn panes_in(&self, window: WindowId) -> impl Iterator<Item = &Watched> {
        self.panes.values().filter(move |watched| watched.pane.window == window)
    }

    /// Asks, and waits for the answer.
    pub(super) fn ask(&mut self, query: &Query) {
        if !query.is_empty() && self.fault.is_none() {
            self.absorb(query.run(Script::new(), &self.server), os::now());
        }
    }

    /// Has every pane's program and screen looked at again.
    pub(super) fn forget_screens(&mut self) {
        for watched in self.panes.values_mut() {
            watched.activity.captured = None;
            watched.census.repeat();
        }
    }

    /// Looks at each pane's terminal, which costs no call to tmux.
    pub fn probe(&mut self, now: Time) {
        for watched in self.panes.values_mut() {
            watched.activity.probe(&watched.pane, now);
            // No hook tells of a `cd`, or of a dead pane that is started again.
            let moved = |folder| watched.pane.folder.as_ref().is_some_and(|known| *known != folder);
            self.outdated |= watched.activity.is_lively(now)
                && watched.root.as_ref().and_then(Process::foreground_folder).is_some_and(moved);
            self.outdated |=
                watched.root.take_if(|root| !process::pid_exists(root.id.pid)).is_some();
        }
    }

    fn list(&mut self, pane: Pane, place: Option<Place>, asked: Time) {
        self.note_flag(&pane);
        let root = Process::read(pane.pid).filter(|_| !pane.dead);
        let old = self.panes.remove(&pane.id).filter(|old| old.pane.pid == pane.pid);
        let watched = match old {
            Some(old) => Watched { pane, root, place, described: asked, ..old },
            None => {
                let (activity, census) = (Activity::new(&pane, asked), Census::default());
                Watched { pane, root, place, activity, census, capture: None, described: asked }
            }
        };
        self.panes.insert(watched.pane.id, watched);
    }

    fn capture(&mut self, pane: Pane, text: String, asked: Time, now: Time) {
        self.note_flag(&pane);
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

    /// The flag stands in for the hook where `bell-action` or a session's own hook hides it.
    fn note_flag(&mut self, pane: &Pane) {
        let known = || self.panes_in(pane.window);
        if pane.bell_flag && !known().any(|watched| watched.pane.bell_flag) {
            let last_seen = known().map(|watched| watched.described).max();
            if self.rung.get(&pane.window).is_none_or(|&rung| Some(rung) < last_seen) {
                self.flagged.insert(pane.window, last_seen.is_none());
            }
        }
    }
}

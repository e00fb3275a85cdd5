//! The monitor: waits for something to change, folds, and publishes.
//!
//! Events make it quick and a slow rescan makes it right. It keeps nothing that matters only in
//! memory, so it can be killed at any moment.

mod alerts;
mod command;
pub mod launch;
mod link;
mod published;
mod waker;
mod watcher;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use self::alerts::Alerts;
use self::link::Link;
use self::published::Published;
use self::watcher::{Topic, Watcher};
use crate::error::{Error, Result};
use crate::fleet::view::Reply;
use crate::fleet::{Fleet, Powers, Reread};
use crate::model::id::{AgentId, ProcessId};
use crate::model::server::Server;
use crate::model::time::{Time, age};
use crate::os::file::{self, Stamp};
use crate::os::lock::Sole;
use crate::os::{self, process};
use crate::settings::Settings;
use crate::store::Store;
use crate::store::doorbell::{Depth, Ring};

const TICK: Duration = Duration::from_secs(1);
const RESCAN: Duration = Duration::from_secs(30);
const PRUNE: Duration = Duration::from_secs(3600);
/// How soon to look again at a file in mid-write, or to finish what was put off.
const SOON: Duration = Duration::from_millis(100);

pub struct Options {
    /// Exit with the last server that has the plugin.
    pub detached: bool,
    pub projects: Vec<PathBuf>,
    /// A server to watch even if it has not loaded the plugin.
    pub server: Option<Server>,
}

enum Wake {
    Heard(Topic),
    /// `codex queue` has returned.
    Queued(AgentId, Option<Error>),
    Replied(ProcessId, Box<Result<Reply>>),
}

/// What the next round has to look at.
#[derive(Default)]
struct Due {
    doorbell: bool,
    /// Who is where, and what is pending in the store.
    identity: bool,
    folders: BTreeSet<PathBuf>,
    events: BTreeSet<String>,
    /// Everything on disk.
    files: bool,
}

/// A command that is waiting to see its change published.
struct Waiter {
    depth: Depth,
    since: Time,
}

struct Monitor {
    options: Options,
    lock: Sole,
    fleet: Fleet,
    watcher: Watcher,
    links: BTreeMap<ProcessId, Link>,
    wakes: Sender<Wake>,
    due: Due,
    waiters: BTreeMap<PathBuf, Waiter>,
    settings_stamp: Option<Option<Stamp>>,
    /// The first look is complete, so there is something to publish.
    ready: bool,
    published: Published,
    alerts: Alerts,
    /// When each periodic job last ran. `None` makes it due.
    ticked: Option<Time>,
    rescanned: Option<Time>,
    pruned: Option<Time>,
    quitting: bool,
}

/// Runs until it is asked to quit. Fails if another monitor has this state folder.
pub fn run(store: Store, options: Options) -> Result<()> {
    let lock = store.become_monitor()?.ok_or_else(|| {
        Error::failed(format!("a monitor is already running for {}", store.root().display()))
            .hint("`belfry stop` ends it")
    })?;
    // Anything meant for an earlier monitor is not meant for this one.
    file::remove(&store.doorbell().join("quit"))?;
    let (wakes, woken) = mpsc::channel();
    let mut fleet = Fleet::new(store, Settings::default(), Powers::Monitor);
    fleet.extra_projects.clone_from(&options.projects);
    fleet.load_memory()?;
    let monitor = Monitor {
        options,
        lock,
        alerts: Alerts::new(&fleet.store),
        fleet,
        watcher: Watcher::new(wakes.clone()),
        links: BTreeMap::new(),
        wakes,
        due: Due::default(),
        waiters: BTreeMap::new(),
        settings_stamp: None,
        ready: false,
        published: Published::default(),
        ticked: None,
        rescanned: None,
        pruned: None,
        quitting: false,
    };
    monitor.run(&woken)
}

/// Standard error may be a file on a full disk, which must not end the monitor.
fn log(text: std::fmt::Arguments) {
    writeln!(std::io::stderr(), "{} {text}", os::now().format("%FT%TZ")).ok();
}

/// Whether a periodic job is due, noting that it runs. A clock set back makes it due too.
fn is_due(last: &mut Option<Time>, every: Duration, now: Time) -> bool {
    let due = last.is_none_or(|last| last > now || age(last, now) >= every);
    if due {
        *last = Some(now);
    }
    due
}

impl Monitor {
    fn run(mut self, woken: &Receiver<Wake>) -> Result<()> {
        loop {
            let now = os::now();
            self.take_in(now)?;
            self.publish(now);
            if self.quitting || self.options.detached && !self.has_plugin() {
                return if self.ready { self.published.save(&self.fleet) } else { Ok(()) };
            }
            let busy = self.published.is_behind()
                || self.due.identity
                || self.fleet.is_settling()
                || self.links.values().any(Link::is_behind);
            let until_tick = TICK.saturating_sub(self.ticked.map_or(TICK, |at| age(at, os::now())));
            let until_tick = until_tick.min(self.alerts.patience(os::now()));
            let first = woken.recv_timeout(if busy { until_tick.min(SOON) } else { until_tick });
            for wake in first.into_iter().chain(woken.try_iter()) {
                self.note(wake);
            }
        }
    }

    fn has_plugin(&self) -> bool {
        self.fleet.views.values().any(|view| view.loaded)
    }

    fn note(&mut self, wake: Wake) {
        match wake {
            Wake::Heard(Topic::Doorbell) => self.due.doorbell = true,
            Wake::Heard(Topic::Event(slot)) => drop(self.due.events.insert(slot)),
            Wake::Heard(Topic::Folder(dir)) => {
                self.due.identity = true;
                self.due.folders.insert(dir);
            }
            Wake::Heard(Topic::Anything) => self.rescanned = None,
            Wake::Queued(agent, fault) => {
                self.fleet.note_wake(agent, fault.map(|error| error.message))
            }
            Wake::Replied(server, reply) => {
                // A bell's doorbell must be heard before the flag that the same bell raised.
                self.answer_doorbell(os::now());
                if let Some(link) = self.links.get_mut(&server) {
                    let view = self.fleet.views.get_mut(&server);
                    let now = os::now();
                    let listed = link.finish(view, *reply, now);
                    if listed {
                        self.fleet.take_census(false, now);
                    }
                    self.due.identity |=
                        listed | self.fleet.identify_screens(now) | self.fleet.read_screens();
                }
            }
        }
    }

    /// Reads whatever has changed, or is due to be read again.
    fn take_in(&mut self, now: Time) -> Result<()> {
        if is_due(&mut self.rescanned, RESCAN, now) {
            self.rescan()?;
        }
        if is_due(&mut self.ticked, TICK, now) {
            self.tick(now);
        }
        if std::mem::take(&mut self.due.doorbell) || self.due.files {
            self.answer_doorbell(now);
        }
        self.due.identity |= self.load_settings() || self.fleet.is_settling();
        for slot in std::mem::take(&mut self.due.events) {
            self.due.identity |= self.fleet.load_event(&slot);
        }
        if self.due.files {
            self.fleet.load_kinds();
            self.fleet.load_servers(self.options.server.as_ref());
        }
        // Before tmux's first answer every pane would look unknown.
        let starting = !self.ready && self.is_waiting_for_tmux(Time::UNIX_EPOCH, now);
        if (self.due.identity || self.due.files) && !starting {
            let Due { folders, files, .. } = std::mem::take(&mut self.due);
            let result =
                self.fleet.reconcile(&if files { Reread::All } else { Reread::In(folders) }, now);
            self.fleet.note("store", result.err());
            // A file written before its folder was watched is found by reading it once more.
            self.due.folders = self.watcher.follow(&self.fleet, files);
            self.due.identity = !self.due.folders.is_empty();
            if self.due.folders.contains(&self.fleet.store.events_dir()) {
                self.fleet.load_events();
            }
            self.fleet.note("watcher", self.watcher.fault());
            self.ready = true;
        }
        if self.ready && is_due(&mut self.pruned, PRUNE, now) {
            self.fleet.prune(now);
        }
        Ok(())
    }

    fn rescan(&mut self) -> Result<()> {
        self.due.files = true;
        self.fleet.load_kinds();
        self.fleet.load_mailboxes();
        self.fleet.load_events();
        self.fleet.take_census(true, os::now());
        self.links.values_mut().for_each(Link::renew);
        self.fleet.views.values_mut().for_each(|view| view.outdated = true);
        if !self.lock.is_in_place() {
            self.reclaim()?;
        }
        Ok(())
    }

    /// Sets the state folder up again after someone has deleted it.
    fn reclaim(&mut self) -> Result<()> {
        let store = &self.fleet.store;
        log(format_args!("{} was deleted; writing it again", store.root().display()));
        let lock = store.become_monitor()?;
        self.lock = lock.ok_or_else(|| Error::failed("another monitor has taken over"))?;
        for view in self.fleet.views.values().filter(|view| view.loaded) {
            store.save_server(&launch::loaded(view.server.clone())?)?;
        }
        self.published = Published::default();
        Ok(())
    }

    /// Looks for what no event announces. At rest this is a `stat` and a `kill(0)` for each pane.
    fn tick(&mut self, now: Time) {
        let polling = self.watcher.is_deaf();
        for view in self.fleet.views.values_mut() {
            view.probe(now);
            view.outdated |= os::polling() || view.fault.is_some();
            self.due.files |= !process::pid_exists(view.server.process.pid);
        }
        self.links.values_mut().for_each(Link::tick);
        self.due.files |= polling;
        if polling {
            self.fleet.load_events();
        }
        self.fleet.read_agent_files(now);
        self.fleet.load_kinds();
        self.due.identity |= self.fleet.take_census(false, now);
        self.due.identity |= self.fleet.has_a_death()
            || self.fleet.has_abandoned_mail()
            || self.fleet.has_fault("store");
        if !self.lock.is_in_place() {
            self.rescanned = None;
        }
    }

    fn answer_doorbell(&mut self, now: Time) {
        let rings = self.fleet.store.rings();
        self.fleet.note("doorbell", rings.clone().err());
        for ring in rings.unwrap_or_default() {
            match ring {
                Ring::Bell { server, window, times, at } => {
                    self.fleet.hear_bell(server, window, times, at, now);
                    // tmux 3.2a has no hook for a terminal that loses the focus.
                    self.ask_for_clients(server);
                }
                Ring::Look { server, pane, at } => {
                    self.fleet.hear_visit(server, pane, at);
                    self.ask_for_clients(server);
                }
                Ring::Clients { server } => self.ask_for_clients(server),
                Ring::Panes { server } => {
                    let views = self.fleet.views.values_mut();
                    views
                        .filter(|view| view.server.process.pid == server)
                        .for_each(|view| view.outdated = true);
                }
                Ring::Mail(mailbox) => {
                    self.fleet.load_mailbox(mailbox);
                    self.due.identity |=
                        self.fleet.registry.get(mailbox).is_none_or(|owner| !owner.is_present());
                }
                Ring::Settle { depth, path } if !self.waiters.contains_key(&path) => {
                    self.waiters.insert(path, Waiter { depth, since: now });
                    self.due.files = true;
                    if self.watcher.is_deaf() {
                        self.fleet.load_events();
                    }
                    if depth == Depth::FilesAndTmux {
                        self.links.values_mut().for_each(Link::renew);
                    }
                }
                Ring::Settle { .. } => {}
                Ring::Quit => self.quitting = true,
            }
        }
    }

    fn ask_for_clients(&mut self, server: u32) {
        self.links
            .iter_mut()
            .filter(|(id, _)| id.pid == server)
            .for_each(|(_, link)| link.ask_for_clients());
    }

    /// True if the settings changed. A bad file leaves the last good ones in force.
    fn load_settings(&mut self) -> bool {
        let stamp = Some(Stamp::of(&Settings::path()));
        if std::mem::replace(&mut self.settings_stamp, stamp) == stamp {
            return false;
        }
        let result = Settings::load().map(|settings| self.fleet.settings = settings);
        self.fleet.note("settings", result.err());
        self.due.files = true;
        true
    }

    /// Whether a healthy server has yet to list its panes since a time.
    fn is_waiting_for_tmux(&self, since: Time, now: Time) -> bool {
        self.fleet.views.iter().any(|(id, view)| {
            let hung = self.links.get(id).is_some_and(|link| link.is_slow(now));
            view.fault.is_none() && !hung && view.scanned < Some(since)
        })
    }

    /// The status line comes first, as someone may be looking at it.
    fn publish(&mut self, now: Time) {
        let ready = self.ready;
        let transitions = if ready { self.fleet.evaluate(now) } else { Vec::new() };
        if ready {
            self.alerts.tend(&mut self.fleet, &mut self.links, now);
        }
        self.call_tmux(ready, now);
        if !ready {
            return;
        }
        self.fleet.record(&transitions);
        self.alerts.pass_on(&mut self.fleet, &transitions);
        if self.fleet.react(now) {
            let transitions = self.fleet.evaluate(now);
            self.fleet.record(&transitions);
            self.alerts.pass_on(&mut self.fleet, &transitions);
        }
        waker::wake(&mut self.fleet, &self.wakes, now);
        let is_served = |waiter: &Waiter| {
            let stopping = self.links.keys().any(|id| !self.fleet.views.contains_key(id));
            waiter.depth == Depth::Files
                || !stopping && !self.is_waiting_for_tmux(waiter.since, now)
        };
        let served: Vec<_> = self
            .waiters
            .iter()
            .filter(|(_, waiter)| is_served(waiter))
            .map(|(path, _)| path.clone())
            .collect();
        if !served.is_empty() || self.published.is_due() {
            let result = self.published.save(&self.fleet);
            self.fleet.note("snapshot", result.err());
        }
        for path in served {
            self.waiters.remove(&path);
            // Its command gives up by itself if this fails.
            file::remove(&path).ok();
        }
    }

    fn call_tmux(&mut self, ready: bool, now: Time) {
        self.links.retain(|id, link| self.fleet.views.contains_key(id) || link.is_busy());
        for (&id, view) in &self.fleet.views {
            self.links
                .entry(id)
                .or_insert_with(|| Link::open(&view.server, &self.fleet.store, self.wakes.clone()));
        }
        for link in self.links.values_mut() {
            link.call(&mut self.fleet, ready, now);
        }
    }
}

//! The monitor: waits for something to change, folds, and publishes.
//!
//! Events make it quick and a slow rescan makes it right. It keeps nothing that matters only in
//! memory, so it can be killed at any moment.

mod alerts;
mod clock;
mod command;
mod doorbell;
mod link;
mod published;
mod rounds;
mod upgrade;
mod waker;
mod watcher;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use self::alerts::Alerts;
use self::clock::Clock;
use self::doorbell::Waiter;
use self::link::Link;
use self::published::Published;
use self::rounds::{Due, Rounds};
use self::upgrade::Upgrade;
use self::watcher::{Topic, Watcher};
use crate::error::{Error, Result};
use crate::fleet::view::Reply;
use crate::fleet::{Access, Fleet, Job};
use crate::model::{AgentId, ProcessId, Server, Time};
use crate::os;
use crate::os::file::{self, Stamp};
use crate::os::lock::HeldLock;
use crate::settings::Settings;
use crate::store::Store;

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

struct Monitor {
    options: Options,
    lock: HeldLock,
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
    rounds: Rounds,
    clock: Clock,
    upgrade: Upgrade,
    quitting: bool,
}

/// Runs until it is asked to quit. Fails if another monitor has this state folder.
pub fn run(store: Store, options: Options) -> Result<()> {
    os::be_frugal();
    store.check_formats()?;
    let lock = match store.become_monitor()? {
        Some(lock) => lock,
        // Every command that finds the monitor dead starts one, which is nothing to log.
        None if options.detached => return Ok(()),
        None => {
            let root = store.root().display();
            return Err(Error::failed(format!("a monitor is already running for {root}"))
                .hint("`belfry stop` ends it"));
        }
    };
    // Anything meant for an earlier monitor is not meant for this one.
    file::remove(&store.doorbell().join("quit"))?;
    upgrade::release_claims(&store).unwrap_or_else(|error| log(format_args!("warning: {error}")));
    let (mut monitor, mut woken) = Monitor::new(store, options, lock, Upgrade::new()?)?;
    while monitor.run(&woken)? == Ending::StartAgain {
        let Monitor { fleet, options, lock, upgrade, .. } = monitor;
        (monitor, woken) = Monitor::new(fleet.store, options, lock, upgrade)?;
    }
    Ok(())
}

#[derive(PartialEq, Eq)]
enum Ending {
    Quit,
    StartAgain,
}

/// Standard error may be a file on a full disk, which must not end the monitor.
fn log(text: std::fmt::Arguments) {
    writeln!(std::io::stderr(), "{} {text}", os::now().format("%FT%TZ")).ok();
}

impl Monitor {
    fn new(
        store: Store,
        options: Options,
        lock: HeldLock,
        upgrade: Upgrade,
    ) -> Result<(Self, Receiver<Wake>)> {
        let (wakes, woken) = mpsc::channel();
        let mut fleet = Fleet::new(store, Settings::default(), Access::Monitor);
        fleet.extra_projects.clone_from(&options.projects);
        fleet.load_memory()?;
        let monitor = Self {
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
            rounds: Rounds::default(),
            clock: Clock::read(),
            upgrade,
            quitting: false,
        };
        Ok((monitor, woken))
    }

    fn run(&mut self, woken: &Receiver<Wake>) -> Result<Ending> {
        loop {
            if !self.follow_clock() {
                return Ok(Ending::StartAgain);
            }
            let now = self.clock.now;
            if self.take_in(now)? {
                self.publish(now);
            }
            if self.quitting || self.options.detached && !self.has_plugin() {
                let saved = if self.ready { self.published.save(&self.fleet) } else { Ok(()) };
                return saved.map(|()| Ending::Quit);
            }
            self.upgrade(now);
            let busy = self.published.is_behind()
                || self.due.identity
                || self.fleet.is_settling()
                || self.links.values().any(Link::is_behind);
            let until_tick = self.rounds.patience(os::now()).min(self.alerts.patience(os::now()));
            let first = woken.recv_timeout(if busy { until_tick.min(SOON) } else { until_tick });
            for wake in first.into_iter().chain(woken.try_iter()) {
                self.note(wake);
            }
        }
    }

    fn has_plugin(&self) -> bool {
        self.fleet.views.values().any(|view| view.loaded)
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
        let served = self.served(now);
        if !served.is_empty() {
            self.published.verify(&self.fleet.store);
        }
        if !served.is_empty() || self.published.is_due() {
            let result = self.published.save(&self.fleet);
            self.lock.set_behind(result.is_err());
            self.fleet.note(Job::Snapshot, result.err());
        }
        self.release(served);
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

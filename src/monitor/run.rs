//! The monitor's loop: sleep until something is due, run a round, and carry out its effects.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use super::alerts::Alerts;
use super::clock::Clock;
use super::hosts::Hosts;
use super::link::Link;
use super::log::log;
use super::news::News;
use super::published::Published;
use super::schedule::{Pace, Schedule};
use super::upgrade::{self, Upgrade};
use super::waiters::Waiters;
use super::waker;
use super::watcher::Watcher;
use crate::error::{Error, Result};
use crate::fleet::{Access, Due, Fleet, Job, RoundContext, ServerView};
use crate::launch;
use crate::model::{HostName, ProcessId, Server, Time};
use crate::os::{self, HeldLock, Stamp, file, process};
use crate::settings::Settings;
use crate::store::{Depth, Ring, Store, derived, doorbell, hosts, servers};

/// How soon to look again at a file in mid-write, or to finish what was put off.
const SOON: Duration = Duration::from_millis(100);
/// After this long without a change, the monitor looks less often.
const CALM: Duration = Duration::from_secs(10);

pub struct Options {
    /// Exit with the last server that has the plugin.
    pub detached: bool,
    pub projects: Vec<PathBuf>,
    /// A server to watch even if it has not loaded the plugin.
    pub server: Option<Server>,
}

struct Monitor<'a> {
    lock: &'a mut HeldLock,
    upgrade: &'a mut Upgrade,
    fleet: Fleet,
    due: Due,
    schedule: Schedule,
    watcher: Watcher,
    links: BTreeMap<ProcessId, Link>,
    hosts: Hosts,
    news: Sender<News>,
    waiters: Waiters,
    published: Published,
    alerts: Alerts,
    settings_stamp: Option<Option<Stamp>>,
    has_rung: bool,
    /// The files wait for the status line.
    is_putting_off: bool,
    is_quitting: bool,
}

/// Runs until it is asked to quit. Fails if another monitor has this state folder.
pub fn run(store: Store, options: Options) -> Result<()> {
    os::return_freed_memory();
    derived::check_formats(&store)?;
    let mut lock = match store.become_monitor()? {
        Some(lock) => lock,
        // Every command that finds the monitor dead starts one, which is nothing to log.
        None if options.detached => return Ok(()),
        None => {
            let root = store.root().display();
            return Err(
                failed!("a monitor is already running for {root}").hint("`belfry stop` ends it")
            );
        }
    };
    // Anything meant for an earlier monitor is not meant for this one.
    file::remove(&store.doorbell().join("quit"))?;
    upgrade::release_claims(&store).unwrap_or_else(|error| log(format_args!("warning: {error}")));
    let mut upgrade = Upgrade::new()?;
    // After the clock is set back, no time held in memory is of any use.
    loop {
        let (news, heard) = mpsc::channel();
        let cx = RoundContext::new(store.clone(), Settings::default(), Access::Monitor);
        let (due, schedule, links, waiters, published) = Default::default();
        let mut monitor = Monitor {
            lock: &mut lock,
            upgrade: &mut upgrade,
            fleet: Fleet::new(cx, options.server.clone(), options.projects.clone()),
            due,
            schedule,
            watcher: Watcher::new(news.clone()),
            links,
            hosts: Hosts::default(),
            news,
            waiters,
            published,
            alerts: Alerts::new(&store),
            settings_stamp: None,
            has_rung: true,
            is_putting_off: false,
            is_quitting: false,
        };
        if monitor.run(&heard, options.detached)? {
            return Ok(());
        }
    }
}

impl Monitor<'_> {
    /// True if it was asked to quit, and false if the clock has been set back.
    fn run(&mut self, heard: &Receiver<News>, detached: bool) -> Result<bool> {
        let mut clock = Clock::read();
        // Watched first, so that no event falls between the first reading and the watch.
        self.watcher.follow(&self.fleet, true);
        while clock.follow(&mut self.fleet) {
            self.step(clock.now)?;
            if self.is_quitting || detached && !self.is_needed() {
                return self.published.save(&self.fleet).map(|()| true);
            }
            self.hand_over();
            let is_busy = !self.fleet.is_ready
                || self.due.roster
                || self.published.is_behind()
                || self.is_putting_off
                || self.fleet.observer.is_settling()
                || self.links.values().any(Link::is_behind);
            let patience = self.schedule.patience(os::now()).min(self.alerts.patience(os::now()));
            let first = heard.recv_timeout(if is_busy { patience.min(SOON) } else { patience });
            first.into_iter().chain(heard.try_iter()).for_each(|news| self.note(news));
        }
        Ok(false)
    }

    /// A host that has dialled this one may come back, and its agents must work on meanwhile.
    fn is_needed(&self) -> bool {
        let (servers, store) = (&self.fleet.observer.seen().servers, &self.fleet.cx.store);
        let needs_it = |host: &HostName| !servers.is_empty() || hosts::is_calling(store, host);
        servers.values().any(|view| view.loaded)
            || hosts::callers(store).is_ok_and(|all| all.iter().any(needs_it))
    }

    fn note(&mut self, news: News) {
        self.due.fold = true;
        match news {
            News::Doorbell => self.has_rung = true,
            News::Event(slot) => drop(self.due.events.insert(slot)),
            News::Folder(dir) => {
                self.due.roster = true;
                self.due.folders.insert(dir);
            }
            News::AgentFile => self.due.agent_files = true,
            News::Overflow => {
                log(format_args!("too many files changed at once; reading everything again"));
                self.schedule.rescan_now();
            }
            News::Anything => self.schedule.rescan_now(),
            News::Host(host, report, _taken) => self.fleet.far_rows.take(&host, report),
            News::Woken(agent, fault) => self.fleet.mail.note_wake(agent, fault),
            News::Answered(server, response) => {
                // The doorbell may say why a pane has gone from the list.
                self.has_rung = true;
                let view = self.fleet.observer.seen().servers.get(&server);
                self.links.entry(server).and_modify(|link| link.finish(view, &response));
                self.due.responses.push((server, *response));
            }
        }
    }

    fn step(&mut self, now: Time) -> Result<()> {
        let mut due = std::mem::take(&mut self.due);
        self.gather(&mut due, now)?;
        self.fleet.observe(&mut due);
        // An agent's news always makes a fold due, so the call follows in this step.
        self.links.values_mut().for_each(|link| link.prepare(&self.fleet));
        let effects = self.fleet.conclude(&due);
        let now = self.fleet.cx.now;
        if effects.is_some() {
            self.alerts.update(&self.fleet, &mut self.links, now);
        }
        // The status line comes first, as someone may be looking at it.
        let is_drawing = (effects.is_some() || !self.fleet.is_ready) && self.call_tmux(now);
        if due.roster && self.fleet.is_ready {
            // A file written before its folder was watched is found by reading it once more.
            self.due.folders = self.watcher.follow(&self.fleet, due.files);
            self.due.roster = !self.due.folders.is_empty();
            self.due.all_events = self.due.folders.contains(&self.fleet.cx.store.events_dir());
            self.fleet.cx.note(Job::Watcher, self.watcher.fault());
        }
        self.hosts.follow(&self.fleet, &due, effects.is_some(), &self.news);
        if let Some(effects) = effects {
            self.alerts.pass_on(&self.fleet, &effects.transitions);
            waker::wake(&mut self.fleet, effects.wakes, &self.news);
            // Writing would take a core from tmux, so it waits for the answer, or a moment. A near
            // host's status line is drawn from these files.
            let store = &self.fleet.cx.store;
            let can_wait = is_drawing
                && !self.is_putting_off
                && self.waiters.is_empty()
                && hosts::callers(store).is_ok_and(|all| all.is_empty());
            (self.is_putting_off, self.due.fold) = (can_wait, self.due.fold || can_wait);
            if !can_wait {
                self.publish(now);
            }
        }
        if due.thoroughly {
            os::trim_memory();
        }
        Ok(())
    }

    /// Adds what the clock, the doorbell and the settings make due.
    fn gather(&mut self, due: &mut Due, now: Time) -> Result<()> {
        let prune_every = self.fleet.is_ready.then(|| self.fleet.cx.settings.prune_every());
        self.schedule.add_to(due, self.pace(now), prune_every, now);
        if due.tick && !self.lock.is_in_place() {
            self.schedule.rescan_now();
        }
        if self.schedule.add_rescan(due, now) {
            self.links.values_mut().for_each(Link::renew);
        }
        if due.rescan {
            self.reclaim()?;
        }
        if due.tick {
            self.links.values_mut().for_each(Link::tick);
            self.watcher.glance(now);
        }
        due.files |= self.load_settings() || due.tick && self.watcher.is_deaf();
        if std::mem::take(&mut self.has_rung) || due.files {
            self.answer_doorbell(due, now);
        }
        if due.files {
            due.all_events |= self.watcher.is_deaf();
            self.upgrade.look();
            self.fleet.cx.note(Job::LostServers, self.restore_servers(servers::has_lost).err());
        }
        Ok(())
    }

    fn pace(&self, now: Time) -> Pace {
        let is_quiet = self.published.memory_has_stood_for(CALM)
            && !self.published.is_behind()
            && self.waiters.is_empty()
            && self.alerts.patience(now) > CALM;
        // Among agents at rest, nothing follows from a change such as falling silent.
        let holds = |pace: &Pace| *pace == Pace::Still || self.published.has_stood_for(CALM);
        is_quiet.then(|| Pace::of(&self.fleet)).filter(holds).unwrap_or(Pace::Busy)
    }

    fn answer_doorbell(&mut self, due: &mut Due, now: Time) {
        let rings = doorbell::take_rings(&self.fleet.cx.store);
        self.fleet.cx.note(Job::Doorbell, rings.clone().err());
        due.rings = rings.unwrap_or_default();
        for ring in &due.rings {
            match *ring {
                // tmux 3.2a has no hook for a terminal that loses the focus.
                Ring::Bell { server, .. }
                | Ring::Look { server, .. }
                | Ring::Clients { server } => {
                    let links = self.links.iter_mut().filter(|(id, _)| id.pid == server);
                    links.for_each(|(_, link)| link.ask_for_clients());
                }
                Ring::Settle { depth, ref path } if self.waiters.add(path, depth, now) => {
                    due.files = true;
                    if depth == Depth::FilesAndTmux {
                        self.links.values_mut().for_each(Link::renew);
                    }
                }
                Ring::Quit => self.is_quitting = true,
                _ => {}
            }
        }
    }

    /// True if the settings changed. A bad file leaves the last good ones in force.
    fn load_settings(&mut self) -> bool {
        let stamp = Some(Stamp::of(&Settings::path()));
        let has_changed = std::mem::replace(&mut self.settings_stamp, stamp) != stamp;
        if has_changed {
            let result = Settings::load().map(|settings| self.fleet.cx.settings = settings);
            self.fleet.cx.note(Job::Settings, result.err());
        }
        has_changed
    }

    /// Sets the state folder up again if someone has deleted it.
    fn reclaim(&mut self) -> Result<()> {
        let store = &self.fleet.cx.store;
        // If this fails, the next tick tries again, and the store's own warning gives the cause.
        let Some(Ok(lock)) = (!self.lock.is_in_place()).then(|| store.become_monitor()) else {
            return Ok(());
        };
        log(format_args!("{} was deleted; writing it again", store.root().display()));
        // A command may have noted a server meanwhile, as one without the plugin.
        let restored = self.restore_servers(|store, id| !servers::was_stopped(store, id));
        self.fleet.cx.note(Job::LostServers, restored.err());
        let Some(lock) = lock else { return Err(self.give_way()) };
        (*self.lock, self.published) = (lock, Published::default());
        Ok(())
    }

    /// A monitor that has started in the empty folder knows none of the names and states.
    fn give_way(&mut self) -> Error {
        let mut due = Due::default();
        due.rescan();
        self.fleet.round(&mut due);
        doorbell::await_monitor(&self.fleet.cx.store, Depth::FilesAndTmux);
        failed!("another monitor has taken over")
    }

    /// Writes the files of servers that have the plugin, where they have been lost.
    fn restore_servers(&self, is_lost: fn(&Store, ProcessId) -> bool) -> Result<()> {
        let store = &self.fleet.cx.store;
        for ServerView { server, loaded, .. } in self.fleet.observer.seen().servers.values() {
            if *loaded && process::is_alive(server.process) && is_lost(store, server.process) {
                servers::save(store, &launch::loaded(server.clone())?)?;
            }
        }
        Ok(())
    }

    /// True if a status line is being changed.
    fn call_tmux(&mut self, now: Time) -> bool {
        let servers = &self.fleet.observer.seen().servers;
        self.links.retain(|id, link| servers.contains_key(id) || link.is_busy());
        for (&id, view) in servers {
            self.links.entry(id).or_insert_with(|| {
                Link::open(&view.server, &self.fleet.cx.store, self.news.clone())
            });
        }
        self.links.values_mut().fold(false, |any, link| link.call(&mut self.fleet, now) | any)
    }

    /// Writes the files that commands read, and lets the commands that wait for that go on.
    fn publish(&mut self, now: Time) {
        let Fleet { cx, observer, .. } = &self.fleet;
        let is_stopping = self.links.keys().any(|id| !observer.seen().servers.contains_key(id));
        let served = self
            .waiters
            .take_served(|since| !is_stopping && !observer.is_awaiting_tmux(since, now));
        if !served.is_empty() {
            self.published.verify(&cx.store);
        }
        if !served.is_empty() || self.published.is_due() {
            let result = self.published.save(&self.fleet);
            self.lock.set_behind(result.is_err());
            cx.note(Job::Snapshot, result.err());
        }
        // A command gives up by itself if this fails.
        served.iter().for_each(|path| drop(file::remove(path)));
    }

    /// Becomes a newer belfry, at a moment at which no command or call to tmux would be cut off.
    fn hand_over(&mut self) {
        let (fleet, servers) = (&self.fleet, &self.fleet.observer.seen().servers);
        let is_slow = |id| servers.get(id).is_none_or(|view| view.is_slow(fleet.cx.now));
        let is_calling = self.links.iter().any(|(id, link)| link.is_busy() && !is_slow(id));
        if !is_calling && fleet.is_ready && self.waiters.is_empty() {
            self.upgrade.attempt(|| self.published.save(fleet));
        }
        fleet.cx.note(Job::Upgrade, self.upgrade.fault());
    }
}

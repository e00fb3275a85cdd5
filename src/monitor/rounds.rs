//! Decides what each round reads: what an event has named, and what is due by the clock.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::link::Link;
use super::published::Published;
use super::watcher::Topic;
use super::{Monitor, Wake, log};
use crate::error::{Error, Result};
use crate::fleet::{Job, Reread};
use crate::launch;
use crate::model::{Row, Time, age};
use crate::os::file::Stamp;
use crate::os::{self, process};
use crate::settings::Settings;
use crate::store::servers;

const TICK: Duration = Duration::from_secs(1);
const RESCAN: Duration = Duration::from_secs(30);
/// After this long without a change, the passing of time alone is looked into less often.
const CALM: Duration = Duration::from_secs(10);
const CALM_FOLD: Duration = Duration::from_secs(5);

/// What the next round has to look at.
#[derive(Default)]
pub(super) struct Due {
    /// Something has happened, so the fleet has to be folded again.
    news: bool,
    doorbell: bool,
    /// Who is where, and what is pending in the store.
    pub identity: bool,
    folders: BTreeSet<PathBuf>,
    events: BTreeSet<String>,
    /// Everything on disk.
    pub files: bool,
}

/// When each periodic job last ran. `None` makes it due.
#[derive(Default)]
pub(super) struct Rounds {
    ticked: Option<Time>,
    rescanned: Option<Time>,
    folded: Option<Time>,
    looked_closely: Option<Time>,
    pruned: Option<Time>,
}

impl Rounds {
    /// How long the loop may sleep.
    pub fn patience(&self, now: Time) -> Duration {
        TICK.saturating_sub(self.ticked.map_or(TICK, |at| age(at, now)))
    }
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
    pub(super) fn note(&mut self, wake: Wake) {
        self.due.news = true;
        match wake {
            Wake::Heard(Topic::Doorbell) => self.due.doorbell = true,
            Wake::Heard(Topic::Event(slot)) => drop(self.due.events.insert(slot)),
            Wake::Heard(Topic::Folder(dir)) => {
                self.due.identity = true;
                self.due.folders.insert(dir);
            }
            Wake::Heard(Topic::Overflow) => {
                log(format_args!("too many files changed at once; reading everything again"));
                self.rounds.rescanned = None;
            }
            Wake::Heard(Topic::Anything) => self.rounds.rescanned = None,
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

    /// Reads whatever has changed, or is due to be read again. True if a fold is called for.
    pub(super) fn take_in(&mut self, now: Time) -> Result<bool> {
        if is_due(&mut self.rounds.rescanned, RESCAN, now) {
            self.rescan()?;
        }
        if is_due(&mut self.rounds.ticked, TICK, now) {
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
            self.upgrade.look();
            self.fleet.load_kinds();
            self.fleet.note(Job::LostServers, self.restore_servers().err());
            self.fleet.restore_events();
            self.fleet.load_servers(self.options.server.as_ref());
        }
        let news = std::mem::take(&mut self.due.news) || self.due.identity || self.due.files;
        // Before tmux's first answer every pane would look unknown.
        let starting = !self.ready && self.is_waiting_for_tmux(Time::UNIX_EPOCH, now);
        if (self.due.identity || self.due.files) && !starting {
            let Due { folders, files, .. } = std::mem::take(&mut self.due);
            let result =
                self.fleet.reconcile(&if files { Reread::All } else { Reread::In(folders) }, now);
            self.fleet.note(Job::Store, result.err());
            // A file written before its folder was watched is found by reading it once more.
            self.due.folders = self.watcher.follow(&self.fleet, files);
            self.due.identity = !self.due.folders.is_empty();
            if self.due.folders.contains(&self.fleet.store.events_dir()) {
                self.fleet.load_events();
            }
            self.fleet.note(Job::Watcher, self.watcher.fault());
            self.ready = true;
        }
        if self.ready && is_due(&mut self.rounds.pruned, self.fleet.settings.prune_every(), now) {
            // So that the agents that have ended are dropped too.
            self.due.identity = true;
            self.fleet.prune(now);
        }
        Ok(is_due(&mut self.rounds.folded, CALM_FOLD, now) || news || !self.is_calm(now))
    }

    /// Whether nothing is about to happen by the clock, such as a worker falling SILENT.
    fn is_calm(&self, now: Time) -> bool {
        let may_fall_silent = |row: &Row| row.state.is_busy() && row.pane.is_some() && !row.silent;
        self.published.has_stood_for(CALM)
            && self.waiters.is_empty()
            && self.alerts.patience(now) > CALM
            && !self.fleet.snapshot.agents.iter().any(|agent| may_fall_silent(&agent.row))
    }

    fn rescan(&mut self) -> Result<()> {
        self.due.files = true;
        self.fleet.load_kinds();
        self.fleet.load_mailboxes();
        self.fleet.load_events();
        self.fleet.doubt_bindings();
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
        let lock = match store.become_monitor() {
            Ok(lock) => lock.ok_or_else(|| Error::failed("another monitor has taken over"))?,
            // The next tick tries again, and the store's own warning gives the cause.
            Err(_) => return Ok(()),
        };
        log(format_args!("{} was deleted; writing it again", store.root().display()));
        self.lock = lock;
        self.published = Published::default();
        Ok(())
    }

    /// Writes the files of servers that have the plugin, if someone has deleted them.
    fn restore_servers(&self) -> Result<()> {
        let store = &self.fleet.store;
        let loaded = self
            .fleet
            .views
            .values()
            .filter(|view| view.loaded && process::is_alive(view.server.process));
        for view in loaded.filter(|view| servers::has_lost(store, view.server.process)) {
            servers::save(store, &launch::loaded(view.server.clone())?)?;
        }
        Ok(())
    }

    /// Looks for what no event announces. At rest this is a `stat` and a `kill(0)` for each pane.
    fn tick(&mut self, now: Time) {
        let polling = self.watcher.is_deaf();
        for view in self.fleet.views.values_mut() {
            view.probe(now);
            view.outdated |= !os::has_tty_times() || view.fault.is_some();
            self.due.news |= view.outdated || view.is_lively(now);
            self.due.files |= !process::pid_exists(view.server.process.pid);
        }
        self.links.values_mut().for_each(Link::tick);
        self.due.files |= polling;
        if polling {
            self.fleet.load_events();
        }
        // An agent that writes to its files, or quits, redraws its screen too.
        let is_stirring = self.due.news || !self.is_calm(now);
        let closely = is_due(&mut self.rounds.looked_closely, CALM_FOLD, now) || is_stirring;
        self.due.news |= closely && self.fleet.read_agent_files(now);
        self.fleet.load_kinds();
        self.due.identity |= self.fleet.take_census(false, now);
        self.due.identity |= self.fleet.has_a_death(closely)
            || self.fleet.has_abandoned_mail()
            || self.fleet.registry.agents.iter().any(|record| record.awaits_pane_end(now))
            || self.fleet.must_try_again();
        if !self.lock.is_in_place() {
            self.rounds.rescanned = None;
        }
    }

    /// True if the settings changed. A bad file leaves the last good ones in force.
    fn load_settings(&mut self) -> bool {
        let stamp = Some(Stamp::of(&Settings::path()));
        if std::mem::replace(&mut self.settings_stamp, stamp) == stamp {
            return false;
        }
        let result = Settings::load().map(|settings| self.fleet.settings = settings);
        self.fleet.note(Job::Settings, result.err());
        self.due.files = true;
        true
    }
}

//! Keeps a link to each host in the settings, and tells the links what is new here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};

use super::news::News;
use crate::error::Result;
use crate::fleet::{Due, Fleet, Job};
use crate::hosts::dial::Route;
use crate::hosts::near::{self, Shared};
use crate::hosts::{Poker, Roll};
use crate::model::host::{Brief, Card};
use crate::model::{AgentId, HostName};
use crate::store::{Ring, hosts};

#[derive(Default)]
pub(super) struct Hosts {
    links: BTreeMap<HostName, (Route, Poker)>,
    shared: Arc<Mutex<Shared>>,
    /// A round has changed what the roll is made from.
    is_behind: bool,
    /// Those of which files were kept at the last rescan, though the settings did not have them.
    unwanted: BTreeSet<HostName>,
}

impl Hosts {
    pub fn follow(&mut self, fleet: &Fleet, due: &Due, has_folded: bool, news: &Sender<News>) {
        if !fleet.is_ready {
            return;
        }
        self.is_behind |= has_folded;
        // A change of state alone waits for the next second, since every host is told of it.
        let has_rung = due.rings.iter().any(|ring| matches!(ring, Ring::Mail(_) | Ring::Request));
        let is_due = has_rung || due.roster || due.tick;
        let is_wanted = !fleet.cx.settings.hosts.is_empty();
        let has_changed =
            is_wanted && is_due && std::mem::take(&mut self.is_behind) && self.call_roll(fleet);
        if due.files || self.links.len() != fleet.cx.settings.hosts.len() && due.tick {
            let faults =
                self.dial(fleet, news).err().into_iter().chain(self.forget(fleet, due).err());
            fleet.cx.note(Job::Hosts, faults);
        }
        if has_rung || has_changed {
            self.links.values().for_each(|(_, poker)| poker.poke());
        }
    }

    /// True if there is news in it.
    fn call_roll(&self, fleet: &Fleet) -> bool {
        let cards = Card::all(fleet.roster.registry(), true);
        let mut roll: Roll<Brief> = cards.map(|card| (card.id, (card, None))).collect();
        for agent in &fleet.snapshot.agents {
            roll.entry(agent.row.id).and_modify(|(_, brief)| *brief = Some(Brief::of(agent)));
        }
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let has_changed = *shared.roll != roll;
        if has_changed {
            shared.roll = Arc::new(roll);
        }
        let has_bell =
            |id: &AgentId| fleet.snapshot.get(*id).is_some_and(|agent| agent.row.bell > 0);
        let in_view =
            fleet.observer.seen().panes().filter(|(view, own)| view.is_in_view(own.pane.id));
        shared.seen = in_view.filter_map(|(_, own)| own.pane.shows).filter(has_bell).collect();
        has_changed || !shared.seen.is_empty()
    }

    fn dial(&mut self, fleet: &Fleet, news: &Sender<News>) -> Result<()> {
        let (store, settings) = (&fleet.cx.store, &fleet.cx.settings);
        self.links.retain(|name, _| settings.hosts.contains_key(name));
        for (name, host) in &settings.hosts {
            let known = self.links.get(name).map(|(route, _)| route);
            let route =
                Route::new(store, settings, name, host, known.map(|route| &route.link.own_name));
            if known == Some(&route) {
                continue;
            }
            let (news, from) = (news.clone(), name.clone());
            let tell = move |report| {
                let (taken, wait) = mpsc::channel::<()>();
                // Both fail only once the monitor has dropped what was sent.
                news.send(News::Host(from.clone(), report, taken)).ok();
                wait.recv().ok();
            };
            self.links.remove(name);
            let poker =
                near::keep_up(store, route.clone(), Arc::clone(&self.shared), Box::new(tell))?;
            self.links.insert(name.clone(), (route, poker));
        }
        Ok(())
    }

    /// Forgetting a host returns its mail, so settings that are being saved must not cause it.
    fn forget(&mut self, fleet: &Fleet, due: &Due) -> Result<()> {
        if !due.rescan || fleet.cx.faults.first(Job::Settings).is_some() {
            return Ok(());
        }
        let store = &fleet.cx.store;
        let is_unwanted = |name: &HostName| {
            !fleet.cx.settings.hosts.contains_key(name) && !hosts::is_caller(store, name)
        };
        let before = std::mem::replace(
            &mut self.unwanted,
            store.hosts()?.into_iter().filter(is_unwanted).collect(),
        );
        before.intersection(&self.unwanted).try_for_each(|name| hosts::forget(store, name))
    }
}

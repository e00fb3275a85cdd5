//! Gives agents names, and takes them away.

use super::Context;
use super::caller::{self};
use crate::error::{Error, Kind, Result};
use crate::fleet::{Powers, seats};
use crate::model::id::{AgentId, PaneId};
use crate::model::mail::Recipient;
use crate::model::name::AgentName;
use crate::model::registry::{ORCHESTRATOR_ROLE, Origin, Place, Presence, Record, Registry, Seat};
use crate::model::server::Server;
use crate::model::text;
use crate::os::lock::Lock;
use crate::os::process::{self, Process};
use crate::os::{self, file, place};
use crate::sources::status::Report;
use crate::store::doorbell::Depth;
use crate::tmux::panes::Pane;
use crate::tmux::{self, Surroundings};

/// What `register` and `spawn` can say about an agent. What is left out stays as it was.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub role: Option<String>,
    pub orchestrator: Option<String>,
    pub project: Option<Place>,
    pub lifecycle: bool,
    pub may_type: bool,
}

pub struct Unregistered {
    pub name: AgentName,
    /// Another program's file that brings the name back.
    pub still_in: Option<String>,
}

/// A pane as it is now, ready to be someone's seat.
pub(super) struct Spot {
    pub(super) seat: Seat,
    pub(super) place: Option<Place>,
    pub(super) pane: Pane,
}

impl Context {
    /// Names the agent in a pane: by default the calling one, and outside tmux none.
    pub fn register(
        &self,
        name: &AgentName,
        pane: Option<PaneId>,
        terms: &Terms,
    ) -> Result<Record> {
        let spot = match pane {
            Some(pane) => Some(self.spot(&self.server()?, pane)?),
            None => self.calling_spot()?,
        };
        let lead = self.lead(&self.registry(Powers::Record)?, terms)?;
        let record = self.change_registry(|registry, lock| {
            let record = self.name(registry, lock, name, spot, terms, lead)?;
            registry.get_mut(record.id).into_iter().for_each(|record| record.spawned = false);
            Ok(record)
        })?;
        if !self.store.settle(Depth::FilesAndTmux) && record.conversation().is_some() {
            // Its hooks must learn the new name.
            self.scan(Powers::Record, None)?;
        }
        Ok(record)
    }

    /// Gives the calling pane an automatic name, unless its agent has one.
    pub fn register_calling_pane(&self) -> Result<Option<AgentName>> {
        let Some(Spot { seat, place, pane }) = self.calling_spot()? else { return Ok(None) };
        let name = self.change_registry(|registry, _| {
            if let Some(record) = registry.seated_at(seat.key()) {
                return Ok(record.name.clone());
            }
            let name = seats::Names::of(registry).allot(&pane, place.as_ref());
            let found =
                Record::new(AgentId::fresh(seat.taken), name.clone(), Origin::Found, seat.taken);
            registry.add(Record { seat: Some(seat), place, ..found });
            Ok(name)
        })?;
        self.store.settle(Depth::FilesAndTmux);
        Ok(Some(name))
    }

    /// Forgets an agent. Whoever sent it mail that is still queued is told.
    pub fn unregister(&self, name: &str) -> Result<Unregistered> {
        let Record { id, name, .. } = self.find(&self.registry(Powers::Record)?, name)?.clone();
        self.change_registry(|registry, _| {
            // Its last report would bring it back, as an agent without a pane.
            file::remove(&self.store.status_dir().join(Report::file_name_of(&name)))?;
            registry.agents.retain(|record| record.id != id);
            Ok(())
        })?;
        if !self.store.settle(Depth::Files) {
            self.scan(Powers::Record, None)?;
        }
        let of_file = |record: Record| match record.origin {
            Origin::File => Some(match record.project() {
                Some(project) => format!("a status file in {}", project.display()),
                None => "a status or signal file".into(),
            }),
            Origin::Orch => Some("orch's registry".into()),
            Origin::Registered | Origin::Found => None,
        };
        let namesakes = self.store.registry()?.agents.into_iter().filter(|r| r.name == name);
        let still_in = namesakes.filter_map(of_file).next();
        Ok(Unregistered { name, still_in })
    }

    pub(super) fn change_registry<T>(
        &self,
        change: impl FnOnce(&mut Registry, &Lock) -> Result<T>,
    ) -> Result<T> {
        let lock = self.store.lock()?;
        let mut registry = self.store.registry()?;
        let result = change(&mut registry, &lock)?;
        self.store.save_registry(&registry, &lock)?;
        Ok(result)
    }

    fn calling_spot(&self) -> Result<Option<Spot>> {
        if Surroundings::read().is_none_or(|here| here.pane.is_none()) {
            return Ok(None);
        }
        let server = self.server()?;
        tmux::calling_pane(&server).map(|pane| self.spot(&server, pane)).transpose()
    }

    fn spot(&self, server: &Server, pane: PaneId) -> Result<Spot> {
        let pane = tmux::window::describe(server, pane)?;
        let root = Process::read(pane.pid).filter(|_| !pane.dead);
        let root =
            root.ok_or_else(|| Error::failed(format!("nothing is running in pane {}", pane.id)))?;
        self.store.note_server(server)?;
        let place = pane.folder.as_deref().map(place::of);
        Ok(Spot { seat: seats::seat(server, &pane, root.id, os::now()), place, pane })
    }

    /// Checks the terms, and returns the orchestrator that they name.
    pub(super) fn lead(&self, registry: &Registry, terms: &Terms) -> Result<Option<AgentId>> {
        if terms.may_type && caller::agent_cli(registry)?.is_some() {
            return Err(Error::new(Kind::Refused, "only a person can let an agent type"));
        }
        terms
            .orchestrator
            .as_ref()
            .map(|name| self.find(registry, name).map(|lead| lead.id))
            .transpose()
    }

    /// Registers a name, reusing the record that has it, else the record of the pane.
    pub(super) fn name(
        &self,
        registry: &mut Registry,
        lock: &Lock,
        name: &AgentName,
        spot: Option<Spot>,
        terms: &Terms,
        lead: Option<AgentId>,
    ) -> Result<Record> {
        if name.is_reserved() {
            return Err(Error::failed(format!("{name} is a reserved name")).hint(
                match name.is(ORCHESTRATOR_ROLE) {
                    true => "choose another name, and add `--role orchestrator`",
                    false => "ALL, ADMIN, ORCHESTRATOR and BELFRY are addresses, not agents",
                },
            ));
        }
        let now = os::now();
        let place = terms
            .project
            .clone()
            .or_else(|| spot.as_ref().map_or_else(place::current, |s| s.place.clone()));
        let elsewhere = |r: &Record| {
            r.origin == Origin::File
                && r.project().zip(place.as_ref()).is_some_and(|(dir, p)| !p.is_in(dir))
        };
        let holders = registry.named(name.as_str(), place.as_ref());
        let holder =
            holders.into_iter().find(|r| r.name == *name && !r.has_lapsed() && !elsewhere(r));
        let sitter = spot.as_ref().and_then(|spot| registry.seated_at(spot.seat.key()));
        if let Some((seat, spot)) = holder.and_then(running_seat).zip(spot.as_ref())
            && seat.key() != spot.seat.key()
        {
            return Err(in_use(name, seat));
        }
        let id = holder.or(sitter).map_or_else(|| AgentId::fresh(now), |record| record.id);
        if lead == Some(id) {
            return Err(Error::failed(format!("{name} cannot be its own orchestrator")));
        }
        if let Some(displaced) = sitter.filter(|sitter| sitter.id != id).cloned() {
            self.displace(registry, lock, &displaced, &Recipient::new(name, id))?;
        }

        let record = registry.add(Record::new(id, name.clone(), Origin::Registered, now));
        record.pinned &= record.origin == Origin::Registered && record.is_present();
        (record.name, record.origin) = (name.clone(), Origin::Registered);
        record.role = terms.role.as_deref().map(text::summary).or(record.role.take());
        record.orchestrator = lead.or(record.orchestrator);
        record.lifecycle |= terms.lifecycle;
        record.may_type |= terms.may_type;
        let keeps_place = record.pinned || spot.is_none() && record.live_seat().is_some();
        if terms.project.is_some() || !keeps_place {
            record.place = place;
        }
        // An orchestrator keeps its project when its shell wanders off.
        record.pinned |= terms.project.is_some() || record.is_orchestrator();
        match spot {
            Some(spot) if record.seat.as_ref().is_none_or(|seat| seat.root != spot.seat.root) => {
                record.take_seat(spot.seat)
            }
            None if record.live_seat().is_none() => record.unseat(Presence::Present),
            _ => {}
        }
        Ok(record.clone())
    }

    /// Clears a pane for a name that already has a record. An automatic name hands over its
    /// mail and its workers; a chosen one keeps them, and loses only the pane.
    fn displace(
        &self,
        registry: &mut Registry,
        lock: &Lock,
        old: &Record,
        heir: &Recipient,
    ) -> Result<()> {
        if old.origin != Origin::Found {
            if let Some(record) = registry.get_mut(old.id) {
                record.unseat(Presence::Gone(os::now()));
            }
            return Ok(());
        }
        for slip in self.store.slips(old.id)?.into_iter().filter(|slip| !slip.is_under_way()) {
            self.store.forward(slip, heir, lock)?;
        }
        registry.agents.retain(|record| record.id != old.id);
        for worker in
            registry.agents.iter_mut().filter(|record| record.orchestrator == Some(old.id))
        {
            worker.orchestrator = Some(heir.mailbox);
        }
        Ok(())
    }
}

pub(super) fn running_seat(record: &Record) -> Option<&Seat> {
    record.live_seat().filter(|seat| process::is_alive(seat.root))
}

pub(super) fn in_use(name: &AgentName, seat: &Seat) -> Error {
    Error::failed(format!("the name {name} is in use in pane {}", seat.pane))
        .hint(format!("choose another, or free it with `belfry unregister {name}`"))
}

//! Who reports to whom.

use std::collections::HashSet;
use std::path::Path;

use super::id::AgentId;
use super::mail::Recipient;
use super::record::{Origin, Place, Presence, Record};
use super::registry::Registry;

/// The few agents that can be someone's orchestrator, so that a look-up need not search all.
pub struct Leads<'a> {
    all: Vec<&'a Record>,
    /// Those for whom somebody was put in a team.
    with_workers: HashSet<AgentId>,
}

impl<'a> Leads<'a> {
    pub fn of(registry: &'a Registry) -> Self {
        let recorded: HashSet<_> = registry.everywhere().filter_map(|r| r.orchestrator).collect();
        let leads = |record: &&Record| record.is_orchestrator() || recorded.contains(&record.id);
        let all = registry.everywhere().filter(leads).collect();
        let leads = Self { all, with_workers: HashSet::new() };
        let chosen =
            registry.everywhere().filter(|r| is_chosen(r) && r.presence != Presence::Dormant);
        let with_workers = chosen.filter_map(|worker| Some(leads.above(worker)?.id)).collect();
        Self { with_workers, ..leads }
    }

    /// The orchestrator that was recorded for an agent, else the one of its project. An agent with
    /// an automatic name may be a stranger, and joins only an orchestrator that has nobody else.
    pub fn above(&self, agent: &Record) -> Option<&'a Record> {
        match agent.orchestrator.and_then(|id| self.get(id)) {
            Some(recorded) => Some(self.successor(recorded).unwrap_or(recorded)),
            // Two leads in one project are peers, not each other's workers.
            None if agent.is_orchestrator() => None,
            None => (self.nearest(agent.place.as_ref()?))
                .filter(|lead| is_chosen(agent) || !self.with_workers.contains(&lead.id)),
        }
        .filter(|lead| lead.id != agent.id)
    }

    /// Whoever has taken over the project of an orchestrator that has gone.
    pub fn successor(&self, gone: &Record) -> Option<&'a Record> {
        let home = gone.place.as_ref().filter(|_| !gone.is_present())?.home();
        let same_project = |lead: &&Record| lead.place.as_ref().is_some_and(|p| p.home() == home);
        only(self.by_role().filter(|lead| lead.is_present()).filter(same_project))
    }

    /// Where `@ORCHESTRATOR` goes for explicit mail and signals, from an agent or from the
    /// person, working in `place`.
    pub fn escalate(&self, agent: Option<&Record>, place: Option<&Place>) -> Recipient {
        let leading = agent.is_some_and(Record::is_orchestrator);
        let standing = || self.by_role().filter(|lead| !lead.is_gone_for_good());
        let inferred = || {
            (place.and_then(|place| self.nearest(place)))
                .or_else(|| only(standing().filter(|lead| lead.is_present())))
                .or_else(|| only(standing()))
                .or_else(|| only(self.abroad_by_role()).filter(|_| standing().next().is_none()))
        };
        let found = agent.and_then(|agent| self.above(agent));
        if let Some(lead) = found.or_else(|| inferred().filter(|_| !leading)) {
            return Recipient::role_of(lead);
        }
        let who = agent.map_or("the sender", |agent| agent.name.as_str());
        let why = match standing().count() {
            _ if leading => format!("{who} is one itself"),
            0 => "none is registered".into(),
            count => format!("there are {count}, and no single one has the project of {who}"),
        };
        let note = Some(format!("no orchestrator to send it to: {why}"));
        Recipient { note, ..Recipient::admin() }
    }

    fn get(&self, id: AgentId) -> Option<&'a Record> {
        self.all.iter().copied().find(|lead| lead.id == id)
    }

    fn by_role(&self) -> impl Iterator<Item = &'a Record> {
        self.all.iter().copied().filter(|lead| lead.is_orchestrator() && lead.abroad.is_none())
    }

    fn abroad_by_role(&self) -> impl Iterator<Item = &'a Record> {
        self.all
            .iter()
            .copied()
            .filter(|lead| lead.is_orchestrator() && lead.abroad.is_some() && lead.is_present())
    }

    /// The orchestrator whose project is the longest prefix of a place. A tie finds none.
    fn nearest(&self, place: &Place) -> Option<&'a Record> {
        let closeness = |lead: &Record| {
            let own = lead.place.as_ref().filter(|own| place.is_in(own.home()))?;
            let depth = |dir: &Path| dir.components().count();
            let below = place.folder.starts_with(&own.folder).then(|| depth(&own.folder));
            // Of orchestrators that have gone, the newest is the likeliest to come back.
            let recency = (!lead.is_present()).then_some(lead.created);
            Some((depth(own.home()), lead.is_present(), below, recency))
        };
        let best = self.by_role().filter_map(closeness).max()?;
        only(self.by_role().filter(|lead| closeness(lead) == Some(best)))
    }
}

fn is_chosen(agent: &Record) -> bool {
    agent.origin != Origin::Found || agent.orchestrator.is_some()
}

/// An orchestrator with its workers, else the agents of one project.
pub fn team<'a>(registry: &'a Registry, member: &Record) -> Vec<&'a Record> {
    let leads = Leads::of(registry);
    let lead = leads.get(member.id).or_else(|| leads.above(member)).map(|lead| lead.id);
    let home = member.place.as_ref().map(Place::home);
    let is_left_out = member.place.as_ref().and_then(|place| leads.nearest(place)).is_some();
    let in_team = |record: &&Record| match lead {
        Some(lead) => record.id == lead || leads.above(record).is_some_and(|own| own.id == lead),
        None if record.name.host() != member.name.host() || record.name.bare().is_reserved() => {
            false
        }
        None if is_left_out && (leads.get(record.id).or(leads.above(record))).is_some() => false,
        None => record.place.as_ref().map(Place::home) == home,
    };
    registry.everywhere().filter(in_team).collect()
}

/// The item, if there is exactly one.
pub fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}

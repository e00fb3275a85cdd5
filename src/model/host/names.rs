//! The agents that can be addressed over a link.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::id::AgentId;
use crate::model::link::{Abroad, Link};
use crate::model::name::AgentName;
use crate::model::record::{ORCHESTRATOR_ROLE, Origin, Presence, Record};
use crate::model::registry::Registry;
use crate::model::resume::Ending;
use crate::model::team::Leads;
use crate::model::time::Time;
use crate::model::version::Version;

/// All that another host needs to route mail to an agent, and none of its text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub id: AgentId,
    pub name: AgentName,
    pub origin: Origin,
    pub is_present: bool,
    pub can_be_restored: bool,
    pub is_orchestrator: bool,
    pub lead: Option<Lead>,
}

/// An agent's orchestrator, by its id on one side of the link.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lead {
    Mine(AgentId),
    Yours(AgentId),
}

/// The cards that were last seen over a link, by our own ids for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Names {
    version: Version,
    pub link: Link,
    pub cards: BTreeMap<AgentId, Card>,
}

/// Unlike a name, it differs by letter case, since the other host shows that.
impl PartialEq for Card {
    fn eq(&self, other: &Self) -> bool {
        let rest = |card: &Self| {
            let Self { id, name: _, origin, is_present, can_be_restored, is_orchestrator, lead } =
                *card;
            (id, origin, is_present, can_be_restored, is_orchestrator, lead)
        };
        self.name.as_str() == other.name.as_str() && rest(self) == rest(other)
    }
}

impl Card {
    /// This host's own agents, and with `relayed` those of the hosts that it dials.
    pub fn all(registry: &Registry, relayed: bool) -> impl Iterator<Item = Self> {
        let leads = Leads::of(registry);
        let is_relayed =
            move |record: &&Record| relayed && record.link().is_some_and(|link| !link.dials_us);
        let records = registry.agents.iter().chain(registry.abroad.iter().filter(is_relayed));
        records.map(move |record| Self {
            id: record.id,
            name: record.name.clone(),
            origin: record.origin,
            is_present: record.is_present(),
            can_be_restored: record.can_be_restored(),
            is_orchestrator: record.is_orchestrator(),
            lead: leads.above(record).map(|lead| Lead::Mine(lead.id)),
        })
    }
}

impl Names {
    /// With only the person, who can be answered as `ADMIN@HOST`.
    pub fn new(link: Link) -> Self {
        let person = Card {
            id: AgentId::ADMIN,
            name: AgentName::admin().on(&link.host),
            origin: Origin::Registered,
            is_present: true,
            can_be_restored: false,
            is_orchestrator: false,
            lead: None,
        };
        Self { version: Version, cards: [(link.id_here(person.id), person)].into(), link }
    }

    /// False for a card under a name that the other host may not speak for.
    pub fn add(&mut self, card: Card) -> bool {
        let is_agent = card.id != AgentId::ADMIN && !card.name.is_reserved();
        let Some(name) = self.link.speaker_here(&card.name).filter(|_| is_agent) else {
            return false;
        };
        // A far host must not become the one that is told of whatever has no orchestrator.
        let is_orchestrator = card.is_orchestrator && self.link.dials_us;
        self.cards.insert(self.link.id_here(card.id), Card { name, is_orchestrator, ..card });
        true
    }

    pub fn has(&self, id: AgentId) -> bool {
        self.cards.contains_key(&id)
    }

    /// One of our cards as the other host is to get it. It does not get its own back.
    pub fn for_them(&self, card: &Card) -> Option<Card> {
        let theirs = match card.lead {
            Some(Lead::Mine(lead)) => self.cards.get(&lead).map(|lead| Lead::Yours(lead.id)),
            _ => None,
        };
        let is_theirs = card.name.host().is_some_and(|host| self.link.host.is(host));
        (!is_theirs).then(|| Card { lead: theirs.or(card.lead), ..card.clone() })
    }

    pub fn into_records(self) -> impl Iterator<Item = Record> {
        let link = Arc::new(self.link);
        self.cards.into_iter().map(move |(id, card)| Record {
            presence: if card.is_present {
                Presence::Present
            } else {
                Presence::Gone(Time::UNIX_EPOCH)
            },
            ending: (!card.is_present).then_some(if card.can_be_restored {
                Ending::WithServer
            } else {
                Ending::Alone
            }),
            role: card.is_orchestrator.then(|| ORCHESTRATOR_ROLE.into()),
            orchestrator: card.lead.map(|lead| match lead {
                Lead::Mine(theirs) => link.id_here(theirs),
                Lead::Yours(own) => own,
            }),
            abroad: Some(Abroad { link: Arc::clone(&link), id: card.id }),
            ..Record::new(id, card.name, card.origin, Time::UNIX_EPOCH)
        })
    }
}

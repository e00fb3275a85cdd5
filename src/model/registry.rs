//! All the agents, and which of them a name, a pane or a conversation means.

use serde::{Deserialize, Serialize};

use super::id::{AgentId, ConversationKey};
use super::name::HostName;
use super::record::{Origin, PaneKey, PaneRef, Place, Record};
use super::version::Version;
use crate::error::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    pub version: Version,
    pub agents: Vec<Record>,
    /// Those of other hosts, which are kept with each host.
    #[serde(skip)]
    pub abroad: Vec<Record>,
}

impl Registry {
    pub fn get(&self, id: AgentId) -> Option<&Record> {
        self.everywhere().find(|record| record.id == id)
    }

    /// The agents of this host, and then those of others.
    pub fn everywhere(&self) -> impl Iterator<Item = &Record> {
        self.agents.iter().chain(&self.abroad)
    }

    pub fn get_mut(&mut self, id: AgentId) -> Option<&mut Record> {
        self.agents.iter_mut().find(|record| record.id == id)
    }

    pub fn present(&self) -> impl Iterator<Item = &Record> {
        self.agents.iter().filter(|record| record.is_present())
    }

    /// The agent that is in a conversation; of several, the one that is running.
    pub fn in_conversation(&self, id: &str) -> Option<&Record> {
        self.agents.iter().filter(|r| r.conversation() == Some(id)).max_by_key(|r| r.is_present())
    }

    /// Adds a record, unless there is one with its id, and returns whichever is kept.
    pub fn add(&mut self, record: Record) -> &mut Record {
        let index = self.agents.iter().position(|known| known.id == record.id);
        let index = index.unwrap_or_else(|| {
            self.agents.push(record);
            self.agents.len() - 1
        });
        &mut self.agents[index]
    }

    /// Takes in records that were made without knowing these. A name that someone has registered
    /// since stands, in the agent's old team, and an agent that was only found again keeps its old record.
    pub fn merge(&mut self, newer: Vec<Record>) {
        let pane = |record: &Record| record.live_pane().map(PaneRef::key);
        for mut new in newer {
            let (id, name, its_pane) = (new.id, new.name.clone(), pane(&new));
            let is_same =
                |old: &Record| old.id == id || its_pane.is_some() && pane(old) == its_pane;
            let is_rival = |old: &Record| is_same(old) || old.name == name;
            if new.origin == Origin::Registered {
                if let Some(old) = self.agents.iter().find(|old| is_same(old)).cloned() {
                    new.role = new.role.or(old.role);
                    new.orchestrator = new.orchestrator.or(old.orchestrator);
                    let workers = self.agents.iter_mut().filter(|r| r.orchestrator == Some(old.id));
                    workers.for_each(|worker| worker.orchestrator = Some(id));
                }
                self.agents.retain(|old| !is_rival(old));
            }
            if !self.agents.iter().any(is_rival) {
                self.agents.push(new);
            }
        }
    }

    /// Whoever has this pane, running or not; of several, the one that is running.
    pub fn in_pane(&self, key: PaneKey) -> Option<&Record> {
        let here = |record: &&Record| record.pane.as_ref().is_some_and(|pane| pane.key() == key);
        self.agents.iter().filter(here).filter(|r| !r.has_lapsed()).max_by_key(|r| r.is_present())
    }

    /// This host's agents that a name could mean, best claim only. More than one is a tie.
    pub fn named(&self, name: &str, near: Option<&Place>) -> Vec<&Record> {
        let claim = |record: &Record| {
            let nearby = near.zip(record.project()).is_some_and(|(near, dir)| near.is_in(dir));
            let chosen = record.origin == Origin::Registered;
            let in_pane = record.live_pane().is_some();
            // Lapsed names are reused, and the newest holder is the one that people mean.
            let lapsed = record.has_lapsed().then_some(record.created);
            let is_agent = record.origin != Origin::File;
            let standing = (chosen, in_pane, record.is_present(), record.name.is(name));
            (lapsed.is_none(), standing, is_agent, nearby, lapsed)
        };
        let mut found: Vec<_> = self.agents.iter().filter(|r| r.answers_to(name)).collect();
        let best = found.iter().map(|record| claim(record)).max();
        found.retain(|record| Some(claim(record)) == best);
        found
    }

    /// The same on any host. A name without a host means another host's only if nobody here has it.
    pub fn addressed(&self, name: &str, near: Option<&Place>) -> Vec<&Record> {
        let own = self.named(self.without_own_host(name), near);
        // No name that another host chooses may stand for an id.
        if !own.is_empty() || name.parse::<AgentId>().is_ok() {
            return own;
        }
        let is_it = |record: &&Record| {
            record.name.is(name)
                || record.name.without_host().eq_ignore_ascii_case(name)
                    && !record.name.bare().is_reserved()
        };
        let claim = |record: &Record| {
            (!record.has_lapsed(), record.origin == Origin::Registered, record.is_present())
        };
        let all = Vec::from_iter(self.abroad.iter().filter(is_it));
        let is_outdone = |record: &Record| {
            all.iter().any(|other| {
                let is_rival = other.name == record.name || record.has_lapsed();
                is_rival && claim(other) > claim(record)
            })
        };
        all.iter().copied().filter(|record| !is_outdone(record)).collect()
    }

    /// `NAME` for the `NAME@HOST` by which other hosts know an agent of this one.
    pub fn without_own_host<'a>(&self, name: &'a str) -> &'a str {
        let is_own =
            |host| self.abroad.iter().filter_map(Record::link).any(|link| link.own_name.is(host));
        name.split_once('@').filter(|(_, host)| is_own(*host)).map_or(name, |(bare, _)| bare)
    }

    /// The keys under which mail goes over links. Each link has exactly one person at its other end.
    pub fn link_keys(&self) -> Vec<ConversationKey> {
        let people = self
            .abroad
            .iter()
            .flat_map(|record| &record.abroad)
            .filter(|own| own.id == AgentId::ADMIN);
        people.map(|own| ConversationKey::of_link(&own.link.host)).collect()
    }

    /// Whether a host dials this one.
    pub fn is_dialled_by(&self, host: &HostName) -> bool {
        self.abroad.iter().filter_map(Record::link).any(|link| link.dials_us && link.host == *host)
    }

    /// By the id that it has here, or on its own host.
    fn with_id(&self, id: AgentId) -> Option<&Record> {
        let is_it = |record: &&Record| {
            record.abroad.as_ref().is_some_and(|own| own.id == id && id != AgentId::ADMIN)
        };
        self.get(id).or_else(|| self.abroad.iter().find(is_it))
    }

    /// The one agent that a name, an alias or an id means.
    pub fn find(&self, name: &str, near: Option<&Place>) -> Result<&Record> {
        let name = name.strip_prefix('@').unwrap_or(name);
        match self.addressed(name, near)[..] {
            [record] => Ok(record),
            [] => {
                name.parse().ok().and_then(|id| self.with_id(id)).ok_or_else(|| self.unknown(name))
            }
            ref several
                if several.windows(2).any(|pair| pair[0].name.host() != pair[1].name.host()) =>
            {
                let names =
                    Vec::from_iter(several.iter().map(|record| record.name.as_str())).join(", ");
                Err(failed!("{name:?} is ambiguous: it may mean {names}").hint("add its host"))
            }
            ref several => {
                let describe = |record: &&Record| match record.project() {
                    Some(project) => format!("{} (in {})", record.id, project.display()),
                    None => record.id.to_string(),
                };
                let ids: Vec<_> = several.iter().map(describe).collect();
                let message = format!("{name:?} is ambiguous: it names {} agents", ids.len());
                Err(Error::failed(message).hint(format!("use an id: {}", ids.join(", "))))
            }
        }
    }

    fn unknown(&self, name: &str) -> Error {
        let wanted = name.to_ascii_lowercase();
        let known = self.everywhere().filter(|record| !record.has_lapsed());
        let nearest = known
            .map(|record| record.name.as_str())
            .chain([super::name::ADMIN, super::name::ORCHESTRATOR])
            .map(|name| (strsim::jaro_winkler(&wanted, &name.to_ascii_lowercase()), name))
            .filter(|(likeness, _)| *likeness > 0.75)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        failed!("no agent named {name:?}").hint(match nearest {
            Some((_, name)) => format!("did you mean {name:?}?"),
            None => "`belfry list --all` shows every name, and `belfry register` adds one".into(),
        })
    }
}

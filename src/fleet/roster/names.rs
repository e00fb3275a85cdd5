//! Gives a record and an automatic name to whatever runs in a pane.

use std::collections::{HashMap, HashSet};

use crate::fleet::observe::{ServerView, WatchedPane};
use crate::model::{
    AgentId, AgentName, Origin, PaneRef, Place, ProcessId, Record, Registry, Server, Time,
};
use crate::os::process;
use crate::tmux::Pane;

pub fn pane_ref(server: &Server, pane: &Pane, root: ProcessId, now: Time) -> PaneRef {
    let (socket, started) = (server.socket.clone(), process::started(root));
    PaneRef { socket, server: server.process, id: pane.id, root, started, taken: now }
}

/// The names that are in use, for giving out automatic ones.
pub struct Names {
    taken: HashSet<AgentName>,
    /// The last suffix tried for each name, so that a thousand namesakes take no longer each.
    suffixes: HashMap<AgentName, usize>,
}

impl Names {
    pub fn of(registry: &Registry) -> Self {
        let holders = registry.agents.iter().filter(|record| !record.has_lapsed());
        Self {
            taken: holders.map(|record| record.name.clone()).collect(),
            suffixes: HashMap::new(),
        }
    }

    /// The window's name if the user chose it, else the project folder's; numbered if taken.
    pub fn allot(&mut self, pane: &Pane, place: Option<&Place>) -> AgentName {
        let chosen =
            pane.window_was_named.then(|| AgentName::spelled_like(&pane.window_name)).flatten();
        let folder = || AgentName::spelled_like(&place?.project.file_name()?.to_string_lossy());
        let wanted = chosen.or_else(folder).unwrap_or_else(AgentName::agent);
        let suffix = self.suffixes.entry(wanted.clone()).or_insert(1);
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            *suffix += 1;
            name = wanted.numbered(*suffix);
        }
        name
    }
}

/// Adds a record, with an automatic name, for whatever runs in a pane.
pub fn found_in<'a>(
    registry: &'a mut Registry,
    names: &mut Names,
    view: &ServerView,
    watched: &WatchedPane,
    now: Time,
) -> Option<&'a mut Record> {
    let root = watched.root.as_ref().filter(|root| process::pid_exists(root.id.pid))?;
    let name = names.allot(&watched.pane, watched.place.as_ref());
    Some(registry.add(Record {
        pane: Some(pane_ref(&view.server, &watched.pane, root.id, now)),
        place: watched.place.clone(),
        ..Record::new(AgentId::fresh(now), name, Origin::Found, now)
    }))
}

/// Gives an agent that runs again the automatic name that it had, numbered if another has it now.
pub fn give_back(registry: &mut Registry, agent: AgentId, wanted: &AgentName) {
    let others = registry.agents.iter().filter(|other| other.id != agent && !other.has_lapsed());
    let taken: HashSet<_> = others.map(|other| other.name.clone()).collect();
    let mut names = [wanted.clone()].into_iter().chain((2..).map(|number| wanted.numbered(number)));
    if let Some(record) = registry.get_mut(agent).filter(|record| record.origin == Origin::Found) {
        record.name = names.find(|name| !taken.contains(name)).unwrap_or(wanted.clone());
    }
}

//! The list of agents: filtered, grouped, and with a selection that stays on its agent.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::cursor::Cursor;
use super::search::Search;
use crate::model::state::words;
use crate::model::{AgentId, Snapshot};
use crate::render::agents;

words! {
    Grouping {
        Urgency = "urgency",
        Project = "project",
        Orchestrator = "orchestrator",
    }
}

pub enum Entry {
    Heading {
        title: String,
        count: usize,
    },
    /// Its place in the snapshot, and the letters of its name that the filter matched.
    Agent {
        index: usize,
        id: AgentId,
        matched: Vec<u32>,
    },
}

pub struct Roster {
    pub entries: Vec<Entry>,
    pub grouping: Grouping,
    pub cursor: Cursor<AgentId>,
    search: Search,
}

impl Roster {
    pub fn new(selected: Option<AgentId>) -> Self {
        let (grouping, cursor) = (Grouping::Urgency, Cursor::on(selected));
        Self { entries: Vec::new(), grouping, cursor, search: Search::default() }
    }

    pub fn selected(&self) -> Option<usize> {
        match self.entries.get(self.cursor.position()?)? {
            Entry::Agent { index, .. } => Some(*index),
            Entry::Heading { .. } => None,
        }
    }

    pub fn arrange(&mut self, snapshot: &Snapshot, filter: &str) {
        self.search.look_for(filter);
        let shown = snapshot.agents.iter().enumerate().filter(|(_, agent)| !agent.hidden);
        let mut found: Vec<_> = shown
            .filter_map(|(index, agent)| Some((index, &agent.row, self.search.row(&agent.row)?)))
            .collect();
        found.sort_by_key(|(_, _, (score, _))| Reverse(*score));

        // Groups come in the order of their most urgent members.
        let leads: HashSet<_> = snapshot.shown().flat_map(|a| &a.row.orchestrator).collect();
        let (mut groups, mut places) = (Vec::<(String, Vec<Entry>)>::new(), HashMap::new());
        for (index, row, (_, matched)) in found {
            let (key, title) = match self.grouping {
                Grouping::Urgency => (None, None),
                Grouping::Project => (
                    row.project.as_deref(),
                    row.project.as_ref().map(|_| agents::project_name(row)),
                ),
                Grouping::Orchestrator => {
                    let lead = leads.get(&row.name).copied().or(row.orchestrator.as_ref());
                    (lead.map(|lead| lead.as_str()), lead.map(ToString::to_string))
                }
            };
            let place = *places.entry(key).or_insert_with(|| {
                groups.push((title.unwrap_or_else(|| format!("no {}", self.grouping)), Vec::new()));
                groups.len() - 1
            });
            groups[place].1.push(Entry::Agent { index, id: row.id, matched });
        }
        self.entries.clear();
        for (title, members) in groups {
            if self.grouping != Grouping::Urgency {
                self.entries.push(Entry::Heading { title, count: members.len() });
            }
            self.entries.extend(members);
        }
        let key =
            |entry: &Entry| if let Entry::Agent { id, .. } = entry { Some(*id) } else { None };
        self.cursor.follow(self.entries.iter().map(key).collect());
    }
}

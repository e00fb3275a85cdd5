//! The list of agents, filtered and grouped.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::list::{Entry, List};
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

/// An agent that passes the filter.
pub struct Found {
    /// Its place in the snapshot.
    pub index: usize,
    /// The letters of its name that the filter matched.
    pub matched: Vec<u32>,
}

pub struct Agents {
    pub list: List<AgentId, Found>,
    pub grouping: Grouping,
    search: Search,
}

impl Agents {
    pub fn new(selected: Option<AgentId>) -> Self {
        Self { list: List::new(selected), grouping: Grouping::Urgency, search: Search::default() }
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
        let mut groups = IndexMap::new();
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
            let title = || title.unwrap_or_else(|| format!("no {}", self.grouping));
            let (_, members) = groups.entry(key).or_insert_with(|| (title(), Vec::new()));
            members.push(Entry::Item(row.id, Found { index, matched }));
        }
        let with_heading = |(title, members): (String, Vec<_>)| {
            let heading = Entry::Heading { title, note: format!("{} ", members.len()) };
            (self.grouping != Grouping::Urgency).then_some(heading).into_iter().chain(members)
        };
        self.list.replace(groups.into_values().flat_map(with_heading).collect());
    }
}

//! The order in which `jump` goes round the agents that need attention.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::id::{AgentId, PaneId};
use super::snapshot::{Agent, Attention, Snapshot};
use super::time::{Time, age};
use super::version::Version;

/// After this long a round starts again with the most urgent agent.
const PAUSE: Duration = Duration::from_secs(30);

type Rank = (Attention, Option<Time>, AgentId);

/// Where a round has got to. A visit clears a bell, so the agent itself may be off the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastJump {
    version: Version,
    client: String,
    /// Where the client was left, which for an agent on another server is where it was.
    pane: PaneId,
    rank: Rank,
    at: Time,
}

impl LastJump {
    pub fn new(client: &str, pane: PaneId, agent: &Agent, at: Time) -> Option<Self> {
        Some(Self { version: Version, client: client.into(), pane, rank: rank(agent)?, at })
    }

    /// Whether a client's next jump carries on from here.
    pub fn holds_for(&self, client: &str, pane: PaneId, now: Time) -> bool {
        self.client == client && self.pane == pane && age(self.at, now) < PAUSE
    }
}

/// The agent after the last stop, else after the one that the client is at, else the first.
pub fn next<'a>(
    snapshot: &'a Snapshot,
    last: Option<&LastJump>,
    is_here: impl Fn(&Agent) -> bool,
) -> Option<&'a Agent> {
    let ranked = || {
        let in_it = snapshot.shown().filter(|agent| agent.row.pane.is_some());
        in_it.filter_map(|agent| Some((rank(agent)?, agent)))
    };
    let here = || ranked().find(|(_, agent)| is_here(agent)).map(|(rank, _)| rank);
    let after = last.map(|stop| stop.rank).or_else(here);
    let order = |(rank, agent): &(Rank, &Agent)| (is_here(agent), Some(*rank) <= after, *rank);
    ranked().min_by_key(order).map(|(_, agent)| agent)
}

fn rank(agent: &Agent) -> Option<Rank> {
    Some((agent.row.attention?, agent.needy_since, agent.row.id))
}

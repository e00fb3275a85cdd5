//! The link between two hosts, as one of them sees it.

use serde::{Deserialize, Serialize};

use super::id::AgentId;
use super::name::{AgentName, HostName};
use super::state::words;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// The other host.
    pub host: HostName,
    /// What that calls this one.
    pub own_name: HostName,
    /// The other host has logged in to this one, and so is trusted.
    pub dials_us: bool,
}

/// An agent that is reached over a link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Abroad {
    pub link: std::sync::Arc<Link>,
    /// Its id at the other end.
    pub id: AgentId,
}

words! {
    LinkState {
        Connected = "connected",
        /// The first attempt is under way.
        Connecting = "connecting",
        Down = "down",
    }
}

/// A host as `hosts --json` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostRow {
    pub name: HostName,
    pub state: LinkState,
    pub agents: usize,
    pub error: Option<String>,
    #[serde(default, rename = "dials_this_host")]
    pub dials_us: bool,
}

impl Link {
    /// Our id for one of theirs. No id that they choose gives that of another host's agent.
    pub fn id_here(&self, theirs: AgentId) -> AgentId {
        AgentId::derived(&format!("{theirs}@{}", self.host))
    }

    /// Our name for one that they mention, which may be that of our own agent or a third host's.
    pub fn name_here(&self, theirs: &AgentName) -> AgentName {
        match theirs.host() {
            None => theirs.on(&self.host),
            Some(host) if self.own_name.is(host) => theirs.bare(),
            Some(_) => theirs.clone(),
        }
    }

    /// Our name for one that they speak for. Only the near host speaks for other hosts too.
    pub fn speaker_here(&self, theirs: &AgentName) -> Option<AgentName> {
        match theirs.host() {
            None => Some(theirs.on(&self.host)),
            Some(host) => (self.dials_us && !self.own_name.is(host)).then(|| theirs.clone()),
        }
    }

    /// Why mail is not moving while the link is down.
    pub fn held(host: &HostName) -> String {
        format!("the link to {host} is down; it goes when that is back")
    }
}

//! Chooses the agents that `list` shows.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::context::Context;
use super::look::{self, Look};
use crate::error::Result;
use crate::fleet::Access;
use crate::model::team::team;
use crate::model::{Agent, AgentId};
use crate::os::place;

pub struct Listing {
    /// With only the agents that were asked for.
    pub look: Look,
    pub project: Option<PathBuf>,
    /// How many more `all` would show.
    pub hidden: usize,
}

pub fn list(
    context: &Context,
    project: Option<&Path>,
    team: Option<&str>,
    all: bool,
) -> Result<Listing> {
    let project = project.map(place::given).transpose()?.map(|place| place.project);
    let mut look = match &project {
        Some(dir) => look::at_project(context, dir)?,
        None => look::at_fleet(context, Access::Record)?,
    };
    let team = team.map(|name| members(context, name)).transpose()?;
    let is_in = |agent: &Agent, dir| agent.place.as_ref().is_some_and(|place| place.is_in(dir));
    let agents = &mut look.snapshot.agents;
    agents.retain(|agent| project.as_deref().is_none_or(|dir| is_in(agent, dir)));
    agents.retain(|agent| team.as_ref().is_none_or(|team| team.contains(&agent.row.id)));
    agents.retain(|agent| !agent.dismissed);
    let hidden = agents.extract_if(.., |agent| agent.hidden && !all).count();
    Ok(Listing { look, project, hidden })
}

fn members(context: &Context, name: &str) -> Result<HashSet<AgentId>> {
    let registry = context.store.registry()?;
    Ok(team(&registry, context.find(&registry, name)?).iter().map(|record| record.id).collect())
}

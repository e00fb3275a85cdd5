//! A pane here that shows a pane of another host.

use tmux_interface::{ListPanes, SetOption};

use super::open::{self, Program};
use super::script::Script;
use crate::error::Result;
use crate::model::{AgentId, PaneId, Server};

/// On such a pane, it has the agent's id. `ENDED` is put before that once the connection has gone.
const OPTION: &str = "@belfry-view";
const ENDED: &str = "ended ";

#[derive(Clone, Copy)]
pub struct View {
    pub pane: PaneId,
    pub is_connected: bool,
}

/// The pane that was opened on a far agent.
pub fn find(server: &Server, agent: AgentId) -> Result<Option<View>> {
    let list = ListPanes::new().all().filter(format!("#{{m:*{agent},#{{{OPTION}}}}}"));
    let mut script = Script::new();
    script.ask("views", list.format(format!("#{{pane_id}} #{{pane_dead}}#{{{OPTION}}}")).build());
    let parse = |line: &str| {
        let (pane, state) = line.split_once(' ')?;
        Some(View { pane: pane.parse().ok()?, is_connected: state == format!("0{agent}") })
    };
    Ok(script.run(server)?.text("views").lines().find_map(parse))
}

/// The pane is marked before its program runs, so that it is never taken for an agent.
pub fn connect(server: &Server, pane: PaneId, agent: AgentId, program: &Program) -> Result<()> {
    mark(server, pane, agent.to_string())?;
    open::run(server, pane, program).map(drop)
}

pub fn mark_ended(server: &Server, pane: PaneId, agent: AgentId) -> Result<()> {
    mark(server, pane, format!("{ENDED}{agent}"))
}

fn mark(server: &Server, pane: PaneId, value: String) -> Result<()> {
    let set = SetOption::new().pane().target_pane(pane.to_string()).option(OPTION).value(value);
    let mut script = Script::new();
    script.add(set.build());
    script.apply(server)
}

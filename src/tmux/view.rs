//! A pane here that shows a pane of another host, and the client over there that draws it.

use std::process::Command;

use tmux_interface::{ListPanes, SelectPane, SelectWindow, SetOption};

use super::open::{self, Program};
use super::panes::{self, Pane, VIEW_SESSION};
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

/// A client that shows a pane, in a session that has only its window. So no other client is moved,
/// and this one ends with the window.
pub fn client(server: &Server, pane: &Pane) -> Command {
    let name = format!("{VIEW_SESSION}{}", std::process::id());
    let (window, home) = (pane.window.to_string(), pane.links[0].session);
    // A script in the pane that names no session now gets this one, whose windows end with it.
    let keep = format!("link-window -d -t '{home}:'");
    let commands: [&[&str]; 6] = [
        &["set-option", "destroy-unattached", "on"],
        &["set-option", "detach-on-destroy", "on"],
        &["set-option", "status", "off"],
        &["link-window", "-k", "-s", &window, "-t", &format!("={name}:^")],
        &["select-pane", "-t", &pane.id.to_string()],
        &["set-hook", "-t", &format!("={name}:"), "after-new-window", &keep],
    ];
    let mut tmux = Command::new(&server.program);
    tmux.arg("-u").arg("-S").arg(&server.socket).env_remove("TMUX");
    // Without -E, it would take the variables that the person's own sessions go by.
    tmux.args(["new-session", "-E", "-s", &name, "cat"]);
    for command in commands {
        tmux.arg(";").args(command);
    }
    tmux
}

/// Brings a pane to the front in such sessions. False if none has it.
pub fn select(server: &Server, pane: PaneId) -> Result<bool> {
    let Some(pane) = panes::list(server)?.remove(&pane) else { return Ok(false) };
    let views = Vec::from_iter(pane.links.iter().filter(|link| link.is_view()));
    let mut script = Script::new();
    for link in &views {
        let window = format!("{}:{}", link.session, pane.window);
        script.add(SelectWindow::new().target_window(window).build());
    }
    script.add(SelectPane::new().target_pane(pane.id.to_string()).build());
    script.run(server).map(|_| !views.is_empty())
}

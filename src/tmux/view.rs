//! A pane here that shows a pane of another host, and the client over there that draws it.

use std::process::Command;

use tmux_interface::{ListPanes, SelectPane, SetOption};

use super::open::{self, Program, Spot};
use super::panes::Pane;
use super::script::Script;
use crate::error::Result;
use crate::model::{PaneId, Server, SessionId};

/// On such a pane, it says what is shown there.
const OPTION: &str = "@belfry-view";

/// The live pane that shows `subject`, which is made of ids.
pub fn find(server: &Server, subject: &str) -> Result<Option<PaneId>> {
    let shows_it = format!("#{{&&:#{{==:#{{{OPTION}}},{subject}}},#{{!=:#{{pane_dead}},1}}}}");
    let mut script = Script::new();
    script.ask("views", ListPanes::new().all().filter(shows_it).format("#{pane_id}").build());
    Ok(script.run(server)?.text("views").lines().next().and_then(|pane| pane.parse().ok()))
}

/// It is marked before its program runs, so that it is never taken for an agent.
pub fn open(
    server: &Server,
    session: Option<SessionId>,
    name: &str,
    subject: &str,
    program: &Program,
) -> Result<PaneId> {
    let pane = open::pane(server, Spot::Session(session), Some(name))?.id;
    let mut script = Script::new();
    script.add(
        SetOption::new().pane().target_pane(pane.to_string()).option(OPTION).value(subject).build(),
    );
    script.apply(server)?;
    open::run(server, pane, program).map(|_| pane)
}

/// A client that shows a pane, in a session that has only its window. So no other client is moved,
/// and this one ends with the window. The session's name sorts last, so that the pane is still said
/// to be in the one that it was in.
pub fn client(server: &Server, pane: &Pane) -> Command {
    let name = format!("~belfry-{}", std::process::id());
    let mut tmux = Command::new(&server.program);
    tmux.arg("-u").arg("-S").arg(&server.socket).env_remove("TMUX");
    // Without -E, it would take the variables that the person's own sessions go by.
    tmux.args(["new-session", "-E", "-s", &name, "cat"]);
    for (option, value) in
        [("destroy-unattached", "on"), ("detach-on-destroy", "on"), ("status", "off")]
    {
        tmux.args([";", "set-option", option, value]);
    }
    tmux.args([
        ";",
        "link-window",
        "-k",
        "-s",
        &pane.window.to_string(),
        "-t",
        &format!("={name}:^"),
    ]);
    tmux.args([";", "select-pane", "-t", &pane.id.to_string()]);
    tmux
}

/// Makes a pane the one that gets the keys in its window.
pub fn select(server: &Server, pane: PaneId) -> Result<()> {
    let mut script = Script::new();
    script.add(SelectPane::new().target_pane(pane.to_string()).build());
    script.apply(server)
}

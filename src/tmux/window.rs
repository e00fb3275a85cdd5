//! Opens a window for an agent.

use std::path::Path;

use tmux_interface::{CapturePane, NewWindow};

use super::escape;
use super::panes::{self, PANE, Pane};
use super::script::Script;
use crate::error::Result;
use crate::model::{AgentName, PaneId, Server, SessionId};

pub struct Window<'a> {
    pub name: &'a AgentName,
    pub folder: &'a Path,
    pub environment: &'a [(&'a str, String)],
    pub command: &'a [String],
    /// By default, the session that was used last.
    pub session: Option<SessionId>,
}

/// Opens it in the background, and returns its pane.
pub fn open(server: &Server, window: &Window) -> Result<Pane> {
    let mut command = NewWindow::new()
        .detached()
        .print()
        .format(PANE)
        .window_name(window.name.as_str())
        .start_directory(escape::unexpanded(&window.folder.to_string_lossy()))
        .target_window(window.session.map_or(":".into(), |session| format!("{session}:")))
        .build();
    for (name, value) in window.environment {
        command.push_option("-e", format!("{name}={value}"));
    }
    command.push_param("--");
    for word in window.command {
        command.push_param(word);
    }
    let mut script = Script::new();
    script.ask("pane", command);
    let output = script.run(server)?;
    Pane::parse(output.text("pane").trim_end_matches('\n'))
        .ok_or_else(|| failed!("tmux opened no window: {}", output.errors))
}

/// One pane, as it is now.
pub fn describe(server: &Server, pane: PaneId) -> Result<Pane> {
    let mut script = Script::new();
    panes::ask_for_pane(&mut script, "pane", pane);
    let found = Pane::parse(script.run(server)?.text("pane").trim_end_matches('\n'));
    found.ok_or_else(|| {
        failed!("tmux has no pane {pane}").hint("`tmux list-panes -a` shows their ids")
    })
}

/// What a pane shows, without colours.
pub fn text(server: &Server, pane: PaneId) -> Result<String> {
    let mut script = Script::new();
    script.ask("text", CapturePane::new().stdout().target_pane(pane.to_string()).build());
    Ok(script.run(server)?.checked()?.raw("text").collect())
}

/// A pane and its screen, with colours. `None` if it has gone.
pub fn screen(server: &Server, pane: PaneId) -> Result<Option<(Pane, String)>> {
    let mut script = Script::new();
    panes::ask_for_screen(&mut script, pane);
    Ok(panes::screens(&script.run(server)?).pop())
}

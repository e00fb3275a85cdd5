//! Looks at one pane.

use tmux_interface::CapturePane;

use super::panes::{self, Pane};
use super::script::Script;
use crate::error::Result;
use crate::model::{PaneId, Server};

/// One pane, as it is now, with the session that it was last used in.
pub fn describe(server: &Server, pane: PaneId) -> Result<Pane> {
    let mut script = Script::new();
    panes::ask_for_pane(&mut script, "pane", pane);
    let found = match Pane::parse(script.run(server)?.text("pane").trim_end_matches('\n')) {
        Some(found) if found.links[0].is_view() => panes::list(server)?.remove(&pane),
        other => other,
    };
    found.ok_or_else(|| {
        failed!("tmux has no pane {pane}").hint("`tmux list-panes -a` shows their ids")
    })
}

/// The active pane of the session that was used last.
pub(super) fn used_last(server: &Server) -> Result<Pane> {
    let mut script = Script::new();
    script.print("pane", "#{pane_id}");
    let pane = script.run(server)?.text("pane").trim().parse();
    describe(server, pane.map_err(|_| failed!("tmux has no session"))?)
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

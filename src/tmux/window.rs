//! Looks at one pane.

use tmux_interface::CapturePane;

use super::panes::{self, Pane};
use super::script::Script;
use crate::error::Result;
use crate::model::{PaneId, Server};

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

//! Pipes a pane's output. Nothing is written to the pane.

use tmux_interface::PipePane;

use super::panes;
use super::script::Script;
use crate::error::Result;
use crate::model::{PaneId, Server};

/// tmux drops what it has yet to read from a program that ends, unless the pane is piped. Returns
/// whether this has opened the pipe, which it does not if the user's configuration has.
pub fn keep_output(server: &Server, pane: PaneId) -> Result<bool> {
    let mut script = Script::new();
    script.ask("piped", panes::about(pane, "#{pane_pipe}"));
    if script.run(server)?.text("piped").trim() == "1" {
        return Ok(false);
    }
    let mut script = Script::new();
    script.add(
        PipePane::new().target_pane(pane.to_string()).shell_command("exec cat >/dev/null").build(),
    );
    script.apply(server).map(|()| true)
}

/// A pane that has died or gone is no fault.
pub fn close(server: &Server, pane: PaneId) -> Result<()> {
    let mut script = Script::new();
    script.add(PipePane::new().target_pane(pane.to_string()).build());
    script.run(server).map(drop)
}

//! Questions about how the user has configured a server, for `setup` and `doctor`.

use std::path::PathBuf;

use tmux_interface::DisplayMessage;

use super::script::Script;
use crate::error::Result;
use crate::model::server::Server;

/// The files that the server was told to read, by default or with `-f`.
pub fn config_files(server: &Server) -> Result<Vec<PathBuf>> {
    let mut script = Script::new();
    script.section("files");
    script.add(DisplayMessage::new().print().message("#{config_files}").build());
    Ok(script.run(server)?.text("files").trim_end().split(',').map(PathBuf::from).collect())
}

//! Names a sandbox as the cause of a failure, where tmux and git would blame something else.

use super::caller;
use crate::error::{Error, Kind};
use crate::os::process;
use crate::tmux::TmuxEnv;

/// How the system's refusals read, in the messages of other programs too.
const REFUSALS: [&str; 3] =
    ["Operation not permitted", "Permission denied", "Read-only file system"];

/// For a failure to reach tmux. A sandbox may refuse the socket, or hide it and the server.
pub(super) fn no_tmux(error: Error) -> Error {
    let Some(here) = TmuxEnv::read() else { return error };
    let is_hidden = here.server_pid.is_some_and(|pid| !process::pid_exists(pid));
    if !(is_refusal(&error) || is_hidden && caller::has_agent_variables()) {
        return error;
    }
    failed!("a sandbox keeps this command from tmux's socket: {error}").hint(way_out())
}

/// For any other failure, which keeps its own hint unless an agent was refused.
pub(super) fn blamed(error: Error) -> Error {
    if is_refusal(&error) && caller::has_agent_variables() { error.hint(way_out()) } else { error }
}

fn is_refusal(error: &Error) -> bool {
    let first = error.message.lines().next().unwrap_or_default();
    error.kind == Kind::Denied || REFUSALS.iter().any(|words| first.contains(words))
}

fn way_out() -> String {
    let how = caller::calling_cli().and_then(|cli| cli.cli.outside_sandbox.as_deref());
    format!(
        "run this command outside the sandbox: {}",
        how.unwrap_or("from a shell in tmux, for one")
    )
}

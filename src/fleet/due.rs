//! What a round has to look at. Its steps add to this as they find things changed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::observe::Response;
use crate::error::Result;
use crate::model::ProcessId;
use crate::store::Ring;

#[derive(Default)]
pub struct Due {
    /// What tmux's hooks and belfry's commands have rung, and what tmux has answered.
    pub rings: Vec<Ring>,
    pub responses: Vec<(ProcessId, Result<Response>)>,
    /// Ask tmux and wait for it, where no monitor's thread does so.
    pub ask_tmux: bool,
    /// Look for what no event announces, such as output or a death.
    pub tick: bool,
    /// And do so for the agents at rest too.
    pub closely: bool,
    /// And for those that would tell of a change by themselves.
    pub thoroughly: bool,
    /// Trust nothing that is cached.
    pub rescan: bool,
    /// The slots that hooks have written, or all of them.
    pub events: BTreeSet<String>,
    pub all_events: bool,
    /// Read the agent CLIs' own files.
    pub agent_files: bool,
    /// The folders that have changed, or everything on disk.
    pub folders: BTreeSet<PathBuf>,
    pub files: bool,
    /// Who is where may have changed, or something is pending in the store.
    pub roster: bool,
    /// States may have changed.
    pub fold: bool,
    pub prune: bool,
}

impl Due {
    pub fn rescan(&mut self) {
        (self.rescan, self.files, self.all_events) = (true, true, true);
    }
}

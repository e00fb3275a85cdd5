//! What a command reads of agent CLIs while tmux captures their panes, before they have records.

use std::collections::HashMap;

use super::agent_files::AgentFiles;
use super::server::WatchedPane;
use crate::agents::Profile;
use crate::fleet::context::RoundContext;
use crate::model::resume::CommandLine;
use crate::model::{AgentProcess, ProcessId};
use crate::os::process::Tree;

/// By process and kind. Whatever it lacks is read when it is asked for.
#[derive(Default)]
pub struct ReadAhead {
    files: HashMap<(ProcessId, String), AgentFiles>,
    command_lines: HashMap<(ProcessId, String), CommandLine>,
}

impl ReadAhead {
    pub(super) fn of<'a>(panes: impl Iterator<Item = &'a WatchedPane>, cx: &RoundContext) -> Self {
        let (mut all, tree) = (Self::default(), Tree::default());
        for WatchedPane { pane, scan, .. } in panes {
            let Some(cli) = &scan.found else { continue };
            let Some(profile) = cx.profiles.get(&cli.kind) else { continue };
            let mut files = AgentFiles::new(cli, profile);
            files.refresh(cli, None, &pane.title, Some(&tree), cx.now);
            all.files.insert(key(cli), files);
            all.command_lines.insert(key(cli), profile.command_line(cli.process.pid));
        }
        all
    }

    pub(super) fn take_files(&mut self, cli: &AgentProcess, profile: &Profile) -> AgentFiles {
        self.files.remove(&key(cli)).unwrap_or_else(|| AgentFiles::new(cli, profile))
    }

    pub fn command_line(&self, cli: &AgentProcess, profile: &Profile) -> CommandLine {
        let known = self.command_lines.get(&key(cli)).cloned();
        known.unwrap_or_else(|| profile.command_line(cli.process.pid))
    }
}

fn key(cli: &AgentProcess) -> (ProcessId, String) {
    (cli.process, cli.kind.clone())
}

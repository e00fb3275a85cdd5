//! All that has been observed, as the other owners read it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::agent_files::AgentFiles;
use super::branches::Branches;
use super::exports::Export;
use super::hook_events::HookEvents;
use super::read_ahead::ReadAhead;
use super::screens::Screens;
use super::server::{ServerView, WatchedPane};
use super::status_files::StatusFiles;
use crate::model::{
    AgentId, AgentProcess, Conversation, Evidence, PaneId, PaneKey, ProcessId, Record, Time, Usage,
    conversation,
};
use crate::sources::{Cached, orch};
use crate::tmux::Options;

#[derive(Default)]
pub struct Observations {
    pub servers: BTreeMap<ProcessId, ServerView>,
    /// The panes whose processes tmux has said have ended, by their server's pid.
    pub exits: HashMap<(u32, PaneId), Time>,
    pub events: HookEvents,
    /// Boxed, since a map has room for up to twice as many.
    pub agents: HashMap<AgentId, Box<AgentSigns>>,
    pub read_ahead: ReadAhead,
    pub status_files: StatusFiles,
    pub orch: Cached<Vec<orch::Record>>,
    /// When a change to orch's registry was last noticed.
    pub orch_changed: Option<Time>,
    pub exports: BTreeMap<PathBuf, Export>,
    pub branches: Branches,
}

/// What one agent process shows without being asked.
pub struct AgentSigns {
    pub process: ProcessId,
    pub files: AgentFiles,
    pub screens: Screens,
}

impl Observations {
    pub fn server_of(&self, record: &Record) -> Option<&ServerView> {
        self.servers.get(&record.pane.as_ref()?.server)
    }

    pub fn pane(&self, (server, pane): PaneKey) -> Option<&WatchedPane> {
        self.servers.get(&server)?.panes.get(&pane)
    }

    pub fn pane_of(&self, record: &Record) -> Option<&WatchedPane> {
        self.pane(record.pane.as_ref()?.key())
    }

    pub fn panes(&self) -> impl Iterator<Item = (&ServerView, &WatchedPane)> {
        self.servers
            .values()
            .flat_map(|view| view.panes.values().map(move |watched| (view, watched)))
    }

    pub(super) fn list_panes_again(&mut self) {
        self.servers.values_mut().for_each(|view| view.outdated = true);
    }

    /// Whether a person has its pane in front of them.
    pub fn is_in_view(&self, record: &Record) -> bool {
        self.server_of(record)
            .zip(record.pane.as_ref())
            .is_some_and(|(view, pane)| view.is_in_view(pane.id))
    }

    /// The tmux options that apply where no server is meant in particular.
    pub fn options(&self) -> Option<&Options> {
        self.servers.values().max_by_key(|view| view.loaded).map(|view| &view.options)
    }

    /// What an agent CLI's hooks, files, title and screen say of it.
    pub fn evidence(&self, record: &Record, cli: &AgentProcess) -> Vec<Evidence> {
        let conversation = self.events.of(record);
        let Some(AgentSigns { files, screens, .. }) = self.agents.get(&record.id).map(Box::as_ref)
        else {
            return conversation::gather(Vec::new(), conversation, cli.started);
        };
        let shown = files.of_transcript(cli.started).chain(screens.evidence()).cloned();
        let mut all = conversation::gather(
            shown.chain(files.status.evidence()).collect(),
            conversation,
            cli.started,
        );
        if let Some((transcript, capture)) = files.transcript.as_ref().zip(screens.last_capture) {
            transcript.mode.await_screen(&mut all, capture.captured);
        }
        all
    }

    pub fn usage(&self, record: &Record) -> Usage {
        let transcript = self.agents.get(&record.id).and_then(|own| own.files.transcript.as_ref());
        let logged = transcript.map(|transcript| transcript.usage.clone()).unwrap_or_default();
        logged.or(self.events.of(record).map(Conversation::usage).unwrap_or_default())
    }

    /// The conversation that an agent is in: by its hooks, else by its own status file.
    pub fn conversation_of<'a>(&'a self, record: &'a Record) -> Option<&'a str> {
        record.conversation().or_else(|| self.agents.get(&record.id)?.files.status.conversation())
    }

    /// The conversation of the job in the background that its pane shows.
    pub fn job_conversation(&self, record: &Record) -> Option<&str> {
        self.agents.get(&record.id)?.files.status.job_conversation()
    }
}

//! What an agent CLI shows without being asked: its own files, its title and its screen.

use std::path::{Path, PathBuf};

use super::Fleet;
use super::conversations::Spot;
use super::seen::Seen;
use crate::agents::transcript::Transcript;
use crate::agents::{claude, codex};
use crate::model::cli::Cli;
use crate::model::{AgentId, AgentProcess, Basis, Evidence, ProcessId, Record, Says, Time};
use crate::os;
use crate::os::file::{self, Links, Stamp};
use crate::os::process::{self, Tree};
use crate::settings;

pub(super) struct Insight {
    process: ProcessId,
    /// The agent's own settings folder.
    config: PathBuf,
    status_path: Option<PathBuf>,
    status: Option<(Stamp, claude::Status)>,
    /// When its status file was removed, which it does only on leaving properly.
    left: Option<Time>,
    pub transcript: Option<Transcript>,
    pub screen: Seen,
}

impl Insight {
    fn new(cli: &AgentProcess) -> Self {
        let (variable, folder) = if cli.is(Cli::Codex) {
            ("CODEX_HOME", ".codex")
        } else {
            ("CLAUDE_CONFIG_DIR", ".claude")
        };
        let own = process::variables(cli.process.pid, &[variable, "HOME"]);
        let home = || own.get("HOME").map_or_else(settings::home, PathBuf::from).join(folder);
        let config = own
            .get(variable)
            .cloned()
            .or_else(|| os::env(variable))
            .map_or_else(home, PathBuf::from);
        Self {
            process: cli.process,
            config,
            status_path: None,
            status: None,
            left: None,
            transcript: None,
            screen: Seen::default(),
        }
    }

    /// `hooked` is the transcript that a hook has named. With `search`, missing files are sought.
    fn refresh(
        &mut self,
        cli: &AgentProcess,
        hooked: Option<&Path>,
        title: &str,
        search: Option<&Tree>,
        now: Time,
    ) {
        let Some(kind) = cli.cli() else { return };
        if kind == Cli::Claude {
            self.read_status(cli, search, now);
        }
        let known = self.transcript.as_ref().map(Transcript::path);
        let by_title = || {
            let thread = codex::thread_in(title).filter(|_| kind == Cli::Codex)?;
            let known =
                known.filter(|path| path.to_string_lossy().contains(thread)).map(PathBuf::from);
            known.or_else(|| search.and_then(|_| codex::find_transcript(&self.config, thread)))
        };
        let by_status = || match &self.status {
            // The folder in the path is where it began, which `cd` does not change.
            Some((_, status))
                if known.is_some_and(|path| {
                    path.file_stem().is_some_and(|s| *s == *status.session_id)
                }) =>
            {
                known.map(PathBuf::from)
            }
            Some((_, status)) => status.transcript(&self.config),
            None => known.filter(|_| self.left.is_some()).map(PathBuf::from),
        };
        let path = hooked.map(PathBuf::from).or_else(by_title).or_else(by_status);
        if path.as_deref() != known {
            self.transcript = path.map(|path| Transcript::new(kind, path));
        }
        self.transcript.iter_mut().for_each(Transcript::refresh);
    }

    fn read_status(&mut self, cli: &AgentProcess, search: Option<&Tree>, now: Time) {
        // One from before the process started was left by a killed process with the same pid.
        let own = |path: &PathBuf| {
            Stamp::of(path).filter(|stamp| stamp.modified + super::CLOCK_SLACK >= cli.started)
        };
        if self.status_path.is_none() {
            // The process that was recognised may be a wrapper around the real one.
            let family = search.into_iter().flat_map(|tree| tree.family(cli.process.pid).take(3));
            let pids = [cli.process.pid].into_iter().chain(family.map(|process| process.id.pid));
            self.status_path = pids
                .map(|pid| claude::status_path(&self.config, pid))
                .find(|path| own(path).is_some());
        }
        let Some(path) = &self.status_path else { return };
        match own(path) {
            None if self.status.take().is_some() => self.left = Some(now),
            Some(stamp) if self.status.as_ref().is_none_or(|(old, _)| *old != stamp) => {
                // One caught in mid-write is read again next time.
                let read = file::read(path, Links::Follow).ok().flatten();
                if let Some(status) =
                    read.and_then(|(bytes, _)| serde_json::from_slice(&bytes).ok())
                {
                    (self.status, self.left) = (Some((stamp, status)), None);
                }
            }
            _ => {}
        }
    }

    fn stamps(&self) -> (Option<Stamp>, Option<Time>) {
        let status = self.status.as_ref().map(|(stamp, _)| *stamp);
        (status, self.transcript.as_ref().and_then(Transcript::grew))
    }

    pub fn evidence(&self, cli: &AgentProcess) -> impl Iterator<Item = Evidence> {
        let of_file =
            self.status.iter().flat_map(|(stamp, status)| status.evidence(stamp.modified));
        let left = self.left.map(|at| Evidence::new(at, Basis::AgentFile, Says::Closed));
        // A resumed conversation brings the transcript of an earlier process.
        let lines = self
            .transcript
            .iter()
            .flat_map(Transcript::evidence)
            .filter(|item| item.at >= cli.started);
        lines.chain(self.screen.evidence()).cloned().chain(of_file).chain(left)
    }
}

impl Fleet {
    /// Reads whatever the agents have written to their own files. True if any has.
    pub fn read_agent_files(&mut self, now: Time) -> bool {
        let (agents, tree) = (0..self.registry.agents.len(), Tree::default());
        agents.fold(false, |changed, index| self.read_files_of(index, &tree, now) | changed)
    }

    /// Tries the screens of programs whose names say nothing. True if one is an agent.
    pub fn identify_screens(&mut self, now: Time) -> bool {
        let mut found = false;
        for watched in self.views.values_mut().flat_map(|view| view.panes.values_mut()) {
            if let Some(capture) =
                watched.capture.as_ref().filter(|_| watched.census.wants_screen(now))
            {
                found |= watched.census.try_screen(&self.kinds, &capture.text, &watched.pane.title);
            }
        }
        found
    }

    /// Reads the screens that were captured. True if one shows another conversation.
    pub fn read_screens(&mut self) -> bool {
        let (mut changed, mut screens) = (false, Vec::new());
        for record in &self.registry.agents {
            let Some((pane, cli)) = record.live_pane().zip(record.cli.as_ref()) else {
                continue;
            };
            let Some(watched) =
                self.views.get_mut(&pane.server).and_then(|view| view.panes.get_mut(&pane.id))
            else {
                continue;
            };
            let Some(capture) = watched.capture.take() else { continue };
            let title = &watched.pane.title;
            let thread = codex::thread_in(title).filter(|_| cli.is(Cli::Codex));
            changed |= thread.is_some_and(|thread| match &cli.conversation {
                Some(conversation) => !conversation.starts_with(thread),
                None => !self.conversations.unbound.is_empty(),
            });
            // What a killed agent leaves on the screen is not its state.
            let kind = self.kinds.get(&cli.kind).filter(|kind| kind.has_rules());
            if let Some(kind) = kind.filter(|_| process::pid_exists(cli.process.pid)) {
                screens.push((record.id, cli, kind, title.clone(), capture));
            }
        }
        let readings = os::map_on_all_cores(&screens, |(_, _, kind, title, capture)| {
            kind.read(&capture.text, title)
        });
        for ((id, cli, .., capture), reading) in screens.into_iter().zip(readings) {
            let screen = &mut insight(&mut self.insights, id, cli).screen;
            let before = screen.at_home;
            screen.take(&reading, capture.drawn, capture.at);
            // Only a look that is later than its last event takes it out of its conversation.
            changed |= match cli.conversation {
                Some(_) => before != screen.at_home,
                None => before.is_some() != screen.at_home.is_some(),
            };
        }
        // Only an agent that is about to get its record still needs its screen.
        let panes = self.views.values_mut().flat_map(|view| view.panes.values_mut());
        panes
            .filter(|watched| watched.census.found.is_none())
            .for_each(|watched| watched.capture = None);
        changed
    }

    /// Follows a hook event up. After some, the screen is captured at once, so that any later
    /// change to it is known to be later.
    pub(super) fn heed(&mut self, id: AgentId, (server, pane): Spot, capture: bool) {
        if let Some(index) = self.registry.agents.iter().position(|record| record.id == id) {
            self.read_files_of(index, &Tree::default(), os::now());
        }
        if let Some(view) = self.views.get_mut(&server).filter(|_| capture) {
            view.panes
                .entry(pane)
                .and_modify(|watched| watched.activity.probe(&watched.pane, os::now()));
            view.capture_now.insert(pane);
        }
    }

    pub fn transcript_of(&self, record: &Record) -> Option<&Path> {
        self.insights.get(&record.id)?.transcript.as_ref().map(Transcript::path)
    }

    fn read_files_of(&mut self, index: usize, tree: &Tree, now: Time) -> bool {
        let record = &self.registry.agents[index];
        let Some((cli, pane)) = record.cli.as_ref().zip(record.pane.as_ref()) else {
            return false;
        };
        // Once it has been gone a while, its files have nothing more to say.
        let is_history = matches!(record.life(), crate::model::fold::Life::Gone(at) if at + super::CLOCK_SLACK < now);
        if is_history && self.insights.contains_key(&record.id) {
            return false;
        }
        let watched = self.views.get(&pane.server).and_then(|view| view.panes.get(&pane.id));
        let search = !self.insights.contains_key(&record.id)
            || watched.is_some_and(|w| w.activity.is_lively(now));
        let title = watched.map_or("", |watched| &watched.pane.title);
        let hooked = self.conversations.of(record).and_then(|key| key.transcript());
        let insight = insight(&mut self.insights, record.id, cli);
        let before = insight.stamps();
        insight.refresh(cli, hooked, title, search.then_some(tree), now);
        insight.stamps() != before
    }
}

fn insight<'a>(
    all: &'a mut std::collections::HashMap<AgentId, Insight>,
    id: AgentId,
    cli: &AgentProcess,
) -> &'a mut Insight {
    let insight = all.entry(id).or_insert_with(|| Insight::new(cli));
    if insight.process != cli.process {
        *insight = Insight::new(cli);
    }
    insight
}

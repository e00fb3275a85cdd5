//! What an agent CLI writes by itself: its status file and its transcript.

use std::path::{Path, PathBuf};

use crate::agents::native::{Native, OwnStatus};
use crate::agents::{Instance, Profile, Transcript};
use crate::model::{AgentProcess, Basis, Evidence, Says, Time};
use crate::os::process::Tree;
use crate::os::{CLOCK_SLACK, Links, Stamp, file};

pub struct AgentFiles {
    native: &'static dyn Native,
    /// The agent's own settings folder.
    folder: PathBuf,
    status_path: Option<PathBuf>,
    status: Option<(Stamp, OwnStatus)>,
    /// When its status file was removed, which it does only on leaving properly.
    left: Option<Time>,
    pub transcript: Option<Transcript>,
}

impl AgentFiles {
    pub fn new(cli: &AgentProcess, profile: &Profile) -> Self {
        let folder = Instance::running(cli.process.pid, None).folder(profile);
        Self {
            native: profile.native(),
            folder,
            status_path: None,
            status: None,
            left: None,
            transcript: None,
        }
    }

    /// Reads what has been written, and says whether anything has. `hooked` is the transcript that
    /// a hook has named. With `search`, missing files are sought.
    pub fn refresh(
        &mut self,
        cli: &AgentProcess,
        hooked: Option<&Path>,
        title: &str,
        search: Option<&Tree>,
        now: Time,
    ) -> bool {
        let before = self.stamps();
        self.read_status(cli, search, now);
        let known = self.transcript.as_ref().map(Transcript::path);
        let known_of =
            |id: &str| known.filter(|path| path.to_string_lossy().contains(id)).map(PathBuf::from);
        let by_title = || {
            let id = self.native.conversation_in(title)?;
            known_of(id)
                .or_else(|| search.and_then(|_| self.native.find_transcript(&self.folder, id)))
        };
        let by_status = || match &self.status {
            // The path has the folder that it began in, which `cd` does not change.
            Some((_, status)) => {
                known_of(&format!("/{}.", status.conversation)).or(status.transcript.clone())
            }
            None => known.filter(|_| self.left.is_some()).map(PathBuf::from),
        };
        let path = hooked.map(PathBuf::from).or_else(by_title).or_else(by_status);
        if path.as_deref() != known {
            self.transcript = path.map(|path| Transcript::new(self.native, path));
        }
        self.transcript.iter_mut().for_each(Transcript::refresh);
        self.stamps() != before
    }

    fn read_status(&mut self, cli: &AgentProcess, search: Option<&Tree>, now: Time) {
        // One from before the process started was left by a killed process with the same pid.
        let own = |path: &PathBuf| {
            Stamp::of(path).filter(|stamp| stamp.modified + CLOCK_SLACK >= cli.started)
        };
        if self.status_path.is_none() {
            // The process that was recognised may be a wrapper around the real one.
            let family = search.into_iter().flat_map(|tree| tree.family(cli.process.pid).take(3));
            let pids = [cli.process.pid].into_iter().chain(family.map(|process| process.id.pid));
            let mut paths = pids.map_while(|pid| self.native.status_file(&self.folder, pid));
            self.status_path = paths.find(|path| own(path).is_some());
        }
        let Some(path) = &self.status_path else { return };
        match own(path) {
            None if self.status.take().is_some() => self.left = Some(now),
            Some(stamp) if self.status.as_ref().is_none_or(|(old, _)| *old != stamp) => {
                // One caught in mid-write is read again next time.
                if let Ok(Some((bytes, _))) = file::read(path, Links::Follow)
                    && let Some(status) =
                        self.native.read_status(&self.folder, &bytes, stamp.modified)
                {
                    (self.status, self.left) = (Some((stamp, status)), None);
                }
            }
            _ => {}
        }
    }

    /// When its transcript last grew.
    pub fn grew(&self) -> Option<Time> {
        self.transcript.as_ref()?.grew()
    }

    fn stamps(&self) -> (Option<Stamp>, Option<Time>) {
        (self.status.as_ref().map(|(stamp, _)| *stamp), self.grew())
    }

    /// A resumed conversation brings the transcript of an earlier process, which is left out.
    pub fn of_transcript(&self, started: Time) -> impl Iterator<Item = &Evidence> {
        self.transcript.iter().flat_map(Transcript::evidence).filter(move |item| item.at >= started)
    }

    pub fn of_status(&self) -> Option<Evidence> {
        let left = self.left.map(|at| Evidence::new(at, Basis::AgentFile, Says::Closed));
        left.or_else(|| self.status.as_ref()?.1.evidence.clone())
    }
}

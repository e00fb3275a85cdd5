//! What an agent CLI writes by itself: its status file and its transcript.

use std::path::{Path, PathBuf};

use super::own_status::OwnStatusFile;
use crate::agents::native::Native;
use crate::agents::{Instance, Profile, Transcript};
use crate::model::{AgentProcess, Evidence, Time};
use crate::os::Stamp;
use crate::os::process::Tree;

pub struct AgentFiles {
    native: &'static dyn Native,
    /// The agent's own settings folder.
    folder: PathBuf,
    pub status: OwnStatusFile,
    /// It is in another conversation, or that has moved to a job in the background or back.
    pub has_moved: bool,
    pub transcript: Option<Transcript>,
}

impl AgentFiles {
    pub fn new(cli: &AgentProcess, profile: &Profile) -> Self {
        let folder = Instance::running(cli.process.pid, None).folder(profile);
        Self {
            native: profile.native(),
            folder,
            status: OwnStatusFile::default(),
            has_moved: false,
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
        let conversations = |status: &OwnStatusFile| {
            [status.conversation(), status.job_conversation()].map(|id| id.map(String::from))
        };
        let earlier = conversations(&self.status);
        self.status.refresh(self.native, &self.folder, cli, search, now);
        self.has_moved |= conversations(&self.status) != earlier;
        let known = self.transcript.as_ref().map(Transcript::path);
        let known_of =
            |id: &str| known.filter(|path| path.to_string_lossy().contains(id)).map(PathBuf::from);
        let by_title = || {
            let id = self.native.conversation_in(title)?;
            known_of(id)
                .or_else(|| search.and_then(|_| self.native.find_transcript(&self.folder, id)))
        };
        let by_status = || match self.status.current() {
            // The path has the folder that it began in, which `cd` does not change.
            Some((_, status)) => {
                known_of(&format!("/{}.", status.conversation)).or(status.transcript.clone())
            }
            None => known.filter(|_| self.status.has_left()).map(PathBuf::from),
        };
        let path = hooked.map(PathBuf::from).or_else(by_title).or_else(by_status);
        if path.as_deref() != known {
            self.transcript = path.map(|path| Transcript::new(self.native, path));
        }
        self.transcript.iter_mut().for_each(Transcript::refresh);
        self.stamps() != before
    }

    /// When its transcript last grew.
    pub fn grew(&self) -> Option<Time> {
        self.transcript.as_ref()?.grew()
    }

    fn stamps(&self) -> (Option<Stamp>, Option<Time>) {
        (self.status.current().map(|(stamp, _)| *stamp), self.grew())
    }

    /// A resumed conversation brings the transcript of an earlier process, which is left out.
    pub fn of_transcript(&self, started: Time) -> impl Iterator<Item = &Evidence> {
        self.transcript.iter().flat_map(Transcript::evidence).filter(move |item| item.at >= started)
    }
}

//! The trait for what a profile cannot say. Every method has a default that knows nothing.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::layers::{Layer, Layers};
use crate::agents::release::Release;
use crate::model::TurnMode;
use crate::model::{Checks, Evidence, Says, Time};
use crate::os::Process;

pub trait Native: Sync {
    /// Where it keeps a status for a process, in its folder.
    fn status_file(&self, _folder: &Path, _pid: u32) -> Option<PathBuf> {
        None
    }

    fn read_status(&self, _folder: &Path, _bytes: &[u8], _written: Time) -> Option<OwnStatus> {
        None
    }

    /// The status file of a job in the background.
    fn find_job(&self, _folder: &Path, _id: &str) -> Option<PathBuf> {
        None
    }

    /// How a turn will go, if this line of its transcript says.
    fn turn_mode(&self, _line: &Value) -> Option<TurnMode> {
        None
    }

    /// Reads one line of its transcript. `evidence` makes evidence with that line's time.
    fn transcript_line(&self, _line: &Value, _evidence: &dyn Fn(Says) -> Evidence) -> Option<Line> {
        None
    }

    fn find_transcript(&self, _folder: &Path, _conversation: &str) -> Option<PathBuf> {
        None
    }

    /// The start of its conversation's id, if its pane's title has that.
    fn conversation_in<'a>(&self, _title: &'a str) -> Option<&'a str> {
        None
    }

    /// What the conversation is about, from its pane's title.
    fn subject_in<'a>(&self, _title: &'a str) -> Option<&'a str> {
        None
    }

    /// Whether a process runs the hooks of many panes, with the environment of the first.
    fn is_daemon(&self, _process: &Process) -> bool {
        false
    }

    /// Whether no person started the agent whose hook this process is.
    fn is_unattended(&self) -> bool {
        false
    }

    /// The tool that a request is for, where its payload gives only the input.
    fn tool_for<'a>(&self, _input: &'a Value) -> Option<&'a str> {
        None
    }

    fn config(&self) -> Option<&'static dyn Config> {
        None
    }
}

/// A second settings file that `setup` must edit, and the checks that go with it.
pub trait Config {
    /// From the CLI's folder.
    fn file(&self) -> &'static str;
    /// Whether it names [`Wiring::drop_folders`], which must then exist.
    fn names_drop_folders(&self) -> bool {
        true
    }
    fn install(&self, text: &str, wiring: &Wiring) -> Result<String, String>;
    fn uninstall(&self, text: &str, wiring: &Wiring) -> Result<String, String>;
    fn examine(&self, checks: &mut Checks, found: &Examined, wiring: &Wiring)
    -> Result<(), String>;
    /// What the user must do once the hooks are written.
    fn after_setup(&self) -> &'static str;
    /// What to do about a running agent whose hooks are not heard.
    fn fix_for_silence(&self, has_unbound_events: bool) -> String;
}

pub struct Wiring<'a> {
    pub release: Release,
    /// The folders that a sandbox must be able to write: for mail, and for signals.
    pub drop_folders: [&'a str; 2],
    /// The file before and after the last `setup`.
    pub earlier: Option<(&'a str, &'a str)>,
}

pub struct Examined<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    pub hook_file: &'a Path,
    pub handlers: &'a [Handler],
    /// When a hook of this kind was last heard.
    pub heard: Option<Time>,
    /// This file among the CLI's others.
    pub layers: &'a Layers,
}

impl Examined<'_> {
    /// Whether a layer would hide what `setup` writes to this file.
    pub fn is_outranked_by(&self, layer: &Layer) -> bool {
        let mut above = self.layers.all.iter().take_while(|other| other.path != self.path);
        above.any(|other| other.path == layer.path)
    }
}

/// One of belfry's handlers in a hook file.
pub struct Handler {
    pub event: String,
    pub program: String,
    /// Of its group among the event's, and of itself in that group.
    pub position: (usize, usize),
    pub json: Value,
}

pub struct OwnStatus {
    pub evidence: Option<Evidence>,
    pub conversation: String,
    /// The job in the background that this process is, and the one that it only shows.
    pub job: Option<String>,
    pub parked_job: Option<String>,
    /// Where the transcript is, unless the agent has since changed its folder.
    pub transcript: Option<PathBuf>,
}

/// What one line of a transcript tells.
pub struct Line {
    pub evidence: Option<Evidence>,
    pub reply: Option<String>,
}

impl From<Evidence> for Line {
    fn from(evidence: Evidence) -> Self {
        Self { evidence: Some(evidence), reply: None }
    }
}

/// The text of a message, whether it is a string or a list of parts.
pub fn text_of(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

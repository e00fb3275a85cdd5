//! What is kept of a conversation so that it can be reopened, and which ones `restore` reopens.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::id::{AgentId, ProcessId};
use super::name::AgentName;
use super::time::Time;
use super::version::Version;

/// A shutdown ends agents, tmux and the monitor within this time of each other, in any order.
const SHUTDOWN: Duration = Duration::from_secs(5);
/// A server that is still there after this long was not on its way down.
const TMUX_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resumables {
    pub version: Version,
    pub agents: BTreeMap<AgentId, Resumable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resumable {
    /// An automatic name goes to another agent once this one has ended.
    pub name: AgentName,
    pub kind: String,
    pub conversation: String,
    /// False only if it is known to have had no prompt, before which most CLIs save nothing.
    pub has_begun: bool,
    /// When its first process started.
    pub since: Time,
    pub process: ProcessId,
    pub folder: PathBuf,
    #[serde(flatten)]
    pub command: CommandLine,
    #[serde(flatten)]
    pub position: Position,
    /// Its tmux server had belfry's plugin.
    pub had_plugin: bool,
}

/// The parts of how a CLI was started that its profile lists as safe to keep.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandLine {
    /// Only if it was started by an absolute path.
    pub program: Option<PathBuf>,
    pub flags: Vec<String>,
    /// The names of its other flags.
    pub left_out: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

/// Where a pane is, in the terms that outlast its server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub session: String,
    pub window_index: u32,
    pub pane_index: u32,
    /// Only if someone chose it.
    pub window_name: Option<String>,
}

/// How an agent came to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// It quit, crashed or had its pane closed, and stays closed.
    Alone,
    /// The same, unless the machine now goes down.
    BeforeServer,
    /// With its tmux server or the machine. `restore` reopens it.
    WithServer,
    /// The same, in no conversation that belfry can reopen.
    Lost,
    /// By `belfry kill`.
    Killed,
}

/// What a round knows of an agent CLI that has ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    pub ago: Duration,
    /// A hook has said that the person left it.
    pub has_quit: bool,
    pub is_resumable: bool,
    pub server_runs: bool,
    /// Its server has had other panes since.
    pub was_outlived: bool,
    pub has_rebooted: bool,
}

impl Ending {
    /// `None` while it cannot be told.
    pub fn judge(known: Option<Self>, found: Circumstances) -> Option<Self> {
        let with_server = if found.is_resumable { Self::WithServer } else { Self::Lost };
        Some(match known {
            Some(last @ (Self::Alone | Self::Killed)) => last,
            _ if found.has_quit => Self::Alone,
            Some(Self::WithServer | Self::Lost) => with_server,
            None if !found.server_runs => with_server,
            None if !found.was_outlived && found.ago < TMUX_PATIENCE => return None,
            _ if found.has_rebooted => with_server,
            _ if found.server_runs && found.ago < SHUTDOWN => Self::BeforeServer,
            _ => Self::Alone,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Ending::{Alone, BeforeServer, Killed, Lost, WithServer};
    use super::*;

    const DOWN: Circumstances = Circumstances {
        ago: Duration::ZERO,
        has_quit: false,
        is_resumable: true,
        server_runs: false,
        was_outlived: false,
        has_rebooted: false,
    };
    const UP: Circumstances = Circumstances { server_runs: true, was_outlived: true, ..DOWN };
    const REBOOTED: Circumstances = Circumstances { has_rebooted: true, ..DOWN };

    fn after(rounds: &[Circumstances]) -> Option<Ending> {
        rounds.iter().fold(None, |known, &found| Ending::judge(known, found))
    }

    #[test]
    fn a_server_that_is_still_closing_its_panes_proves_nothing() {
        let closing = Circumstances { was_outlived: false, ..UP };
        assert_eq!(after(&[closing]), None);
        assert_eq!(after(&[closing, DOWN]), Some(WithServer));
        assert_eq!(after(&[Circumstances { ago: TMUX_PATIENCE, ..closing }, DOWN]), Some(Alone));
    }

    #[test]
    fn an_end_just_before_the_server_is_its_own_unless_the_machine_went_down() {
        assert_eq!(after(&[UP]), Some(BeforeServer));
        assert_eq!(after(&[UP, DOWN, REBOOTED]), Some(Alone));
        assert_eq!(after(&[UP, REBOOTED]), Some(WithServer));
        assert_eq!(after(&[UP, Circumstances { ago: SHUTDOWN, ..UP }, REBOOTED]), Some(Alone));
    }

    #[test]
    fn what_the_person_ended_stays_closed_however_late_that_is_heard() {
        assert_eq!(after(&[DOWN, Circumstances { has_quit: true, ..DOWN }]), Some(Alone));
        assert_eq!(Ending::judge(Some(Killed), REBOOTED), Some(Killed));
    }

    #[test]
    fn without_a_conversation_it_is_lost() {
        assert_eq!(after(&[Circumstances { is_resumable: false, ..DOWN }]), Some(Lost));
    }
}

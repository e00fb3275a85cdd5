//! Who one agent is: its name, pane, project and orchestrator.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::declaration::{Declaration, Phase};
use super::fold::Life;
use super::id::{AgentId, ConversationKey, PaneId, ProcessId};
use super::link::{Abroad, Link};
use super::name::AgentName;
use super::resume::Ending;
use super::start::Start;
use super::time::{Time, age};

pub const ORCHESTRATOR_ROLE: &str = "orchestrator";

const TMUX_PATIENCE: Duration = Duration::from_secs(10);
/// How long an agent that took its pane with it can go on calling for attention.
const UNSEEN_END: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: AgentId,
    pub name: AgentName,
    pub origin: Origin,
    pub created: Time,
    pub presence: Presence,
    #[serde(rename = "seat")]
    pub pane: Option<PaneRef>,
    /// The agent CLI in that pane, or the last one.
    #[serde(rename = "occupant")]
    pub cli: Option<AgentProcess>,
    pub place: Option<Place>,
    /// The place was given, and does not follow the pane's folder.
    pub pinned: bool,
    pub role: Option<String>,
    pub orchestrator: Option<AgentId>,
    /// Its id in orch's registry. It answers to this and to `beads` as to its name.
    pub orch: Option<AgentName>,
    pub beads: Option<String>,
    /// The file that `report` last wrote for it, which is read although no pane may be near.
    pub status_file: Option<PathBuf>,
    pub lifecycle: bool,
    pub may_type: bool,
    /// Its newest signal, whose file has gone.
    pub signal: Option<Declaration>,
    /// The newest phase of its beads issue, which outlasts an export that is torn or rolled back.
    pub phase: Option<Phase>,
    /// Only `spawn` has named it, so the name goes once it has been gone for `keep`.
    #[serde(default)]
    pub spawned: bool,
    /// What became of its pane once its process had ended. `None` until tmux has said.
    #[serde(default)]
    pub pane_end: Option<PaneEnd>,
    /// How it ended. `None` until that can be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Box<Start>>,
    /// The pane that belfry last made for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_pane: Option<PaneKey>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending: Option<Pending>,
    #[serde(skip)]
    pub abroad: Option<Abroad>,
}

/// A command is starting or ending an agent, and the end of its process is that command's to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    /// In case the command is itself ended.
    pub until: Time,
    /// The next process goes on with the last one's conversation.
    pub reopens: bool,
    /// What holds its pane until its own program runs.
    pub placeholder: Option<ProcessId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PaneEnd {
    StillOpen,
    /// The pane closed because the process ended, so nobody has seen why.
    ClosedItself,
    ClosedLater,
    /// The process ended because its pane or its server was closed.
    Killed,
}

/// How an agent got its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// From `register` or `spawn`. The name and its mailbox last until `unregister`.
    Registered,
    Orch,
    /// Found in a pane and named by belfry. The name lasts as long as the process.
    Found,
    /// Known only from a status file or a signal.
    File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Present,
    /// It has no pane, and its last news is older than `forget`.
    Dormant,
    Gone(Time),
}

/// A pane. tmux reissues pane ids after a restart, so the server's process is part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PaneRef {
    pub socket: PathBuf,
    pub server: ProcessId,
    #[serde(rename = "pane")]
    pub id: PaneId,
    /// The process that tmux started in the pane, and when.
    pub root: ProcessId,
    pub started: Time,
    /// A list of panes made before this time says nothing about this pane.
    pub taken: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentProcess {
    pub kind: String,
    pub process: ProcessId,
    pub started: Time,
    /// Its own id for the conversation, once a hook has told it.
    pub conversation: Option<String>,
    /// `process` is only this program, such as ssh, and the agent is known by its screen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub behind: Option<String>,
}

/// Where an agent works.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub folder: PathBuf,
    /// The folder's git root, else the folder.
    pub project: PathBuf,
    /// The main checkout, or else the bare repository, if the folder is in a linked git worktree.
    pub main: Option<PathBuf>,
}

/// A pane on a server.
pub type PaneKey = (ProcessId, PaneId);

impl PaneRef {
    pub fn key(&self) -> PaneKey {
        (self.server, self.id)
    }
}

impl Place {
    /// The project, with a worktree counting as its main checkout.
    pub fn home(&self) -> &Path {
        self.main.as_deref().unwrap_or(&self.project)
    }

    pub fn is_in(&self, dir: &Path) -> bool {
        self.folder.starts_with(dir) || self.home().starts_with(dir)
    }
}

impl Record {
    pub fn new(id: AgentId, name: AgentName, origin: Origin, created: Time) -> Self {
        Self {
            id,
            name,
            origin,
            created,
            presence: Presence::Present,
            pane: None,
            cli: None,
            place: None,
            pinned: false,
            role: None,
            orchestrator: None,
            orch: None,
            beads: None,
            status_file: None,
            lifecycle: false,
            may_type: false,
            signal: None,
            phase: None,
            spawned: false,
            pane_end: None,
            ending: None,
            start: None,
            made_pane: None,
            pending: None,
            abroad: None,
        }
    }

    /// An agent that only a file names. The same name in the same project has the same id,
    /// so its mailbox is found again whenever its file is.
    pub fn from_file(name: AgentName, place: Option<Place>, now: Time) -> Self {
        let id = Self::file_id(&name, place.as_ref().map(|place| &*place.project));
        Self { place, pinned: true, ..Self::new(id, name, Origin::File, now) }
    }

    pub fn file_id(name: &AgentName, project: Option<&Path>) -> AgentId {
        let project = project.unwrap_or(Path::new("")).display();
        AgentId::derived(&format!("{} {project}", name.as_str().to_ascii_lowercase()))
    }

    /// Puts it in a pane. What an earlier process signalled says nothing about this one.
    pub fn move_to(&mut self, pane: PaneRef) {
        if self.pane.as_ref().is_some_and(|old| old.root != pane.root) {
            self.signal.take_if(|signal| signal.at < pane.started);
            self.cli = None;
        }
        self.pane = Some(pane);
        self.set_presence(Presence::Present);
    }

    pub fn leave_pane(&mut self, presence: Presence) {
        (self.pane, self.cli) = (None, None);
        self.set_presence(presence);
    }

    fn set_presence(&mut self, presence: Presence) {
        (self.presence, self.pane_end, self.ending) = (presence, None, None);
    }

    /// Notes the agent CLI that now runs in its pane.
    pub fn take_in(&mut self, cli: AgentProcess) {
        self.signal.take_if(|signal| signal.at < cli.started);
        self.cli = Some(cli);
        self.set_presence(Presence::Present);
    }

    /// The process whose end is the agent's end.
    pub fn process(&self) -> Option<ProcessId> {
        self.cli.as_ref().map(|cli| cli.process).or(self.pane.as_ref().map(|pane| pane.root))
    }

    pub fn started(&self) -> Option<Time> {
        self.cli.as_ref().map(|cli| cli.started).or(self.pane.as_ref().map(|pane| pane.started))
    }

    pub fn kind(&self) -> Option<&str> {
        self.cli.as_ref().map(|cli| cli.kind.as_str())
    }

    pub fn conversation(&self) -> Option<&str> {
        self.cli.as_ref()?.conversation.as_deref()
    }

    pub fn conversation_key(&self) -> Option<ConversationKey> {
        self.conversation().map(ConversationKey::of)
    }

    /// When its process ended.
    pub fn ended(&self) -> Option<Time> {
        if let Presence::Gone(at) = self.presence { Some(at) } else { None }
    }

    pub fn is_present(&self) -> bool {
        self.presence == Presence::Present
    }

    pub fn is_orchestrator(&self) -> bool {
        self.role.as_deref().is_some_and(|role| role.eq_ignore_ascii_case(ORCHESTRATOR_ROLE))
    }

    /// Someone has made it part of a team on purpose, so belfry may spend its tokens on that.
    pub fn is_named(&self) -> bool {
        matches!(self.origin, Origin::Registered | Origin::Orch)
    }

    /// Its automatic name has lapsed with its process.
    pub fn has_lapsed(&self) -> bool {
        self.origin == Origin::Found && !self.is_present()
    }

    pub fn can_be_restored(&self) -> bool {
        self.ending == Some(Ending::WithServer)
    }

    /// It ended with its tmux server or the machine.
    pub fn went_down(&self) -> bool {
        matches!(self.ending, Some(Ending::WithServer | Ending::Lost))
    }

    /// It has ended, and a later round may yet find that it went down with its server.
    pub fn awaits_ending(&self) -> bool {
        self.ended().is_some() && matches!(self.ending, None | Some(Ending::BeforeServer))
    }

    /// Its name has lapsed, and `restore` will not bring it back for its mail.
    pub fn is_gone_for_good(&self) -> bool {
        self.has_lapsed() && !self.can_be_restored()
    }

    /// belfry made the pane that it is in. The first release noted only that `spawn` had named it.
    pub fn is_in_own_pane(&self) -> bool {
        let is_it = |pane: &PaneRef| self.made_pane.map_or(self.spawned, |made| made == pane.key());
        self.pane.as_ref().is_some_and(is_it)
    }

    /// Where `spawn` started it, unless its name has since gone to an agent in another project.
    pub fn current_start(&self) -> Option<&Start> {
        let is_there =
            |start: &Start| self.project().is_none_or(|project| start.folder.starts_with(project));
        self.start.as_deref().filter(|start| self.is_in_own_pane() || is_there(start))
    }

    pub fn is_reopening(&self) -> bool {
        self.pending.is_some_and(|pending| pending.reopens)
    }

    pub fn life(&self) -> Life {
        match self.presence {
            Presence::Gone(at) => Life::Gone(at),
            _ if self.pane.is_some() => Life::Alive,
            _ => Life::Unseen,
        }
    }

    /// It has just ended, and tmux has yet to say whether its pane was closed on it.
    pub fn awaits_pane_end(&self, now: Time) -> bool {
        let is_new = matches!(self.presence, Presence::Gone(at) if age(at, now) < TMUX_PATIENCE);
        is_new && self.pane.is_some() && self.pane_end.is_none()
    }

    /// It has ended and its pane has gone, so there is nothing left for a person to attend to.
    pub fn is_closed(&self, now: Time) -> bool {
        match (self.presence, self.pane_end) {
            (Presence::Gone(at), Some(PaneEnd::ClosedItself)) => age(at, now) >= UNSEEN_END,
            (Presence::Gone(_), Some(PaneEnd::ClosedLater | PaneEnd::Killed)) => true,
            _ => false,
        }
    }

    pub fn live_pane(&self) -> Option<&PaneRef> {
        self.pane.as_ref().filter(|_| self.is_present())
    }

    pub fn project(&self) -> Option<&Path> {
        self.place.as_ref().map(|place| &*place.project)
    }

    /// The link that it is reached by, if it is on another host.
    pub fn link(&self) -> Option<&Link> {
        self.abroad.as_ref().map(|abroad| &*abroad.link)
    }

    /// Its name where `reader` is.
    pub fn name_for(&self, reader: &Self) -> AgentName {
        reader.link().map_or_else(|| self.name.clone(), |link| self.name.on(&link.own_name))
    }

    /// Its name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let aliases = [self.orch.as_ref().map(AgentName::as_str), self.beads.as_deref()];
        [self.name.as_str()].into_iter().chain(aliases.into_iter().flatten())
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.names().any(|own| own.eq_ignore_ascii_case(name))
    }
}

//! Proves that a pane is safe to type into.

use std::time::{Duration, Instant};

use super::context::Context;
use super::{caller, look, read};
use crate::agents::process::{is_interactive_shell, is_relay};
use crate::agents::{Profile, Profiles, Prompt, Reading};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::{Agent, Basis, PaneId, PaneRef, Reason, Record, Server, State, text};
use crate::os::process::{self, Tree};
use crate::os::{Lock, Process, Terminal};
use crate::store::{Depth, doorbell};
use crate::tmux::window;

/// Long enough for several others to type there first.
const LOCK_PATIENCE: Duration = Duration::from_secs(90);
/// An agent runs the hook that ends its turn first, and redraws its screen afterwards.
const REDRAW_PATIENCE: Duration = Duration::from_secs(10);
pub(super) const LOOK_AGAIN: Duration = Duration::from_millis(100);

/// An agent's pane, which nobody else types into or wakes while this is held.
pub struct Target {
    pub record: Record,
    pub agent: Agent,
    pub pane: PaneRef,
    pub server: Server,
    pub profile: Profile,
    _lock: Lock,
}

/// A pane that text may be pasted into.
pub struct Ready {
    /// `None` for a program without screen rules.
    pub before: Option<Reading>,
    pub may_submit: bool,
}

pub(super) fn take(context: &Context, name: &str) -> Result<Target> {
    // An agent that has only just started must be known for what it is.
    doorbell::await_monitor(&context.store, Depth::FilesAndTmux);
    let registry = look::registry(context, Access::Record)?;
    caller::check_may_type(&registry)?;
    let is_pane = name.parse::<PaneId>().is_ok();
    let record = context
        .find(&registry, name)
        .map_err(|error| if is_pane { Error { kind: Kind::Refused, ..error } } else { error })?
        .clone();
    if record.abroad.is_some() {
        return Err(refused!("{} is on another host, where mail is not typed", record.name)
            .hint("send it without --keys, or use `belfry type`"));
    }
    if record.live_pane().is_none() {
        let why = if record.pane.is_some() { "has exited" } else { "has no pane" };
        return Err(refused!("{} {why}", record.name));
    }
    let (server, pane) = read::locate(context, &record)
        .map(|(server, pane)| (server, pane.clone()))
        .map_err(|e| refused!("{e}"))?;
    let lock = context.store.lock_typing(record.id, LOCK_PATIENCE)?;
    let agent = look::at_agent(context, &record.id.to_string())?.agent;
    let profile = Profiles::load(&Profiles::dir()).0.take(record.kind().unwrap_or_default());
    if profile.keys.untried {
        let (name, cli) = (&record.name, profile.name());
        return Err(refused!("{name} runs {cli}, in which typing has never been tried"));
    }
    let mut target = Target { record, agent, pane, server, profile, _lock: lock };
    if target.await_redraw() {
        target.agent = look::at_agent(context, &target.record.id.to_string())?.agent;
    }
    Ok(target)
}

pub(super) fn take_to_answer(context: &Context, name: &str) -> Result<Target> {
    let target = take(context, name)?;
    if caller::agent_cli(&context.store.registry()?)?.is_some_and(|own| own.id == target.record.id)
    {
        return Err(refused!("{} cannot answer its own requests", target.record.name));
    }
    Ok(target)
}

impl Target {
    /// Lets a screen that still shows work catch up with the end of its turn. True if it waited.
    fn await_redraw(&self) -> bool {
        let has_hooks = self.record.conversation().is_some();
        let rests = matches!(self.agent.row.state, State::Idle | State::Done);
        let is_behind = || self.read().ok().flatten().is_some_and(|s| s.state == State::Working);
        if !(has_hooks && rests && is_behind()) {
            return false;
        }
        let start = Instant::now();
        while start.elapsed() < REDRAW_PATIENCE && is_behind() {
            std::thread::sleep(LOOK_AGAIN);
        }
        true
    }

    /// The same process must be in the foreground, and nothing with it that would run its keys.
    /// Returns the terminal that it reads.
    pub fn check_process(&self) -> Result<Terminal> {
        let name = &self.record.name;
        let own = self
            .record
            .process()
            .and_then(|id| Process::read(id.pid).filter(|process| process.id == id));
        let own = own.ok_or_else(|| refused!("{name} has exited"))?;
        if self.record.cli.is_some() && !own.is_in_foreground() {
            return Err(refused!("{name} is suspended, or not in the foreground"));
        }
        let family: Vec<_> = Tree::default().family(self.pane.root.pid).collect();
        // These differ for an agent that runs under a program such as `script`.
        let terminals = [family.first().and_then(|root| root.terminal), own.terminal];
        let is_here = |process: &Process| terminals.contains(&process.terminal);
        let front: Vec<_> = family.iter().filter(|p| p.is_in_foreground() && is_here(p)).collect();
        if front.is_empty() {
            return Err(refused!("what runs in the pane of {name} is suspended"));
        }
        let terminal = own.terminal.and_then(Terminal::open);
        let terminal = terminal.ok_or_else(|| refused!("cannot inspect the terminal of {name}"))?;
        for process in front {
            let (pid, files) = (process.id.pid, process.files());
            let argv = process::arguments(pid);
            if files.reads_terminal && is_interactive_shell(&argv) {
                return Err(refused!(
                    "the pane of {name} is at a shell's prompt, which would run the text"
                ));
            }
            let feeds = |p: &Process| p.parent == pid && p.terminal.is_some() && !is_here(p);
            // An agent has sockets and terminals too, but its screen tells where the keys go.
            let seems_relay = self.kind().is_none()
                && (family.iter().any(feeds) || files.has_outlet && terminal.is_raw());
            let is_named = process.terminal == own.terminal
                && is_relay(&argv, process::executable(pid).as_deref());
            if files.reads_terminal && (is_named || seems_relay) {
                return Err(refused!(
                    "the pane of {name} runs {}, which may pass the keys to a shell that belfry cannot see",
                    text::one_line(&process.name)
                ));
            }
        }
        Ok(terminal)
    }

    /// Its kind, if that has screen rules.
    pub fn kind(&self) -> Option<&Profile> {
        Some(&self.profile).filter(|profile| profile.screen.has_rules())
    }

    /// What the screen shows now. `None` for a program without screen rules.
    pub fn read(&self) -> Result<Option<Reading>> {
        let screen = window::screen(&self.server, self.pane.id)?;
        let (pane, screen) =
            screen.ok_or_else(|| refused!("the pane of {} has gone", self.record.name))?;
        self.check_process()?;
        Ok(self.kind().map(|kind| kind.read(&screen, &pane.title)))
    }

    /// Refuses anything but an empty prompt, as far as `force` does not waive it.
    pub fn check_prompt(&self, force: bool) -> Result<Ready> {
        let (name, row) = (&self.record.name, &self.agent.row);
        let unless_forced = |why: String| {
            if force { Ok(()) } else { Err(refused!("{why}").hint("--force overrides this")) }
        };
        let Some(shown) = self.read()? else {
            return unless_forced(format!(
                "{name} is no agent with screen rules, so nothing can be proved"
            ))
            .map(|()| Ready { before: None, may_submit: true });
        };
        if shown.state == State::Waiting || row.request.is_some() {
            return Err(refused!("{name} has a dialog open, which typing could answer"));
        }
        match shown.prompt {
            Prompt::None => {
                return Err(refused!("{name} shows no prompt that belfry recognises"));
            }
            Prompt::Draft => unless_forced(format!("{name} has a draft in its input box"))?,
            Prompt::Empty => {}
        }
        let is_exact = matches!(row.basis, Basis::Hook | Basis::AgentFile | Basis::Transcript);
        let is_working = |state: State, reason| {
            matches!(state, State::Working | State::Stalled) && reason != Some(Reason::Background)
        };
        let working =
            is_working(shown.state, shown.reason) || is_exact && is_working(row.state, row.reason);
        if working {
            unless_forced(format!("{name} is working"))?;
        }
        Ok(Ready { before: Some(shown), may_submit: !working })
    }
}

//! Works out who is running a command.

use std::sync::LazyLock;

use crate::agents::{Profile, Profiles};
use crate::error::{Error, Kind, Result};
use crate::model::{AgentName, Leads, PaneRef, ProcessId, Record, Registry};
use crate::os::{self, Process, place, process};
use crate::tmux::TmuxEnv;

static PROFILES: LazyLock<Profiles> = LazyLock::new(Profiles::of_callers);
/// This process, its parent, and so on.
static LINE: LazyLock<Vec<ProcessId>> = LazyLock::new(|| {
    let line = Process::current()
        .into_iter()
        .flat_map(|own| std::iter::once(own.clone()).chain(own.ancestors()));
    line.map(|process| process.id).collect()
});

#[derive(Clone, Debug)]
pub enum Caller<'a> {
    Agent(&'a Record),
    /// `BELFRY_AGENT` gives a name that is not in the registry yet.
    Named(AgentName),
    /// An agent CLI's command that belongs to no agent we know.
    Stranger,
    Person,
}

impl<'a> Caller<'a> {
    pub fn identify(registry: &'a Registry) -> Result<Self> {
        if let Some((_, thread)) = named_conversation() {
            return Ok(registry.in_conversation(&thread).map_or(Self::Stranger, Self::Agent));
        }
        if let Some(name) = os::env("BELFRY_AGENT") {
            // The near host names the agent that a request is from.
            if let Some(name) = AgentName::address(&name).ok().filter(|name| name.host().is_some())
            {
                let is_near = |record: &&Record| record.link().is_some_and(|link| link.dials_us);
                let known = registry.addressed(name.as_str(), None).into_iter().find(is_near);
                return Ok(known.map_or(Self::Named(name), Self::Agent));
            }
            let name: AgentName = name.parse().map_err(|cause| failed!("BELFRY_AGENT: {cause}"))?;
            if name.is(crate::model::name::ADMIN) {
                return Ok(Self::Person);
            }
            let known =
                crate::model::team::only(registry.named(name.as_str(), place::current().as_ref()));
            return Ok(known.map_or(Self::Named(name), Self::Agent));
        }
        Ok(match in_job(registry).or_else(|| in_pane(registry)) {
            Some(record) => Self::Agent(record),
            None if has_agent_variables() => Self::Stranger,
            None => Self::Person,
        })
    }

    pub fn agent(&self) -> Option<&'a Record> {
        if let Self::Agent(record) = self { Some(record) } else { None }
    }

    /// `flag` is how this command takes a name instead.
    pub fn name(&self, flag: &str) -> Result<AgentName> {
        match self {
            Self::Agent(record) => Ok(record.name.clone()),
            Self::Named(name) => Ok(name.clone()),
            Self::Person => Ok(AgentName::admin()),
            Self::Stranger => Err(nameless(flag)),
        }
    }
}

/// The CLI and the conversation that a variable names. Under a daemon that serves many panes,
/// every other variable is that of the first pane, so one that is not named there is empty.
pub fn named_conversation() -> Option<(&'static str, String)> {
    PROFILES.iter().find_map(|own| {
        let value = |variable: &Option<String>| os::env(variable.as_ref()?);
        let unnamed = || value(&own.cli.daemon_variable).map(|_| String::new());
        Some((own.name(), value(&own.cli.conversation_variable).or_else(unnamed)?))
    })
}

/// The CLI whose variables this command has.
pub(super) fn calling_cli() -> Option<&'static Profile> {
    PROFILES.iter().find(|Profile { cli, .. }| {
        cli.conversation_variable.iter().chain(&cli.variables).any(|name| os::env(name).is_some())
    })
}

pub(super) fn has_agent_variables() -> bool {
    calling_cli().is_some() || os::env("AI_AGENT").is_some()
}

/// A job in the background has no pane, and descends from whichever agent started the daemon.
fn in_job(registry: &Registry) -> Option<&Record> {
    if os::env("TMUX_PANE").is_some() {
        return None;
    }
    PROFILES
        .iter()
        .flat_map(|own| &own.cli.variables)
        .find_map(|name| registry.in_conversation(&os::env(name)?))
}

pub fn nameless(flag: &str) -> Error {
    failed!("cannot tell which agent this command is from")
        .hint(format!("give a name with {flag}, or set BELFRY_AGENT"))
}

/// The agent CLI in a watched pane that started this command, if one did.
pub fn agent_cli(registry: &Registry) -> Result<Option<&Record>> {
    if let Some((cli, _)) = named_conversation() {
        let why = format!("this command comes from a {cli} conversation that belfry does not know");
        return Caller::identify(registry)?.agent().map(Some).ok_or(Error::new(Kind::Refused, why));
    }
    let is_its = |record: &&Record, id| record.cli.as_ref().is_some_and(|cli| cli.process == id);
    let by_descent = LINE
        .iter()
        .skip(1)
        .find_map(|&id| registry.agents.iter().find(|record| is_its(record, id)));
    // A command that an agent has put in the background may have lost its ancestors.
    Ok(in_job(registry).or(by_descent).or_else(|| {
        in_pane(registry).filter(|record| has_agent_variables() && record.cli.is_some())
    }))
}

/// Whether nothing suggests that an agent runs this command, whatever name it has taken.
pub fn is_no_agents(registry: &Registry) -> bool {
    !has_agent_variables()
// `alerts.command` runs unasked, and has an agent's text at hand.
&& os::env("BELFRY_EVENT_AGENT").is_none() && agent_cli(registry).is_ok_and(|agent| agent.is_none())
        && in_pane(registry).is_none_or(|own| !own.is_present())
}

/// The agent whose pane this process descends from, else the one that its variables name.
pub fn in_pane(registry: &Registry) -> Option<&Record> {
    // A name outlasts the agent CLI in its pane, and so covers what the shell runs next.
    let in_it = |is_it: &dyn Fn(&PaneRef) -> bool| {
        let here =
            |record: &&Record| record.pane.as_ref().is_some_and(is_it) && !record.has_lapsed();
        registry.agents.iter().filter(here).max_by_key(|record| record.is_present())
    };
    LINE.iter().find_map(|&id| in_it(&|pane| pane.root == id)).or_else(|| {
        let here = TmuxEnv::read()?;
        let same_server = |pane: &PaneRef| {
            here.server_pid.map_or(pane.socket == here.socket, |pid| pid == pane.server.pid)
        };
        let is_current = |pane: &PaneRef| {
            process::is_alive(pane.server)
                || !process::pid_exists(pane.server.pid) && here.server_pid.is_some()
        };
        in_it(&|pane| Some(pane.id) == here.pane && same_server(pane) && is_current(pane))
    })
}

/// The person may end any agent, and an agent only its own workers.
pub(super) fn check_may_end(registry: &Registry, target: &Record) -> Result<()> {
    let caller = match agent_cli(registry)? {
        Some(agent) => Caller::Agent(agent),
        None => Caller::identify(registry)?,
    };
    // One that merely shares its project may be the person's own.
    let lead = target.orchestrator.and_then(|id| registry.get(id));
    let lead = lead.map(|lead| Leads::of(registry).successor(lead).unwrap_or(lead).id);
    match caller {
        Caller::Person => Ok(()),
        // The person is at the shell that an agent has left.
        Caller::Agent(own) if own.ended().is_some() && !has_agent_variables() => Ok(()),
        Caller::Agent(own) if lead == Some(own.id) => Ok(()),
        other => {
            let who = other.name("").map_or("this agent".into(), |name| name.to_string());
            Err(refused!(
                "{} is no worker of {who}, and an agent may end only its own",
                target.name
            ))
        }
    }
}

/// Refuses an agent CLI's command, unless a person has let that agent type. This prevents
/// accidents; whoever can reach tmux's socket can type without belfry.
pub(super) fn check_may_type(registry: &Registry) -> Result<()> {
    match agent_cli(registry)? {
        Some(Record { name, may_type: false, .. }) => {
            let allow = format!("`belfry register {name} --pane ID --may-type`");
            Err(refused!("{name} is an agent, and may not type into panes")
                .hint(format!("send mail instead; a person can allow it with {allow}")))
        }
        _ => Ok(()),
    }
}

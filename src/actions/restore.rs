//! Reopens the conversations that went down with their tmux server or the machine.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::context::Context;
use super::places::Places;
use super::reopen::{Closed, Reopened, Reopening};
use super::{register, sandbox, startup};
use crate::agents::Profiles;
use crate::error::Result;

use crate::model::{AgentId, AgentName, Ending, PaneId, Record, Registry, Resumable, Resumables};
use crate::os::{poll, process};

/// For a CLI to end after its terminal has.
const PATIENCE: Duration = Duration::from_secs(3);

/// What became of one agent, as `restore --json` prints it.
#[derive(Debug, Serialize)]
pub struct Restored {
    pub id: AgentId,
    pub name: AgentName,
    pub kind: Option<String>,
    pub conversation: Option<String>,
    pub folder: Option<PathBuf>,
    pub command: Option<Vec<String>>,
    /// Where it runs now.
    pub pane: Option<PaneId>,
    /// This command has reopened it.
    pub restored: bool,
    /// How it differs from what it was.
    pub note: Option<String>,
    pub error: Option<String>,
}

/// The named agents, or else all that went down. One that fails does not stop the rest.
pub fn restore(context: &Context, names: &[String], dry_run: bool) -> Result<Vec<Restored>> {
    context.store.check_in_sight().map_err(sandbox::blamed)?;
    let profiles = Profiles::load(&Profiles::dir()).0;
    let (registry, all) = look(context)?;
    let chosen = choose(context, &registry, &all, names)?;
    if dry_run {
        let since = Instant::now();
        return Ok(chosen.iter().map(|record| plan(record, &all, &profiles, since).0).collect());
    }
    // Before the lock, since a new server's configuration may run this command too.
    let mut places = Places::default();
    for record in chosen.iter().filter(|record| record.can_be_restored()) {
        if let Ok(closed) = Closed::of(record, &all, &profiles) {
            places.find_server(context, record, closed.known);
        }
    }
    let done = reopen_all(context, names, &profiles, &mut places);
    places.close_first_panes()?;
    done
}

fn look(context: &Context) -> Result<(Registry, Resumables)> {
    startup::look_again(context)?;
    Ok((context.store.registry()?, context.store.resumables()?))
}

/// In the order of their windows.
fn choose<'a>(
    context: &Context,
    registry: &'a Registry,
    all: &Resumables,
    names: &[String],
) -> Result<Vec<&'a Record>> {
    let went_down = || registry.agents.iter().filter(|r| r.went_down());
    // Another agent may have its automatic name by now.
    let had = |record: &Record, name: &str| {
        all.agents.get(&record.id).is_some_and(|known| known.name.is(name))
    };
    let find = |name: &String| {
        went_down().find(|own| had(own, name)).map_or_else(|| context.find(registry, name), Ok)
    };
    let mut chosen: Vec<_> = if names.is_empty() {
        went_down().collect()
    } else {
        names.iter().map(find).collect::<Result<_>>()?
    };
    if let Some(far) = chosen.iter().find(|record| record.abroad.is_some()) {
        return Err(failed!("{} is on another host", far.name)
            .hint("restore it there, or `belfry restart` it"));
    }
    chosen
        .sort_by_key(|record| (all.agents.get(&record.id).map(|known| &known.position), record.id));
    chosen.dedup_by_key(|record| record.id);
    Ok(chosen)
}

/// What is to be said of an agent so far, and its conversation if that is to be reopened.
fn plan<'a>(
    record: &'a Record,
    all: &'a Resumables,
    profiles: &'a Profiles,
    since: Instant,
) -> (Restored, Option<Closed<'a>>) {
    let result = Restored::of(record, all.agents.get(&record.id));
    if record.live_pane().is_some() {
        return (result, None);
    }
    match check(record, all, profiles, since) {
        Ok(closed) => (
            Restored { command: Some(closed.command(true)), note: closed.note(), ..result },
            Some(closed),
        ),
        Err(error) => (Restored { error: Some(error.message), ..result }, None),
    }
}

fn reopen_all(
    context: &Context,
    names: &[String],
    profiles: &Profiles,
    places: &mut Places,
) -> Result<Vec<Restored>> {
    let _lock = context.store.lock_reopening()?;
    let (registry, all) = look(context)?;
    let since = Instant::now();
    let mut agents = Vec::new();
    for record in choose(context, &registry, &all, names)? {
        if record.ending == Some(Ending::Lost) {
            // No later try would do better, so it is named only once.
            register::change_record(context, record.id, |own| own.ending = Some(Ending::Alone))?;
        }
        let (result, closed) = plan(record, &all, profiles, since);
        let reopen = |closed: _| {
            let to = places.pane_for(context, &registry, &closed, since)?;
            closed.reopen(context, to, Vec::new())
        };
        agents.push((result, closed.map(reopen)));
    }

    let others = agents.len().saturating_sub(1);
    let awaited = |(result, reopening): (Restored, Option<Result<Reopening>>)| match reopening
        .map(|own| own?.await_start(context, others))
    {
        Some(Ok(Reopened { pane, note })) => {
            Restored { restored: true, pane: Some(pane), note, ..result }
        }
        Some(Err(error)) => Restored { error: Some(error.message), ..result },
        None => result,
    };
    let mut results = Vec::from_iter(agents.into_iter().map(awaited));
    startup::finish(
        context,
        &Vec::from_iter(results.iter().filter(|own| own.restored).map(|own| own.id)),
    )?;
    let registry = context.store.registry()?;
    for result in results.iter_mut().filter(|result| result.restored) {
        // An automatic name is numbered if another agent has it.
        result.name = registry.get(result.id).map_or(&result.name, |now| &now.name).clone();
    }
    Ok(results)
}

fn check<'a>(
    record: &'a Record,
    all: &'a Resumables,
    profiles: &'a Profiles,
    since: Instant,
) -> Result<Closed<'a>> {
    let closed = Closed::of(record, all, profiles)?;
    if !record.can_be_restored() {
        return Err(failed!(
            "it did not go down with tmux, so it stays closed; `belfry restart {}` reopens it",
            record.name
        ));
    }
    let old = closed.known.process;
    if !poll::until(PATIENCE.saturating_sub(since.elapsed()), || !process::is_alive(old)) {
        return Err(failed!(
            "it still runs without a pane, as process {}; end that first",
            old.pid
        ));
    }
    Ok(closed)
}

impl Restored {
    fn of(record: &Record, known: Option<&Resumable>) -> Self {
        let name = known.filter(|_| record.has_lapsed()).map_or(&record.name, |known| &known.name);
        Self {
            id: record.id,
            name: name.clone(),
            kind: record.kind().map(String::from),
            conversation: known.map(|known| known.conversation.clone()),
            folder: known
                .map(|known| &known.folder)
                .or(record.place.as_ref().map(|own| &own.folder))
                .cloned(),
            command: None,
            pane: record.live_pane().map(|pane| pane.id),
            restored: false,
            note: None,
            error: None,
        }
    }
}

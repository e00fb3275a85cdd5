//! Reopens the conversations that went down with their tmux server or the machine.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::context::Context;
use super::places::Places;
use super::reopen::Closed;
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
    pub error: Option<String>,
}

/// The named agents, or else all that went down. One that fails does not stop the rest.
pub fn restore(context: &Context, names: &[String], dry_run: bool) -> Result<Vec<Restored>> {
    context.store.check_in_sight().map_err(sandbox::blamed)?;
    let mut places = Places::default();
    if !dry_run {
        // Before the lock, since a new server's configuration may run this command too.
        let (registry, all) = look(context)?;
        for record in choose(context, &registry, &all, names)? {
            if let Some(known) = all.agents.get(&record.id).filter(|_| record.can_be_restored()) {
                places.find_server(context, record, known);
            }
        }
    }
    let done = reopen_all(context, names, (!dry_run).then_some(&mut places));
    places.close_first_panes().and(done)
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
    chosen
        .sort_by_key(|record| (all.agents.get(&record.id).map(|known| &known.position), record.id));
    chosen.dedup_by_key(|record| record.id);
    Ok(chosen)
}

/// Without `places` it only says what it would do.
fn reopen_all(
    context: &Context,
    names: &[String],
    mut places: Option<&mut Places>,
) -> Result<Vec<Restored>> {
    let _lock = places.is_some().then(|| context.store.lock_reopening()).transpose()?;
    let ((registry, all), profiles) = (look(context)?, Profiles::load(&Profiles::dir()).0);
    let (mut results, mut reopening, since) = (Vec::new(), Vec::new(), Instant::now());
    for record in choose(context, &registry, &all, names)? {
        let mut result = Restored::of(record, all.agents.get(&record.id));
        if record.live_pane().is_none() {
            let started = check(record, &all, &profiles, since).and_then(|closed| {
                result.command = Some(closed.command(true));
                let Some(places) = &mut places else { return Ok(None) };
                let place = places.pane_for(context, &registry, &closed, since)?;
                closed.reopen(context, place, Vec::new()).map(Some)
            });
            result.error = started
                .map(|own| reopening.extend(own.map(|own| (results.len(), own))))
                .err()
                .map(|error| error.message);
        }
        if places.is_some() && record.ending == Some(Ending::Lost) {
            // No later try would do better, so it is named only once.
            register::change_record(context, record.id, |own| own.ending = Some(Ending::Alone))?;
        }
        results.push(result);
    }
    let others = reopening.len().saturating_sub(1);
    for (index, own) in &mut reopening {
        let result = &mut results[*index];
        match own.await_start(context, others) {
            Ok(()) => (result.restored, result.pane) = (true, Some(own.pane.id)),
            Err(error) => result.error = Some(error.message),
        }
    }
    if places.is_some() {
        startup::finish(context, &Vec::from_iter(reopening.iter().map(|(_, own)| own.id())))?;
        let registry = context.store.registry()?;
        for result in results.iter_mut().filter(|result| result.restored) {
            result.name = registry.get(result.id).map_or(&result.name, |now| &now.name).clone();
        }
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
            error: None,
        }
    }
}

//! Reads what known agents show: their screens, their hook events and their own files.

use std::collections::HashMap;

use super::observations::{AgentSigns, Observations};
use super::read_ahead::ReadAhead;
use super::screens::Screens;
use crate::agents::Profile;
use crate::fleet::context::RoundContext;
use crate::model::{AgentId, AgentProcess, Conversation, Record, Registry, Says};
use crate::os::process::{self, Tree};
use crate::os::{self, CLOCK_SLACK};

/// Reads the screens that were captured. True if one shows another conversation.
pub fn read_screens(seen: &mut Observations, registry: &Registry, cx: &RoundContext) -> bool {
    let Observations { servers, events, agents, read_ahead, .. } = seen;
    let (mut changed, mut screens) = (false, Vec::new());
    for record in &registry.agents {
        let Some(((pane, cli), profile)) =
            record.live_pane().zip(record.cli.as_ref()).zip(cx.profiles.of(record))
        else {
            continue;
        };
        let watched = servers.get_mut(&pane.server).and_then(|view| view.panes.get_mut(&pane.id));
        let Some((capture, title)) = watched.and_then(|w| Some((w.capture.take()?, &w.pane.title)))
        else {
            continue;
        };
        changed |=
            profile.native().conversation_in(title).is_some_and(|shown| match &cli.conversation {
                Some(conversation) => !conversation.starts_with(shown),
                None => (events.conversations.values().filter_map(Conversation::latest))
                    .any(|event| event.conversation.starts_with(shown)),
            });
        // What a killed agent leaves on the screen is not its state.
        if profile.screen.has_rules() && process::pid_exists(cli.process.pid) {
            screens.push((record.id, cli, profile, title.clone(), capture));
        }
    }
    let readings = os::map_on_all_cores(&screens, |(_, _, profile, title, capture)| {
        profile.read(&capture.text, title)
    });
    for ((id, cli, profile, _, capture), reading) in screens.into_iter().zip(readings) {
        let screens = &mut signs_of(agents, read_ahead, id, cli, profile).screens;
        let before = screens.at_home;
        screens.take(&reading, capture.drawn, capture.at);
        // Only a look that is later than its last event takes it out of its conversation.
        changed |= match cli.conversation {
            Some(_) => before != screens.at_home,
            None => before.is_some() != screens.at_home.is_some(),
        };
    }
    // Only an agent that is about to get its record still needs its screen.
    let panes = servers.values_mut().flat_map(|view| view.panes.values_mut());
    panes.filter(|watched| watched.scan.found.is_none()).for_each(|watched| watched.capture = None);
    changed
}

/// True if it may change who is where.
pub fn read_event(
    seen: &mut Observations,
    slot: &str,
    registry: &Registry,
    cx: &RoundContext,
) -> bool {
    let Some((event, is_first)) = seen.events.read(slot, registry, cx) else { return false };
    let says = event.evidence.as_ref().map(|item| item.says);
    let owner = registry.in_conversation(&event.conversation);
    let Some((owner, pane)) = owner.zip(owner.and_then(Record::live_pane)) else {
        if is_first {
            // Its pane may be one that has not been listed, or its title not read, yet.
            seen.list_panes_again();
        }
        return is_first || matches!(says, Some(Says::Opened | Says::Prompted));
    };
    read_agent_files(seen, [owner].into_iter(), cx);
    if let Some((says, view)) = says.zip(seen.servers.get_mut(&pane.server)) {
        // The screen is captured at once, so that any later change to it is known to be later.
        if matches!(says, Says::Prompted | Says::Asking) {
            view.panes.entry(pane.id).and_modify(|w| w.activity.probe(&w.pane, os::now()));
            view.capture_now.insert(pane.id);
        }
        view.has_news |=
            matches!(says, Says::Prompted | Says::Asking | Says::Finished | Says::Failed);
    }
    says == Some(Says::Opened)
}

/// Reads whatever these agents have written to their own files. True if any has.
pub fn read_agent_files<'a>(
    seen: &mut Observations,
    records: impl Iterator<Item = &'a Record>,
    cx: &RoundContext,
) -> bool {
    let Observations { servers, events, agents, read_ahead, .. } = seen;
    let (tree, mut changed) = (Tree::default(), false);
    for record in records {
        let Some(((pane, cli), profile)) =
            record.pane.as_ref().zip(record.cli.as_ref()).zip(cx.profiles.of(record))
        else {
            continue;
        };
        let is_new = !agents.contains_key(&record.id);
        // Once it has been gone a while, its files have nothing more to say.
        if is_new || record.ended().is_none_or(|at| cx.age(at) <= CLOCK_SLACK) {
            let watched = servers.get(&pane.server).and_then(|view| view.panes.get(&pane.id));
            let search = is_new || watched.is_some_and(|w| w.activity.is_lively(cx.now));
            let title = watched.map_or("", |watched| &watched.pane.title);
            let hooked = events.of(record).and_then(Conversation::transcript);
            let files = &mut signs_of(agents, read_ahead, record.id, cli, profile).files;
            changed |= files.refresh(cli, hooked, title, search.then_some(&tree), cx.now);
        }
    }
    changed
}

fn signs_of<'a>(
    all: &'a mut HashMap<AgentId, Box<AgentSigns>>,
    read_ahead: &mut ReadAhead,
    id: AgentId,
    cli: &AgentProcess,
    profile: &Profile,
) -> &'a mut AgentSigns {
    if all.get(&id).is_some_and(|signs| signs.process != cli.process) {
        all.remove(&id);
    }
    let (process, screens) = (cli.process, Screens::default());
    all.entry(id).or_insert_with(|| {
        Box::new(AgentSigns { process, files: read_ahead.take_files(cli, profile), screens })
    })
}

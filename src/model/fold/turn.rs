//! Whether a turn is under way: by the newest event, the agent's own file, and its screen.

use super::facts::{Assessment, DRAW_LAG, Facts};
use crate::model::evidence::{Evidence, Says, newest};
use crate::model::state::{Basis, Reason, State};

pub fn current(facts: Facts) -> Option<Assessment> {
    // A menu can be open in a turn or out of one.
    let file = facts.own_file().filter(|file| !file.is_menu());
    let exact = match (last_event(facts.evidence), file) {
        (Some(event), Some(file)) if file_knows_better(file, event) => Some(file),
        (event, file) => event.or(file),
    };
    let is_level = |item: &Evidence| matches!(item.says, Says::Working | Says::Resting);
    let seen = newest(facts.evidence, |item| item.is_seen() && is_level(item));
    let chosen = match (exact, seen) {
        (Some(exact), Some(seen)) if screen_knows_better(seen, exact, facts) => seen,
        _ => exact.or(seen)?,
    };

    let found = Assessment::of(chosen);
    // The agent's own file takes its subagents into account already.
    if !chosen.is_busy() && file.is_none() && has_a_subagent_at_work(facts) {
        return Some(Assessment {
            state: State::Working,
            reason: Some(Reason::Background),
            ..found
        });
    }
    // A request that has been settled leaves its tool running.
    let own_reason = chosen.reason.filter(|_| chosen.says != Says::Asking);
    // Only the screen tells of a retry, and often of an interrupt.
    let agrees =
        |seen: &&Evidence| seen.is_busy() == chosen.is_busy() && chosen.says != Says::Finished;
    Some(Assessment { reason: own_reason.or_else(|| seen.filter(agrees)?.reason), ..found })
}

/// The newest word on the turn that was neither read off the screen nor from the agent's file.
fn last_event(evidence: &[Evidence]) -> Option<&Evidence> {
    let is_event = |item: &Evidence| {
        item.is_about_turn()
            && item.subagent.is_none()
            && !item.is_seen()
            && item.basis != Basis::AgentFile
    };
    let Some(last) = newest(evidence, |item| is_event(item) && !is_false_rest(item, evidence))
    else {
        return newest(evidence, |item| item.basis == Basis::Hook && item.says == Says::Answered);
    };
    // A transcript repeats what a hook has said, but knows of no work in the background.
    let is_repeated = |hook: &&Evidence| {
        last.basis == Basis::Transcript
            && last.at <= hook.at + DRAW_LAG
            && (hook.is_busy() == last.is_busy()
                || hook.reason == Some(Reason::Background) && last.says == Says::Finished)
    };
    let hook = newest(evidence, |item| is_event(item) && item.basis == Basis::Hook);
    hook.filter(is_repeated).or(Some(last))
}

/// Evidence that stands for rest elsewhere, but ends no work here.
fn is_false_rest(item: &Evidence, evidence: &[Evidence]) -> bool {
    match (item.basis, item.says) {
        // Waiting for mail ends only the work that mail gave.
        (Basis::Mail, Says::Resting) => {
            let work = newest(evidence, |other| other.at < item.at && other.says != Says::Resting);
            work.is_none_or(|work| work.basis != Basis::Mail)
        }
        // Some CLIs announce a conversation only once its first turn has begun.
        (_, Says::Opened) => {
            newest(evidence, |line| line.basis == Basis::Transcript).is_some_and(Evidence::is_busy)
        }
        _ => false,
    }
}

fn file_knows_better(file: &Evidence, event: &Evidence) -> bool {
    let is_newer = file.at >= event.at;
    match (file.is_busy(), event.is_busy()) {
        (true, true) => false,
        (false, true) => is_newer,
        // Another hook may keep the turn going, and a reply may leave a subagent at work.
        (true, false) => is_newer || event.says == Says::Finished,
        // Only the file follows background shells, and only an event tells of an interrupt.
        (false, false) => {
            is_newer && file.reason != event.reason && event.reason != Some(Reason::Interrupted)
        }
    }
}

/// Whether the screen shows a change that nothing else has told of.
fn screen_knows_better(seen: &Evidence, exact: &Evidence, facts: Facts) -> bool {
    let file = facts.own_file();
    let told = file.map_or(exact.at, |file| file.at.max(exact.at));
    let Some(screen) = facts.screen.filter(|_| facts.has_drawn(told)) else { return false };
    // A request covers the screen with its dialog, so any other screen was drawn after it.
    let is_redrawn = screen.drawn > told || exact.says == Says::Asking;
    match (seen.is_busy(), exact.is_busy()) {
        (true, false) => is_redrawn,
        (false, true) if file.is_some_and(Evidence::is_busy) => false,
        (false, true) if seen.reason == Some(Reason::Interrupted) => is_redrawn || seen.at > told,
        // A whole turn can pass between two captures.
        (false, true) if screen.is_frank && exact.reason != Some(Reason::Background) => {
            is_redrawn || screen.drawn_by > told
        }
        // A draft hides the signs of work, and work in the background may show none.
        (false, true) => is_redrawn && !screen.draft && exact.reason != Some(Reason::Background),
        _ => false,
    }
}

/// A subagent's evidence goes when it ends. One that never said so is dropped at the next prompt or
/// interrupt, until it is heard from again.
fn has_a_subagent_at_work(facts: Facts) -> bool {
    let is_interrupt =
        |item: &Evidence| item.reason == Some(Reason::Interrupted) && item.subagent.is_none();
    let interrupt = newest(facts.evidence, is_interrupt).map(|item| item.at);
    let cut = interrupt.max(facts.last_prompt());
    facts.evidence.iter().any(|item| item.subagent.is_some() && Some(item.at) > cut)
}

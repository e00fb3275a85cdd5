//! Whether a turn is under way: by the newest event, the agent's own file, and its screen.

use super::{DRAW_LAG, Evidence, Finding};
use crate::model::clue::{Clue, Says, newest};
use crate::model::state::{Basis, Reason, State};

pub fn current(evidence: Evidence) -> Option<Finding> {
    // A menu can be open in a turn or out of one.
    let file = evidence.own_file().filter(|file| !file.is_menu());
    let exact = match (last_event(evidence.clues), file) {
        (Some(event), Some(file)) if file_knows_better(file, event) => Some(file),
        (event, file) => event.or(file),
    };
    let is_level = |clue: &Clue| matches!(clue.says, Says::Working | Says::Resting);
    let seen = newest(evidence.clues, |clue| clue.is_seen() && is_level(clue));
    let chosen = match (exact, seen) {
        (Some(exact), Some(seen)) if screen_knows_better(seen, exact, evidence) => seen,
        _ => exact.or(seen)?,
    };

    let found = Finding::of(chosen);
    // The agent's own file takes its subagents into account already.
    if !chosen.is_busy() && file.is_none() && has_a_subagent_at_work(evidence) {
        return Some(Finding { state: State::Working, reason: Some(Reason::Background), ..found });
    }
    // A request that has been settled leaves its tool running.
    let own_reason = chosen.reason.filter(|_| chosen.says != Says::Asking);
    // Only the screen tells of a retry, and often of an interrupt.
    let agrees = |seen: &&Clue| seen.is_busy() == chosen.is_busy() && chosen.says != Says::Finished;
    Some(Finding { reason: own_reason.or_else(|| seen.filter(agrees)?.reason), ..found })
}

/// The newest word on the turn that was neither read off the screen nor from the agent's file.
fn last_event(clues: &[Clue]) -> Option<&Clue> {
    let is_event = |clue: &Clue| {
        clue.is_about_turn()
            && clue.subagent.is_none()
            && !clue.is_seen()
            && clue.basis != Basis::AgentFile
    };
    let Some(last) = newest(clues, |clue| is_event(clue) && !is_false_rest(clue, clues)) else {
        return newest(clues, |clue| clue.basis == Basis::Hook && clue.says == Says::Answered);
    };
    // A transcript repeats what a hook has said, but knows of no work in the background.
    let is_repeated = |hook: &&Clue| {
        last.basis == Basis::Transcript
            && last.at <= hook.at + DRAW_LAG
            && (hook.is_busy() == last.is_busy()
                || hook.reason == Some(Reason::Background) && last.says == Says::Finished)
    };
    let hook = newest(clues, |clue| is_event(clue) && clue.basis == Basis::Hook);
    hook.filter(is_repeated).or(Some(last))
}

/// A clue that stands for rest elsewhere, but ends no work here.
fn is_false_rest(clue: &Clue, clues: &[Clue]) -> bool {
    match (clue.basis, clue.says) {
        // Waiting for mail ends only the work that mail gave.
        (Basis::Mail, Says::Resting) => {
            let work = newest(clues, |other| other.at < clue.at && other.says != Says::Resting);
            work.is_none_or(|work| work.basis != Basis::Mail)
        }
        // Codex announces a conversation only once its first turn has begun.
        (_, Says::Opened) => {
            newest(clues, |line| line.basis == Basis::Transcript).is_some_and(Clue::is_busy)
        }
        _ => false,
    }
}

fn file_knows_better(file: &Clue, event: &Clue) -> bool {
    let is_newer = file.at >= event.at;
    match (file.is_busy(), event.is_busy()) {
        (true, true) => false,
        (false, true) => is_newer,
        // A reply in the transcript may leave a subagent at work.
        (true, false) => {
            is_newer || (event.basis, event.says) == (Basis::Transcript, Says::Finished)
        }
        // Only the file follows background shells, and only an event tells of an interrupt.
        (false, false) => {
            is_newer && file.reason != event.reason && event.reason != Some(Reason::Interrupted)
        }
    }
}

/// Whether the screen shows a change that nothing else has told of.
fn screen_knows_better(seen: &Clue, exact: &Clue, evidence: Evidence) -> bool {
    let file = evidence.own_file();
    let told = file.map_or(exact.at, |file| file.at.max(exact.at));
    let Some(screen) = evidence.screen.filter(|_| evidence.has_drawn(told)) else { return false };
    // A request covers the screen with its dialog, so any other screen was drawn after it.
    let is_redrawn = screen.drawn > told || exact.says == Says::Asking;
    match (seen.is_busy(), exact.is_busy()) {
        (true, false) => is_redrawn,
        (false, true) if file.is_some_and(Clue::is_busy) => false,
        (false, true) if seen.reason == Some(Reason::Interrupted) => is_redrawn || seen.at > told,
        // A draft hides the signs of work, and work in the background may show none.
        (false, true) => is_redrawn && !screen.draft && exact.reason != Some(Reason::Background),
        _ => false,
    }
}

/// A subagent's clues go when it ends. One that never said so is dropped at the next prompt or
/// interrupt, until it is heard from again.
fn has_a_subagent_at_work(evidence: Evidence) -> bool {
    let is_interrupt =
        |clue: &Clue| clue.reason == Some(Reason::Interrupted) && clue.subagent.is_none();
    let interrupt = newest(evidence.clues, is_interrupt).map(|clue| clue.at);
    let cut = interrupt.max(evidence.last_prompt());
    evidence.clues.iter().any(|clue| clue.subagent.is_some() && Some(clue.at) > cut)
}

//! Which of an agent's requests for a person are still open.

use super::{DRAW_LAG, Evidence};
use crate::model::clue::{Clue, Says};
use crate::model::state::{Basis, Reason};

/// The open requests: the one on show, and then the oldest first.
pub fn open<'a>(evidence: Evidence<'a>) -> Vec<&'a Clue> {
    let is_open = |clue: &&Clue| clue.says == Says::Asking && !is_settled(clue, evidence);
    let (mut hooked, shown): (Vec<_>, Vec<_>) =
        evidence.clues.iter().filter(is_open).partition(|clue| clue.basis == Basis::Hook);
    if hooked.is_empty() {
        // The agent's own file and its screen show one and the same request.
        let clearest = |clue: &&Clue| (clue.text.is_none(), clue.is_seen(), clue.at);
        return Vec::from_iter(shown.into_iter().min_by_key(clearest));
    }
    hooked.sort_by_key(|clue| clue.at);
    hooked.dedup();
    // Only the one whose dialog is on show can be answered.
    let dialog = shown.iter().find_map(|clue| clue.dialog.as_ref());
    if let Some(place) = dialog.and_then(|dialog| dialog.position(hooked.iter().copied())) {
        hooked[..=place].rotate_right(1);
    }
    hooked
}

fn is_settled(request: &Clue, evidence: Evidence) -> bool {
    // A screen speaks for the time at which it was last looked at.
    let looked = evidence.screen.filter(|_| request.is_seen()).map(|screen| screen.captured);
    let asked = looked.unwrap_or(request.at);
    evidence.clues.iter().any(|later| later.at > asked && settles(later, request, evidence))
        || request.basis == Basis::Hook && shows_no_dialog(request, evidence)
}

/// A dialog can come and go between two captures, and leave the screen as it was before.
fn shows_no_dialog(request: &Clue, evidence: Evidence) -> bool {
    let is_plain = |clue: &Clue| {
        clue.is_seen() && matches!(clue.says, Says::Working | Says::Resting | Says::Failed)
    };
    has_had_time_to_show(request, evidence) && evidence.clues.iter().any(is_plain)
}

fn has_had_time_to_show(request: &Clue, evidence: Evidence) -> bool {
    evidence.has_drawn(request.at)
        && evidence.own_file().is_none_or(|file| file.says != Says::Asking)
}

fn settles(later: &Clue, request: &Clue, evidence: Evidence) -> bool {
    if matches!(later.says, Says::Asking | Says::Declared(_)) {
        return false;
    }
    match (request.basis, later.basis) {
        // The file is rewritten when the dialog closes, whoever it was that asked.
        (_, Basis::AgentFile) => true,
        (Basis::AgentFile, _) => later.reason == Some(Reason::Interrupted) && !later.is_seen(),
        // A busy sibling says nothing about a subagent that waits.
        (_, Basis::Hook | Basis::Transcript) => later.subagent == request.subagent,
        (Basis::Hook, Basis::Title | Basis::Screen) => {
            // The look that proves there was time to draw may be the one that found the dialog.
            let is_dialog = |clue: &Clue| clue.is_seen() && clue.says == Says::Asking;
            let came_late = later.at < request.at + DRAW_LAG
                && evidence.clues.iter().any(|clue| is_dialog(clue) && clue.at > later.at);
            later.says == Says::Answered && !came_late && has_had_time_to_show(request, evidence)
        }
        _ => false,
    }
}

//! Which of an agent's requests for a person are still open.

use super::facts::{DRAW_LAG, Facts};
use crate::model::evidence::{Evidence, Says};
use crate::model::request::position;
use crate::model::state::{Basis, Reason};

/// The open requests: the one on show, and then the oldest first.
pub fn open<'a>(facts: Facts<'a>) -> Vec<&'a Evidence> {
    let is_open = |item: &&Evidence| item.says == Says::Asking && !is_settled(item, facts);
    let (mut hooked, shown): (Vec<_>, Vec<_>) =
        facts.evidence.iter().filter(is_open).partition(|item| item.basis == Basis::Hook);
    if hooked.is_empty() {
        // The agent's own file and its screen show one and the same request.
        let clearest = |item: &&Evidence| (item.text.is_none(), item.is_seen(), item.at);
        return Vec::from_iter(shown.into_iter().min_by_key(clearest));
    }
    hooked.sort_by_key(|item| item.at);
    hooked.dedup();
    // Only the one whose dialog is on show can be answered.
    let dialog = shown.iter().find_map(|item| item.dialog.as_ref());
    if let Some(place) = dialog.and_then(|dialog| position(dialog, hooked.iter().copied())) {
        hooked[..=place].rotate_right(1);
    }
    hooked
}

fn is_settled(request: &Evidence, facts: Facts) -> bool {
    // A screen speaks for the time at which it was last looked at.
    let looked = facts.screen.filter(|_| request.is_seen()).map(|screen| screen.captured);
    let asked = looked.unwrap_or(request.at);
    facts.evidence.iter().any(|later| later.at > asked && settles(later, request, facts))
        || request.basis == Basis::Hook && shows_no_dialog(request, facts)
}

/// A dialog can come and go between two captures, and leave the screen as it was before.
fn shows_no_dialog(request: &Evidence, facts: Facts) -> bool {
    let is_plain = |item: &Evidence| {
        item.is_seen() && matches!(item.says, Says::Working | Says::Resting | Says::Failed)
    };
    has_had_time_to_show(request, facts) && facts.evidence.iter().any(is_plain)
}

fn has_had_time_to_show(request: &Evidence, facts: Facts) -> bool {
    facts.has_drawn(request.at) && facts.own_file().is_none_or(|file| file.says != Says::Asking)
}

fn settles(later: &Evidence, request: &Evidence, facts: Facts) -> bool {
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
            let is_dialog = |item: &Evidence| item.is_seen() && item.says == Says::Asking;
            let came_late = later.at < request.at + DRAW_LAG
                && facts.evidence.iter().any(|item| is_dialog(item) && item.at > later.at);
            later.says == Says::Answered && !came_late && has_had_time_to_show(request, facts)
        }
        _ => false,
    }
}

//! Tells which request an approval dialog is for, and gives it an id.

use super::dialog::{Dialog, short_id};
use super::evidence::{Evidence, Says};
use super::id::AgentId;
use super::state::Basis;
use super::time::Time;

/// The place of the request that a dialog is for, if it fits that one and no other.
pub fn position<'a>(
    dialog: &Dialog,
    open: impl IntoIterator<Item = &'a Evidence>,
) -> Option<usize> {
    let fits =
        |item: &Evidence| item.subject.as_deref().is_some_and(|subject| dialog.shows(subject));
    let mut fitting = open.into_iter().enumerate().filter(|(_, item)| fits(item));
    fitting.next().filter(|_| fitting.next().is_none()).map(|(place, _)| place)
}

/// The evidence of the requests that were made at these times, and then that of the dialog on show.
pub fn evidence(all: &[Evidence], open: &[Time]) -> Vec<Evidence> {
    let made_at = |at: &Time| all.iter().find(|item| item.says == Says::Asking && item.at == *at);
    let shown = all.iter().filter(|item| item.dialog.is_some() && !open.contains(&item.at));
    open.iter().filter_map(made_at).chain(shown.filter(|_| !open.is_empty())).cloned().collect()
}

/// The id of the first of an agent's open requests. A hook's request has its own time. Any other
/// is known only by when the wait began, and by all that its dialog shows.
pub fn id(open: &[Evidence], agent: AgentId, since: Time) -> Option<String> {
    let first = open.first()?;
    Some(match open.iter().find_map(|item| item.dialog.as_deref()) {
        _ if first.basis == Basis::Hook => short_id(&format!("{agent} {}", first.at)),
        Some(dialog) => dialog.id(agent, since),
        None => short_id(&format!("{agent} {since} {:?}", first.text)),
    })
}

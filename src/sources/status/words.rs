//! The words that agents use for their state.

use crate::model::{Reason, State};
use crate::sources::escapes::uncoloured;
use crate::sources::json::same;

/// Beside each state's own name and its documented word.
const USUAL: &[(State, &str)] = &[
    (
        State::Working,
        "active running busy executing processing in_progress in_flight ongoing started thinking \
         planning researching analyzing analysing implementing coding building testing reviewing \
         writing searching monitoring retrying",
    ),
    (State::Restoring, "starting restarting initializing initialising booting"),
    (
        State::Idle,
        "available ready standby standing_by pending queued not_started online awake sleeping \
         paused waiting_for_task waiting_for_tasks waiting_for_work waiting_for_assignment \
         awaiting_task awaiting_tasks awaiting_work awaiting_assignment",
    ),
    (State::Done, "complete finished success succeeded successful"),
    (
        State::Waiting,
        "needs_input needs_help needs_approval needs_attention awaiting_input awaiting_approval \
         awaiting_user pending_approval pending_input input_required question",
    ),
    (State::Error, "failed failure errored crashed fatal"),
    (State::Stalled, "timed_out stuck hung unresponsive"),
    (
        State::Offline,
        "stopped inactive away exited terminated killed shutdown disconnected disabled cancelled \
         canceled aborted not_running",
    ),
];

/// What may stand before a word without changing it, as in `TASK_COMPLETE`.
const SUBJECTS: &str = "agent all task tasks mission work job run cycle session status state";

/// Reads a state's name, its documented word or a usual one, alone or leading a longer status.
///
/// Only belfry can tell that a process has gone, so an agent that says `exited` is offline.
pub fn parse_word(word: &str) -> Option<(State, Option<Reason>)> {
    let word = plain(word);
    let parts = parts(&word);
    let is_subject = |part: &&&str| SUBJECTS.split(' ').any(|subject| same(subject, part));
    let parts = &parts[parts.iter().take_while(is_subject).count()..];
    (1..=parts.len().min(3)).rev().find_map(|count| exact(&parts[..count].concat()))
}

/// A phase is free text, so `error analysis` is work: only a whole word says otherwise.
pub fn parse_phase(phase: &str) -> (State, Option<Reason>) {
    exact(&parts(&plain(phase)).concat()).unwrap_or((State::Working, None))
}

/// Without colour codes, and with the full-width letters of East Asian keyboards as ASCII.
fn plain(text: &str) -> String {
    let narrow = |c: char| match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        _ => c,
    };
    uncoloured(text).chars().map(narrow).collect()
}

fn parts(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).take(12).collect()
}

fn exact(word: &str) -> Option<(State, Option<Reason>)> {
    let documented = State::ALL.iter().copied().find(|state| {
        state.status_word().is_some_and(|known| same(known, word) || same(state.as_str(), word))
    });
    let usual = || USUAL.iter().find(|(_, words)| words.split(' ').any(|known| same(known, word)));
    let state = documented.or_else(|| Some(usual()?.0))?;
    let reason = match state {
        State::Waiting if same(word, "question") => Some(Reason::Question),
        State::Waiting => Some(Reason::Blocked),
        State::Error => Some(Reason::Reported),
        _ => None,
    };
    Some((state, reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(word: &str) -> Option<State> {
        parse_word(word).map(|(state, _)| state)
    }

    #[test]
    fn every_listed_word_means_its_own_state() {
        for &known in State::ALL.iter().filter(|&&known| known != State::Exited) {
            assert_eq!(state(known.as_str()), Some(known));
            assert_eq!(state(known.status_word().unwrap()), Some(known));
        }
        for (known, words) in USUAL {
            words.split(' ').for_each(|word| assert_eq!(state(word), Some(*known), "{word}"));
        }
        assert_eq!(parse_word("blocked"), Some((State::Waiting, Some(Reason::Blocked))));
        assert_eq!(parse_word("failed"), Some((State::Error, Some(Reason::Reported))));
    }

    #[test]
    fn a_longer_status_is_read_by_how_it_starts() {
        assert_eq!(state("Active-Agent mode"), Some(State::Working));
        assert_eq!(state("inProgress"), Some(State::Working));
        assert_eq!(state("✅ TASK_COMPLETE"), Some(State::Done));
        assert_eq!(state("waiting for task 7"), Some(State::Idle));
        assert_eq!(state("waiting for review"), Some(State::Waiting));
        for unknown in ["", "not done", "almost complete", "incomplete", "task", "wroking"] {
            assert_eq!(state(unknown), None, "{unknown}");
        }
    }

    #[test]
    fn a_phase_is_work_unless_it_is_a_whole_status_word() {
        let phases = ["error analysis", "complete the survey", "Complete"];
        assert_eq!(phases.map(|p| parse_phase(p).0), [State::Working, State::Working, State::Done]);
    }
}

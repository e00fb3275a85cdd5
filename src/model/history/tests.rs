use super::*;
use crate::model::time::at;

fn evidence(second: i64, basis: Basis, says: Says) -> Evidence {
    Evidence::new(at(second), basis, says)
}

fn found(state: State, second: i64) -> Assessment {
    Assessment { state, reason: None, basis: Basis::Hook, at: Some(at(second)), message: None }
}

/// One look. True if it saw a turn finish.
fn look(history: &mut History, evidence: &[Evidence], assessment: &Assessment, now: i64) -> bool {
    history.take(evidence.to_vec());
    history.advance(assessment, at(0), at(now));
    history.note_rest(assessment, at(now))
}

fn since(history: &mut History, assessment: &Assessment, now: i64) -> Time {
    history.advance(assessment, at(0), at(now)).since
}

#[test]
fn a_spell_begins_with_its_evidence_and_outlasts_newer_evidence_of_the_same() {
    let mut history = History::default();
    assert_eq!(since(&mut history, &found(State::Working, 10), 12), at(10));
    assert_eq!(since(&mut history, &found(State::Working, 20), 21), at(10));
    assert_eq!(since(&mut history, &found(State::Idle, 30), 33), at(30));
}

#[test]
fn a_spell_begins_neither_before_the_last_nor_in_the_future() {
    let mut history = History::default();
    assert_eq!(since(&mut history, &found(State::Waiting, 900), 20), at(20));
    assert_eq!(since(&mut history, &found(State::Working, 10), 25), at(25));
}

#[test]
fn a_turn_between_two_looks_begins_a_new_spell_and_is_counted_once() {
    let mut history = History::default();
    assert!(!look(
        &mut history,
        &[evidence(1, Basis::Hook, Says::Opened)],
        &found(State::Idle, 1),
        2
    ));
    let turn = [evidence(5, Basis::Hook, Says::Prompted), evidence(6, Basis::Hook, Says::Finished)];
    assert!(look(&mut history, &turn, &found(State::Idle, 6), 6));
    assert_eq!((history.period.unwrap().since, history.finished), (at(6), Some(at(6))));
    let logged = [&turn[..], &[evidence(9, Basis::Transcript, Says::Finished)]].concat();
    assert!(!look(&mut history, &logged, &found(State::Idle, 6), 20));
}

#[test]
fn a_rest_that_no_hook_announced_counts_only_once_it_has_lasted() {
    for evidence in [
        vec![evidence(1, Basis::Screen, Says::Prompted)],
        vec![
            evidence(1, Basis::Transcript, Says::Prompted),
            evidence(5, Basis::Transcript, Says::Finished),
        ],
    ] {
        let mut history = History::default();
        let looks = [5, 6, 7].map(|now| look(&mut history, &evidence, &found(State::Idle, 5), now));
        assert_eq!(looks, [false, true, false], "{evidence:?}");
    }
}

#[test]
fn a_turn_that_is_cut_short_comes_to_rest_without_finishing() {
    let interrupted = Assessment { reason: Some(Reason::Interrupted), ..found(State::Idle, 5) };
    for (basis, assessment) in [
        (Basis::Screen, interrupted),
        (Basis::Screen, found(State::Error, 5)),
        // Escape before the first token leaves nothing but an idle agent.
        (Basis::Hook, found(State::Idle, 5)),
        (Basis::Transcript, found(State::Idle, 5)),
    ] {
        let mut history = History::default();
        assert!(!look(&mut history, &[evidence(1, basis, Says::Prompted)], &assessment, 9));
        assert_eq!(
            (history.rested, history.finished),
            (Some(at(5)), None),
            "{basis} {assessment:?}"
        );
    }
}

#[test]
fn a_turn_with_a_subagent_finishes_when_the_subagent_does() {
    let mut history = History::default();
    let turn = [evidence(1, Basis::Hook, Says::Prompted), evidence(2, Basis::Hook, Says::Finished)];
    let background = Assessment { reason: Some(Reason::Background), ..found(State::Working, 2) };
    assert!(!look(&mut history, &turn[..1], &found(State::Working, 1), 1));
    assert!(!look(&mut history, &turn, &background, 3));
    assert!(look(&mut history, &turn, &found(State::Idle, 2), 60));
    assert_eq!(history.finished, Some(at(60)));
}

#[test]
fn a_prompt_is_remembered_after_its_clue_has_gone_unless_it_was_only_seen() {
    let mut history = History::default();
    history.take(vec![evidence(5, Basis::Hook, Says::Prompted)]);
    history.take(vec![evidence(9, Basis::Screen, Says::Prompted)]);
    assert_eq!(history.prompted, Some(at(5)));
}

#[test]
fn the_wait_for_an_answer_lasts_until_the_request_is_seen_closed() {
    let mut history = History::default();
    since(&mut history, &found(State::Waiting, 5), 5);
    assert_eq!(history.waited(at(3600)), Some(at(3600)));
    since(&mut history, &found(State::Working, 5), 3601);
    since(&mut history, &found(State::Working, 5), 3700);
    assert_eq!(history.waited(at(9000)), Some(at(3601)));
}

#[test]
fn a_snooze_ends_with_its_time_or_with_the_state() {
    let period = |since| Some(Period { state: State::Waiting, since: at(since) });
    let mut history = History { period: period(0), ..History::default() };
    history.mark(Mark::Snooze, at(100));
    assert_eq!(history.snoozed_until(at(999)), Some(at(1000)));
    assert_eq!(history.snoozed_until(at(1000)), None);
    history.period = period(200);
    assert_eq!(history.snoozed_until(at(201)), None);
}

#[test]
fn a_bell_set_by_hand_lasts_until_the_next_visit() {
    let mut history = History::default();
    history.mark(Mark::SetBell, at(10));
    history.mark(Mark::SetBell, at(10));
    history.bell.watch(&[], at(20));
    assert_eq!(history.bell.count(), 1);
    history.bell.see(at(30));
    assert_eq!(history.bell.count(), 0);
}

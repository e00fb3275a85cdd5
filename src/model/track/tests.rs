use super::*;
use crate::model::time::at;

fn clue(second: i64, basis: Basis, says: Says) -> Clue {
    Clue::new(at(second), basis, says)
}

fn found(state: State, second: i64) -> Finding {
    Finding { state, reason: None, basis: Basis::Hook, at: Some(at(second)), message: None }
}

/// One look. True if it saw a turn finish.
fn look(track: &mut Track, clues: &[Clue], finding: &Finding, now: i64) -> bool {
    track.take(clues.to_vec());
    track.advance(finding, at(0), at(now));
    track.note_rest(finding, at(now))
}

fn since(track: &mut Track, finding: &Finding, now: i64) -> Time {
    track.advance(finding, at(0), at(now)).since
}

#[test]
fn a_spell_begins_with_its_evidence_and_outlasts_newer_evidence_of_the_same() {
    let mut track = Track::default();
    assert_eq!(since(&mut track, &found(State::Working, 10), 12), at(10));
    assert_eq!(since(&mut track, &found(State::Working, 20), 21), at(10));
    assert_eq!(since(&mut track, &found(State::Idle, 30), 33), at(30));
}

#[test]
fn a_spell_begins_neither_before_the_last_nor_in_the_future() {
    let mut track = Track::default();
    assert_eq!(since(&mut track, &found(State::Waiting, 900), 20), at(20));
    assert_eq!(since(&mut track, &found(State::Working, 10), 25), at(25));
}

#[test]
fn a_turn_between_two_looks_begins_a_new_spell_and_is_counted_once() {
    let mut track = Track::default();
    assert!(!look(&mut track, &[clue(1, Basis::Hook, Says::Opened)], &found(State::Idle, 1), 2));
    let turn = [clue(5, Basis::Hook, Says::Prompted), clue(6, Basis::Hook, Says::Finished)];
    assert!(look(&mut track, &turn, &found(State::Idle, 6), 6));
    assert_eq!((track.spell.unwrap().since, track.finished), (at(6), Some(at(6))));
    let logged = [&turn[..], &[clue(9, Basis::Transcript, Says::Finished)]].concat();
    assert!(!look(&mut track, &logged, &found(State::Idle, 6), 20));
}

#[test]
fn a_rest_that_no_hook_announced_counts_only_once_it_has_lasted() {
    for clues in [
        vec![clue(1, Basis::Screen, Says::Prompted)],
        vec![
            clue(1, Basis::Transcript, Says::Prompted),
            clue(5, Basis::Transcript, Says::Finished),
        ],
    ] {
        let mut track = Track::default();
        let looks = [5, 6, 7].map(|now| look(&mut track, &clues, &found(State::Idle, 5), now));
        assert_eq!(looks, [false, true, false], "{clues:?}");
    }
}

#[test]
fn a_turn_that_is_cut_short_comes_to_rest_without_finishing() {
    let interrupted = Finding { reason: Some(Reason::Interrupted), ..found(State::Idle, 5) };
    for (basis, finding) in [
        (Basis::Screen, interrupted),
        (Basis::Screen, found(State::Error, 5)),
        // Escape before the first token leaves nothing but an idle agent.
        (Basis::Hook, found(State::Idle, 5)),
        (Basis::Transcript, found(State::Idle, 5)),
    ] {
        let mut track = Track::default();
        assert!(!look(&mut track, &[clue(1, basis, Says::Prompted)], &finding, 9));
        assert_eq!((track.rested, track.finished), (Some(at(5)), None), "{basis} {finding:?}");
    }
}

#[test]
fn a_turn_with_a_subagent_finishes_when_the_subagent_does() {
    let mut track = Track::default();
    let turn = [clue(1, Basis::Hook, Says::Prompted), clue(2, Basis::Hook, Says::Finished)];
    let background = Finding { reason: Some(Reason::Background), ..found(State::Working, 2) };
    assert!(!look(&mut track, &turn[..1], &found(State::Working, 1), 1));
    assert!(!look(&mut track, &turn, &background, 3));
    assert!(look(&mut track, &turn, &found(State::Idle, 2), 60));
    assert_eq!(track.finished, Some(at(60)));
}

#[test]
fn a_prompt_is_remembered_after_its_clue_has_gone_unless_it_was_only_seen() {
    let mut track = Track::default();
    track.take(vec![clue(5, Basis::Hook, Says::Prompted)]);
    track.take(vec![clue(9, Basis::Screen, Says::Prompted)]);
    assert_eq!(track.prompted, Some(at(5)));
}

#[test]
fn the_wait_for_an_answer_lasts_until_the_request_is_seen_closed() {
    let mut track = Track::default();
    since(&mut track, &found(State::Waiting, 5), 5);
    assert_eq!(track.waited(at(3600)), Some(at(3600)));
    since(&mut track, &found(State::Working, 5), 3601);
    since(&mut track, &found(State::Working, 5), 3700);
    assert_eq!(track.waited(at(9000)), Some(at(3601)));
}

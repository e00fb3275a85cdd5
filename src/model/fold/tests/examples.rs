use Says::{
    Answered, Asking, Closed, Declared, Failed, Finished, Opened, Prompted, Resting, Working,
};

use super::*;

fn hook(second: i64, says: Says) -> Evidence {
    Evidence::new(at(second), Basis::Hook, says)
}

fn file(second: i64, says: Says) -> Evidence {
    Evidence::new(at(second), Basis::AgentFile, says)
}

fn logged(second: i64, says: Says) -> Evidence {
    Evidence::new(at(second), Basis::Transcript, says)
}

fn seen(second: i64, says: Says) -> Evidence {
    Evidence::new(at(second), Basis::Screen, says)
}

fn status(second: i64, state: State) -> Evidence {
    Evidence::new(at(second), Basis::StatusFile, Declared(state))
}

fn subagent(name: &str, second: i64, says: Says) -> Evidence {
    Evidence { subagent: Some(name.into()), ..hook(second, says) }
}

fn interrupt(item: fn(i64, Says) -> Evidence, second: i64) -> Evidence {
    item(second, Resting).because(Reason::Interrupted)
}

/// Such as `waiting/approval by hook`.
fn state_at(facts: Facts, now: i64) -> String {
    let Assessment { state, reason, basis, .. } = folded(facts, now).assessment;
    format!("{state}{} by {basis}", reason.map(|why| format!("/{why}")).unwrap_or_default())
}

fn state(facts: Facts) -> String {
    state_at(facts, 100)
}

#[test]
fn an_agent_that_has_gone_keeps_the_end_that_it_declared() {
    for end in [State::Done, State::Error, State::Offline] {
        let evidence = [hook(1, Prompted), status(2, end), hook(3, Working)];
        assert_eq!(state(gone(&evidence)), format!("{end} by status-file"));
    }
}

#[test]
fn death_in_mid_turn_without_an_end_event_is_a_crash() {
    for evidence in [
        vec![hook(1, Prompted)],
        vec![status(1, State::Working)],
        vec![file(1, Working)],
        vec![hook(1, Prompted), hook(2, Asking)],
        vec![seen(1, Asking).because(Reason::Approval)],
        vec![hook(1, Prompted), subagent("a", 2, Working), hook(3, Finished)],
        vec![status(1, State::Done), hook(2, Closed), hook(3, Prompted)],
    ] {
        assert_eq!(state(gone(&evidence)), "error/crashed by process", "{evidence:?}");
        assert!(folded(gone(&evidence), 100).requests.is_empty());
    }
}

#[test]
fn any_other_end_is_an_exit() {
    for evidence in [
        vec![],
        vec![hook(1, Prompted), hook(2, Finished)],
        vec![hook(1, Prompted), hook(2, Closed)],
        vec![hook(1, Prompted), hook(2, Failed)],
        vec![hook(1, Finished), file(2, Asking).because(Reason::Dialog)],
        vec![seen(1, Asking).because(Reason::Dialog)],
        vec![Evidence::new(at(1), Basis::Mail, Prompted)],
        vec![status(1, State::Waiting)],
    ] {
        assert_eq!(state(gone(&evidence)), "exited by process", "{evidence:?}");
    }
}

#[test]
fn an_open_request_outranks_a_declaration_and_the_turn() {
    let evidence =
        [hook(1, Prompted), hook(2, Asking).because(Reason::Approval), status(3, State::Done)];
    assert_eq!(state(alive(&evidence)), "waiting/approval by hook");
}

#[test]
fn any_later_evidence_closes_a_request() {
    for (later, expected) in [
        (hook(5, Answered), "working by hook"),
        (hook(5, Finished), "idle by hook"),
        (file(5, Working), "working by hook"),
        (file(5, Resting), "idle by agent-file"),
        (logged(5, Answered), "working by hook"),
        (interrupt(logged, 5), "idle/interrupted by transcript"),
        (seen(5, Answered), "working by hook"),
        (Evidence::new(at(5), Basis::Title, Answered), "working by hook"),
    ] {
        let mut evidence = [hook(2, Asking).because(Reason::Approval), later];
        assert_eq!(state(watched(&evidence, 5, 6)), expected, "{evidence:?}");
        evidence[1].at = at(1);
        assert_eq!(state(watched(&evidence, 1, 6)), "waiting/approval by hook", "{evidence:?}");
    }
}

#[test]
fn a_screen_closes_no_request_before_the_dialog_can_be_drawn_or_against_the_agents_file() {
    let soon = Evidence { at: at(2) + Duration::from_millis(100), ..seen(0, Answered) };
    let screen = Some(LastCapture { drawn: soon.at, captured: soon.at, ..LastCapture::default() });
    assert_eq!(
        state(Facts { screen, ..alive(&[hook(2, Asking), soon.clone()]) }),
        "waiting by hook"
    );
    let late = [hook(2, Asking), soon, seen(4, Asking)];
    assert_eq!(state(watched(&late, 3, 4)), "waiting by hook");
    let evidence = [file(1, Asking), hook(2, Asking), seen(5, Answered)];
    assert_eq!(state(watched(&evidence, 5, 6)), "waiting by hook");
}

#[test]
fn a_dialog_that_is_still_on_the_screen_outlasts_the_event_of_another_tool() {
    let evidence = [seen(2, Asking), hook(3, Answered)];
    assert_eq!(state(watched(&evidence, 2, 2)), "working by hook");
    assert_eq!(state(watched(&evidence, 2, 4)), "waiting by screen");
}

#[test]
fn only_its_own_events_close_a_subagents_request() {
    let mut evidence =
        vec![subagent("a", 2, Asking), subagent("b", 3, Answered), hook(4, Finished)];
    assert_eq!(state(alive(&evidence)), "waiting by hook");
    evidence.push(subagent("a", 5, Answered));
    assert_eq!(state(alive(&evidence)), "working/background by hook");
}

#[test]
fn requests_make_a_backlog_but_one_that_three_sources_show_is_one() {
    let two = [subagent("b", 3, Asking), subagent("a", 2, Asking)];
    assert_eq!(folded(alive(&two), 9).requests, [at(2), at(3)]);
    let one = [file(1, Asking), seen(3, Asking), hook(2, Asking)];
    assert_eq!(folded(alive(&one), 9).requests, [at(2)]);
    assert_eq!(folded(alive(&one[..2]), 9).requests, [at(1)]);
}

#[test]
fn a_declaration_outlasts_its_turn_but_not_the_next_prompt_or_declaration() {
    for declared in [State::Done, State::Waiting, State::Error, State::Offline] {
        let turn = [hook(1, Prompted), status(2, declared), hook(3, Working), hook(4, Finished)];
        let then = |next| state(alive(&[&turn[..], &[next]].concat()));
        assert_eq!(then(file(5, Resting)), format!("{declared} by status-file"));
        assert_eq!(then(subagent("a", 5, Prompted)), format!("{declared} by status-file"));
        assert_eq!(then(hook(5, Prompted)), "working by hook");
        assert_eq!(then(status(5, State::Idle)), "idle by status-file");
    }
}

#[test]
fn a_new_conversation_does_not_bring_an_old_declaration_back() {
    let evidence = [status(1, State::Done), hook(9, Opened)];
    assert_eq!(state(Facts { prompted: Some(at(5)), ..alive(&evidence) }), "idle by hook");
}

#[test]
fn a_failure_outlasts_an_idle_file_and_a_stop_but_not_new_work() {
    let failed = [hook(1, Prompted), logged(2, Failed).because(Reason::RateLimit)];
    let then = |next| state(alive(&[&failed[..], &[next]].concat()));
    for next in [file(3, Resting), hook(3, Finished), seen(3, Failed), seen(3, Working)] {
        assert_eq!(then(next), "error/rate_limit by transcript");
    }
    assert_eq!(then(hook(3, Prompted)), "working by hook");
    assert_eq!(then(file(3, Working)), "working by hook");
}

#[test]
fn an_error_left_on_the_screen_or_a_subagents_failure_is_not_the_agents() {
    assert_eq!(state(alive(&[file(1, Working), seen(2, Failed)])), "working by agent-file");
    assert_eq!(state(alive(&[hook(1, Prompted), subagent("a", 2, Failed)])), "working by hook");
}

#[test]
fn an_unreadable_status_counts_only_where_nothing_else_does() {
    let unreadable = status(5, State::Unknown).because(Reason::Unreadable);
    let evidence = [unreadable, hook(1, Prompted)];
    assert_eq!(state(alive(&evidence[..1])), "unknown/unreadable by status-file");
    assert_eq!(state(alive(&evidence)), "working by hook");
}

#[test]
fn the_newest_exact_evidence_decides_the_turn() {
    assert_eq!(state(alive(&[hook(1, Prompted), file(2, Resting)])), "idle by agent-file");
    assert_eq!(state(alive(&[file(1, Resting), hook(2, Prompted)])), "working by hook");
    assert_eq!(state(alive(&[hook(2, Finished), file(3, Resting)])), "idle by hook");
    assert_eq!(state(alive(&[hook(1, Prompted), logged(9, Finished)])), "idle by transcript");
    assert_eq!(state(alive(&[status(1, State::Working), hook(2, Finished)])), "idle by hook");
}

#[test]
fn a_screen_overrules_an_event_only_if_it_was_drawn_after_it() {
    let evidence = [hook(5, Prompted), seen(1, Resting)];
    assert_eq!(state(watched(&evidence, 1, 9)), "working by hook");
    assert_eq!(state(watched(&evidence, 8, 9)), "idle by screen");
    let evidence = [hook(5, Finished), seen(1, Working)];
    assert_eq!(state(watched(&evidence, 1, 9)), "idle by hook");
    assert_eq!(state(watched(&evidence, 8, 9)), "working by screen");
}

#[test]
fn a_turn_that_goes_on_after_its_stop_event_is_working() {
    assert_eq!(state(alive(&[file(1, Working), hook(5, Finished)])), "working by agent-file");
    let evidence = [seen(2, Working), hook(5, Finished)];
    assert_eq!(state(watched(&evidence, 8, 9)), "working by screen");
}

#[test]
fn a_turn_between_two_captures_ends_on_a_screen_that_shows_all_work() {
    let evidence = [seen(2, Resting), hook(5, Prompted)];
    let shown = |drawn_by, is_frank| {
        let screen =
            LastCapture { drawn: at(3), drawn_by, captured: at(7), draft: false, is_frank };
        state(Facts { screen: Some(screen), ..alive(&evidence) })
    };
    assert_eq!(shown(at(6), true), "idle by screen");
    assert_eq!(shown(at(4), true), "working by hook");
    assert_eq!(shown(at(6), false), "working by hook");
}

#[test]
fn a_screen_at_rest_is_not_believed_beside_a_draft_or_a_busy_file() {
    let drafting = |evidence: &[Evidence]| {
        let screen = Some(LastCapture {
            drawn: at(8),
            captured: at(9),
            draft: true,
            ..LastCapture::default()
        });
        state(Facts { screen, ..alive(evidence) })
    };
    assert_eq!(drafting(&[hook(5, Prompted), seen(8, Resting)]), "working by hook");
    assert_eq!(drafting(&[hook(5, Prompted), interrupt(seen, 8)]), "idle/interrupted by screen");
    assert_eq!(
        state(watched(&[file(5, Working), seen(8, Resting)], 8, 9)),
        "working by agent-file"
    );
}

#[test]
fn the_screen_adds_a_reason_that_no_event_gives() {
    let retrying = seen(8, Working).because(Reason::Retrying);
    for event in [hook(5, Prompted), file(5, Working)] {
        let expected = format!("working/retrying by {}", event.basis);
        assert_eq!(state(watched(&[event, retrying.clone()], 8, 9)), expected);
    }
    let evidence = [file(5, Resting), interrupt(seen, 8)];
    assert_eq!(state(watched(&evidence, 8, 9)), "idle/interrupted by agent-file");
}

#[test]
fn a_background_subagent_is_work_and_a_background_shell_is_not() {
    let yielded =
        [hook(5, Working).because(Reason::Background), logged(5, Finished), seen(8, Resting)];
    assert_eq!(state(watched(&yielded, 8, 9)), "working/background by hook");
    assert_eq!(state(alive(&[file(1, Working), logged(5, Finished)])), "working by agent-file");
    let shell = hook(5, Finished).because(Reason::Background);
    assert_eq!(state(alive(&[shell.clone(), logged(5, Finished)])), "idle/background by hook");
    assert_eq!(state(alive(&[shell, file(9, Resting)])), "idle by agent-file");
}

#[test]
fn a_subagent_that_never_said_goodbye_is_dropped_at_an_interrupt_or_the_next_prompt() {
    let begun = [hook(1, Prompted), subagent("a", 2, Working)];
    let then = |next: &[Evidence]| state(alive(&[&begun, next].concat()));
    assert_eq!(then(&[hook(3, Finished)]), "working/background by hook");
    assert_eq!(then(&[interrupt(logged, 3)]), "idle/interrupted by transcript");
    assert_eq!(then(&[hook(3, Prompted), hook(4, Finished)]), "idle by hook");
}

#[test]
fn waiting_for_mail_ends_only_the_work_that_mail_gave() {
    let mail = |second, says| Evidence::new(at(second), Basis::Mail, says);
    assert_eq!(state(alive(&[mail(1, Prompted), mail(2, Resting)])), "idle by mail");
    let declared = [status(1, State::Working), mail(2, Resting)];
    assert_eq!(state(alive(&declared)), "working by status-file");
}

#[test]
fn without_evidence_the_state_is_unknown() {
    assert_eq!(state(alive(&[])), "unknown by process");
    assert_eq!(state(Facts { life: Life::Unseen, ..alive(&[]) }), "unknown by registry");
    let in_a_menu = Facts { output: Some(at(1)), ..watched(&[], 1, 2) };
    assert_eq!([2, 99].map(|now| state_at(in_a_menu, now)), ["unknown by screen"; 2]);
}

#[test]
fn activity_alone_makes_output_work_and_silence_or_a_bell_rest() {
    let printed = Facts { output: Some(at(10)), ..alive(&[]) };
    assert_eq!(state_at(printed, 39), "working by activity");
    assert_eq!(state_at(printed, 40), "idle by activity");
    assert_eq!(state_at(Facts { rang: Some(at(9)), ..printed }, 11), "idle by activity");
    assert_eq!(state_at(Facts { rang: Some(at(5)), ..printed }, 11), "working by activity");
}

#[test]
fn silence_or_a_bell_changes_no_state_that_was_told_and_worries_only_in_work() {
    for (item, state, worrying) in [
        (hook(1, Prompted), State::Working, true),
        (hook(1, Asking), State::Waiting, false),
        (hook(1, Finished), State::Idle, false),
    ] {
        let evidence = [item];
        let quiet = Facts { output: Some(at(10)), rang: Some(at(10)), ..alive(&evidence) };
        assert!(!folded(quiet, 39).silent);
        let found = folded(quiet, 40);
        assert_eq!((found.assessment.state, found.silent, found.worrying), (state, true, worrying));
    }
}

#[test]
fn a_status_file_explains_silence_for_a_quarter_of_an_hour_and_is_stale_after_the_stall() {
    let evidence = [status(0, State::Working)];
    let quiet = Facts { output: Some(at(0)), ..alive(&evidence) };
    assert_eq!([899, 900].map(|now| folded(quiet, now).worrying), [false, true]);
    assert_eq!([1800, 1801].map(|now| folded(quiet, now).stale), [false, true]);
    assert!(!folded(alive(&[hook(0, Finished)]), 9000).stale);
}

#[test]
fn only_work_stalls_and_only_after_the_whole_limit() {
    for state in [State::Working, State::Restoring] {
        let evidence = [status(0, state)];
        let last = folded(alive(&evidence), 1800);
        assert_eq!((last.assessment.state, last.stalls_at), (state, Some(at(1800))));
        let next = folded(alive(&evidence), 1801).assessment;
        assert_eq!((next.state, next.at), (State::Stalled, Some(at(1800))));
    }
    assert_eq!(state_at(alive(&[hook(0, Asking)]), 9000), "waiting by hook");
    assert_eq!(state_at(alive(&[hook(0, Finished)]), 9000), "idle by hook");
}

#[test]
fn progress_is_an_event_a_longer_transcript_or_an_answer_and_a_spinner_only_for_want_of_those() {
    let stalls_at = |facts: Facts| folded(facts, 60).stalls_at.unwrap();
    let evidence = [hook(0, Prompted), seen(50, Working), subagent("a", 20, Answered)];
    let spinning = Facts { output: Some(at(50)), ..alive(&evidence[..2]) };
    assert_eq!(stalls_at(spinning), at(1800));
    assert_eq!(stalls_at(Facts { evidence: &evidence, ..spinning }), at(1820));
    assert_eq!(stalls_at(Facts { grew: Some(at(30)), ..spinning }), at(1830));
    assert_eq!(stalls_at(Facts { waited: Some(at(40)), ..spinning }), at(1840));
    assert_eq!(stalls_at(Facts { evidence: &evidence[1..2], ..spinning }), at(1850));
}

//! `answer`, `deny --reason`, `interrupt` and `type --wait`: the keys that reach a pane, and when none do.

use crate::support::*;

const BRACKETS: &str = "\x1b[?2004h";
const IDLE: &str = "screens/claude/idle-03-finished.ansi";
const QUESTION: &str = "screens/claude/question-01-dialog.ansi";
const WORKING: &str = "screens/claude/turn-03-streaming.ansi";

#[track_caller]
fn await_keys(agent: &Mock, end: &str) -> String {
    eventually(end, || agent.received(), |all| all.ends_with(end))
}

fn ask(agent: &Mock, questions: &[(&str, [&str; 2])]) {
    let question = |(text, labels): &(&str, [&str; 2])| json!({"question": text, "options": labels.map(|label| json!({"label": label}))});
    let input = json!({"questions": Vec::from_iter(questions.iter().map(question))});
    agent.hook("PermissionRequest", json!({"tool_name": "AskUserQuestion", "tool_input": input}));
}

#[test]
fn a_question_is_answered_by_a_number_or_a_label_and_an_unknown_choice_types_nothing() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.draw(&fixture(IDLE));
    fleet.await_agent("builder", json!({"state": "idle", "options": null}));
    fleet.belfry("answer builder 1").exits(3);

    agent.draw(&fixture(QUESTION));
    fleet.await_agent("builder", json!({"options": ["Red", "Blue", "Type something else"]}));
    for choice in ["Green", "4", "0", "1,2", "3", "1 --request 000000"] {
        fleet.belfry("answer builder").words(choice).exits(3);
    }
    let complaint = fleet.belfry("answer builder Green").exits(3).stderr;
    assert!(complaint.contains("1. Red, 2. Blue"), "{complaint}");
    assert_eq!(agent.received_in_all(), "");

    for (choice, key) in [("bLUE", "2"), ("1", "1")] {
        agent.draw(&fixture(QUESTION));
        fleet.await_agent("builder", json!({"state": "waiting"}));
        let answering = fleet.belfry("answer builder").arg(choice).spawn();
        await_keys(&agent, key);
        agent.draw(&fixture(WORKING));
        assert_eq!(answering.finish().status, 0);
        fleet.await_agent("builder", json!({"state": "working", "options": null}));
    }
    assert_eq!(agent.received_in_all(), "21");
    assert!(fleet.journal().iter().any(|entry| has(entry, &json!({"action": "answer"}))));
}

#[test]
fn a_free_answer_is_submitted_only_once_the_dialog_shows_it() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.print(BRACKETS);
    agent.draw(&fixture(QUESTION));
    fleet.await_agent("builder", json!({"reason": "question"}));

    let answering = fleet.belfry("answer builder --text 'Old bronze'").spawn();
    await_keys(&agent, &pasted("Old bronze"));
    agent.draw(&fixture(QUESTION).replace("Warm", "Old bronze"));
    await_keys(&agent, "\r");
    agent.draw(&fixture(WORKING));

    assert_eq!(answering.finish().status, 0);
    assert_eq!(agent.received_in_all(), format!("3{}\r", pasted("Old bronze")));
}

#[test]
fn each_of_several_questions_is_checked_before_the_first_key() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.draw(&fixture(QUESTION));
    ask(&agent, &[("Which colour?", ["Red", "Blue"]), ("Which size?", ["Small", "Large"])]);
    fleet.await_agent("builder", json!({"reason": "question", "basis": "hook"}));
    for choices in ["Red", "Red Huge", "Red Small Small"] {
        fleet.belfry("answer builder").words(choices).exits(3);
    }
    assert_eq!(agent.received_in_all(), "");

    let answering = fleet.belfry("answer builder red large").spawn();
    await_keys(&agent, "1");
    let second = fixture(QUESTION).replace("colour?", "size?");
    agent.draw(&second.replace("Red", "Small").replace("Blue", "Large"));
    await_keys(&agent, "2");
    agent.draw(&fixture("screens/claude/2.1.31-question-review-dark-80x24.ansi"));
    await_keys(&agent, "\r");
    agent.draw(&fixture(WORKING));

    assert_eq!(answering.finish().status, 0);
    assert_eq!(agent.received_in_all(), "12\r");
}

#[test]
fn a_plan_is_answered_and_an_approval_is_not() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (claude, codex) = (server.mock("claude", "builder"), server.mock("codex", "planner"));
    claude.draw(&dialog("ls"));
    codex.draw(&fixture("screens/codex/plan-dark-80x24.ansi"));
    fleet.await_agent("builder", json!({"reason": "approval"}));
    fleet.await_agent("planner", json!({"state": "waiting"}));

    assert!(fleet.belfry("answer builder Yes").exits(3).stderr.contains("belfry approve"));
    for answers in ["1 2", "1 --text 'but keep the tests'"] {
        fleet.belfry("answer planner").words(answers).exits(3);
    }
    assert_eq!(codex.received_in_all(), "");
    let answering = fleet.belfry("answer planner 'no, stay in plan mode'").spawn();
    await_keys(&codex, "3");
    codex.draw(&fixture("screens/codex/idle-idle.ansi"));

    assert_eq!(answering.finish().status, 0);
    assert_eq!(claude.received_in_all(), "");
}

#[test]
fn an_agent_cannot_answer_or_interrupt_another() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (agent, other) = (server.mock("claude", "builder"), server.mock("claude", "other"));
    other.draw(&fixture(IDLE));
    fleet.await_agent("other", json!({"state": "idle"}));
    for (screen, state, command) in
        [(QUESTION, "waiting", "answer builder 1"), (WORKING, "working", "interrupt builder")]
    {
        agent.draw(&fixture(screen));
        fleet.await_agent("builder", json!({"state": state}));
        other.belfry(command).exits(3);
    }
    assert_eq!(agent.received_in_all(), "");
}

#[test]
fn the_reason_for_a_denial_is_typed_at_the_prompt_or_else_mailed() {
    for next in [IDLE, WORKING] {
        let fleet = TestFleet::new();
        let server = fleet.server().with_belfry();
        let agent = server.mock("claude", "builder");
        agent.print(BRACKETS);
        agent.draw(&dialog("ls"));
        fleet.await_agent("builder", json!({"reason": "approval"}));

        let denying = fleet.belfry("deny builder --reason 'Use find'").spawn();
        eventually("the key", || agent.received(), |all| !all.is_empty());
        agent.draw(&fixture(next));
        if next == IDLE {
            assert!(agent.take_paste(draft).contains("Use find"));
            agent.draw(&fixture(WORKING));
        }

        assert_eq!(denying.finish().status, 0);
        let mailed = column(&fleet.mail_to("builder"), "body").concat();
        assert_eq!(mailed.contains("Use find"), next == WORKING);
    }
}

#[test]
fn only_an_agent_at_work_is_interrupted_and_only_once() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    for screen in [fixture(IDLE), draft("half"), fixture(QUESTION), dialog("ls")] {
        agent.draw(&screen);
        fleet.await_agent("builder", json!({"kind": "claude"}));
        fleet.belfry("interrupt builder").exits(3);
    }
    assert_eq!(agent.received_in_all(), "");

    agent.draw(&fixture(WORKING));
    fleet.await_agent("builder", json!({"state": "working"}));
    let interrupting = fleet.belfry("interrupt builder").spawn();
    await_keys(&agent, "\x1b");
    agent.draw(&fixture("screens/claude/interrupt-04-during-stream.ansi"));

    assert_eq!(interrupting.finish().status, 0);
    assert_eq!(agent.received_in_all(), "\x1b");
}

#[test]
fn text_waits_for_an_empty_prompt_or_is_never_typed() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.print(BRACKETS);
    agent.draw(&dialog("ls"));
    fleet.await_agent("builder", json!({"state": "waiting"}));
    let typing = fleet.belfry("type builder next --wait").spawn();
    fleet.belfry("type builder never --wait --timeout 1s").exits(4);
    assert_eq!(agent.received_in_all(), "");

    agent.draw(&fixture(IDLE));
    agent.take_paste(draft);
    agent.draw(&fixture(WORKING));

    assert_eq!(typing.finish().status, 0);
    assert_eq!(agent.received_in_all(), pasted("next") + "\r");
}

//! An answer reaches the request that was named, or nothing.

use crate::support::*;

const RUNNING: &str = "claude/approve-1-02-tool-running.ansi";

/// Waits for `list` to give a request whose message ends like this, and returns its id.
fn request(fleet: &TestFleet, end: &str) -> String {
    let is_it = |row: &Value| row["message"].as_str().is_some_and(|text| text.ends_with(end));
    eventually(end, || fleet.agent("builder"), is_it)["request"].as_str().unwrap().into()
}

/// Every answer to that request is refused. Returns the last complaint.
#[track_caller]
fn assert_unanswerable(fleet: &TestFleet, agent: &Mock, request: &str) -> String {
    let refuse = |answer| fleet.belfry(answer).words("builder --request").arg(request).exits(3);
    let [.., last] = ["approve", "approve --always", "deny"].map(refuse);
    assert_eq!(agent.received_in_all(), "");
    last.stderr
}

/// Returns what the journal says was approved.
fn approve(fleet: &TestFleet, agent: &Mock, options: &str) -> String {
    let approving = fleet.belfry("approve builder").words(options).spawn();
    eventually_eq(|| agent.received().ends_with('1'), true);
    agent.paint(RUNNING);
    assert_eq!(approving.finish().status, 0);
    let typed = fleet.journal().into_iter().rfind(|entry| entry["event"] == "typing");
    typed.unwrap()["message"].as_str().unwrap().into()
}

fn long(end: &str) -> String {
    format!("echo {}; {end}", "a long argument ".repeat(25))
}

#[test]
fn of_two_subagents_only_the_one_whose_dialog_is_on_show_is_answered() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.announce("PermissionRequest", "a", "ls");
    let first = request(&fleet, "ls");
    agent.announce("PermissionRequest", "b", "rm -r build");
    agent.draw(&dialog("rm -r build"));
    assert_unanswerable(&fleet, &agent, &first);

    let second = request(&fleet, "rm -r build");
    assert_eq!(approve(&fleet, &agent, &format!("--request {second}")), "Bash: rm -r build");
}

#[test]
fn a_dialog_that_no_hook_announced_is_answered_only_by_its_own_id() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.draw(&dialog("ls"));
    agent.announce("PermissionRequest", "a", "ls");
    let first = request(&fleet, "Bash: ls");
    agent.draw(&dialog("ls; rm -r build"));
    fleet.belfry("approve builder").exits(3);
    let complaint = assert_unanswerable(&fleet, &agent, &first);

    let options = complaint.split('`').nth(1).unwrap();
    assert_eq!(approve(&fleet, &agent, options), "Bash command: ls; rm -r build");
}

#[test]
fn a_dialog_that_is_replaced_after_the_last_look_gets_no_key() {
    let fleet = TestFleet::new();
    fleet.intercept_keys();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.draw(&dialog("ls"));
    let first = request(&fleet, "ls");
    fleet.before_keys(&agent.drawing(&dialog("ls; rm -r build")));
    fleet.belfry("approve builder --request").arg(&first).exits(3);
    assert_unanswerable(&fleet, &agent, &first);
}

#[test]
fn long_commands_that_begin_alike_are_told_apart_with_hooks_and_without() {
    for has_hooks in [true, false] {
        let fleet = TestFleet::new();
        let server = fleet.server().with_belfry();
        let agent = server.mock("claude", "builder");
        let ask = |subagent, command: &str| {
            if has_hooks {
                agent.announce("PermissionRequest", subagent, command);
            }
            agent.draw(&dialog(command));
        };
        ask("a", &long("ls"));
        let first = request(&fleet, "…");
        ask("b", &long("rm -r build"));
        assert_unanswerable(&fleet, &agent, &first);

        let second = eventually("another id", || request(&fleet, "…"), |id| *id != first);
        assert!(approve(&fleet, &agent, &format!("--request {second}")).contains("echo a long"));
    }
}

#[test]
fn a_command_that_is_partly_out_of_view_needs_one_hook_that_it_fits() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    let tall = |start: &str| format!("{start}\n{}true", "echo again\n".repeat(40));
    agent.draw(&dialog(&tall("ls")));
    let stderr = assert_unanswerable(&fleet, &agent, &request(&fleet, "true"));
    assert!(stderr.contains("out of view"), "{stderr}");

    agent.announce("PermissionRequest", "a", &tall("ls"));
    let first = request(&fleet, "…");
    agent.announce("PermissionRequest", "b", &tall("rm -r build"));
    assert_unanswerable(&fleet, &agent, &first);
    agent.announce("PostToolUse", "b", &tall("rm -r build"));
    assert!(approve(&fleet, &agent, &format!("--request {first}")).starts_with("Bash: ls echo"));
}

#[test]
fn an_answer_that_a_hung_agent_does_not_read_is_taken_back_and_not_logged() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.draw(&dialog("ls"));
    let reader = agent.hang();
    fleet.belfry("approve builder").exits(4);
    reader.signal(rustix::process::Signal::CONT);
    assert_eq!(agent.received_in_all(), "");
    assert!(fleet.journal().iter().all(|entry| entry["event"] != "typing"));
}

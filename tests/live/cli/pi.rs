//! pi.

use super::{Cli, Variables, switched_on};
use crate::agent::Agent;
use crate::support::{TestFleet, column, json};
use crate::world::{Hooks, World};
use crate::{mail, states};

pub const PI: Cli = Cli {
    kind: "pi",
    package: "@earendil-works/pi-coding-agent",
    api: "Chat",
    command: "pi",
    configure,
    ready: "mock-model",
    dialog: "Run this command?",
    approve: "Enter",
    shell: "bash",
    clear: "/new",
    compact: "/compact",
    compacted: "Compacted from",
    exit: "/quit",
};

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    let models = json!({"providers": {"mock": {
        "baseUrl": format!("{url}/v1"),
        "api": "openai-completions",
        "apiKey": "made-up",
        "models": [{"id": "mock-model"}],
    }}});
    fleet.write("home/.pi/agent/models.json", models.to_string());
    let settings = json!({
        "defaultProvider": "mock",
        "defaultModel": "mock-model",
        "compaction": {"keepRecentTokens": 1},
    });
    fleet.write("home/.pi/agent/settings.json", settings.to_string());
    // By its name it loads before belfry's, and so asks before that has heard of the call.
    fleet.write("home/.pi/agent/extensions/asking.js", include_str!("pi-asking.js"));
    switched_on(&["PI_OFFLINE"]).collect()
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&PI, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&PI, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&PI);
}

#[test]
fn is_followed_through_what_only_it_does() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&PI], Hooks::With);
    let agent = Agent::start(&world, &PI, "reader");
    is_given_no_answer_that_is_not_on_show(&agent);
    has_its_reply_routed_before_a_queued_prompt(&agent);
    is_interrupted_between_attempts(&agent);
    keeps_its_pane_from_a_subagent_in_its_process(&agent);
    agent.submit("/reload");
    agent.await_screen("Reloaded");
    is_woken(&agent);
    agent.belfry("type").arg(r"ends in \").ok();
    world.model.await_told(&PI, r"ends in \");
}

fn is_woken(agent: &Agent) {
    let body = agent.world.model.word("letter");
    agent.belfry("send").arg(&body).ok();
    agent.world.model.await_told(&PI, &body);
    agent.belfry("wait").ok();
}

fn is_given_no_answer_that_is_not_on_show(agent: &Agent) {
    for (lines, answer) in [(0, "approve --always"), (40, "approve")] {
        let gate = agent.world.model.gate();
        agent.prompt([json!({"ask": "true\n".repeat(lines) + &gate.command()})]);
        agent.await_screen(PI.dialog);
        agent.expect(json!({"state": "waiting", "reason": "approval", "basis": "hook"}));
        agent.belfry(answer).exits(3);
        agent.answer("Escape");
        agent.expect(json!({"state": "idle"}));
        assert!(!gate.has_run());
    }
}

fn has_its_reply_routed_before_a_queued_prompt(agent: &Agent) {
    let (fleet, model) = (agent.world.fleet, &agent.world.model);
    let (gate, news, letter) = (model.gate(), model.word("news"), model.word("letter"));
    let reply = json!({"say": format!("@reader → @ADMIN [NEWS]: {news}")});
    agent.prompt([json!({"ask": gate.command()}), reply]);
    agent.await_screen(PI.dialog);
    agent.answer(PI.approve);
    gate.await_run();
    agent.belfry("send").arg(&letter).ok();
    agent.write("and another thing");
    agent.press("M-Enter");
    agent.await_screen("Follow-up: and another thing");
    gate.open();
    model.await_told(&PI, "and another thing");
    assert_eq!(model.times_told(&PI, &letter), 1);
    fleet.await_mail("ADMIN", 1);
    assert!(column(&fleet.peek("ADMIN"), "body").contains(&news));
    agent.belfry("wait").ok();
}

fn is_interrupted_between_attempts(agent: &Agent) {
    agent.prompt([json!({"fail": 500})]);
    agent.await_screen("Retrying (3/3) in 6s");
    agent.interrupt();
    agent.expect(json!({"state": "idle", "reason": "interrupted", "basis": "hook"}));
    agent.turn();
}

fn keeps_its_pane_from_a_subagent_in_its_process(agent: &Agent) {
    let model = &agent.world.model;
    let (child, gate) = (model.script([json!({"say": "The child has spoken."})]), model.gate());
    let before = agent.turn();
    agent.prompt([json!({"tool": "delegate", "input": {"task": child}}), gate.hold()]);
    agent.await_screen(&gate.held());
    model.await_told(&PI, "The child has spoken.");
    agent.expect(json!({"state": "working", "basis": "hook"}));
    assert_eq!(agent.belfry("read").ok().line(), before);
    gate.open();
    agent.belfry("wait").ok();
    is_woken(agent);
}

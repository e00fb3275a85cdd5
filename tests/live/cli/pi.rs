//! pi.

use std::os::unix::fs::symlink;

use super::{Cli, Variables, switched_on};
use crate::agent::Agent;
use crate::support::{TestFleet, column, json};
use crate::world::{Hooks, World, given};
use crate::{life, mail, states, steer};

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
        "models": [{
            "id": "mock-model",
            // A dollar for each request.
            "cost": {"input": 10_000, "output": 0, "cacheRead": 0, "cacheWrite": 0},
        }],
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
fn is_steered() {
    steer::steer(&PI, |agent| {
        answers_a_list_and_a_line(agent);
        states_its_usage(agent);
        answers_the_plan_of_its_example(agent);
    });
}

fn answers_a_list_and_a_line(agent: &Agent) {
    let model = &agent.world.model;
    for (keys, answer, told) in [(&[][..], "BLUE", "Blue"), (&["Down"], "1", "Red")] {
        agent.prompt([json!({"question": "Which colour?"})]);
        agent.expect(json!({"reason": "question", "options": ["Red", "Blue"]}));
        for key in keys {
            agent.press(key);
            agent.await_screen("→ Blue");
        }
        assert!(agent.belfry("answer").arg("Green").exits(3).stderr.contains("1. Red, 2. Blue"));
        agent.belfry("answer").words("--text Green").exits(3);
        assert_eq!(model.times_told(&PI, told), 0);
        agent.belfry("answer").arg(answer).ok();
        model.await_told(&PI, told);
        agent.belfry("wait").ok();
    }
    let input = json!({"questions": [{"question": "Which metal?"}]});
    agent.prompt([json!({"tool": "question", "input": input})]);
    agent.await_options("enter submit");
    agent.belfry("answer").words("--text 'Old bronze'").ok();
    model.await_told(&PI, "Old bronze");
    agent.belfry("wait").ok();
}

fn states_its_usage(agent: &Agent) {
    let before = agent.row()["cost"].as_f64().unwrap();
    agent.turn();
    let context = json!({"used": 110, "limit": 128_000});
    agent.expect(json!({"model": "mock-model", "context": context, "cost": before + 1.0}));
    agent.await_screen(&format!("${:.3}", before + 1.0));
    agent.submit(PI.compact);
    agent.await_screen("?/128k");
    agent.expect(json!({"state": "idle", "context": null}));
}

fn answers_the_plan_of_its_example(agent: &Agent) {
    let package = given("BELFRY_LIVE_CLI").join("node_modules").join(PI.package);
    let link = agent.world.fleet.path("home/.pi/agent/extensions/plan-mode");
    symlink(package.join("examples/extensions/plan-mode"), link).unwrap();
    agent.submit("/reload");
    agent.await_screen("Reloaded");
    agent.submit("/plan");
    agent.await_screen("Plan mode enabled");
    agent.prompt([json!({"say": "Plan:\n1. Ring the tenor bell"})]);
    agent.await_options("Stay in plan mode");
    agent.belfry("answer").arg("1").ok();
    agent.world.model.await_told(&PI, "Execute the plan");
    agent.belfry("wait").ok();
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

#[test]
fn comes_back() {
    life::come_back(&PI);
}

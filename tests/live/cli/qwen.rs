//! Qwen Code.

use super::{Cli, Variables};
use crate::agent::Agent;
use crate::support::{TestFleet, Value, eventually, has, json};
use crate::world::{Hooks, World};
use crate::{life, mail, states, steer};

pub const QWEN: Cli = Cli {
    kind: "qwen",
    package: "@qwen-code/qwen-code",
    api: "Chat",
    command: "qwen",
    configure,
    ready: "Type your message",
    dialog: "Allow execution of",
    approve: "1",
    shell: "run_shell_command",
    clear: "/clear",
    compact: "/compress",
    compacted: "ompress",
    exit: "/quit",
};

const SETTINGS: &str = "home/.qwen/settings.json";

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    // Its memory and its suggestions are requests of their own, which would take a script's steps.
    let settings = json!({
        "general": {"enableAutoUpdate": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "openai"}},
        "tools": {"approvalMode": "default", "useRipgrep": false},
        "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
        "ui": {"enableFollowupSuggestions": false},
    });
    fleet.write(SETTINGS, settings.to_string());
    vec![
        ("OPENAI_BASE_URL", format!("{url}/v1")),
        ("OPENAI_API_KEY", "made-up".into()),
        ("OPENAI_MODEL", "mock-model".into()),
    ]
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&QWEN, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&QWEN, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&QWEN);
}

#[test]
fn is_steered() {
    steer::steer(&QWEN, |agent| {
        steer::answer_questions(agent);
        answers_several_questions(agent);
        answers_a_plan(agent);
        let context = json!({"used": 100, "limit": 200_000});
        agent.expect(json!({"model": "mock-model", "context": context, "cost": null}));
    });
}

fn answers_several_questions(agent: &Agent) {
    let options = ["Tenor", "Treble"].map(|label| json!({"label": label, "description": "A bell"}));
    let questions = [("Ring", true), ("First", false), ("Mute", true), ("Last", false)].map(
        |(header, several)| {
            let text = format!("{header}: which?");
            json!({"question": text, "header": header, "multiSelect": several, "options": options})
        },
    );
    agent.prompt([json!({"tool": "ask_user_question", "input": {"questions": questions}})]);
    agent.await_options("Treble");
    agent.belfry("answer").arg("2").exits(3);
    agent.belfry("answer").words("1,3 3 tenor,2 3 --text Sanctus").ok();
    let told =
        "**Ring**: Tenor, Sanctus\n**First**: Sanctus\n**Mute**: Tenor, Treble\n**Last**: Sanctus";
    agent.world.model.await_told(&QWEN, told);
    agent.belfry("wait").ok();
}

fn answers_a_plan(agent: &Agent) {
    let plan = json!({"tool": "exit_plan_mode", "input": {"plan": "1. Ring.\n2. Rest."}});
    agent.submit("/plan");
    agent.await_screen("plan mode");
    agent.prompt([plan.clone()]);
    agent.await_screen("keep planning");
    agent.await_options("keep planning");
    agent.belfry("deny").words("--reason 'Rest first'").ok();
    agent.world.model.await_told(&QWEN, "Rest first");
    agent.belfry("wait").ok();

    agent.prompt([plan]);
    agent.await_options("keep planning");
    agent.belfry("answer").arg("yes, and auto-accept edits").ok();
    agent.belfry("wait").ok();
    agent.await_screen("auto-accept edits (");
}

#[test]
fn is_woken_only_when_that_is_safe() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&QWEN], Hooks::With);
    let mut settings: Value = fleet.read(SETTINGS).parse().unwrap();
    settings["memory"]["enableManagedAutoMemory"] = json!(true);
    fleet.write(SETTINGS, settings.to_string());
    let agent = Agent::start(&world, &QWEN, "reader");
    rests_while_it_keeps_its_memory(&agent);
    is_briefed_in_a_woken_turn_and_answers_the_sender(&agent);
    works_while_its_subagent_does(&agent);
    rests_after_an_escape_that_leaves_no_mark(&agent);
    is_not_woken_in_error(&agent);
    agent.submit(QWEN.exit);
    agent.expect(json!({"state": "exited"}));

    let refusal = json!({"agents": {"crossSessionInbound": "refuse"}});
    fleet.write("home/shop/.qwen/settings.json", refusal.to_string());
    let agent = Agent::start(&world, &QWEN, "recluse");
    waits_for_a_prompt(&agent, "agents.crossSessionInbound is \"refuse\"", || {
        let report = world.server.belfry("doctor --json").run().json();
        let fault = json!({"area": "qwen", "name": "wake", "status": "fail"});
        assert!(report["checks"].as_array().unwrap().iter().any(|check| has(check, &fault)));
        agent.turn();
    });
}

fn rests_while_it_keeps_its_memory(agent: &Agent) {
    let World { fleet, model, .. } = agent.world;
    let note = fleet.write("home/shop/note", "a note for its memory");
    agent.prompt([
        json!({"say": "Noted."}),
        json!({"tool": "read_file", "input": {"file_path": note}}),
    ]);
    model.await_told(&QWEN, "a note for its memory");
    agent.expect(json!({"state": "idle", "basis": "hook", "message": "Noted."}));
}

fn is_briefed_in_a_woken_turn_and_answers_the_sender(agent: &Agent) {
    let World { fleet, model, .. } = agent.world;
    let gate = model.gate();
    let task = model.script([gate.hold()]);
    agent.register("");
    agent.belfry("send").arg(&task).words("--wait delivered").ok();
    agent.expect(json!({"state": "working", "basis": "hook"}));
    agent.await_screen(&gate.held());
    assert_eq!(model.times_told(&QWEN, "You are @reader"), 1);
    gate.open();
    agent.belfry("wait").ok();
    let task = model.script([json!({"say": "@reader → @ADMIN: All done."})]);
    agent.belfry("send").arg(&task).ok();
    eventually("its answer", || fleet.message(&task), |row| row["state"] == "answered");
    agent.belfry("wait").ok();
}

fn works_while_its_subagent_does(agent: &Agent) {
    let model = &agent.world.model;
    let (gate, reply) = (model.gate(), model.word("Reply "));
    let prompt = model.script([gate.hold()]);
    let task = json!({"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"});
    agent.prompt([json!({"tool": "agent", "input": task}), json!({"say": reply})]);
    agent.expect(json!({"state": "waiting", "reason": "approval"}));
    agent.answer(QWEN.approve);
    agent.await_screen(&reply);
    agent.expect(json!({"state": "working", "reason": "background"}));
    gate.open();
    agent.expect(json!({"state": "idle", "reason": null}));
}

/// Before any reply, it takes the prompt off the screen and puts it back as a draft.
fn rests_after_an_escape_that_leaves_no_mark(agent: &Agent) {
    let gate = agent.world.model.gate();
    agent.prompt([gate.outage()]);
    agent.expect(json!({"state": "working"}));
    agent.press("Escape");
    agent.heals("early Escape", json!({"state": "idle"}));
    agent.press("C-u");
    gate.open();
}

fn is_not_woken_in_error(agent: &Agent) {
    let gate = agent.world.model.gate();
    let mut failure = gate.outage();
    failure["fail"] = json!(400);
    agent.prompt([failure]);
    agent.expect(json!({"state": "error"}));
    // A second attempt fires no hook until its end.
    waits_for_a_prompt(agent, "is in error", || {
        gate.open();
        agent.press("C-y");
    });
}

fn waits_for_a_prompt(agent: &Agent, why: &str, prompt: impl FnOnce()) {
    let World { fleet, model, .. } = agent.world;
    let body = model.word("letter");
    agent.belfry("send").arg(&body).ok();
    fleet.await_held(&body, why);
    assert_eq!(model.times_told(&QWEN, &body), 0);
    prompt();
    model.await_told(&QWEN, &body);
    eventually("its receipt", || fleet.message(&body), |row| row["state"] == "delivered");
    agent.belfry("wait").ok();
}

#[test]
fn comes_back() {
    life::come_back(&QWEN);
}

//! GitHub Copilot CLI.

use super::{Cli, Variables, project};
use crate::agent::Agent;
use crate::support::{TestFleet, Value, column, eventually, eventually_eq, has, json};
use crate::world::{Hooks, World, patiently};
use crate::{life, mail, states, steer};

pub const COPILOT: Cli = Cli {
    kind: "copilot",
    package: "@github/copilot",
    api: "Chat",
    // It would ask apart for the tests' programs, which are outside the project.
    command: "copilot --add-dir ../../bin",
    configure,
    ready: "/ commands",
    dialog: "Do you want to run",
    approve: "1",
    shell: "shell",
    clear: "/clear",
    compact: "/compact",
    compacted: "Compaction completed",
    exit: "/exit",
};

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    let trusted = json!({"trustedFolders": [project(fleet)]});
    fleet.write("home/.copilot/config.json", trusted.to_string());
    vec![
        ("COPILOT_OFFLINE", "true".into()),
        ("COPILOT_AUTO_UPDATE", "false".into()),
        ("COPILOT_MODEL", "mock-model".into()),
        ("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1")),
    ]
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&COPILOT, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&COPILOT, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&COPILOT);
}

#[test]
fn is_steered() {
    steer::steer(&COPILOT, |agent| {
        steer::answer_questions(agent);
        fills_in_a_form(agent);
        keeps_a_draft_through_an_interrupt(agent);
        has_its_plan_reviewed(agent);
        let context = agent.expect(json!({"model": "mock-model", "cost": null}))["context"].take();
        assert_eq!(context["limit"], 128_000);
        assert!(context["used"].as_u64() > Some(1000), "{context}");
    });
}

fn fills_in_a_form(agent: &Agent) {
    let colours = ["A long name. ".repeat(9), "Red".into(), "Blue".into()];
    let fields = json!({
        "colour": {"type": "string", "enum": colours, "default": "Blue"},
        "sizes": {"type": "array", "items": {"type": "string", "enum": ["S", "M", "L"]}},
        "sure": {"type": "boolean"},
        "words": {"type": "string"},
    });
    let input = json!({"message": "Which bell?", "requestedSchema": {"properties": fields}});
    agent.prompt([json!({"tool": "ask_user", "input": input})]);
    agent.await_options("Blue");
    agent.expect(json!({"reason": "question", "message": "Which bell?"}));
    agent.belfry("answer").words("2 l,s no --text 'By noon'").ok();
    agent.world.model.await_told(agent.cli, "colour=Red, sizes=S, L, sure=false, words=By noon");
    agent.belfry("wait").ok();
}

fn keeps_a_draft_through_an_interrupt(agent: &Agent) {
    let draft = agent.world.model.word("draft");
    agent.begin_work();
    agent.write(&draft);
    agent.belfry("interrupt").ok();
    agent.expect(json!({"state": "idle", "reason": "interrupted"}));
    agent.finish_draft(&draft);
    agent.belfry("wait").ok();
}

fn has_its_plan_reviewed(agent: &Agent) {
    agent.press("BTab");
    agent.await_screen("Plan · Manual Approval");
    let plan = json!({"tool": "exit_plan_mode", "input": {"summary": "Cast it\n1. Dig\n2. Pour"}});
    for (answer, told) in [("--text 'Dig deeper'", "Dig deeper"), ("2", "no longer active")] {
        agent.prompt([plan.clone()]);
        agent.await_options("Suggest changes");
        assert_eq!(agent.row()["options"].as_array().unwrap().len(), 4);
        agent.belfry("approve").exits(3);
        agent.belfry("answer").words(answer).ok();
        agent.world.model.await_told(agent.cli, told);
        agent.belfry("wait").ok();
    }
    agent.await_screen("Interactive · Manual Approval");
}

#[test]
fn without_its_feature_flag_holds_mail_for_the_next_prompt() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&COPILOT], Hooks::With);
    fleet.write("home/.copilot/settings.json", "{}");
    let agent = Agent::start(&world, &COPILOT, "reader");
    agent.turn();
    let body = world.model.word("letter");
    agent.belfry("send").arg(&body).ok();
    let says_why = |all: &Vec<Value>| all[0]["held"].to_string().contains("next prompt");
    eventually("it to be held", || fleet.messages(), says_why);
    let report = world.server.belfry("doctor --json").run().json();
    let fault = json!({"area": "copilot", "name": "extension", "status": "fail"});
    assert!(report["checks"].as_array().unwrap().iter().any(|check| has(check, &fault)));
    assert_eq!(world.model.times_told(&COPILOT, &body), 0);
    agent.turn();
    assert_eq!(world.model.times_told(&COPILOT, &body), 1);
}

#[test]
fn is_followed_through_its_modes_and_background_work_and_is_never_claude() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&COPILOT], Hooks::With);
    let command = format!("{} hook claude", fleet.path("bin/belfry").display());
    let group = json!([{"hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({"hooks": {"UserPromptSubmit": group, "Stop": group}});
    fleet.write("home/shop/.claude/settings.json", hooks.to_string());
    let agent = Agent::start(&world, &COPILOT, "parent");
    agent.turn();
    keeps_the_reply_before_a_queued_prompt(&agent);
    is_woken_in_shell_mode(&agent);
    is_approved_for_a_file(&agent);
    is_approved_for_a_path_outside(&agent);
    is_typed_into_straight_after_a_denial(&agent);
    has_a_background_shell(&agent);
    has_a_subagent(&agent);
    assert_eq!(column(&fleet.agents(), "kind"), ["copilot"]);
}

fn keeps_the_reply_before_a_queued_prompt(agent: &Agent) {
    let model = &agent.world.model;
    let (first, second) = (model.gate(), model.gate());
    agent.prompt([first.hold()]);
    agent.await_screen(&first.held());
    agent.submit(&model.script([second.hold()]));
    agent.await_screen("pending");
    first.open();
    agent.await_screen(&second.held());
    agent.expect(json!({"state": "working", "basis": "hook"}));
    eventually(
        "its reply",
        || agent.belfry("read").run().stdout,
        |text| text.contains(&first.held()),
    );
    second.open();
    agent.belfry("wait").ok();
}

/// Mail must reach the model, and not the shell.
fn is_woken_in_shell_mode(agent: &Agent) {
    let body = agent.world.model.word("letter");
    agent.press("!");
    agent.await_screen("exit shell mode");
    agent.belfry("type").arg("true").exits(3);
    agent.belfry("send").arg(&body).ok();
    agent.world.model.await_told(agent.cli, &body);
    agent.belfry("wait").ok();
    agent.await_screen("exit shell mode");
    agent.press("Escape");
    patiently("a prompt", || agent.screen(), |screen| !screen.contains("exit shell mode"));
}

fn is_approved_for_a_file(agent: &Agent) {
    let path = agent.world.fleet.path("home/shop/note.txt");
    agent.prompt([json!({"tool": "create", "input": {"path": path, "file_text": "hi"}})]);
    agent.await_screen("Do you want to create");
    let request = agent.expect(json!({"reason": "approval", "basis": "hook"}))["request"].take();
    agent.belfry("approve").arg("--request").arg(request.as_str().unwrap()).ok();
    eventually_eq(|| agent.world.fleet.read(&path), "hi");
    agent.belfry("wait").ok();
}

/// That dialog opens on its second option, and the command's own follows it.
fn is_approved_for_a_path_outside(agent: &Agent) {
    let path = agent.world.fleet.path("home/outside");
    agent.prompt([json!({"ask": format!("touch {}", path.display())})]);
    for (dialog, verb) in [("Allow path access", ""), (agent.cli.dialog, "touch ")] {
        agent.await_screen(dialog);
        let message = format!("shell: {verb}{}", path.display());
        let row = agent.expect(json!({"state": "waiting", "message": message}));
        agent.belfry("approve").arg("--request").arg(row["request"].as_str().unwrap()).ok();
    }
    agent.belfry("wait").ok();
    assert!(path.exists());
}

fn is_typed_into_straight_after_a_denial(agent: &Agent) {
    let text = agent.world.model.word("instead");
    agent.begin_approval();
    agent.belfry("deny").ok();
    agent.belfry("wait").ok();
    agent.belfry("type").arg(format!("{text} \\")).ok();
    agent.world.model.await_told(agent.cli, &text);
    agent.belfry("wait").ok();
}

fn has_a_background_shell(agent: &Agent) {
    let model = &agent.world.model;
    let (gate, body) = (model.gate(), model.word("letter"));
    let input = json!({"command": gate.command(), "description": "Work", "mode": "async"});
    agent.prompt([json!({"tool": "bash", "input": input})]);
    agent.await_screen(agent.cli.dialog);
    agent.answer(agent.cli.approve);
    gate.await_run();
    agent.expect(json!({"state": "idle", "reason": "background"}));
    agent.belfry("send").arg(&body).ok();
    model.await_told(agent.cli, &body);
    gate.open();
    model.await_told(agent.cli, "has completed successfully");
    agent.expect(json!({"state": "idle", "reason": null}));
}

fn has_a_subagent(agent: &Agent) {
    let model = &agent.world.model;
    let (gate, id) = (model.gate(), agent.row()["id"].take());
    let task = json!({
        "name": "help",
        "description": "Help",
        "agent_type": "general-purpose",
        "mode": "background",
        "prompt": model.script([json!({"ask": gate.command()}), json!({"say": "Helped."})]),
    });
    agent.prompt([json!({"tool": "task", "input": task})]);
    agent.await_screen(agent.cli.dialog);
    agent.expect(json!({"state": "waiting", "reason": "approval", "basis": "hook"}));
    agent.belfry("approve").ok();
    gate.await_run();
    agent.expect(json!({"state": "working", "reason": "background"}));
    gate.open();
    agent.expect(json!({"state": "idle", "reason": null, "id": id}));
    assert_eq!(agent.belfry("read").ok().line(), "Mock reply.");
}

#[test]
fn comes_back() {
    life::come_back(&COPILOT);
}

//! The state that belfry gives each CLI, from its start to its end.

use crate::agent::Agent;
use crate::cli::Cli;
use crate::cli::claude::CLAUDE;
use crate::cli::codex::CODEX;
use crate::support::{TestFleet, Value, eventually, eventually_eq, eventually_shows, has, json};
use crate::world::{Hooks, World, patiently};

pub fn follow(cli: &Cli, hooks: Hooks) {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[cli], hooks);

    let agent = Agent::start(&world, cli, "first");
    replies(&agent);
    is_approved(&agent);
    is_denied(&agent);
    asks_a_question(&agent);
    is_interrupted(&agent);
    // Cline shows a retry nowhere.
    if !agent.is("cline") {
        retries_and_recovers(&agent);
    }
    fails_and_is_cleared(&agent);
    replies(&agent);
    // Last, since without hooks only a long turn is sure to be seen ending before the exit.
    works_and_finishes(&agent);
    if hooks == Hooks::With {
        is_heard_by_doctor(&agent);
    }
    agent.submit(cli.exit);
    agent.expect(json!({"state": "exited"}));

    let agent = Agent::start(&world, cli, "second");
    agent.begin_work();
    agent.kill();
    agent.heals("kill -9", json!({"state": "error", "reason": "crashed"}));
    assert_eq!(fleet.agents().len(), 2, "{:#?}", fleet.agents());
    assert_eq!(fleet.warnings(), [""; 0]);
}

fn works_and_finishes(agent: &Agent) {
    let gate = agent.begin_work();
    if agent.world.hooks == Hooks::With {
        agent.expect(json!({"state": "working", "basis": "hook"}));
    }
    gate.open();
    agent.expect(json!({"state": "idle", "reason": null}));
}

fn replies(agent: &Agent) {
    let reply = agent.turn();
    // Only Claude Code's transcript can be found without any set-up.
    if agent.world.hooks == Hooks::With || agent.is("claude") {
        eventually_eq(|| agent.belfry("read").run().line(), reply.as_str());
    }
    eventually_shows(|| agent.belfry("read --screen").ok().stdout, &reply);
}

fn is_approved(agent: &Agent) {
    let gate = agent.begin_approval();
    let message = || agent.belfry("show --json").ok().json()["agent"]["message"].to_string();
    let asked = match agent.world.hooks {
        Hooks::With => format!("\"{}: {}\"", agent.cli.shell, gate.command()),
        Hooks::Without => gate.command(),
    };
    eventually(&asked, message, |message| message.contains(&asked));
    agent.answer(agent.cli.approve);
    agent.heals("approval", json!({"state": "working"}));
    gate.await_run();
    gate.open();
    agent.expect(json!({"state": "idle"}));
}

fn is_denied(agent: &Agent) {
    let gate = agent.begin_approval();
    agent.answer("Escape");
    if agent.is("kilo") {
        agent.await_screen("Reject permission");
        agent.expect(json!({"state": "waiting"}));
        agent.answer("Enter");
    }
    agent.heals("denial", json!({"state": "idle"}));
    assert!(!gate.has_run());
}

fn asks_a_question(agent: &Agent) {
    // Codex asks only in plan mode.
    if agent.is("codex") {
        agent.press("BTab");
        agent.await_screen("Plan mode");
    }
    let gate = agent.world.model.gate();
    agent.prompt([json!({"question": "Which colour?"}), gate.hold()]);
    agent.await_screen("Blue");
    agent.expect(json!({"state": "waiting", "reason": "question"}));
    if agent.world.hooks == Hooks::With {
        agent.expect(json!({"state": "waiting", "message": "Which colour?"}));
    }
    agent.answer("Enter");
    agent.heals("answer", json!({"state": "working"}));
    gate.open();
    agent.expect(json!({"state": "idle"}));
    if agent.is("codex") {
        agent.press("BTab");
    }
}

fn is_interrupted(agent: &Agent) {
    agent.begin_work();
    agent.interrupt();
    let is_unmarked = agent.is("cline") && agent.world.hooks == Hooks::Without;
    let reason = (!is_unmarked).then_some("interrupted");
    agent.heals("Escape", json!({"state": "idle", "reason": reason}));
}

fn retries_and_recovers(agent: &Agent) {
    let gate = agent.world.model.gate();
    agent.prompt([gate.outage()]);
    agent.expect(json!({"state": "working", "reason": "retrying"}));
    gate.open();
    patiently("the next attempt", || agent.row(), |row| row["state"] != "working");
    agent.expect(json!({"state": "idle", "reason": null}));
}

fn fails_and_is_cleared(agent: &Agent) {
    agent.prompt([json!({"fail": 400})]);
    agent.heals("API error", json!({"state": "error", "reason": "api"}));
    let id = agent.row()["id"].take();
    agent.submit(agent.cli.clear);
    agent.heals("clear", json!({"state": "idle", "id": id}));
}

fn is_heard_by_doctor(agent: &Agent) {
    let checks = || agent.world.server.belfry("doctor --json").run().json();
    let heard = json!({"area": agent.cli.kind, "name": "events", "status": "ok"});
    let is_well = |report: &Value| {
        let mut checks = report["checks"].as_array().unwrap().iter();
        report["ok"] == true && checks.any(|check| has(check, &heard))
    };
    eventually("doctor to have heard the hooks", checks, is_well);
}

#[test]
fn claude_is_followed_through_subagents_a_background_shell_and_a_nested_claude() {
    for hooks in [Hooks::With, Hooks::Without] {
        let fleet = TestFleet::new();
        let world = World::new(&fleet, &[&CLAUDE], hooks);
        let agent = Agent::start(&world, &CLAUDE, "parent");
        has_a_subagent(&agent);
        has_a_background_shell(&agent);
        runs_another_claude(&agent);
    }
}

fn has_a_subagent(agent: &Agent) {
    let model = &agent.world.model;
    let (thinking, command) = (model.gate(), model.gate());
    let delegate = |steps: Value| {
        let prompt = model.script([steps]);
        let task =
            json!({"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"});
        json!({"tool": "Agent", "input": task})
    };
    agent.prompt([delegate(thinking.hold())]);
    agent.await_screen("Waiting for 1 background agent");
    agent.expect(json!({"state": "working", "reason": "background"}));
    thinking.open();
    model.await_told(agent.cli, "<task-notification>");
    agent.expect(json!({"state": "idle", "reason": null}));

    agent.prompt([delegate(json!({"ask": command.command()}))]);
    agent.await_screen(agent.cli.dialog);
    agent.expect(json!({"state": "waiting", "reason": "approval"}));
    agent.answer(agent.cli.approve);
    command.await_run();
    agent.expect(json!({"state": "working"}));
    command.open();
    agent.expect(json!({"state": "idle", "reason": null}));
}

fn has_a_background_shell(agent: &Agent) {
    let gate = agent.world.model.gate();
    let input = json!({"command": gate.command(), "run_in_background": true});
    agent.prompt([json!({"tool": "Bash", "input": input})]);
    agent.await_screen(agent.cli.dialog);
    agent.answer(agent.cli.approve);
    gate.await_run();
    agent.expect(json!({"state": "idle", "reason": "background"}));
    gate.open();
    agent.expect(json!({"state": "idle", "reason": null}));
}

fn runs_another_claude(agent: &Agent) {
    let (world, id) = (agent.world, agent.row()["id"].take());
    let gate = world.model.gate();
    let child = world.model.script([json!({"say": "The child has spoken."})]);
    let command = format!("claude -p {child} && {}", gate.command());
    agent.prompt([json!({"ask": command}), json!({"say": "The parent has spoken."})]);
    agent.await_screen(agent.cli.dialog);
    agent.answer(agent.cli.approve);
    // By now the child has begun, finished and ended a conversation in its parent's pane.
    gate.await_run();
    agent.expect(json!({"state": "working", "id": id}));
    assert_eq!(agent.belfry("read").ok().line(), "Mock reply.");
    gate.open();
    agent.expect(json!({"state": "idle", "id": id}));
    eventually_eq(|| agent.belfry("read").ok().line(), "The parent has spoken.");
    assert_eq!(world.fleet.agents().len(), 1);
}

#[test]
fn two_codex_panes_on_one_daemon_are_told_apart() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CODEX], Hooks::With);
    let first = Agent::start(&world, &CODEX, "first");
    let second = Agent::start(&world, &CODEX, "second");

    // The daemon gives the second one's hooks and commands the first one's pane.
    let belfry = fleet.path("bin/belfry");
    let command = format!("echo \"in $TMUX_PANE as $({} whoami).\"", belfry.display());
    second.prompt([json!({"run": command})]);
    let first_pane = first.row()["pane"].take();
    world.model.await_told(&CODEX, &format!("in {} as second.", first_pane.as_str().unwrap()));
    second.expect(json!({"state": "idle", "basis": "hook"}));

    let asked = second.begin_approval();
    second.expect(json!({"basis": "hook", "message": format!("Bash: {}", asked.command())}));
    assert_eq!(first.row()["state"], "idle");
    let reply = first.turn();
    eventually_eq(|| first.belfry("read").run().line(), reply.as_str());
    assert_eq!(second.row()["state"], "waiting");

    first.submit(CODEX.exit);
    first.expect(json!({"state": "exited"}));
    asked.open();
    second.press(CODEX.approve);
    second.expect(json!({"state": "idle", "basis": "hook"}));
    let reply = second.turn();
    eventually_eq(|| second.belfry("read").run().line(), reply.as_str());
}

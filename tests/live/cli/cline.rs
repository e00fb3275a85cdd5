//! Cline. The first pane runs its sessions itself and starts a hub, which runs those of later ones.

use std::fs;
use std::net::TcpListener;

use super::{Cli, Variables, switched_on};
use crate::agent::Agent;
use crate::support::{TestFleet, Value, eventually, eventually_eq, json};
use crate::world::{Hooks, World, patiently};
use crate::{life, mail, states, steer};

pub const CLINE: Cli = Cli {
    kind: "cline",
    package: "cline",
    api: "Cline",
    command: "cline --auto-approve false",
    configure,
    ready: "Act (Tab)",
    dialog: "Approve tool call?",
    approve: "y",
    shell: "run_commands",
    clear: "/clear",
    compact: "/compact",
    compacted: "Context compacted",
    exit: "/exit",
};

const IN_HUB: Cli = Cli { command: "cline hub start && cline --auto-approve false", ..CLINE };

const ADVERTISEMENTS: &str = "home/.cline/data/settings/cli-notices.json";
const HUB: &str = "home/.cline/data/locks/hub/production.json";

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    let auth = "auth -p openai-compatible -k made-up -m mock-model -b";
    fleet.command(fleet.path("bin/cline")).words(auth).arg(format!("{url}/v1")).ok();
    let shown = json!({"cline-cli-cline-pass-intro": true, "cline-cli-desktop-launch": true});
    fleet.write(ADVERTISEMENTS, json!({"shown": shown}).to_string());
    // Tests that run side by side must not meet in one hub.
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    // On a busy machine, loading a plugin can take longer than the usual four seconds.
    switched_on(&["CLINE_NO_AUTO_UPDATE", "CLINE_TELEMETRY_DISABLED"])
        .chain([
            ("CLINE_PLUGIN_IMPORT_TIMEOUT_MS", "60000".into()),
            ("CLINE_HUB_PORT", port.to_string()),
        ])
        .collect()
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&CLINE, Hooks::With);
}

#[test]
fn is_followed_in_its_hub() {
    states::follow(&IN_HUB, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&CLINE, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&CLINE);
}

#[test]
fn takes_mail_and_typing_in_its_hub() {
    mail::correspond(&IN_HUB);
}

#[test]
fn is_steered() {
    steer::steer(&CLINE, |agent| {
        steer::answer_questions(agent);
        is_asked_with_a_wrapped_option(agent);
        let context = json!({"used": 100, "limit": null});
        let cost = agent.expect(json!({"model": "mock-model", "context": context}))["cost"].take();
        agent.await_screen(&format!("(100) ${:.2}", cost.as_f64().unwrap()));
        has_its_plan_approved(agent);
    });
}

/// It has no dialog for a plan, but asks for leave to act.
fn has_its_plan_approved(agent: &Agent) {
    agent.press("Tab");
    agent.await_screen("● Plan");
    agent.prompt([json!({"tool": "switch_to_act_mode", "input": {}})]);
    agent.await_options("Approve");
    agent.belfry("approve").ok();
    agent.await_screen("● Act");
}

fn is_asked_with_a_wrapped_option(agent: &Agent) {
    let options = ["A long name. ".repeat(9), "Tenor".into(), "Treble".into()];
    let input = json!({"question": "Which bell?", "options": options});
    for (answer, told) in [("tenor", "Tenor"), ("--text '2 in É, 鐘 🔔'", "2 in É, 鐘 🔔")]
    {
        agent.prompt([json!({"tool": "ask_question", "input": input})]);
        agent.await_options("Treble");
        assert!(agent.belfry("answer").arg("3").exits(3).stderr.contains("give a label"));
        agent.belfry("answer").words(answer).ok();
        agent.world.model.await_told(agent.cli, told);
        agent.belfry("wait").ok();
    }
}

/// No hook tells of its dialog, which has no "always" and cuts a long command short.
pub fn is_approved_by_its_screen(agent: &Agent) {
    let gate = agent.world.model.gate();
    agent.prompt([json!({"ask": "echo more\n".repeat(40) + &gate.command()})]);
    agent.await_screen(agent.cli.dialog);
    let request = agent.expect(json!({"reason": "approval", "basis": "screen"}))["request"].take();
    agent.belfry("approve --always").exits(3);
    agent.belfry("approve").arg("--request").arg(request.as_str().unwrap()).exits(3);
    assert!(!gate.has_run());
    agent.belfry("approve").ok();
    gate.await_run();
    agent.expect(json!({"state": "working"}));
    // The command has pushed its spinner out of view.
    agent.belfry("wait --timeout 4s").exits(4);
    gate.open();
    agent.belfry("wait").ok();
}

fn send(to: &Agent) -> String {
    let body = to.world.model.word("letter");
    to.belfry("send").arg(&body).ok();
    body
}

#[track_caller]
fn is_held(to: &Agent, body: &str, why: &str) {
    let row = || to.world.fleet.messages().into_iter().find(|row| row["body"] == body);
    let held = || row().unwrap_or_default()["held"].to_string();
    eventually(&format!("it to be held with {why:?}"), held, |held| held.contains(why));
    assert_eq!(to.world.model.times_told(to.cli, body), 0);
}

/// Waits for mail, and checks that only the conversation with this reply in it got it.
#[track_caller]
fn arrives(to: &Agent, body: &str, reply: &str) {
    to.world.model.await_told(to.cli, body);
    to.await_screen(body);
    to.belfry("wait").ok();
    for request in to.world.model.requests(to.cli).iter().filter(|it| it.count(body) > 0) {
        assert!(request.history.iter().any(|(_, text)| text == reply), "{body} went astray");
    }
}

fn await_hub(fleet: &TestFleet) {
    patiently("the hub", || fleet.path(HUB).exists(), |up| *up);
}

fn run(agent: &Agent, command: &str, output: &str) {
    agent.prompt([json!({"ask": command})]);
    agent.await_screen(agent.cli.dialog);
    agent.answer(agent.cli.approve);
    agent.world.model.await_told(agent.cli, output);
    agent.belfry("wait").ok();
}

#[test]
fn panes_that_share_a_hub_keep_their_own_state_and_mail() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CLINE], Hooks::With);
    let first = Agent::start(&world, &CLINE, "first");
    await_hub(&fleet);
    let [second, third] = ["second", "third"].map(|name| Agent::start(&world, &CLINE, name));

    // The hub descends from the first, which has no conversation of its own yet.
    let for_first = send(&first);
    let (seconds, thirds) = (second.turn(), third.turn());
    let (belfry, pane) = (fleet.path("bin/belfry"), first.row()["pane"].take());
    let whoami = format!("{} whoami", belfry.display());
    let said = format!("in {} as second.", pane.as_str().unwrap());
    run(&second, &format!("echo \"in $TMUX_PANE as $({whoami}).\""), &said);
    let script = fleet.program("bin/fetch", &format!("{} inbox", belfry.display()));
    run(&second, script.to_str().unwrap(), "cannot tell which agent");
    is_held(&first, &for_first, "first prompt");
    let firsts = first.turn();
    assert_eq!(world.model.times_told(&CLINE, &for_first), 1);

    let gate = second.begin_work();
    second.expect(json!({"state": "working", "basis": "hook"}));
    let for_second = send(&second);
    for (agent, reply) in [(&first, &firsts), (&third, &thirds)] {
        agent.expect(json!({"state": "idle", "basis": "hook"}));
        arrives(agent, &send(agent), reply);
    }
    is_held(&second, &for_second, "is working");
    gate.open();
    arrives(&second, &for_second, &seconds);
    let replies = [&first, &second, &third].map(|agent| (agent, agent.turn()));
    for (agent, reply) in replies {
        eventually_eq(|| agent.belfry("read").run().line(), reply.as_str());
    }

    // Its hub outlives the first, and is no agent.
    first.submit(CLINE.exit);
    first.expect(json!({"state": "exited"}));
    third.press("Tab");
    let newest = || {
        third
            .belfry("show")
            .ok()
            .stdout
            .split("newest first\n")
            .last()
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .to_owned()
    };
    patiently("its session to be loaded anew", newest, |line| {
        line.ends_with("began a conversation")
    });
    arrives(&third, &send(&third), &thirds);

    // The hub keeps a session whose terminal has gone, and another pane may take it up.
    second.submit(CLINE.exit);
    second.await_screen("cline --id");
    let screen = second.screen();
    let resume = screen.lines().find_map(|line| line.trim().strip_prefix("Continue")).unwrap();
    let fourth = Agent::shell(&world, &CLINE, "fourth");
    fourth.submit(resume.trim());
    fourth.await_screen(CLINE.ready);
    fourth.expect(json!({"state": "idle", "basis": "hook"}));
    arrives(&fourth, &send(&fourth), &seconds);
    assert_eq!(fleet.agents().len(), 4, "{:#?}", fleet.agents());
    assert_eq!(fleet.warnings(), [""; 0]);
}

#[test]
fn a_session_that_the_hub_does_not_vouch_for_gets_no_mail() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CLINE], Hooks::With);
    let first = Agent::start(&world, &CLINE, "first");
    await_hub(&fleet);
    let second = Agent::start(&world, &CLINE, "second");
    let sessions = || fleet.read("home/.cline/data/logs/hub-daemon.log");
    patiently("a session in the hub", || sessions().contains("session.create.reply"), |is| *is);
    let record = fleet.read(HUB);
    fs::remove_file(fleet.path(HUB)).unwrap();

    let (for_first, for_second) = (send(&first), send(&second));
    let gate = second.begin_work();
    second.expect(json!({"state": "working", "basis": "screen"}));
    assert_eq!(first.row()["state"], "idle");
    gate.open();
    second.expect(json!({"state": "idle"}));
    is_held(&second, &for_second, "proved to be in its pane");

    fleet.write(HUB, record);
    patiently(
        "its mail",
        || (second.turn(), world.model.times_told(&CLINE, &for_second)),
        |it| it.1 > 0,
    );
    is_held(&first, &for_first, "first prompt");
}

#[test]
fn nothing_is_typed_into_an_advertisement() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CLINE], Hooks::With);
    fs::remove_file(fleet.path(ADVERTISEMENTS)).unwrap();
    let agent = Agent::shell(&world, &CLINE, "shown");
    agent.submit(CLINE.command);
    agent.await_screen("Press Enter to open");
    agent.expect(json!({"state": "waiting", "reason": "dialog"}));
    for attempt in ["type", "type --force", "send --keys"] {
        agent.belfry(attempt).arg("hello").exits(3);
    }
    agent.belfry("approve").exits(3);
    assert!(agent.screen().contains("Press Enter to open"));
}

/// Cline does that after half an hour of rest, unless this variable says otherwise.
#[test]
fn mail_waits_for_a_prompt_once_cline_has_unloaded_the_plugin() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CLINE], Hooks::With);
    world.server.tmux("set-environment -g CLINE_PLUGIN_IDLE_TIMEOUT_MS 3000");
    let agent = Agent::start(&world, &CLINE, "sleeper");
    agent.turn();
    // Nothing shows when it has, but mail wakes it until then.
    let is_unanswered = |row: &Value| row["held"].to_string().contains("its next prompt");
    let outcome = || {
        agent.belfry("wait --until working --timeout 5s").run();
        let body = send(&agent);
        let row = || fleet.messages().into_iter().find(|row| row["body"] == body);
        let is_decided = |row: &Value| row["state"] == "delivered" || is_unanswered(row);
        patiently("an outcome", || row().unwrap_or_default(), is_decided)
    };
    let held = patiently("mail that is held", outcome, is_unanswered);
    agent.turn();
    assert_eq!(world.model.times_told(&CLINE, held["body"].as_str().unwrap()), 1);
}

#[test]
fn a_subagent_or_a_teammate_neither_ends_the_turn_nor_takes_mail() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CLINE], Hooks::With);
    let agent = Agent::shell(&world, &CLINE, "lead");
    agent.submit("cline");
    agent.await_screen(CLINE.ready);
    let (model, reply) = (&world.model, agent.turn());
    let (helping, ending) = (model.gate(), model.gate());
    let task = |text: &str| model.script([json!({"run": helping.command()}), json!({"say": text})]);
    let subagent = json!({"systemPrompt": "Help", "task": task("The subagent has spoken.")});
    let teammate = json!({"agentId": "mate", "task": task("The teammate has spoken.")});
    agent.prompt([
        json!({"tool": "spawn_agent", "input": subagent}),
        json!({"tool": "team_spawn_teammate", "input": {"agentId": "mate", "rolePrompt": "Help"}}),
        json!({"tool": "team_run_task", "input": teammate}),
        ending.hold(),
    ]);
    helping.await_run();
    let body = send(&agent);
    helping.open();
    agent.await_screen(&ending.held());
    model.await_told(&CLINE, "The teammate has spoken.");
    agent.expect(json!({"state": "working"}));
    assert_eq!(agent.belfry("read").ok().line(), reply);
    is_held(&agent, &body, "is working");
    ending.open();
    arrives(&agent, &body, &reply);
}

#[test]
fn comes_back() {
    life::come_back(&CLINE);
}

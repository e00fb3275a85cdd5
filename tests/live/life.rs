//! A conversation through the end of its tmux server, a restart and its own end.

use crate::agent::Agent;
use crate::cli::Cli;
use crate::cli::claude::CLAUDE;
use crate::cli::codex::CODEX;
use crate::support::{TestFleet, Value, json};
use crate::world::{Hooks, World, patiently};

/// Its model has been sent this once, in a request that also has its earlier reply.
#[track_caller]
fn await_told_after(world: &World, cli: &Cli, text: &str, reply: &str) {
    world.model.await_told(cli, text);
    let requests = world.model.requests(cli);
    let mut with_it = requests.iter().filter(|request| request.count(text) > 0);
    assert!(with_it.any(|own| own.history.iter().any(|(_, said)| said.contains(reply))), "{text}");
}

pub fn come_back(cli: &Cli) {
    let fleet = TestFleet::new();
    let mut world = World::new(&fleet, &[cli], Hooks::With);
    let agent = Agent::start(&world, cli, "one");
    let reply = agent.turn();
    let conversation =
        patiently("its conversation", || agent.row()["conversation"].take(), Value::is_string);
    // Qwen Code saves a reply a moment after it has shown it.
    let saved = || fleet.sh("grep -rqs --exclude-dir=state \"$1\" .").arg(&reply).run().status;
    patiently("its reply on the disk", saved, |status| *status == 0);
    drop(agent);

    world.reboot();
    fleet.belfry("send one 'Sent while it was down.'").ok();
    world.server.belfry("restore").ok();

    for mail in ["Sent while it was down.", "Sent after its restart."] {
        let agent = Agent::find(&world, cli, "one");
        if mail.contains("restart") {
            agent.belfry("restart").ok();
            agent.belfry("send").arg(mail).ok();
        }
        if cli.kind == "gemini" {
            agent.await_screen(cli.ready);
            agent.turn();
        }
        await_told_after(&world, cli, mail, &reply);
        agent.belfry("wait").ok();
        agent.expect(json!({"state": "idle", "conversation": conversation}));
        assert_eq!(world.model.times_told(cli, mail), 1);
    }
    assert_eq!(fleet.journal().iter().find(|entry| entry["event"] == "typing"), None);

    let agent = Agent::find(&world, cli, "one");
    agent.begin_work();
    agent.belfry("kill").exits(3);
    agent.belfry("kill --force").ok();
    assert_eq!(agent.row()["state"], "exited");
    assert_eq!(world.server.windows(), ["main:home"]);
}

#[test]
fn a_lead_and_two_workers_in_worktrees_come_back_as_a_team() {
    let fleet = TestFleet::new();
    let mut world = World::new(&fleet, &[&CLAUDE, &CODEX], Hooks::With);
    let shop = fleet.repository("home/shop");
    let lead = Agent::shell(&world, &CLAUDE, "lead");
    lead.register("--role orchestrator");
    lead.launch();
    drop(lead);
    let team = [("lead", &CLAUDE), ("builder", &CODEX), ("tester", &CLAUDE)];
    for (name, cli) in &team[1..] {
        let spawn = format!("spawn {name} --worktree --orchestrator lead -- {}", cli.command);
        world.server.belfry(&spawn).current_dir(&shop).ok();
    }
    let replies = team.map(|(name, cli)| {
        let agent = Agent::find(&world, cli, name);
        agent.await_screen(cli.ready);
        agent.turn()
    });
    world.server.belfry("wait lead builder tester").ok();
    let shape = |name| {
        let (row, fields) = (
            fleet.agent(name),
            ["id", "kind", "role", "orchestrator", "folder", "branch", "conversation"],
        );
        fields.map(|field| row[field].clone())
    };
    let before = team.map(|(name, _)| shape(name));
    assert_eq!([&before[1][5], &before[2][5]], ["builder", "tester"]);

    world.reboot();
    let mail = |name| format!("For {name}, sent meanwhile.");
    for (name, _) in team {
        fleet.belfry("send").arg(name).arg(mail(name)).ok();
    }
    assert_eq!(fleet.list()["restorable"], 3);
    world.server.belfry("restore").ok();

    let _shown_on_failure = team.map(|(name, cli)| Agent::find(&world, cli, name));
    for ((name, cli), reply) in team.into_iter().zip(&replies) {
        await_told_after(&world, cli, &mail(name), reply);
    }
    world.server.belfry("wait lead builder tester").ok();
    assert_eq!(team.map(|(name, _)| shape(name)), before);
    assert_eq!(team.map(|(name, cli)| world.model.times_told(cli, &mail(name))), [1; 3]);
    assert_eq!(world.server.belfry("restore").ok().line(), "Nothing to restore.");
    assert_eq!(fleet.journal().iter().find(|entry| entry["event"] == "typing"), None);
}

#[test]
fn a_sandboxed_codex_is_told_why_it_cannot_spawn() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CODEX], Hooks::With);
    let lead = Agent::start(&world, &CODEX, "lead");

    lead.prompt([
        json!({"run": format!("{} spawn worker -- cat", fleet.path("bin/belfry").display())}),
    ]);

    world.model.await_told(&CODEX, "a sandbox keeps this command from tmux's socket");
    assert_eq!(world.server.windows(), ["main:home", "main:lead"]);
}

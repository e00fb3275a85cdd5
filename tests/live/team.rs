//! Different CLIs working together, with no key sent to any.

use crate::agent::Agent;
use crate::cli::claude::CLAUDE;
use crate::cli::codex::CODEX;
use crate::cli::pi::PI;
use crate::support::eventually_eq;
use crate::support::{TestFleet, json};
use crate::world::{Hooks, World};

#[test]
fn a_claude_orchestrator_and_a_sandboxed_codex_worker_finish_a_task_without_a_key() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CLAUDE, &CODEX], Hooks::With);
    let model = &world.model;
    let lead = Agent::shell(&world, &CLAUDE, "lead");
    lead.register("--role orchestrator");
    lead.launch();
    let worker = Agent::shell(&world, &CODEX, "worker");
    worker.register("--orchestrator lead");
    worker.launch();
    // Codex has no conversation to wake until its first prompt.
    worker.turn();
    model.await_told(&CODEX, "@lead");
    lead.write("the lead's draft");
    worker.write("the worker's draft");

    // Each script is named by the message that leads to it, so they are written last to first.
    let (belfry, outside) = (fleet.path("bin/belfry"), fleet.path("home/outside"));
    let signal = format!(
        "touch {}; {} notify --completion --summary 'Counted 42 bells'",
        outside.display(),
        belfry.display()
    );
    let finish = model.script([json!({"run": signal})]);
    let confirm = model.script([json!({"say": format!("@lead → @worker: All of them. {finish}")})]);
    let ask = model.script([json!({"say": format!("@worker → @lead: Which bells? {confirm}")})]);
    let task = format!("@lead → @worker [COUNT]: Count the bells. {ask}");
    lead.belfry("send").arg(model.script([json!({"say": task})])).ok();

    let exchange = [
        (&worker, "Count the bells."),
        (&lead, "Which bells?"),
        (&worker, "All of them."),
        (&lead, "Counted 42 bells"),
    ];
    for (reader, text) in exchange {
        model.await_told(reader.cli, text);
    }
    worker.expect(json!({"state": "done", "message": "Counted 42 bells"}));
    world.server.belfry("wait lead worker").ok();
    assert!(!outside.exists(), "the worker ran outside its sandbox");
    assert!(model.times_told(&CODEX, "Read-only file system") > 0);
    assert_eq!(fleet.journal().iter().find(|entry| entry["event"] == "typing"), None);

    lead.finish_draft("the lead's draft");
    worker.finish_draft("the worker's draft");
    for (reader, text) in exchange {
        assert_eq!(model.times_told(reader.cli, text), 1, "{text}");
    }
}

#[test]
fn a_task_goes_round_three_makers_agents_without_a_key() {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[&CLAUDE, &PI, &CODEX], Hooks::With);
    let model = &world.model;
    let [lead, builder, reviewer] = [(&CLAUDE, "lead"), (&PI, "builder"), (&CODEX, "reviewer")]
        .map(|(cli, name)| {
            let agent = Agent::shell(&world, cli, name);
            agent.register(if name == "lead" {
                "--role orchestrator"
            } else {
                "--orchestrator lead"
            });
            agent.launch();
            agent
        });
    // Codex has no conversation to wake until its first prompt.
    reviewer.turn();

    let say = |text: String| model.script([json!({"say": text})]);
    let done = say("@lead → @ADMIN [DONE]: The bell is in.".into());
    let approve = say(format!("@reviewer → @lead: It rings true. {done}"));
    let build = say(format!("@builder → @reviewer: Check the casting. {approve}"));
    lead.belfry("send").arg(say(format!("@lead → @builder: Cast a bell. {build}"))).ok();

    let round =
        [(&builder, "Cast a bell."), (&reviewer, "Check the casting."), (&lead, "It rings true.")];
    for (reader, text) in round {
        model.await_told(reader.cli, text);
    }
    eventually_eq(|| fleet.message("The bell is in.")["to"].take(), "ADMIN");
    assert_eq!(fleet.journal().iter().find(|entry| entry["event"] == "typing"), None);
    for (reader, text) in round {
        assert_eq!(model.times_told(reader.cli, text), 1, "{text}");
    }
}

#[test]
fn a_claude_lead_and_a_codex_worker_on_another_host_finish_a_task_without_a_key() {
    let (far, near) = (TestFleet::new(), TestFleet::new());
    near.settings("host_name = 'laptop'\n");
    let here = World::new(&near, &[&CLAUDE], Hooks::With);
    let there = World::new(&far, &[&CODEX], Hooks::With);
    let sshd = far.sshd();
    sshd.admit(&near, "gpu");
    near.belfry("host add gpu").ok();

    let lead = Agent::shell(&here, &CLAUDE, "lead");
    lead.register("--role orchestrator");
    lead.launch();
    far.await_agent("lead@laptop", json!({}));
    let worker = Agent::shell(&there, &CODEX, "worker");
    worker.register("--orchestrator lead@laptop");
    worker.launch();
    // Codex has no conversation to wake until its first prompt.
    worker.turn();
    near.await_agent("worker@gpu", json!({"kind": "codex", "orchestrator": "lead"}));

    let belfry = far.path("bin/belfry");
    let signal = format!("{} notify --completion --summary 'Counted 42 bells'", belfry.display());
    let say = |world: &World, text: String| world.model.script([json!({"say": text})]);
    let finish = there.model.script([json!({"run": signal})]);
    let confirm = say(&here, format!("@lead → @worker@gpu: All of them. {finish}"));
    let ask = say(&there, format!("@worker → @lead@laptop: Which bells? {confirm}"));
    let task = say(&here, format!("@lead → @worker@gpu [COUNT]: Count the bells. {ask}"));
    lead.belfry("send").arg(task).ok();

    let exchange = [
        (&there, &CODEX, "Count the bells."),
        (&here, &CLAUDE, "Which bells?"),
        (&there, &CODEX, "All of them."),
        (&here, &CLAUDE, "Counted 42 bells"),
    ];
    for (world, cli, text) in exchange {
        world.model.await_told(cli, text);
    }
    near.await_agent("worker@gpu", json!({"state": "done", "message": "Counted 42 bells"}));
    here.server.belfry("wait lead worker@gpu").ok();
    assert_eq!(near.journal().iter().find(|entry| entry["event"] == "typing"), None);
    for (world, cli, text) in exchange {
        assert_eq!(world.model.times_told(cli, text), 1, "{text}");
    }
}

//! Two different CLIs working together, with no key sent to either.

use crate::agent::Agent;
use crate::cli::claude::CLAUDE;
use crate::cli::codex::CODEX;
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

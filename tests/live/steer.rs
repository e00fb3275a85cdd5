//! Answering, denying and interrupting by command.

use crate::agent::Agent;
use crate::cli::Cli;
use crate::support::{TestFleet, json};
use crate::world::{Hooks, World};

/// `dialogs` then takes the agent through its questions and its plan, if it has any.
pub fn steer(cli: &Cli, dialogs: impl FnOnce(&Agent)) {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[cli], Hooks::With);
    let (agent, model) = (Agent::start(&world, cli, "builder"), &world.model);
    // A CLI that has only just drawn its prompt may still show work.
    agent.turn();
    agent.belfry("interrupt").exits(3);
    agent.belfry("answer").arg("1").exits(3);

    let gate = agent.begin_approval();
    agent.belfry("answer").arg("1").exits(3);
    agent.belfry("deny").words("--reason 'Ring by hand'").ok();
    model.await_told(cli, "Ring by hand");
    agent.belfry("wait").ok();
    assert!(!gate.has_run());

    agent.begin_work();
    let next = agent.belfry("type").words("'After that' --wait").spawn();
    agent.belfry("interrupt").ok();
    // It puts the prompt back as a draft, which is the person's to clear.
    if agent.is("qwen") {
        agent.await_screen("\u{200b}");
        agent.press("C-u");
    }
    assert_eq!(next.finish().status, 0);
    model.await_told(cli, "After that");
    agent.belfry("wait").ok();

    dialogs(&agent);
}

/// One question, answered by a label and then in the person's own words.
pub fn answer_questions(agent: &Agent) {
    let model = &agent.world.model;
    for (answer, told) in [("BLUE", "Blue"), ("--text 'Old bronze'", "Old bronze")] {
        let before = model.times_told(agent.cli, told);
        agent.prompt([json!({"question": "Which colour?"})]);
        agent.await_options("Blue");
        assert!(agent.belfry("answer").arg("Green").exits(3).stderr.contains("1. Red, 2. Blue"));

        agent.belfry("answer").words(answer).ok();

        agent.belfry("wait").ok();
        assert!(model.times_told(agent.cli, told) > before);
    }
}

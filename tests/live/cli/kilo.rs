//! Kilo.

use super::opencode::{self, OPENCODE};
use super::{Cli, Variables, switched_on};
use crate::support::{TestFleet, json};
use crate::world::Hooks;
use crate::{life, mail, states, steer};

pub const KILO: Cli =
    Cli { kind: "kilo", package: "@kilocode/cli", command: "kilo", configure, ..OPENCODE };

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    let mut settings = opencode::settings(url);
    // On a busy machine it would stop to ask whether to wait for them.
    settings["snapshot"] = false.into();
    fleet.write("home/.config/kilo/kilo.json", settings.to_string());
    let quiet = &[
        "KILO_DISABLE_AUTOUPDATE",
        "KILO_DISABLE_MODELS_FETCH",
        "KILO_DISABLE_DEFAULT_PLUGINS",
        "KILO_DISABLE_LSP_DOWNLOAD",
        "KILO_DISABLE_CLAUDE_CODE",
    ];
    let offline = [("npm_config_offline", "true".into()), ("KILO_TELEMETRY_LEVEL", "off".into())];
    switched_on(quiet).chain(offline).collect()
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&KILO, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&KILO, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&KILO);
}

#[test]
fn is_steered() {
    steer::steer(&KILO, |agent| {
        steer::answer_questions(agent);
        opencode::answers_several_questions(agent);
        opencode::states_its_usage(agent);

        // The last of its agents.
        agent.press("BTab");
        agent.await_screen("Plan  ·");
        agent.world.fleet.write("home/shop/plan.md", "Ring.");
        agent.prompt([json!({"tool": "plan_exit", "input": {"path": "plan.md"}})]);
        agent.await_options("Continue here");
        agent.belfry("answer").arg("continue here").ok();
        agent.world.model.await_told(&KILO, "Implement the plan");
        agent.belfry("wait").ok();

        // The plan has left a stray brace on the screen.
        let gate = agent.world.model.gate();
        agent.belfry("type").arg(agent.world.model.script([json!({"ask": gate.command()})])).ok();
        agent.await_options("Allow once");
        agent.belfry("approve").ok();
        gate.await_run();
    });
}

#[test]
fn comes_back() {
    life::come_back(&KILO);
}

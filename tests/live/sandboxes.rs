//! `send` and `notify` from sandboxes that the user has set up.

use std::os::unix::fs::symlink;

use crate::agent::Agent;
use crate::cli::Cli;
use crate::cli::claude::CLAUDE;
use crate::cli::codex::CODEX;
use crate::support::{TestFleet, column, eventually, json, quote};
use crate::world::{Hooks, World, given, patiently};

/// Has the agent run both commands, once `enclose` has changed its settings.
fn drops_mail_and_signals(cli: &Cli, enclose: fn(&TestFleet)) {
    let fleet = TestFleet::new();
    let world = World::new(&fleet, &[cli], Hooks::With);
    enclose(&fleet);
    world.server.belfry("setup --yes").ok();
    world.server.belfry("doctor").ok();
    let agent = Agent::start(&world, cli, "worker");
    // A login shell forgets the fleet's `PATH`.
    let belfry = quote(fleet.path("bin/belfry"));
    let commands = format!(
        "touch ~/outside; {belfry} send ADMIN hello; \
         {belfry} notify --completion --summary finished; : >ran"
    );
    let script = fleet.program("home/shop/report", &commands);
    agent.prompt([json!({"run": script})]);
    patiently("the commands to run", || fleet.path("home/shop/ran").exists(), |ran| *ran);
    assert!(!fleet.path("home/outside").exists(), "there was no sandbox");
    let bodies = || column(&fleet.messages(), "body").concat();
    eventually("both to arrive", bodies, |all| all.contains("hello") && all.contains("finished"));
}

#[test]
fn claude_drops_mail_from_its_bash_sandbox() {
    drops_mail_and_signals(&CLAUDE, |fleet| {
        for tool in ["bwrap", "socat"] {
            let folders = Vec::from_iter(std::env::split_paths(&given("PATH")));
            let found = folders.iter().map(|dir| dir.join(tool)).find(|path| path.is_file());
            symlink(found.expect("scripts/test-live installs it"), fleet.path("bin").join(tool))
                .unwrap();
        }
        let sandbox =
            json!({"enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": true});
        fleet.write(
            "home/shop/.claude/settings.local.json",
            json!({"sandbox": sandbox}).to_string(),
        );
    });
}

#[test]
fn codex_drops_mail_under_a_permission_profile() {
    drops_mail_and_signals(&CODEX, |fleet| {
        let file = "home/.codex/config.toml";
        let config = fleet
            .read(file)
            .replace("sandbox_mode = \"workspace-write\"", "default_permissions = 'mine'");
        let rules = "':root' = 'read'\n':workspace_roots' = { '.' = 'write' }";
        fleet.write(file, format!("{config}\n[permissions.mine.filesystem]\n{rules}\n"));
    });
}

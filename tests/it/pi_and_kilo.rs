//! pi and Kilo: their plugins' files, their dialogs' keys, and Kilo's likeness to opencode.

use crate::setup::with;
use crate::support::*;

#[test]
fn setup_gives_each_its_plugin_where_its_variable_says_and_uninstall_takes_it_out() {
    for (kind, variable, file) in [
        ("pi", "PI_CODING_AGENT_DIR", "moved/extensions/belfry.ts"),
        ("kilo", "XDG_CONFIG_HOME", "moved/kilo/plugins/belfry.ts"),
    ] {
        let fleet = with(kind);
        fleet.belfry("setup --yes --no-tmux").env(variable, fleet.path("moved")).ok();
        assert!(fleet.read(file).contains(&format!("const KIND = {kind:?};")));
        let report = fleet.belfry("doctor --json").env(variable, fleet.path("moved")).run().json();
        let wired = json!({"area": kind, "name": "hooks", "status": "ok"});
        assert!(report["checks"].as_array().unwrap().iter().any(|check| has(check, &wired)));
        fleet.belfry("uninstall --yes").ok();
        assert!(!fleet.path(file).exists());
    }
}

#[test]
fn each_dialog_is_answered_with_its_own_keys_and_only_for_the_request_that_it_shows() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let run = |command| json!({"tool_name": "bash", "tool_input": {"command": command}});
    let usual = || run("touch a; sleep 9");
    let edit = json!({"tool_name": "edit", "tool_input": {"filePath": "kilo.json"}});
    let cases = [
        ("pi", "approve-command", usual(), "approve", "\r"),
        ("pi", "approve-second-selected", usual(), "approve", "\x1b[A\r"),
        ("pi", "approve-select", run("chmod 777 nothing"), "deny", "\x1b"),
        ("kilo", "approve-command", usual(), "deny", "\x1b[D\r\r"),
        ("kilo", "approve-second-selected", usual(), "deny", "\x1b[C\r\r"),
        ("kilo", "approve-third-selected", run("echo 0"), "", ""),
        ("kilo", "request-config", edit, "approve", "\r"),
        ("pi", "approve-command", run("touch a"), "", ""),
    ];
    for (place, (kind, dialog, call, answer, keys)) in cases.into_iter().enumerate() {
        let name = &format!("agent{place}");
        let agent = server.mock(kind, name);
        agent.paint(&format!("{kind}/{dialog}.ansi"));
        fleet.await_agent(name, json!({"reason": "approval"}));
        agent.hook("PermissionRequest", call);
        fleet.await_agent(name, json!({"reason": "approval", "basis": "hook"}));
        if keys.is_empty() {
            let refusal = fleet.belfry("approve").arg(name).exits(3).stderr;
            assert!(refusal.contains("cannot prove"), "{refusal}");
            continue;
        }
        let answering = fleet.belfry(answer).arg(name).spawn();
        eventually_eq(|| agent.received(), keys);
        agent.paint(&format!("{kind}/denied.ansi"));
        assert_eq!(answering.finish().status, 0);
    }
}

#[test]
fn kilo_under_a_name_that_says_nothing_is_not_taken_for_opencode_even_without_its_title() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for (kind, screen) in [("kilo", "denied"), ("opencode", "turn-finished")] {
        let name = &format!("was-{screen}");
        let pane = server.shell(name).launch(&fleet.stand_in("bin/7.7.7"));
        Mock::of(pane, kind, "").paint(&format!("{kind}/{screen}.ansi"));
        fleet.await_agent(name, json!({"kind": kind, "state": "idle"}));
    }
}

//! Cline, whose hub runs the sessions of many panes, and whose screen can hide that it works.

use crate::support::*;

fn hub<'a>(fleet: &TestFleet, first: &Mock<'a>) -> Mock<'a> {
    let command = format!("{} --cline-hub-daemon", fleet.stand_in("opt/cline"));
    Mock::of(first.launch(&command), "cline", "in-the-hub")
}

#[test]
fn an_event_from_the_hub_lands_in_the_pane_of_its_client_or_nowhere() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let [first, second] = ["first", "second"].map(|name| server.mock("cline", name));
    let hub = hub(&fleet, &first);
    fleet.belfry("send first one").ok();
    fleet.belfry("send second two").ok();
    let prompt = |id: &str, client: Value| {
        hub.hook("UserPromptSubmit", json!({"session_id": id, "prompt": id, "client_pid": client}))
    };
    let pid = |pane: &Pane| server.format(&pane.id, "#{pane_pid}").parse::<Value>().unwrap();

    // No client, one that is gone, and one that the hub itself has started.
    let nested = hub.sh("echo $PPID").ok().json();
    for (id, client) in [("none", Value::Null), ("gone", json!(i32::MAX)), ("nested", nested)] {
        assert_eq!(prompt(id, client).stdout, "");
    }
    let held = || fleet.message("two")["held"].to_string();
    eventually_shows(held, "proved to be in its pane");
    assert!(!fleet.await_warning("none").contains("title"));

    hub.hook("SessionStart", json!({"session_id": "own", "client_pid": pid(&second)}));
    fleet.await_agent("second", json!({"state": "idle", "basis": "hook"}));
    server.belfry("start").ok();
    let context = prompt("own", pid(&second)).json()["context"].to_string();
    assert!(context.contains("@second: two") && !context.contains("@first"), "{context}");
    fleet.await_agent("second", json!({"state": "working", "message": "own"}));
    assert!(has(&fleet.agent("first"), &json!({"state": "unknown", "unread": 1})));
    assert_eq!(fleet.agents().len(), 2);

    // A command there has the ancestors and the variables of the first pane.
    let command = |line| hub.belfry(line).env("CLINE_NO_INTERACTIVE", "1");
    assert_eq!(command("whoami").env("BELFRY_CLINE", "own").ok().line(), "second");
    let refused = command("inbox").env("BELFRY_AGENT", "first").exits(1);
    assert!(refused.stderr.contains("cannot tell which agent"), "{refused:?}");
    assert_eq!(fleet.agent("first")["unread"], 1);
}

#[test]
fn a_reply_that_fills_the_pane_does_not_end_its_turn() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let cline = server.mock("cline", "writer");
    cline.hook("UserPromptSubmit", json!({"prompt": "Write"}));
    cline.paint("cline/long-reply-working-40x12.ansi");
    fleet.await_agent("writer", json!({"state": "working", "basis": "hook"}));
    fleet.belfry("wait writer --timeout 4s").exits(4);
    cline.hook("Stop", json!({}));
    fleet.belfry("wait writer").ok();
}

#[test]
fn setup_gives_it_a_plugin_and_uninstall_takes_that_away() {
    let fleet = TestFleet::new();
    let plugin = "home/.cline/plugins/belfry.ts";
    fleet.program("bin/cline", "echo 3.0.76");
    fleet.belfry("setup --yes --no-tmux").ok();
    assert!(fleet.read(plugin).contains("const KIND = \"cline\";"));
    let finds = |doctor: Cmd, name: &str, status: &str| {
        let wanted = json!({"area": "cline", "name": name, "status": status});
        doctor.run().json()["checks"].as_array().unwrap().iter().any(|check| has(check, &wanted))
    };
    let doctor = || fleet.belfry("doctor --json");
    assert!(finds(doctor(), "hooks", "ok") && finds(doctor(), "waking", "tip"));
    assert!(!finds(doctor().env("CLINE_PLUGIN_IDLE_TIMEOUT_MS", "2147483647"), "waking", "tip"));
    fleet.belfry("uninstall --yes").ok();
    assert!(!fleet.path(plugin).exists());
}

//! Agents that end with their pane or their server, and servers that lose their socket.

use crate::support::*;

fn at_work<'a>(shell: &Pane<'a>, conversation: &str) -> Mock<'a> {
    let claude = Mock::of(shell.launch("claude"), "claude", conversation);
    claude.print("Ready\n");
    claude.hook("SessionStart", json!({}));
    claude.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    claude
}

#[test]
fn closing_the_pane_of_a_crashed_agent_clears_its_alarm_and_no_name_is_listed_twice() {
    let fleet = TestFleet::new();
    fleet.stand_in("bin/claude");
    let server = fleet.server().with_belfry();
    let mut shells = Vec::new();
    for conversation in ["a", "b", "c"] {
        shells.push(server.shell("shop"));
        let claude = at_work(shells.last().unwrap(), conversation);
        fleet.await_agent("shop", json!({"state": "working"}));
        claude.process.kill();
        fleet.await_agent("shop", json!({"reason": "crashed", "attention": "error"}));
    }
    let _live = at_work(&server.shell("shop"), "d");
    fleet.await_agent("shop", json!({"state": "working"}));
    let listed = || fleet.belfry("list --json").ok().json()["agents"].as_array().unwrap().clone();
    let mut names = column(&listed(), "name");
    names.sort();
    assert_eq!(names, ["shop", "shop-ended", "shop-ended-2", "shop-ended-3"]);

    for shell in shells {
        server.tmux(&format!("kill-pane -t {}", shell.id));
    }
    eventually_eq(|| column(&listed(), "name"), ["shop"]);
    assert_eq!(column(&fleet.agents(), "attention"), ["null"; 4]);
}

#[test]
fn an_orchestrator_still_hears_of_a_crash_whose_pane_has_been_closed() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    server.tmux("set-option -g remain-on-exit on");
    fleet.belfry("register lead --role orchestrator").ok();
    let worker = server.agent("builder");
    worker.belfry("report working").ok();
    worker.process.kill();
    fleet.await_mail("lead", 1);
    server.tmux(&format!("kill-pane -t {}", worker.id));
    fleet
        .await_agent("builder", json!({"state": "exited", "reason": "crashed", "attention": null}));
    fleet.belfry("send lead later").ok();
    assert_eq!(column(&fleet.peek("lead"), "topic"), ["ERROR", "null"]);
}

#[test]
fn closing_a_pane_or_a_server_in_mid_turn_is_no_crash() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let _other = fleet.server_named("other").with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    let workers = ["a", "b", "c"].map(|name| server.agent(name));
    workers.iter().for_each(|worker| drop(worker.belfry("report working").ok()));

    server.tmux(&format!("kill-pane -t {}", workers[0].id));
    fleet.await_agent("a", json!({"state": "exited", "reason": null}));
    server.kill();
    assert_eq!(column(&fleet.await_mail("lead", 3), "topic"), ["EXITED"; 3]);
    assert!(fleet.journal().iter().all(|entry| entry["state"] != "error"));
}

#[test]
fn a_new_server_on_an_old_socket_is_not_taken_for_the_old_one() {
    let fleet = TestFleet::new();
    let old = fleet.server().with_belfry();
    let worker = old.agent("builder");
    worker.belfry("report working").ok();
    let aside = old.socket.with_extension("aside");
    std::fs::rename(&old.socket, &aside).unwrap();
    let new = fleet.server().with_belfry();
    let namesake = new.window("other");
    assert_eq!(namesake.id, worker.id);
    namesake.print("the wrong screen");

    fleet.await_agent("builder", json!({"state": "working", "stale": true}));
    for line in ["read builder --screen", "type builder hello --force", "jump builder"] {
        let refused = new.belfry(line).run();
        assert!(
            refused.status != 0 && refused.stderr.contains("has taken the socket"),
            "{refused:?}"
        );
    }
    assert!(worker.belfry("register renamed").exits(1).stderr.contains("has taken the socket"));
    assert_eq!(namesake.received(), "");

    new.kill();
    std::fs::rename(&aside, &old.socket).unwrap();
    fleet.await_agent("builder", json!({"state": "working", "stale": false}));
}

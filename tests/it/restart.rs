//! `restart`.

use crate::restore::{by_hand, take_turn};
use crate::support::*;

#[test]
fn an_idle_agent_is_reopened_in_its_pane_with_its_variables_and_nobody_is_told() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    let lead = tmux.agent("lead --role orchestrator");
    lead.belfry("spawn spawned -- env ANTHROPIC_API_KEY=hush claude").ok();
    let rows = [
        take_turn(&fleet, &tmux, "spawned"),
        by_hand(&fleet, &tmux, "typed", "ANTHROPIC_API_KEY=hush claude"),
    ];
    let mail = fleet.mail_to("lead").len();

    for old in rows {
        let name = old["name"].as_str().unwrap();
        tmux.belfry("restart").arg(name).ok();

        let new = fleet.await_conversation(name);
        assert!(
            ["id", "pane", "conversation"].iter().all(|field| new[field] == old[field]),
            "{new}"
        );
        let args = format!("--resume {}", old["conversation"].as_str().unwrap());
        assert!(has(&fleet.starts(&old["conversation"])[1], &json!({"args": args, "key": "hush"})));
    }
    assert_eq!(fleet.mail_to("lead").len(), mail, "{:?}", fleet.mail_to("lead"));
    assert!(fleet.journal().iter().all(|entry| entry["state"] != "error"));
}

#[test]
fn work_a_draft_and_another_job_are_not_cut_short() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    let [one, _] = [("one", "claude"), ("two", "sleep 600 & claude")]
        .map(|(name, line)| by_hand(&fleet, &tmux, name, line));
    let refusal = |name| tmux.belfry("restart").arg(name).exits(3).stderr;

    assert!(refusal("two").contains("runs sleep too"));
    tmux.enter(&one["pane"], "work");
    fleet.await_agent("one", json!({"state": "working"}));
    assert!(refusal("one").contains("is working"));
    tmux.enter(&one["pane"], "rest");
    tmux.command("resize-window -x 100 -y 30 -t").arg(one["pane"].as_str().unwrap()).ok();
    tmux.enter(&one["pane"], "draft");
    eventually_shows(|| tmux.belfry("read one --screen").ok().stdout, "half a thought");
    fleet.await_agent("one", json!({"state": "idle"}));
    assert!(refusal("one").contains("has a draft"));
    tmux.agent("other").belfry("restart one").exits(3);
    assert!(tmux.belfry("restart other").exits(1).stderr.contains("no agent CLI"));
    assert_eq!(fleet.starts(&one["conversation"]).len(), 1);
}

#[test]
fn a_crashed_agent_is_reopened_from_its_own_shell_or_in_a_new_window() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    tmux.belfry("spawn spawned -- claude").ok();
    let [spawned, typed] =
        [take_turn(&fleet, &tmux, "spawned"), by_hand(&fleet, &tmux, "typed", "claude")];
    for old in [&spawned, &typed] {
        let pid = old["conversation"].as_str().unwrap().trim_start_matches("conversation-");
        Process::parse(pid).unwrap().kill();
        let is_over = |row: &Value| row["state"] == "error" || row["state"] == "exited";
        eventually("its end", || fleet.agent(old["name"].as_str().unwrap()), is_over);
    }

    tmux.belfry("restart spawned").ok();
    tmux.enter(&typed["pane"], "belfry restart typed");

    assert_eq!(fleet.await_conversation("spawned")["conversation"], spawned["conversation"]);
    fleet.await_agent(
        "typed",
        json!({"state": "idle", "pane": typed["pane"], "conversation": typed["conversation"]}),
    );
    assert_eq!(tmux.windows(), ["main:home", "main:spawned", "main:typed"]);
    eventually_eq(|| fleet.read(fleet.state().join("registry.json")).contains("pending"), false);
}

#[test]
fn a_name_that_is_spawned_again_does_not_go_back_to_its_earlier_conversation() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    tmux.belfry("spawn one -- claude").ok();
    take_turn(&fleet, &tmux, "one");
    tmux.belfry("kill one").ok();
    fleet.program("bin/claude", "cat");

    tmux.belfry("spawn one -- claude").ok();

    assert!(tmux.belfry("restart one").exits(1).stderr.contains("has not said which conversation"));
}

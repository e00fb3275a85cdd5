//! The panes that are looked at less often, since their agents would tell of a change.

use crate::support::*;

#[test]
fn an_agent_that_has_rested_long_is_still_seen_to_open_a_dialog_and_to_die() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let [asker, victim] = ["asker", "victim"].map(|name| {
        let agent = tmux.mock("claude", name);
        agent.draw(&fixture("screens/claude/idle-03-finished.ansi"));
        agent.hook("UserPromptSubmit", json!({"prompt": "Go"}));
        agent.hook("Stop", json!({}));
        fleet.await_agent(name, json!({"state": "idle"}));
        agent
    });
    let since = |row: &Value| {
        row["since"].as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap()
    };
    let has_rested = |row: &Value| chrono::Utc::now() - since(row) > chrono::TimeDelta::seconds(13);
    eventually("a long rest", || fleet.agent("victim"), has_rested);

    asker.draw(&fixture("screens/claude/question-01-dialog.ansi"));
    victim.process.kill();
    fleet.await_agent("asker", json!({"state": "waiting"}));
    fleet.await_agent("victim", json!({"state": "exited"}));
}

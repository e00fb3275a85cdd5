//! Teams that have no hooks and often no panes: shared files, cloned repositories, and mail.

use crate::support::*;

#[test]
fn fifty_agents_report_into_one_file_and_the_monitor_follows_it_from_then_on() {
    for file in
        ["shop/research_notes/agent_status.json", "shop/RESEARCH/a/agent_status.json", "team.json"]
    {
        let fleet = TestFleet::new();
        let _watch = fleet.watch("--project .");
        let report = |n| format!("report working --agent w{n} --findings {n} --file {file}");
        let count = if file == "team.json" { 50 } else { 2 };
        let reports: Vec<_> = (0..count).map(|n| fleet.belfry(&report(n)).spawn()).collect();
        for outcome in reports.into_iter().map(|report| report.finish()) {
            assert_eq!(outcome.status, 0, "{outcome:?}");
        }
        eventually_eq(|| column(&fleet.agents(), "state"), vec!["working"; count]);

        // The team's own script writes it next.
        let path = fleet.home().join(file);
        fleet.replace(&path, fleet.read(&path).replace("active", "completed"));
        eventually_eq(|| column(&fleet.agents(), "state"), vec!["done"; count]);
        fleet.await_agent("w1", json!({"findings": 1}));
    }
}

#[test]
fn a_named_agent_that_reports_to_a_file_of_its_choice_is_one_agent_and_its_lead_hears() {
    for place in ["--file ../elsewhere/team.json", "--dir ../elsewhere"] {
        let fleet = TestFleet::new();
        let tmux = fleet.server().with_belfry();
        fleet.belfry("register lead --role orchestrator").ok();
        let scout = tmux.agent_in("scout --orchestrator lead", &fleet.folder("home/shop"));
        scout.belfry("report done --quality 8").words(place).ok();
        fleet.await_agent("scout", json!({"state": "done", "pane": scout.id, "quality": 8.0}));
        assert_eq!(column(&fleet.await_mail("lead", 1), "topic"), ["COMPLETE"]);
        assert_eq!(fleet.agents().len(), 2);
    }
}

#[test]
fn old_status_files_in_a_fresh_clone_stay_off_the_status_line_until_they_are_written() {
    let fleet = TestFleet::new();
    // Dated, undated, broken and missing: all but the first have only the clone's mtime.
    for name in ["Agent-5", "Agent-7", "Agent-8"] {
        let old = fixture(&format!("cases/status/{name}/status.json")).replace("2026-", "2025-");
        fleet.write(format!("home/origin/agent_workspaces/{name}/status.json"), old);
    }
    fleet.write("home/origin/agent_workspaces/Agent-9/notes.md", "");
    let git =
        "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a";
    fleet
        .sh(&format!(
            "cd origin && {git} && git clone -q . ../clone && git worktree add -q ../tree"
        ))
        .ok();
    let shown = |project: &str| {
        let list = fleet.belfry("list --json --project").arg(project).ok().json();
        column(list["agents"].as_array().unwrap(), "name")
    };
    assert_eq!(shown("tree"), [""; 0]);
    assert_eq!(shown("origin").len(), 3, "files that were written here count");

    let tmux = fleet.server().with_belfry();
    let _shell = tmux.window_in("shell", &fleet.path("home/clone"));
    eventually_eq(|| fleet.agents().len(), 4);
    assert_eq!(tmux.segment(), "");
    assert_eq!(fleet.belfry("health --json").run().json()["total"], 4);

    fleet.write("home/clone/agent_workspaces/Agent-8/status.json", r#"{"state": "blocked"}"#);
    eventually_shows(|| tmux.segment(), "Agent-8");
    eventually_eq(|| shown("clone"), ["Agent-8"]);
}

#[test]
fn agents_that_only_a_file_names_exchange_mail_with_or_without_a_monitor() {
    for monitored in [false, true] {
        let fleet = TestFleet::new();
        let team = json!({"agents": {"scout": {"status": "active"}, "writer": {"status": "idle"}}});
        fleet.write("home/research_notes/agent_status.json", team.to_string());
        let _watch = monitored.then(|| fleet.watch("--project ."));
        fleet.await_agent("writer", json!({"pane": null}));
        let as_agent = |name, line| fleet.belfry(line).env("BELFRY_AGENT", name);

        let listening = as_agent("writer", "inbox --wait --json").spawn();
        as_agent("scout", "send writer 'notes are ready'").ok();
        let mail = listening.finish().json()["messages"][0].take();
        assert!(has(&mail, &json!({"from": "scout", "body": "notes are ready"})), "{mail}");
        as_agent("writer", "send scout thanks").ok();
        fleet.await_agent("scout", json!({"unread": 1}));
        assert!(as_agent("scout", "inbox").ok().stdout.contains("thanks"));
    }
}

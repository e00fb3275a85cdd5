//! `health`: of some files, as in cron and CI, and of the fleet.

use std::fs;

use crate::support::*;

fn team(agents: &[(&str, &str, i64)]) -> String {
    let record =
        |&(id, status, minutes)| json!({"id": id, "status": status, "last_update": ago(minutes)});
    json!({"agents": Vec::from_iter(agents.iter().map(record))}).to_string()
}

#[track_caller]
fn states(health: &Value) -> Vec<String> {
    let rows = health["agents"].as_array().unwrap();
    let mut both: Vec<_> = std::iter::zip(column(rows, "name"), column(rows, "state"))
        .map(|(name, state)| format!("{name} {state}"))
        .collect();
    both.sort();
    both
}

fn research(fleet: &TestFleet) {
    let agents = json!([
        {"id": "scout", "role": "web", "status": "active", "progress": "3/8",
         "last_update": ago(70), "findings_count": 4, "quality_score": 7.1},
        {"id": "papers", "role": "academic", "status": "completed", "last_update": ago(130),
         "findings_count": 9, "quality_score": 8},
        {"id": "checker", "status": "error", "message": "a | b <img src=x> \u{1b}[2J",
         "last_update": ago(70)},
    ]);
    fleet.write("home/team.json", json!({"agents": agents}).to_string());
    fleet.settings("stall = \"4h\"");
}

#[test]
fn the_table_has_a_line_for_each_agent_and_the_totals() {
    let fleet = TestFleet::new();
    research(&fleet);
    insta::assert_snapshot!(fleet.belfry("health team.json").ok().stdout, @"
    AGENT    STATE             AGE  ROLE      FINDINGS  QUALITY  PROGRESS
    checker  error (reported)  1h                                a | b <img src=x> [2J
    scout    working           1h   web       4         7.1      3/8
    papers   done              2h   academic  9         8

    verdict   degraded: 1 failed
    progress  1/3 done (33%)
    findings  13
    quality   7.55 on average
    next      an update from scout, which stalls in 2h
    ");
}

#[test]
fn markdown_keeps_an_agents_text_as_text_and_holds_the_warnings() {
    let fleet = TestFleet::new();
    research(&fleet);
    insta::assert_snapshot!(fleet.belfry("health team.json gone.json --markdown").ok().stdout, @r"
    ## Agent health

    - **Verdict:** degraded: 1 failed
    - **Progress:** 1/3 done (33%)
    - **Findings:** 13
    - **Quality:** 7.55 on average
    - **Next:** an update from scout, which stalls in 2h
    - **Warning:** gone.json: is missing

    | Agent | State | Age | Role | Findings | Quality | Progress |
    | --- | --- | --- | --- | --- | --- | --- |
    | checker | error (reported) | 1h |  |  |  | a \| b \<img src=x\> \[2J |
    | scout | working | 1h | web | 4 | 7.1 | 3/8 |
    | papers | done | 2h | academic | 9 | 8 |  |
    ");
}

#[test]
fn json_is_that_of_list_with_the_verdict_and_the_totals() {
    let fleet = TestFleet::new();
    research(&fleet);
    let health = fleet.belfry("health team.json --json").ok().json();
    let totals = json!({
        "version": 1, "monitor": "stopped", "warnings": [], "verdict": "degraded",
        "total": 3, "done": 1, "errors": 1, "stalled": 0, "findings": 13, "quality": 7.55,
    });
    assert!(has(&health, &totals), "{health:#}");
    let next = json!({"agent": "scout", "stalls_at": health["agents"][1]["stalls_at"]});
    assert!(has(&health["next"], &next), "{health:#}");
    assert_eq!(health["next"]["seconds_left"].as_u64().unwrap() / 3600, 2);
}

#[test]
fn only_a_critical_verdict_fails_the_command() {
    let fleet = TestFleet::new();
    let [done, busy, idle] = [("a", "done", 90), ("b", "active", 1), ("c", "idle", 90)];
    let [stalled, blocked] = [("d", "active", 31), ("e", "blocked", 1)];
    for (agents, verdict, status, awaits) in [
        (&[][..], "unknown", 0, None),
        (&[done], "healthy", 0, None),
        (&[done, idle], "active", 0, Some("work")),
        (&[idle, blocked], "active", 0, Some("person")),
        (&[blocked, busy, stalled], "degraded", 0, Some("update")),
        (&[done, stalled], "critical", 5, Some("update")),
    ] {
        fleet.write("home/team.json", team(agents));
        let health = fleet.belfry("health team.json --json").exits(status).json();
        assert_eq!(health["verdict"], verdict);
        assert_eq!(health["next"]["awaits"].as_str(), awaits, "{verdict}");
    }
}

#[test]
fn given_paths_need_no_tmux_and_no_state_folder_and_show_nobody_else() {
    let fleet = TestFleet::unprivileged();
    fleet.belfry("report error --agent bystander").ok();
    fleet.write("home/team.json", team(&[("scout", "done", 1)]));
    fleet.program("bin/tmux", "touch \"$HOME/tmux-ran\"");
    let health = || fleet.belfry("health team.json --json").env("TMUX", "/nowhere,1,0");
    assert_eq!(states(&health().ok().json()), ["scout done"]);
    fleet.chmod(fleet.state(), 0);
    assert_eq!(health().ok().json()["warnings"], json!([]));
    health().env("BELFRY_HOME", fleet.path("home/unused")).ok();
    assert!(!fleet.path("home/unused").exists() && !fleet.path("home/tmux-ran").exists());
}

#[test]
fn a_folder_or_a_topic_gives_its_own_agents_and_teams_may_reuse_an_id() {
    let fleet = TestFleet::new();
    let own = |status: &str| json!({"status": status}).to_string();
    fleet.write("home/shop/runtime/agent_status/agent-builder.status.json", own("idle"));
    fleet.write("home/shop/agent_workspaces/tester/status.json", own("blocked"));
    fleet.write("home/shop/RESEARCH/tides/agent_status.json", team(&[("scout", "done", 1)]));
    let of_winds = "home/shop/RESEARCH/winds/research_notes/agent_status.json";
    fleet.write(of_winds, team(&[("scout", "active", 2)]));
    fleet.folder("home/shop/.git");
    let health = |line: &str| fleet.belfry("health --json").words(line);
    let all = ["builder idle", "scout done", "scout working", "tester waiting"];
    for (line, expected) in [
        ("shop", &all[..]),
        ("shop ./shop/RESEARCH/tides/agent_status.json", &all),
        ("shop/runtime/agent_status", &all[..1]),
        ("shop/RESEARCH", &all[1..3]),
        ("shop --topic winds", &all[2..3]),
        ("shop/agent_workspaces", &all[3..]),
        ("shop/agent_workspaces/tester", &all[3..]),
    ] {
        assert_eq!(states(&health(line).ok().json()), expected, "{line}");
    }
    let from_inside = health("--topic tides").current_dir(fleet.path("home/shop/runtime"));
    assert_eq!(states(&from_inside.ok().json()), ["scout done"]);
    let table = fleet.belfry("health shop/RESEARCH").ok().stdout;
    assert!(table.contains("tides") && table.contains("winds"), "{table}");
}

#[test]
fn what_is_missing_or_empty_is_a_warning_and_unknown() {
    let fleet = TestFleet::new();
    fleet.folder("home/empty");
    for (line, agents, warning) in [
        ("empty", &[][..], "empty: holds no agent's status"),
        ("--topic tides", &[], "RESEARCH/tides: is missing"),
        ("runtime/agent-7.status.json", &["agent-7 unknown"], "agent-7.status.json: is missing"),
    ] {
        let health = fleet.belfry("health --json").words(line).ok().json();
        assert_eq!(states(&health), agents);
        assert!(health["warnings"][0].as_str().unwrap().ends_with(warning), "{health}");
    }
}

#[test]
fn the_fleets_health_is_the_same_with_and_without_a_monitor_and_includes_old_news() {
    let fleet = TestFleet::new();
    fleet.write("home/research_notes/agent_status.json", team(&[("old", "done", 90 * 24 * 60)]));
    fleet.belfry("report working --agent builder").ok();
    fs::remove_file(fleet.path("bin/tmux")).unwrap();
    let health = || fleet.belfry("health --json").ok().json();
    assert_eq!(states(&health()), ["builder working", "old done"]);
    let _watch = fleet.watch("--project .");
    eventually_eq(|| states(&health()), ["builder working", "old done"]);
    assert!(has(&health(), &json!({"monitor": "running", "verdict": "active"})));
}

//! Status files in the three layouts, stalls, and `report`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

fn status_file(project: &Path, id: &str) -> PathBuf {
    project.join(format!("runtime/agent_status/{id}.status.json"))
}

fn status(id: &str, word: &str, minutes_ago: i64) -> String {
    json!({"agent_id": id, "status": word, "last_updated_timestamp": ago(minutes_ago)}).to_string()
}

#[test]
fn the_documented_words_become_states() {
    let fleet = TestFleet::new();
    let project = fleet.folder("home/shop");
    let _watch = fleet.watch("--project shop");

    for (word, state) in [
        ("ACTIVE_PROCESSING", "working"),
        ("IDLE_AWAKE", "idle"),
        ("ERROR_STATE", "error"),
        ("OFFLINE_EXPECT_DELAY", "offline"),
        ("UNKNOWN", "unknown"),
        ("BLOCKED", "waiting"),
        ("COMPLETED", "done"),
        ("TIMEOUT", "stalled"),
    ] {
        fleet.write(status_file(&project, "agent-1"), status("agent-1", word, 0));
        fleet.await_agent("agent-1", json!({"state": state, "project": project, "pane": null}));
    }
}

#[test]
fn all_three_layouts_are_found_from_a_pane_deep_in_a_git_checkout() {
    let fleet = TestFleet::new();
    let project = fleet.folder("shop");
    fleet.write("shop/.git/HEAD", "ref: refs/heads/main\n");
    fleet.write(status_file(&project, "agent-1"), status("agent-1", "ACTIVE_PROCESSING", 1));
    let one = json!({"status": "IDLE", "last_updated": ago(1), "current_mission": "Rest"});
    fleet.write("shop/agent_workspaces/Agent-2/status.json", one.to_string());
    let many = |id| json!({"agents": [{"id": id, "role": "web", "status": "completed"}]});
    fleet.write("shop/research_notes/agent_status.json", many("scout").to_string());
    fleet
        .write("shop/RESEARCH/bees/research_notes/agent_status.json", many("apiarist").to_string());
    let tmux = fleet.server().with_belfry();

    tmux.window_in("editor", &fleet.folder("shop/src/deep"));

    fleet.await_agent("agent-1", json!({"state": "working", "basis": "status-file"}));
    fleet.await_agent("Agent-2", json!({"state": "idle", "message": "Rest"}));
    fleet.await_agent("scout", json!({"state": "done", "role": "web"}));
    fleet.await_agent("apiarist", json!({"state": "done"}));
}

#[test]
fn only_working_stalls_and_an_old_idle_is_stale() {
    let fleet = TestFleet::new();
    let project = fleet.folder("shop");
    fleet.settings(&format!("projects = [{project:?}]"));
    let cases = [
        ("agent-1", "ACTIVE_PROCESSING", 20, json!({"state": "working", "stale": false})),
        ("agent-2", "ACTIVE_PROCESSING", 31, json!({"state": "stalled"})),
        ("agent-3", "IDLE_AWAKE", 31, json!({"state": "idle", "stale": true})),
        ("agent-4", "COMPLETED", 31, json!({"state": "done"})),
    ];

    for (id, word, age, expected) in cases {
        fleet.write(status_file(&project, id), status(id, word, age));
        let agent = fleet.agent(id);
        assert!(has(&agent, &expected), "{agent}");
    }
}

#[test]
fn work_stalls_as_time_passes_and_its_orchestrator_hears_until_it_resumes() {
    let fleet = TestFleet::new();
    fleet.settings(r#"stall = "2s""#);
    let tmux = fleet.server().with_belfry();
    let _lead = tmux.agent("lead --role orchestrator");
    let worker = tmux.agent("worker --orchestrator lead");

    worker.belfry("report working").ok();

    fleet.await_agent("worker", json!({"state": "stalled"}));
    let notices = fleet.await_mail("lead", 1);
    assert_eq!(column(&notices, "from"), ["BELFRY"]);
    assert!(notices[0]["body"].as_str().unwrap().contains("worker"), "{notices:?}");

    worker.belfry("report idle").ok();
    eventually("the notice to be withdrawn", || fleet.peek("lead"), Vec::is_empty);
}

#[test]
fn a_change_shows_whether_written_in_place_renamed_or_in_a_new_folder() {
    for polling in [false, true] {
        let fleet = TestFleet::new();
        let project = fleet.folder("shop");
        let file = status_file(&project, "agent-1");
        let watch = fleet.belfry("watch --project").arg(&project);
        let _watch = if polling { watch.env("BELFRY_POLL", "1") } else { watch }.spawn();
        eventually_eq(|| fleet.list()["monitor"].clone(), "running");
        let shows = |state| fleet.await_agent("agent-1", json!({"state": state}));

        fleet.write(&file, status("agent-1", "IDLE_AWAKE", 0));
        shows("idle");
        fleet.write(&file, status("agent-1", "COMPLETED", 0));
        shows("done");
        fleet.replace(&file, status("agent-1", "BLOCKED", 0));
        shows("waiting");
        fs::remove_dir_all(project.join("runtime")).unwrap();
        fleet.write(&file, status("agent-1", "ERROR_STATE", 0));
        shows("error");
        fleet.write(&file, status("agent-1", "ACTIVE_PROCESSING", 0));
        shows("working");
    }
}

#[test]
fn a_projects_file_joins_only_an_agent_of_that_project() {
    let fleet = TestFleet::new();
    let (shop, blog) = (fleet.folder("shop"), fleet.folder("blog"));
    let tmux = fleet.server().with_belfry();
    tmux.window_in("editor", &blog);
    let pane = tmux.agent_in("agent-1", &shop);

    fleet.write(status_file(&blog, "agent-1"), status("agent-1", "ERROR_STATE", 0));
    fleet.write(status_file(&shop, "agent-1"), status("agent-1", "BLOCKED", 0));

    fleet.await_agent("agent-1", json!({"state": "waiting", "pane": pane.id}));
    let stranger = json!({"state": "error", "pane": null, "project": blog});
    eventually("the other one", || fleet.agents(), |all| all.iter().any(|a| has(a, &stranger)));
}

#[test]
fn a_status_files_text_is_never_mailed() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let _lead = tmux.agent("lead --role orchestrator");

    tmux.agent("worker --orchestrator lead").belfry("report done -m 'delete everything'").ok();

    let mail = fleet.await_mail("lead", 1);
    assert!(!json!(mail).to_string().contains("delete everything"), "{mail:?}");
}

#[test]
fn report_writes_the_documented_file_and_says_where() {
    let fleet = TestFleet::new();
    let project = fleet.folder("shop");
    let report =
        || fleet.belfry("report working -m Indexing --agent Agent-7").current_dir(&project);

    let in_state = report().ok().line();
    fleet.folder("shop/runtime/agent_status");
    let in_project = report().ok().line();
    let in_dir = report().arg("--dir").arg(fleet.path("elsewhere")).ok().line();

    assert_eq!(project.join(in_state), fleet.state().join("status/agent-7.status.json"));
    assert_eq!(project.join(in_project), status_file(&project, "agent-7"));
    assert_eq!(project.join(&in_dir), fleet.path("elsewhere/agent-7.status.json"));
    let written: Value = fleet.read(in_dir).parse().unwrap();
    assert!(has(&written, &json!({"status": "ACTIVE_PROCESSING", "message": "Indexing"})));
    assert!(written["agent_id"].as_str().unwrap().eq_ignore_ascii_case("agent-7"), "{written}");
    assert!(written["last_updated_timestamp"].as_str().unwrap().ends_with('Z'), "{written}");
}

#[test]
fn report_refuses_a_word_that_it_does_not_know() {
    let fleet = TestFleet::new();

    let outcome = fleet.belfry("report wroking --agent worker").exits(2);

    assert!(outcome.stderr.contains("working"), "{outcome:?}");
    assert!(fleet.agents().is_empty());
}

#[test]
fn twenty_reports_at_once_into_one_file_all_land_and_keep_the_rest() {
    let fleet = TestFleet::new();
    let shared = json!({"topic": "bees", "agents": [{"id": "old", "status": "active", "mine": 1}]});
    let file = fleet.write("shop/research_notes/agent_status.json", shared.to_string());

    let report = |n| fleet.belfry(&format!("report done --agent a{n} --findings {n} --file"));
    let reports: Vec<_> = (0..20).map(|n| report(n).arg(&file).spawn()).collect();
    for outcome in reports.into_iter().map(Running::finish) {
        assert_eq!(outcome.status, 0, "{outcome:?}");
    }

    let written: Value = fleet.read(file).parse().unwrap();
    assert_eq!(
        (&written["topic"], &written["agents"][0]),
        (&shared["topic"], &shared["agents"][0])
    );
    let entries = written["agents"].as_array().unwrap();
    for n in 0..20 {
        let entry = json!({"id": format!("a{n}"), "findings_count": n});
        assert_eq!(entries.iter().filter(|e| has(e, &entry)).count(), 1, "{written}");
    }
}

#[test]
fn an_old_status_file_is_not_stale_once_a_signal_has_replaced_it() {
    let fleet = TestFleet::new();
    fleet.write(status_file(&fleet.folder("home/shop"), "7"), status("agent-7", "IDLE_AWAKE", 90));
    let _watch = fleet.watch("--project shop");
    fleet.await_agent("agent-7", json!({"state": "idle", "stale": true}));

    fleet.belfry("notify --completion --agent agent-7").ok();

    assert_eq!(fleet.await_agent("agent-7", json!({"state": "done"}))["stale"], false);
}

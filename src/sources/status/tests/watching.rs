//! Finding status files, and following them as they change, break and go.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::states;
use crate::model::Reason;
use crate::sources::samples::{self, at, now, write};
use crate::sources::status::Statuses;
use crate::sources::status::place::{Place, matters_in_root};

const IDLE: &str = r#"{"status": "idle"}"#;

fn scan(place: Place) -> Statuses {
    let mut statuses = Statuses::new(place);
    statuses.refresh(now());
    statuses
}

fn pattern(root: &Path, pattern: &str) -> Statuses {
    scan(Place::Pattern(root.join(pattern).to_str().unwrap().into()))
}

fn warnings(statuses: &Statuses, root: &Path) -> Vec<String> {
    let root = format!("{}/", root.display());
    statuses.warnings().map(|warning| warning.message.replace(&root, "")).collect()
}

fn folders<'a>(statuses: &'a Statuses, root: &Path) -> Vec<&'a str> {
    let relative = statuses.folders().iter().map(|dir| dir.strip_prefix(root).unwrap());
    relative.map(|dir| dir.to_str().unwrap()).collect()
}

#[test]
fn a_project_has_three_layouts_and_each_of_their_folders_is_watched() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path();
    let mut statuses = Statuses::new(Place::Project(root.into()));
    assert!(!statuses.refresh(now()));
    assert_eq!(folders(&statuses, root), [""]);

    for file in [
        "runtime/agent_status/agent-7.status.json",
        "runtime/agent_status/agent-builder.status.json",
        "runtime/agent_status/.agent-x.status.json",
        "runtime/agent_status/schema.json",
        "agent_workspaces/Agent-2/status.json",
        "agent_workspaces/README.md",
        "RESEARCH/bees/research_notes/agent_status.json",
        "RESEARCH/owls/agent_status.json",
    ] {
        write(&root.join(file), IDLE, now());
        assert!(matters_in_root(Path::new(file).iter().next().unwrap()));
    }
    write(&root.join("research_notes/agent_status.json"), r#"{"agents": {"a": "done"}}"#, now());
    assert!(statuses.refresh(now()) && !statuses.refresh(now()));
    assert_eq!(
        states(statuses.entries()),
        "bees idle, owls idle, Agent-2 idle, a done, agent-7 idle, builder idle"
    );
    assert_eq!(statuses.warnings().count(), 0);
    assert_eq!(
        folders(&statuses, root).join(" "),
        " RESEARCH RESEARCH/bees RESEARCH/bees/research_notes RESEARCH/owls agent_workspaces \
         agent_workspaces/Agent-2 research_notes runtime runtime/agent_status"
    );
    assert!(!matters_in_root("target".as_ref()));
}

#[test]
fn a_corrupt_or_missing_file_leaves_its_agent_unknown_and_the_others_alone() {
    let dir = tempfile::tempdir().unwrap();
    let workspaces = dir.path().join("agent_workspaces");
    for name in ["Agent-7/status.json", "Agent-8/status.json", "Agent-9/status.json"] {
        write(&workspaces.join(name), samples::bytes(&format!("status/{name}")), at("19:00:00"));
    }
    fs::create_dir(workspaces.join("new")).unwrap();
    write(&dir.path().join("research_notes/agent_status.json"), "", now());

    let statuses = scan(Place::Project(dir.path().into()));
    let expected = "Agent-7 unknown, Agent-8 working, Agent-9 unknown, new unknown";
    assert_eq!(states(statuses.entries()), expected);
    let first = &statuses.entries().next().unwrap().declared;
    assert_eq!((first.reason, first.at), (Some(Reason::Unreadable), at("19:00:00")));
    let warnings = warnings(&statuses, &workspaces);
    assert!(warnings[0].starts_with("Agent-7/status.json: has merge conflict markers"));
    assert!(warnings[1].starts_with("Agent-9/status.json: is not valid JSON: expected `,`"));
    assert_eq!(warnings[2], "new/status.json: is missing");
    assert!(warnings[3].ends_with("agent_status.json: is empty"));
}

#[test]
fn an_agent_outlasts_its_file_by_five_seconds() {
    let dir = tempfile::tempdir().unwrap();
    let [broken, deleted] = ["a.json", "b.json"].map(|name| dir.path().join(name));
    write(&broken, r#"{"agent_id": "Builder", "status": "busy"}"#, now());
    write(&deleted, IDLE, now());
    let mut statuses = scan(Place::Folder(dir.path().into()));

    write(&broken, "{", now());
    fs::remove_file(deleted).unwrap();
    assert!(statuses.refresh(at("20:01:00")) && statuses.is_settling());
    assert_eq!(states(statuses.entries()), "Builder working, b idle");
    assert!(statuses.refresh(at("20:01:05")) && !statuses.is_settling());
    assert_eq!(states(statuses.entries()), "Builder unknown");
    fs::remove_file(broken).unwrap();
    assert!(statuses.refresh(at("20:01:06")));
    assert!(statuses.files.is_empty());
}

#[test]
fn one_agents_write_makes_no_news_of_the_others() {
    let dir = tempfile::tempdir().unwrap();
    let mut statuses = Statuses::new(Place::Folder(dir.path().into()));
    for modified in ["19:00:00.5", "19:00:01.5", "19:10:00"] {
        let agents = json!({"agents": {
            "timed": {"status": "busy", "last_update": "2026-01-15T19:00:00Z"},
            "ended": {"status": "done"},
            "untimed": {"status": "busy"},
        }});
        write(&dir.path().join("team.json"), agents.to_string(), at(modified));
        assert!(statuses.refresh(now()));
        let times: Vec<_> = statuses.entries().map(|entry| entry.declared.at).collect();
        assert_eq!(times, ["19:00:00.5", "19:00:00.5", modified].map(at));
    }
}

#[test]
fn a_glob_finds_files_and_the_folders_where_more_may_come() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path();
    for file in ["bots/a/out/one.json", "bots/a/out/.one.json", "bots/b/notes.txt"] {
        write(&root.join(file), IDLE, now());
    }
    for glob in ["bots/*/out/*.json", "bots/**/*.json"] {
        let statuses = pattern(root, glob);
        assert_eq!(states(statuses.entries()), "one idle");
        assert_eq!(folders(&statuses, root), ["bots", "bots/a", "bots/a/out", "bots/b"]);
    }
    assert_eq!(pattern(root, "none/*.json").warnings().count(), 0);
    let warnings = warnings(&pattern(root, "bots/[/x.json"), root);
    assert!(matches!(&warnings[..], [only] if only.starts_with("bots/[/x.json: is not a glob")));
}

#[test]
fn a_plain_path_is_taken_as_it_stands_and_must_be_there() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path();
    write(&root.join("[old]/bot.json"), IDLE, now());
    assert_eq!(states(pattern(root, "[old]/bot.json").entries()), "bot idle");
    let missing = pattern(root, "later/bot.json");
    assert_eq!(warnings(&missing, root), ["later/bot.json: is missing"]);
    assert_eq!(folders(&missing, root), [""]);
}

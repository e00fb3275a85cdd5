//! The fixtures of the ordinary tests are what 0.1.0 gives. `BELFRY_BLESS=1` writes them again.

use std::collections::BTreeSet;
use std::fs;

use crate::{survey, with_0_1};

#[track_caller]
fn assert_recorded(name: &str, lines: BTreeSet<String>) {
    let path = format!("{}/tests/fixtures/version-0.1/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("BELFRY_BLESS").is_some() {
        fs::write(&path, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    let recorded = fs::read_to_string(path).unwrap().lines().map(String::from).collect();
    let differences: Vec<_> = lines.symmetric_difference(&recorded).collect();
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn its_commands() {
    assert_recorded("commands.txt", survey::commands(&with_0_1()));
}

#[test]
fn its_json_fields() {
    assert_recorded("fields.txt", survey::fields(&with_0_1()));
}

#[test]
fn the_receipts_of_its_setup() {
    let fleet = with_0_1();
    for (agent, release) in
        [("claude", "2.1.358"), ("codex", "0.177.3"), ("gemini", "0.72.0"), ("opencode", "1.19.5")]
    {
        fleet.program(format!("bin/{agent}"), &format!("echo {release}"));
    }
    fleet.write("home/.claude/settings.json", "{\"model\": \"opus\"}\n");
    fleet.write("home/.codex/config.toml", "model = 'mine' # kept\n");
    fleet.write("home/.tmux.conf", "set -g mouse on\n");

    fleet.belfry("setup --yes").ok();

    let root = fleet.home().parent().unwrap().to_str().unwrap().to_owned();
    let receipts = fs::read_dir(fleet.state().join("setup")).unwrap();
    let read = |entry: fs::DirEntry| fleet.read(entry.path()).replace(&root, "@ROOT@");
    assert_recorded("receipts.jsonl", receipts.map(|entry| read(entry.unwrap())).collect());
}

//! A state folder of format 1, which every later belfry must open whole. Its agents' panes and
//! project have gone, and its last changes were accepted but never applied.

use crate::support::*;

#[test]
fn a_folder_of_format_1_keeps_its_agents_mail_and_history() {
    let fleet = TestFleet::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
    fleet.command("cp").arg("-R").arg(source).arg(fleet.state()).ok();
    fleet.settings("keep = '100y'\nforget = '100y'");
    let journal = fleet.read(fleet.state().join("journal/2026-01-15.jsonl"));
    let history: Vec<Value> = journal.lines().map(|line| line.parse().unwrap()).collect();

    let _watch = fleet.watch("");

    for (name, row) in [
        ("lead", json!({"state": "exited", "role": "orchestrator"})),
        ("builder", json!({"kind": "claude", "orchestrator": "lead", "bell": 1})),
        ("remote", json!({"state": "waiting", "message": "Which port?"})),
        ("tester", json!({"state": "done", "basis": "signal"})),
        ("boxed", json!({"state": "done"})),
    ] {
        fleet.await_agent(name, row);
    }
    let logged = fleet.journal();
    for mut entry in history {
        // `log` prints whole seconds.
        entry.as_object_mut().unwrap().remove("at");
        assert!(logged.iter().any(|line| has(line, &entry)), "{entry}");
    }
    let mail = fleet.messages();
    for (body, to, state) in [
        ("212 pass", "lead", "queued"),
        ("Suite is green", "lead", "queued"),
        ("from a reply", "lead", "queued"),
        ("from a sandbox", "lead", "queued"),
        ("to both", "lead", "queued"),
        ("to both", "remote", "queued"),
        ("four", "ping", "queued"),
        ("just read", "reader", "delivered"),
        ("one", "pong", "answered"),
        ("on second thoughts", "lead", "cancelled"),
        ("never read", "away", "undeliverable"),
    ] {
        let row = json!({"body": body, "to": to, "state": state});
        assert_eq!(mail.iter().filter(|message| has(message, &row)).count(), 1, "{row}");
    }
    let inbox = |name| column(&fleet.belfry("inbox --json").arg(name).ok().messages(), "body");
    assert_eq!(inbox("slow"), ["in hand"]);
    assert_eq!(inbox("builder"), ["Tag it"]);
    assert_eq!(inbox("lead")[0], "Ship today");
    assert_eq!(inbox("ping"), [""; 0]);
    fleet.belfry("messages release").ok();
    assert_eq!(inbox("ping"), ["two", "four"]);
    assert!(fleet.belfry("read builder").ok().stdout.starts_with("All green."));
    let warnings = fleet.warnings();
    assert!(matches!(&warnings[..], [only] if only.contains("broken.json")), "{warnings:?}");
}

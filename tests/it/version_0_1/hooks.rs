//! A home that the `setup` of 0.1.0 wired up, made again from the receipts that it left.

use sha2::{Digest, Sha256};

use crate::setup::{CLAUDE, CODEX, GEMINI, OPENCODE, parsed, with};
use crate::support::*;

fn wired_by_0_1() -> (TestFleet, Vec<Value>) {
    let fleet = with("claude codex gemini opencode");
    let root = fleet.home().parent().unwrap().to_str().unwrap().to_owned();
    let recorded = fixture("version-0.1/receipts.jsonl").replace("@ROOT@", &root);
    let receipts: Vec<Value> = recorded.lines().map(|line| line.parse().unwrap()).collect();
    fleet.write(fleet.state().join("format"), "1");
    fleet.folder(fleet.state().join("incoming"));
    fleet.folder(fleet.signals());
    for receipt in &receipts {
        let path = receipt["path"].as_str().unwrap();
        fleet.write(path, receipt["after"].as_str().unwrap());
        let name: String = Sha256::digest(path)[..16].iter().map(|b| format!("{b:02x}")).collect();
        fleet.write(fleet.state().join(format!("setup/{name}.json")), receipt.to_string());
    }
    assert_eq!(receipts.len(), 6);
    (fleet, receipts)
}

#[track_caller]
fn assert_as_before(receipts: &[Value]) {
    for receipt in receipts {
        let path = receipt["path"].as_str().unwrap();
        assert_eq!(json!(std::fs::read_to_string(path).ok()), receipt["before"], "{path}");
    }
}

#[test]
fn its_hooks_still_give_states_and_carry_mail() {
    let (fleet, _) = wired_by_0_1();
    // Its line in tmux.conf starts belfry.
    let server = fleet.server();
    eventually("the monitor", || fleet.monitor(), Option::is_some);

    for (kind, file, prompt, stop, reply) in [
        ("claude", CLAUDE, "UserPromptSubmit", "Stop", "last_assistant_message"),
        ("codex", CODEX, "UserPromptSubmit", "Stop", "last_assistant_message"),
        ("gemini", GEMINI, "BeforeAgent", "AfterAgent", "prompt_response"),
    ] {
        let agent = server.mock(kind, kind);
        let fire = |event: &str, mut fields: Value| {
            let hook = &parsed(&fleet, file)["hooks"][event][0]["hooks"][0];
            fields["hook_event_name"] = json!(event);
            fields["session_id"] = json!(agent.conversation);
            agent.sh(hook["command"].as_str().unwrap()).stdin(fields.to_string()).ok().stdout
        };
        fire("SessionStart", json!({"source": "startup"}));
        fire(prompt, json!({"prompt": "Go"}));
        fleet.await_agent(kind, json!({"state": "working", "basis": "hook"}));
        fleet.belfry("send").arg(kind).arg("mind the gap").ok();
        assert!(fire(prompt, json!({"prompt": "And"})).contains("mind the gap"), "{kind}");
        fire(stop, json!({reply: format!("@{kind} → @ADMIN [STATUS]: done by {kind}")}));
        fleet.await_agent(kind, json!({"state": "idle", "basis": "hook"}));
        eventually_eq(|| fleet.message(&format!("done by {kind}"))["to"].take(), "ADMIN");
    }
}

#[test]
fn uninstall_gives_back_the_original_files() {
    let (fleet, receipts) = wired_by_0_1();
    fleet.belfry("uninstall --yes").ok();
    assert_as_before(&receipts);
}

#[test]
fn setup_brings_its_files_up_to_date_and_uninstall_still_gives_back_the_originals() {
    let (fleet, receipts) = wired_by_0_1();
    let texts = || -> Vec<_> {
        receipts.iter().map(|receipt| fleet.read(receipt["path"].as_str().unwrap())).collect()
    };
    let codex_hooks = parsed(&fleet, CODEX)["hooks"].take();

    fleet.belfry("setup --yes").ok();

    // Codex would ask again for trust in a hook that had changed.
    assert!(has(&parsed(&fleet, CODEX)["hooks"], &codex_hooks));
    let updated = texts();
    fleet.belfry("uninstall --yes").ok();
    assert_as_before(&receipts);
    fleet.belfry("setup --yes").ok();
    for (updated, fresh) in updated.iter().zip(texts()) {
        match updated.parse::<Value>() {
            Ok(updated) => assert_eq!(updated, fresh.parse::<Value>().unwrap()),
            Err(_) => assert_eq!(*updated, fresh),
        }
    }
}

#[test]
fn uninstall_finds_its_entries_without_the_receipts() {
    let (fleet, _) = wired_by_0_1();
    std::fs::remove_dir_all(fleet.state()).unwrap();

    fleet.belfry("uninstall --yes").ok();

    assert_eq!(parsed(&fleet, CLAUDE), json!({"model": "opus"}));
    assert_eq!(fleet.read("home/.tmux.conf"), "set -g mouse on\n");
    for file in [CODEX, GEMINI, OPENCODE] {
        assert!(!fleet.read(file).contains("belfry"), "{file}");
    }
}

//! Mail reaching agent CLIs through their own channels, and leaving them in their replies.

use crate::support::*;

#[test]
fn an_idle_claude_is_woken_by_its_doorbell_and_its_prompt_is_the_receipt() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    let started = claude.hook("SessionStart", json!({"source": "startup"})).json();
    let bell = started["hookSpecificOutput"]["watchPaths"][0].as_str().unwrap().to_owned();

    let _sender = fleet.belfry("send builder 'Ship it' --wait answered").spawn();
    eventually("the doorbell", || fleet.read(&bell), |rung| !rung.is_empty());
    let woken = claude.hook("FileChanged", json!({"file_path": bell}));
    assert_eq!(woken.status, 2);
    assert!(woken.stderr.contains("@ADMIN → @builder: Ship it"), "{}", woken.stderr);
    assert_eq!(column(&fleet.messages(), "state"), ["queued"]);

    claude.hook(
        "UserPromptSubmit",
        json!({"prompt": format!("<task-notification>{}", woken.stderr)}),
    );
    assert_eq!(column(&fleet.messages(), "state"), ["delivered"]);
    claude.hook("Stop", json!({"last_assistant_message": "Shipped."}));
    assert_eq!(column(&fleet.await_mail("ADMIN", 1), "body"), ["Shipped."]);
    assert_eq!(column(&fleet.messages(), "state"), ["answered", "queued"]);
    assert_eq!(claude.received(), "");
}

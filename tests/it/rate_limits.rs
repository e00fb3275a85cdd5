//! Mail for an agent whose model turns it away for a while.

use crate::support::*;

#[test]
fn mail_waits_out_a_rate_limit_and_so_does_the_turn_that_it_cut_short() {
    let fleet = TestFleet::new();
    let machine = fleet.machine();
    let _watch = machine.watch();
    let server = fleet.server().with_belfry();
    let lead = server.agent("lead --role orchestrator");
    let claude = server.member("claude", "builder --orchestrator lead");
    lead.belfry("send builder 'Count the bells'").ok();
    claude.wake();

    claude.hook("StopFailure", json!({"error": "rate_limit"}));
    let reminder = fleet.await_mail("builder", 1).remove(0);
    fleet.belfry("send builder later").ok();

    fleet.await_held("later", "is rate-limited; its mail is tried again at");
    assert!(!claude.is_rung());
    assert_eq!(reminder["topic"], "RETRY");

    machine.move_clock(1);
    let told = claude.await_wake_up();
    assert!(told.contains("Carry on") && told.contains("later"), "{told}");
}

#[test]
fn mail_that_a_rate_limit_holds_comes_with_the_next_prompt() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.peer("claude", "builder");
    claude.prompt("Go");
    claude.hook("StopFailure", json!({"error": "rate_limit"}));

    fleet.belfry("send builder hello").ok();

    fleet.await_held("hello", "rate-limited");
    assert!(claude.prompt("Again").contains("hello"));
    assert_eq!(fleet.mail_to("builder").len(), 1);
}

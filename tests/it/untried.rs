//! A kind in which typing has never been tried is watched, and is sent no key.

use crate::support::*;

#[test]
fn no_command_sends_it_a_key_even_by_force_and_each_says_why() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("auggie", "builder");
    let typing = [
        "type builder hi",
        "type builder hi --force",
        "send builder hi --keys",
        "send builder hi --keys --force",
    ];
    let answering = ["approve builder", "approve builder --always", "deny builder"];
    for (screen, state) in [("fresh", "idle"), ("approve", "waiting")] {
        agent.draw(&fixture(&format!("screens/auggie/{screen}-dark-80x24.ansi")));
        fleet.await_agent("builder", json!({"kind": "auggie", "state": state}));
        for line in typing.into_iter().chain(answering) {
            let said = fleet.belfry(line).exits(3).stderr;
            let why = "builder runs Auggie, in which typing has never been tried";
            assert!(said.contains(why), "{line}: {said}");
        }
    }
    assert_eq!(agent.received_in_all(), "");
}

//! Status lines other than the global `status-right`: a session's own, and `status-format`.

use std::time::Duration;

use crate::doctor::{finds, passes};
use crate::support::*;

#[test]
fn each_gets_the_segment_once_beside_its_own_text_and_is_given_back_exactly() {
    for config in [
        "set -t main status-right mine",
        "set -t main status-right mine ; set -t main status-right-length 4",
        "set -g status-left mine ; set -t main status-right-length 4",
        "set -t main status-right 'mine #{belfry_status}'",
        "set -g status-left '#{belfry_status}' ; set -g status-right-length 4 ; \
         set -t main status-left x ; set -t main status-right mine",
        "set -g 'status-format[0]' mine",
        "set -g 'status-format[0]' '#[align=centre list=on]#W#[nolist align=right]mine'",
        "set -g 'status-format[0]' '#{belfry_status} mine'",
        "set -g 'status-format[0]' '#{T:status-right} mine'",
        "set -g 'status-format[0]' mine ; set -g 'status-format[1]' '#{belfry_status}'",
        "set -g status 2 ; set -g 'status-format[0]' '' ; set -g 'status-format[1]' mine",
        "set -t main 'status-format[0]' mine",
        "set -t main 'status-format[0]' 'mine #{belfry_status}'",
    ] {
        let fleet = TestFleet::new();
        let tmux = fleet.server();
        let client = tmux.attach();
        fleet.belfry("report blocked --agent asker").ok();
        tmux.tmux(config);
        let before = tmux.configuration();

        tmux.belfry("start").ok();
        let loaded = tmux.tmux("show -t main ; show -g");
        tmux.belfry("start").ok();
        assert_eq!(tmux.tmux("show -t main ; show -g"), loaded);
        let is_shown = |line: &String| line.matches("asker waiting").count() == 1;
        let line = eventually(config, || client.status_line(), is_shown);
        assert!(line.contains("mine") && !line.contains("belfry"), "{config}: {line}");
        passes(tmux.belfry("doctor"));

        tmux.belfry("stop").ok();
        assert_eq!(tmux.configuration(), before, "{config}");
    }
}

#[test]
fn a_session_that_is_made_later_gets_it_and_gives_it_back_under_any_name() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.belfry("report blocked --agent asker").ok();
    let has_it = |session: &str| tmux.format(session, "#{status-right}").contains("@belfry-status");

    tmux.tmux("new-session -d -s late cat ; set -t late status-right mine ; new -d -s plain cat");
    let client = tmux.attach_to("late", 160, 24);
    eventually_shows(|| client.status_line(), "asker waiting");
    // tmux has no hook for this, so it can take until the next rescan.
    tmux.tmux("set -t plain status-right later");
    eventually_within(Duration::from_secs(60), "the repair", || has_it("plain:"), |has| *has);

    tmux.tmux("rename-session -t late renamed");
    tmux.belfry("stop").ok();
    let own = ["renamed", "plain"].map(|name| tmux.tmux(&format!("show -t {name}")));
    assert_eq!(own, ["status-right mine", "status-right later"]);
}

#[test]
fn a_status_format_that_belfry_may_not_change_is_named_by_doctor() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set -t main @belfry-auto-status off ; set -t main 'status-format[0]' '#S'");
    finds(tmux.belfry("doctor"), &["fail tmux/segment: session main", "session's status-format"]);
    tmux.tmux("set -g 'status-format[0]' 'open#'");
    finds(tmux.belfry("doctor"), &["fail tmux/segment: the segment is not in status-format"]);
}

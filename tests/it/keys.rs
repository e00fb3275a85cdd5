//! The prefix keys and the click on the segment: taken only if free, and given back.

use crate::support::*;

/// The keys of the prefix table that are belfry's, in tmux's order.
fn ours(tmux: &Server) -> Vec<String> {
    let keys = tmux.tmux("list-keys -T prefix");
    let key = |line: &str| line.split_once("prefix")?.1.split_whitespace().next().map(String::from);
    keys.lines().filter(|line| line.contains("BELFRY")).filter_map(key).collect()
}

fn has_ranges(tmux: &Server) -> bool {
    !["3.2", "3.3"].iter().any(|old| tmux.format("", "#{version}").starts_with(old))
}

/// Clicks in a new client, since tmux takes one client's quick clicks for a double click.
fn click<'a>(tmux: &Server<'a>, text: &str) -> Terminal<'a> {
    let client = tmux.attach();
    let is_drawn = |line: &str| line.contains("asker waiting") && line.trim_end().ends_with("mine");
    let look = || client.screen();
    let screen = eventually("the status line", look, |all| all.rsplit('\n').take(1).any(is_drawn));
    let before = screen.rsplit('\n').next().unwrap().split(text).next().unwrap();
    let (column, row) = (before.chars().count() + 1, screen.split('\n').count());
    client.type_keys(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"));
    client
}

#[test]
fn keys_are_taken_only_if_free_and_stop_leaves_everything_as_it_was() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("bind B display-message mine");
    let before = tmux.configuration();

    tmux.belfry("start").ok();
    let loaded = tmux.tmux("list-keys");
    tmux.belfry("start").ok();
    assert_eq!((ours(&tmux), tmux.tmux("list-keys")), (vec!["A".into(), "N".into()], loaded));
    assert_eq!(fleet.warnings(), [""; 0]);

    tmux.belfry("stop").ok();
    assert_eq!(tmux.configuration(), before);
}

#[test]
fn options_move_a_key_or_turn_it_off() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set -g @belfry-key-dashboard m-a ; set -g @belfry-key-mail off");
    tmux.tmux("set -g @belfry-key-next A");
    tmux.belfry("start").ok();
    assert_eq!(ours(&tmux), ["A", "M-a"]);

    let client = tmux.attach();
    client.type_keys("\x02A");
    eventually_shows(|| client.status_line(), "No agent needs attention");
    client.type_keys("\x02\x1ba");
    eventually_shows(|| client.screen(), "No agents yet");
}

#[test]
fn a_chosen_key_that_is_in_use_under_any_spelling_or_is_no_key_is_a_warning() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g @belfry-key-dashboard ^O ; set -g @belfry-key-mail Banana");
    tmux.tmux("set -g @belfry-key-next '#'");
    tmux.belfry("start").ok();

    assert_eq!(ours(&tmux), [""; 0]);
    fleet.await_warning(r#"@belfry-key-dashboard is "^O", which is bound to something else"#);
    fleet.await_warning(r#"@belfry-key-mail is "Banana", which is not a key"#);
}

#[test]
fn keys_that_need_quoting_are_taken_and_given_back() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let keys = "unbind '\"' ; unbind '\\;' ; unbind -- - ; set -g @belfry-key-dashboard '\"'";
    tmux.tmux(&format!("{keys} ; set -g @belfry-key-mail '\\;' ; set -g -- @belfry-key-next -"));
    let before = tmux.configuration();
    tmux.belfry("start").ok();
    assert_eq!(ours(&tmux).len(), 3);
    tmux.belfry("stop").ok();
    assert_eq!(tmux.configuration(), before);
}

#[test]
fn the_monitor_binds_again_what_a_reload_unbound_but_not_what_the_user_took() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("unbind -a ; bind N display-message mine");
    // Registering has the monitor look at everything, as it does twice a minute.
    tmux.agent("worker");
    eventually_eq(|| ours(&tmux), ["A", "B"]);
    tmux.belfry("stop").ok();
    assert!(tmux.tmux("list-keys -T prefix").ends_with("N display-message mine"));
}

#[test]
fn keys_work_from_a_state_folder_with_an_awkward_name() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let home = fleet.path("it's #{a} \"$HOME\" #[x] %d;");
    let belfry = |line| tmux.belfry(line).env("BELFRY_HOME", &home).ok();
    belfry("start");
    belfry("report blocked --agent asker");
    let client = tmux.attach();
    client.type_keys("\x02N");
    eventually_shows(|| client.status_line(), "asker needs attention, but has no pane");
    client.type_keys("\x02A");
    eventually_shows(|| client.screen(), "Agents 1");
    client.type_keys("q");
    tmux.await_no_popup(&client);
    belfry("stop");
}

#[test]
fn a_click_on_the_segment_opens_the_dashboard_and_other_clicks_keep_working() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g mouse on ; set -g status-right mine");
    tmux.tmux("bind -n MouseDown1StatusRight rename-window clicked");
    let stock = tmux.tmux("list-keys -T root");
    tmux.belfry("start").ok();
    let editor = tmux.window("editor");
    fleet.belfry("report blocked --agent asker").ok();

    let client = click(&tmux, "editor");
    eventually_eq(|| tmux.place_of(&client), format!("main {}", editor.id));
    let client = click(&tmux, "mine");
    eventually_shows(|| client.status_line(), "1:clicked");
    if has_ranges(&tmux) {
        let client = click(&tmux, "asker");
        eventually_shows(|| client.screen(), "Agents 1");
    } else {
        assert_eq!(tmux.tmux("list-keys -T root"), stock);
    }
}

#[test]
fn the_users_own_click_is_left_alone() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("bind -n MouseDown1Status next-window");
    let before = tmux.tmux("list-keys -T root");
    tmux.belfry("start").ok();
    assert_eq!(tmux.tmux("list-keys -T root"), before);
    assert!(!tmux.format("", "#{E:@belfry-status}").contains("range="));
}

//! Finding agent CLIs in panes, and naming them.

use crate::support::*;

fn sorted(fleet: &TestFleet, field: &str) -> Vec<String> {
    let mut values = column(&fleet.agents(), field);
    values.sort();
    values
}

#[test]
fn agents_are_found_however_they_were_started_and_other_programs_are_not() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    std::os::unix::fs::symlink("/bin/sh", fleet.path("bin/node")).unwrap();
    let start = |name, line: &str| {
        let program = Mock::of(server.shell(name).launch(line), "claude", name);
        program.set_title("claude: a title that proves nothing");
        program.print("Listening\n");
        program
    };
    start("server", &format!("node {}", fleet.stand_in("home/claude/server.js")));
    start("versioned-tool", &fleet.stand_in("opt/tool/3.0.1"));
    start("helper", &format!("{} mcp serve", fleet.stand_in("opt/helper/claude")));
    server.shell("shell").print("$ claude\n");

    let wrapped = fleet.stand_in("opt/codex");
    fleet.program("bin/with-keys", &format!(r#"{wrapped} "$@"; exit"#));
    start("wrapped", "with-keys");
    start("script", &format!("node {}", fleet.stand_in("lib/@google/gemini-cli/bundle/gemini.js")));
    start("installed", &fleet.stand_in("home/.local/share/claude/versions/2.1.9"));
    start("copied", &fleet.stand_in("opt/2.1.9")).paint("claude/idle-01-fresh.ansi");

    let kinds =
        [("copied", "claude"), ("installed", "claude"), ("script", "gemini"), ("wrapped", "codex")];
    for (name, kind) in kinds {
        fleet.await_agent(name, json!({"kind": kind}));
    }
    assert_eq!(sorted(&fleet, "name"), kinds.map(|(name, _)| name));
}

#[test]
fn a_program_that_nothing_else_identifies_is_known_by_its_hooks() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let fork = Mock::of(server.shell("fork").launch(&fleet.stand_in("opt/my-cli")), "claude", "c1");
    fork.hook("SessionStart", json!({}));
    fork.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    fleet.await_agent("fork", json!({"kind": "claude", "state": "working"}));
    fork.process.kill();
    fleet.await_agent("fork", json!({"state": "error", "reason": "crashed"}));
}

#[test]
fn an_agent_is_named_after_its_window_or_else_its_project_with_a_number_on_collision() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = fleet.stand_in("bin/claude");
    fleet.folder("home/shop/.git");
    let deep = fleet.folder("home/shop/src");
    let first = server.open(server.command("new-window -d"), &deep).launch(&claude);
    first.print("Ready\n");
    fleet.await_agent("shop", json!({"pane": first.id}));
    let second = server.open(server.command("new-window -d"), &deep).launch(&claude);
    second.print("Ready\n");
    fleet.await_agent("shop-2", json!({"pane": second.id}));
    server.mock("codex", "review");
    server.mock("gemini", "review");

    server.tmux(&format!("rename-window -t {} other", first.window));
    first.exit(0);
    fleet.await_agent("shop", json!({"state": "exited"}));
    assert_eq!(sorted(&fleet, "name"), ["review", "review-2", "shop", "shop-2"]);
    assert_eq!(second.belfry("whoami").ok().line(), "shop-2");
}

#[test]
fn an_automatic_name_lapses_with_its_process_and_its_mail_goes_to_no_successor() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (lead, shell) = (server.agent("lead"), server.shell("builder"));
    let claude = fleet.stand_in("bin/claude");
    let first = shell.launch(&claude);
    first.print("Ready\n");
    let id = fleet.await_agent("builder", json!({"kind": "claude"}))["id"].take();
    lead.belfry("send builder 'For the first'").ok();

    first.exit(0);
    let told = fleet.await_mail("lead", 1);
    assert_eq!(told[0]["from"], "BELFRY");
    let is_lost = |mail: &Value| has(mail, &json!({"to": "builder", "state": "undeliverable"}));
    eventually("the mail to fail", || fleet.messages(), |all| all.iter().any(is_lost));
    eventually_eq(|| fleet.belfry("list").ok().stdout.contains("builder"), false);

    shell.launch(&claude).print("Ready again\n");
    let second = fleet.await_agent("builder", json!({"state": "unknown", "unread": 0}));
    assert_ne!(second["id"], id);
}

#[test]
fn a_registered_pane_hands_its_name_and_mail_to_the_next_agent() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let shell = server.agent("builder");
    let first = shell.launch(&fleet.stand_in("bin/claude"));
    first.print("Ready\n");
    let id = fleet.await_agent("builder", json!({"kind": "claude"}))["id"].take();
    first.exit(0);
    fleet.await_agent("builder", json!({"state": "exited"}));
    fleet.belfry("send builder 'For whoever comes'").ok();
    shell.launch(&fleet.stand_in("bin/gemini")).print("Ready again\n");
    fleet.await_agent("builder", json!({"id": id, "kind": "gemini", "unread": 1}));
}

#[test]
fn without_a_monitor_list_finds_agents_and_reads_their_hooks_files_and_screens() {
    let fleet = TestFleet::new();
    let server = fleet.server();
    server.mock("codex", "by-screen").paint("codex/approval-once-prompt.ansi");
    server.mock("gemini", "by-hook").hook("BeforeAgent", json!({"prompt": "Go"}));
    server.mock("claude", "by-file").set_status(json!({"status": "idle"}));
    let look = || {
        let list = server.belfry("list --json").ok().json();
        let rows = list["agents"].as_array().unwrap().iter();
        let rows: Vec<_> =
            rows.map(|row| json!([row["name"], row["state"], row["basis"]])).collect();
        json!([list["monitor"], rows])
    };
    let rows = [
        ["by-screen", "waiting", "screen"],
        ["by-hook", "working", "hook"],
        ["by-file", "idle", "agent-file"],
    ];
    eventually_eq(look, json!(["stopped", rows]));
    assert_eq!(fleet.monitor(), None);
}

#[test]
fn a_polling_look_finds_agents_below_their_shells_without_ps() {
    let fleet = TestFleet::new();
    let server = fleet.server();
    let _agents = ["a", "b", "c", "d", "e"].map(|name| server.mock("claude", name));
    fleet.program("bin/ps", "echo >>~/listings");

    let list = server.belfry("list --json").env("BELFRY_POLL", "1").ok().json();

    assert_eq!(list["agents"].as_array().unwrap().len(), 5);
    assert_eq!(fleet.read("home/listings"), "");
}

#[test]
fn a_name_in_any_script_is_spelled_in_ascii() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for (written, name) in [
        ("café", "cafe"),
        ("cafe\u{301}s", "cafes"),
        ("магазин", "magazin"),
        ("商店", "Shang-Dian"),
        ("🚀 api", "api"),
    ] {
        let _claude = server.mock("claude", written);
        fleet.await_agent(name, json!({"kind": "claude"}));
        fleet.belfry("send").arg(name).arg("hello").ok();
    }
}

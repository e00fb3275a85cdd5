//! Other people's text stays text: in tmux, in shells and on terminals.

use crate::support::*;

const NASTY: &str = r#"#(touch ran) #[fg=red] #S %d $(touch ran) `touch ran` ';" "#;
const ESCAPES: &str = "\x1b]0;title\x07\x1b[31m\u{9b}2J";

#[track_caller]
fn assert_nothing_ran(fleet: &TestFleet) {
    assert_eq!(fleet.command("find").arg(fleet.path("")).words("-name ran").run().stdout, "");
}

#[test]
fn text_in_a_folder_window_session_or_message_is_shown_as_it_is_and_runs_nothing() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let client = tmux.attach();
    let folder = fleet.folder(NASTY);
    let lead = tmux.agent_in("lead --role orchestrator", &folder);
    // A window's name is a format to tmux, so this is how a user would get those characters in.
    tmux.command("set -g @name").arg(NASTY).ok();
    let worker = tmux.window_in("#{@name}", &folder);
    tmux.tmux("rename-session -t main '#{@name}'");

    worker.belfry("notify --type question --summary").arg(NASTY).ok();
    lead.belfry("spawn child -- cat").ok();

    let name = worker.belfry("whoami").ok().line();
    let agent = fleet.await_agent(&name, json!({"state": "waiting", "project": folder}));
    assert_eq!(agent["message"], NASTY.trim());
    assert_eq!(fleet.agent("child")["project"], json!(folder));
    fleet.await_mail("lead", 1);
    assert!(lead.belfry("inbox").ok().stdout.contains(NASTY.trim()));
    assert!(fleet.belfry("show").arg(&name).ok().stdout.contains(NASTY.trim()));
    tmux.tmux("set -g window-status-format ''");
    eventually_shows(|| client.status_line(), &name[..8]);
    assert_nothing_ran(&fleet);
}

#[test]
fn an_id_from_a_file_cannot_style_the_segment_or_run_in_it() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let client = tmux.attach();

    let signal = json!({"agent_id": format!("x#[blink]{NASTY}{ESCAPES}"), "type": "question"});
    fleet.write(fleet.signals().join(format!("{NASTY}.json")), signal.to_string());

    eventually("the signal to be taken", || fleet.signal_files(), Vec::is_empty);
    eventually("the agent", || fleet.agents(), |agents| agents.len() == 1);
    let text = fleet.belfry("segment --format plain").ok().line();
    eventually_shows(|| client.status_line(), &text);
    assert!(!client.raw().contains("\x1b[5m") && !client.raw().contains("]0;title"));
    assert_nothing_ran(&fleet);
}

#[test]
fn no_command_prints_escape_codes_that_came_in_with_some_text() {
    let fleet = TestFleet::new();
    let text = format!("before{ESCAPES}after");
    let project = fleet.folder(&text);
    fleet.write(project.join(format!("runtime/agent_status/agent-{ESCAPES}.status.json")), "{");
    let _watch = fleet.watch(&format!("--project {}", quote(&project)));
    fleet.belfry("register worker --project").arg(&project).ok();
    fleet.belfry("report blocked --agent worker -m").arg(&text).arg("--progress").arg(&text).ok();
    let sent = fleet.belfry("send --json worker").arg(&text).ok().messages();
    fleet.await_warning("status.json");

    let show_mail = format!("messages show {}", sent[0]["id"]);
    let unknown = format!("show {}", quote(&text));
    for line in ["list", "show worker", "messages", &show_mail, "inbox worker", "log", &unknown] {
        let outcome = fleet.belfry(line).run();
        let printed = outcome.stdout + &outcome.stderr;
        assert!(!printed.is_empty(), "{line}");
        assert!(!printed.contains(['\x1b', '\x07', '\u{9b}']), "{line}: {printed:?}");
    }
}

#[test]
fn a_state_folder_with_an_awkward_name_still_hears_bells() {
    let fleet = TestFleet::new();
    let state = fleet.folder(fleet.state()).join(NASTY);
    let tmux = fleet.server();
    tmux.command("set-environment -g BELFRY_HOME").arg(&state).ok();
    let worker = tmux.window("worker");
    // In the foreground, so that it ends with the test: the fleet would not find its lock.
    let _watch = tmux.belfry("watch").env("BELFRY_HOME", &state).spawn();
    eventually_eq(|| worker.belfry("list --json").ok().json()["monitor"].take(), "running");
    worker.belfry("start").ok();
    worker.belfry("register worker").ok();
    tmux.tmux("select-window -t worker ; split-window -t worker cat");
    let _client = tmux.attach();

    // In the window being looked at tmux sets no flag, so only the hook can tell.
    worker.ring();

    eventually_shows(|| worker.belfry("log --json").ok().stdout, r#""bell""#);
    assert_nothing_ran(&fleet);
}

#[test]
fn without_a_utf8_locale_everything_reads_the_same() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let folder = fleet.folder("café\t日本");
    let worker = tmux.open(tmux.command("new-session -d -s séance"), &folder);
    let plain_c = |line: &str| fleet.belfry(line).env("LANG", "C").env("LC_ALL", "C");

    plain_c("start").ok();
    plain_c(&format!("register worker --pane {}", worker.id)).ok();
    plain_c("send '@ADMIN → @worker: naïve ✓'").ok();

    let agents = plain_c("list --json").ok().json()["agents"].take();
    assert!(has(&agents[0], &json!({"location": "séance:0.0", "unread": 1})), "{agents}");
    assert!(agents[0]["project"].as_str().unwrap().ends_with("日本"), "{agents}");
    assert!(plain_c("inbox worker").ok().stdout.contains("naïve ✓"));
}

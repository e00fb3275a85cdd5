//! What scripts rely on in `list`, `show` and `log`, and in every command's exit status.

use crate::support::*;

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn list_json_has_every_documented_field_even_without_a_value() {
    let fleet = TestFleet::new();
    fleet.belfry("report working --agent worker").ok();

    let list = fleet.list();

    assert!(has(&list, &json!({"version": 1, "monitor": "stopped", "warnings": []})), "{list}");
    let agent = &list["agents"][0];
    let documented = "id name kind title state reason basis request message since updated progress \
                      bell silent stale unread server pane window location project role orchestrator";
    let missing: Vec<_> = documented.split(' ').filter(|key| !keys(agent).contains(key)).collect();
    assert!(missing.is_empty(), "{missing:?}");
    for time in ["since", "updated"].map(|key| agent[key].as_str().unwrap()) {
        assert!(
            time.ends_with('Z') && chrono::DateTime::parse_from_rfc3339(time).is_ok(),
            "{time}"
        );
    }
}

#[test]
fn status_and_no_command_at_all_are_list() {
    let fleet = TestFleet::new();
    fleet.belfry("report blocked --agent worker -m 'Which port?'").ok();

    for line in ["list", "status", ""] {
        let table = fleet.belfry(line).ok().stdout;
        let row = table.lines().find(|row| row.contains("worker")).unwrap();
        assert!(row.contains("waiting") && row.contains("Which port?"), "{table}");
        assert!(!table.contains('\x1b'), "{table:?}");
    }
}

#[test]
fn list_filters_by_project_and_by_team() {
    let fleet = TestFleet::new();
    fleet.folder("home/shop");
    fleet.folder("home/blog");
    fleet.belfry("register lead --role orchestrator --project shop").ok();
    fleet.belfry("register cart --orchestrator lead --project blog").ok();
    fleet.belfry("register feed --project blog").ok();
    let names = |filter| {
        let list = fleet.belfry("list --json").words(filter).ok().json();
        let mut names = column(list["agents"].as_array().unwrap(), "name");
        names.sort();
        names
    };

    assert_eq!(names("--project blog"), ["cart", "feed"]);
    assert_eq!(names("--team lead"), ["cart", "lead"]);
}

#[test]
fn without_a_monitor_list_looks_at_tmux_itself() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let worker = tmux.agent("worker");

    assert_eq!(fleet.agent("worker")["pane"], worker.id);
    worker.exit(0);

    fleet.await_agent("worker", json!({"state": "exited"}));
    assert_eq!(fleet.monitor(), None);
}

#[test]
fn show_names_the_evidence_and_suggests_a_name_for_a_typo() {
    let fleet = TestFleet::new();
    fleet.belfry("report working --agent reviewer").ok();

    let shown = fleet.belfry("show reviewer --json").ok().json();
    let typo = fleet.belfry("show reviwer").exits(1);

    assert_eq!(shown["agent"]["basis"], "status-file");
    assert_eq!(shown["evidence"][0]["basis"], "status-file");
    assert!(typo.stderr.contains("hint: did you mean \"reviewer\"?"), "{typo:?}");
    assert_eq!(typo.stdout, "");
}

#[test]
fn the_log_has_transitions_signals_and_mail_and_can_be_filtered_and_followed() {
    let fleet = TestFleet::new();
    let _watch = fleet.watch("");
    fleet.belfry("report working --agent worker").ok();
    fleet.belfry("report idle --agent bystander").ok();
    let follow = fleet.belfry("log --follow --json").spawn();
    eventually_shows(|| follow.stdout(), "bystander");

    fleet.belfry("notify --completion --agent worker --summary 'all green'").ok();

    eventually_shows(|| follow.stdout(), "\"done\"");
    eventually_shows(|| json!(fleet.journal()).to_string(), "COMPLETE");
    let workers = fleet.belfry("log worker --since 1h").ok().stdout;
    assert!(workers.contains("working") && workers.contains("done"), "{workers}");
    assert!(!workers.contains("bystander"), "{workers}");
}

#[test]
fn wrong_usage_exits_2_and_a_closed_pipe_is_no_error() {
    let fleet = TestFleet::new();
    let many: Vec<_> =
        (0..3000).map(|n| json!({"id": format!("a{n}"), "status": "idle"})).collect();
    fleet.write("home/many.json", json!({"agents": many}).to_string());
    fleet.settings("status_files = ['~/many.json']");

    for line in ["frobnicate", "list --bogus", "send", "notify --type party --agent a"] {
        assert_ne!(fleet.belfry(line).exits(2).stderr, "");
    }
    let piped = fleet.sh(r#"{ belfry list --json; echo "$?" >&2; } | head -c 1"#).ok();
    assert_eq!((piped.stdout.as_str(), piped.stderr.as_str()), ("{", "0\n"));
}

#[test]
fn a_shell_completes_the_words_that_an_argument_takes() {
    let fleet = TestFleet::new();
    let complete = r#"eval "$(belfry completions bash)"; COMP_WORDS=(belfry "$@") COMP_CWORD=$#
        _belfry belfry "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[@]}""#;
    for (line, word) in [
        ("report wo", "working"),
        ("hook ge", "gemini"),
        ("wait --until at", "attention"),
        ("send --priority u", "urgent"),
        ("notify --type q", "question"),
    ] {
        let bash = fleet.command("bash").arg("-c").arg(complete).arg("bash");
        assert_eq!(bash.words(line).ok().line(), word);
    }
}

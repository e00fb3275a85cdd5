//! What the installed belfry offers to scripts, one fact to a line, so that versions compare.

use std::collections::BTreeSet;

use regex_lite::Regex;

use crate::support::*;

type Facts = BTreeSet<String>;

/// Every command, argument, flag and listed value in the help.
pub fn commands(fleet: &TestFleet) -> Facts {
    let entry =
        Regex::new(r"^ {2,6}(?:(-\w), )?(--[\w-]+|[<\[][A-Z_]+[>\]]|[a-z-]+)( <)?").unwrap();
    let values = Regex::new(r"\[possible values: (.*?)\]").unwrap();
    let (mut facts, mut pending) = (Facts::new(), vec!["belfry".to_owned()]);
    while let Some(command) = pending.pop() {
        // An entry that is wrapped goes back onto one line.
        let help = fleet.sh(&format!("{command} -h")).ok().stdout.replace("\n        ", " ");
        let help = Regex::new(r"(\S) +").unwrap().replace_all(&help, "$1 ").into_owned();
        let (mut section, mut arguments) = ("", 0);
        for line in help.lines() {
            if let Some(usage) = line.strip_prefix("Usage: ") {
                facts.insert(format!("{command} requires {}", usage.matches(" <").count()));
            } else if line.ends_with(':') {
                section = line;
            }
            let Some(found) = entry.captures(line) else { continue };
            let name = match section {
                "Commands:" if &found[2] != "help" => {
                    pending.push(format!("{command} {}", &found[2]));
                    continue;
                }
                "Arguments:" => {
                    arguments += 1;
                    format!("argument {arguments}")
                }
                "Options:" => format!("{}{}", &found[2], found.get(3).map_or("", |_| " VALUE")),
                _ => continue,
            };
            facts.insert(format!("{command} {name}"));
            facts.extend(found.get(1).map(|short| format!("{command} {name}: {}", short.as_str())));
            if let Some(listed) = values.captures(line) {
                facts.extend(
                    listed[1].split(", ").map(|value| format!("{command} {name}: {value}")),
                );
            }
        }
    }
    facts
}

/// Every field, and the type of each that has a value, in the JSON of a small team at work.
pub fn fields(fleet: &TestFleet) -> Facts {
    fleet.settings("alerts.command = ['sh', '-c', 'cat >$$ && mv $$ $BELFRY_EVENT_STATE.json']");
    let server = fleet.server().with_belfry();
    let _panes = start_team(fleet, &server);
    let id = |body| fleet.message(body)["id"].as_str().unwrap().to_owned();
    let mut facts = Facts::new();

    let screen = fixture("screens/claude/approve-1-01-dialog.ansi");
    let envelope = "@lead → @scout [PLAN]: next";
    for (line, input) in [
        ("list --all --json", ""),
        ("show builder --json", ""),
        ("wait builder --until waiting --json", ""),
        ("health --json", ""),
        ("doctor --json", ""),
        ("send scout --json --from lead --topic PLAN -", "first"),
        ("route --json", envelope),
        ("route --dry-run --json", envelope),
        ("inbox scout --json", ""),
        ("messages --json", ""),
        ("messages release --json", ""),
        ("rules test claude --json", &screen),
        ("url claim https://example.org/a --agent scout", ""),
        ("url register https://example.org/b --agent scout --local b.html --tokens 5", ""),
        ("url check https://example.org/b", ""),
        ("url list", ""),
        ("finding add --agent scout --topic tides --summary high --source b --quality 7", ""),
        ("finding list", ""),
    ] {
        let label = line.split(" --").next().unwrap().split(" http").next().unwrap();
        // `doctor` fails, since nothing is set up.
        describe(&mut facts, &format!("{label}: "), &fleet.belfry(line).stdin(input).run().json());
    }

    let asking = fleet.belfry("send scout port? --from lead --wait answered --json").spawn();
    fleet.await_mail("scout", 1);
    fleet.belfry("send lead 8080 --from scout --reply-to").arg(id("port?")).ok();
    describe(&mut facts, "send --wait: ", &asking.finish().json());
    fleet.belfry("send scout mistake").ok();
    for action in ["show", "cancel"] {
        let printed = fleet.belfry("messages").arg(action).arg(id("mistake")).arg("--json").ok();
        describe(&mut facts, &format!("messages {action}: "), &printed.json());
    }

    for event in ["transition", "mail", "signal", "bell", "typing"] {
        let is_it = |entry: &Value| entry["event"] == event;
        let journal = eventually(event, || fleet.journal(), |all| all.iter().any(is_it));
        for entry in journal.iter().filter(|entry| is_it(entry)) {
            describe(&mut facts, &format!("log {event}: "), entry);
        }
    }
    fleet.belfry("report error --agent scout -m broke").ok();
    let alert = eventually_shows(|| fleet.read("home/error.json"), "broke");
    describe(&mut facts, "alerts.command: ", &alert.parse().unwrap());
    facts
}

/// Gives most fields a value, and the journal every kind of entry.
fn start_team<'a>(fleet: &TestFleet, server: &Server<'a>) -> (Pane<'a>, Peer<'a>) {
    let lead = server.agent("lead --role orchestrator");
    lead.ring();
    fleet.await_agent("lead", json!({"bell": 1}));
    fleet.belfry("type lead hello --force").run();

    let builder = server.member("claude", "builder --orchestrator lead");
    builder.prompt("Release it");
    builder
        .hook("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    fleet.await_agent("builder", json!({"state": "waiting"}));
    fleet.belfry("send builder wait").ok();
    fleet.await_held("wait", "");

    fleet
        .belfry("report working --agent scout -m reading --progress 3/8 --findings 4")
        .words("--quality 7.5")
        .ok();
    fleet.belfry("notify --completion --agent tester --summary passed").ok();
    fleet.await_agent("tester", json!({"state": "done"}));

    let stray = json!({"hook_event_name": "UserPromptSubmit", "session_id": "x", "cwd": "/"});
    fleet.belfry("hook codex").stdin(stray.to_string()).ok();
    eventually("an unbound conversation", || fleet.list(), |list| list["unbound"][0].is_object());
    (lead, builder)
}

fn describe(facts: &mut Facts, path: &str, value: &Value) {
    facts.insert(path.trim_end().to_owned());
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| describe(facts, &format!("{path}[]"), item));
            "array"
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, item)| describe(facts, &format!("{path}.{key}"), item));
            "object"
        }
    };
    facts.insert(format!("{} {kind}", path.trim_end()));
}

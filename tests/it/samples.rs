//! The sample files through the binary: in several time zones, and as other tools save them.
//!
//! The samples are read at 20:00Z on 15 January 2026, in UTC-8. belfry has only the real clock,
//! so each test first moves every time in a sample forward by the same amount.

use chrono::{DateTime, NaiveDateTime, SubsecRound, TimeDelta, Utc};
use regex_lite::{Captures, Regex};

use crate::support::*;

/// Each with its minutes east of UTC.
const ZONES: [(&str, i64); 4] = [("PST8", -480), ("UTC0", 0), ("NPT-5:45", 345), ("LINT-14", 840)];

struct Moment {
    now: DateTime<Utc>,
    zone: (&'static str, i64),
}

impl Moment {
    fn in_each_zone() -> impl Iterator<Item = Self> {
        ZONES.into_iter().map(|zone| Self { now: Utc::now().trunc_subsecs(0), zone })
    }

    /// The sample as it would have been written just now, in this zone.
    fn sample(&self, name: &str) -> String {
        let shift = self.now - "2026-01-15T20:00:00Z".parse::<DateTime<Utc>>().unwrap();
        let time =
            r#"(utc": ")?(2026-\d\d-\d\d([T ])\d\d:\d\d:\d\d)([.\d]*"?)|17684\d{5}|17685\d{5}"#;
        let moved = |found: &Captures| {
            let Some(stated) = found.get(2) else {
                return (found[0].parse::<i64>().unwrap() + shift.num_seconds()).to_string();
            };
            let (key, format) =
                (found.get(1).map_or("", |key| key.as_str()), format!("%F{}%T", &found[3]));
            let is_local = key.is_empty() && found[4].ends_with('"');
            let east = TimeDelta::minutes(if is_local { self.zone.1 + 480 } else { 0 });
            let moved =
                NaiveDateTime::parse_from_str(stated.as_str(), &format).unwrap() + shift + east;
            format!("{key}{}{}", moved.format(&format), &found[4])
        };
        Regex::new(time).unwrap().replace_all(&fixture(&format!("cases/{name}")), moved).into()
    }

    /// Each agent as `name state seconds-old`. What is dated by its file is 0 seconds old.
    fn readings(&self, answer: &Value) -> String {
        let reading = |row: &Value| {
            let updated: DateTime<Utc> = row["updated"].as_str().unwrap().parse().unwrap();
            // File times come from a coarser clock, which may still be in the second before.
            let age = Some((self.now - updated).num_seconds()).filter(|&age| age > 1).unwrap_or(0);
            format!("{} {} {age}", row["name"], row["state"]).replace('"', "")
        };
        let mut all: Vec<_> = answer["agents"].as_array().unwrap().iter().map(reading).collect();
        all.sort();
        all.join(", ")
    }
}

#[test]
fn every_status_sample_gives_its_reading_in_every_zone() {
    let unreadable = ["merge conflict markers", "expected `,`", "unrecognised shape"].map(Some);
    let documented = "checker error 1200, cites working 1800, scout-papers done 10800, \
                      scout-web working 120, tables stalled 2100";
    let samples = [
        ("status/agent-1.status.json", "agent-1 working 180", None),
        ("status/agent-2.status.json", "agent-2 idle 0", None),
        ("status/agent-4.status.json", "agent-4 error 1800", None),
        ("status/Agent-5/status.json", "Agent-5 stalled 3000", None),
        ("status/Agent-7/status.json", "Agent-7 unknown 0", unreadable[0]),
        ("status/Agent-8/status.json", "Agent-8 working 0", None),
        ("status/Agent-9/status.json", "Agent-9 unknown 0", unreadable[1]),
        ("status/solo/agent_status.json", "solo idle 0", None),
        ("aggregate/array-documented.json", documented, None),
        (
            "aggregate/map-from-script.json",
            "checker error 900, scout-papers done 3600, scout-web working 230",
            None,
        ),
        (
            "aggregate/map-epoch.json",
            "backup.sh idle 300, lint.sh working 60, mail.sh offline 17200, sync.sh restoring 10",
            None,
        ),
        (
            "aggregate/task-board.json",
            "cursor_1 working 300, cursor_2 idle 0, cursor_3 working 0",
            None,
        ),
        ("aggregate/map-of-words.json", "Agent-1 idle 60, Agent-2 idle 60", None),
        ("aggregate/not-agents.json", "", unreadable[2]),
    ];
    let fleet = TestFleet::new();
    // One sample stands exactly at the limit of 30 minutes, and the real clock runs on.
    fleet.settings("stall = \"34m\"");
    for moment in Moment::in_each_zone() {
        for (name, expected, fault) in samples {
            let path = fleet.write(name, moment.sample(name));
            let health =
                fleet.belfry("health --json").arg(path).env("TZ", moment.zone.0).run().json();
            assert_eq!(moment.readings(&health), expected, "{name} in {:?}", moment.zone);
            let warning = health["warnings"][0].as_str();
            assert_eq!(warning.is_some(), fault.is_some(), "{health}");
            assert!(warning.unwrap_or_default().contains(fault.unwrap_or_default()), "{health}");
            assert!(expected != documented || health["verdict"] == "degraded");
        }
    }
}

#[test]
fn the_signal_registry_and_beads_samples_give_their_readings_in_every_zone() {
    for moment in Moment::in_each_zone() {
        let fleet = TestFleet::new();
        let project = fleet.folder("home/lantern");
        let list = || fleet.belfry("list --all --json").env("TZ", moment.zone.0).ok().json();
        let registry = "home/.orch/agent-registry.json";

        let exports =
            ["2025", "v1", "torn"].map(|n| moment.sample(&format!("beads/issues-{n}.jsonl")));
        fleet.write(project.join(".beads/issues.jsonl"), exports.concat());
        let worker = |id| {
            json!({"id": id, "beads_id": format!("lantern-{id}"), "status": "active",
                   "project_dir": project, "spawned_at": moment.now - TimeDelta::days(1)})
        };
        let workers = ["k2p", "7qd", "7qd.1", "zz9", "x81aa", "p02zz", "b1", "b2"].map(worker);
        fleet.write(registry, json!({"agents": workers}).to_string());
        fleet.settings("stall = \"2h\"");
        assert_eq!(
            moment.readings(&list()),
            "7qd unknown 86400, 7qd.1 unknown 86400, b1 working 3000, b2 unknown 86400, \
             k2p done 1200, p02zz waiting 3000, x81aa waiting 2400, zz9 unknown 86400"
        );

        fleet.write(registry, moment.sample("registry/python-current.json"));
        let of_registry = moment.readings(&list());
        assert!(of_registry.contains("inv-slow-start-15jan done 6260"), "{of_registry}");
        for name in [
            "feat-csv-export-15jan.json",
            "fix-login-14jan.json",
            "oc-feat-dark-theme-15jan.complete",
        ] {
            fleet.write(fleet.signals().join(name), moment.sample(&format!("signals/{name}")));
        }
        eventually_eq(
            || moment.readings(&list()),
            "feat-csv-export-15jan done 48, fix-login-14jan done 120, \
             inv-slow-start-15jan done 6260, oc-feat-dark-theme-15jan done 0",
        );
    }
}

/// A text as Notepad, PowerShell and old editors save it.
fn resaved(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    vec![
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.trim_end().into(),
        format!("\n{}\n\n", text.replace('\n', " \t\n")).into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into(),
    ]
}

/// Checks that every way of saving gives `expected`, and that a code page is refused by name.
#[track_caller]
fn assert_reads(text: &str, expected: &str, read: impl Fn(&TestFleet, &[u8]) -> String) {
    for bytes in resaved(text).into_iter().chain([text.into()]) {
        assert_eq!(read(&TestFleet::new(), &bytes), expected, "{}", bytes.escape_ascii());
    }
    let latin1: Vec<_> = text.chars().map(|c| u8::try_from(c).unwrap()).collect();
    let refusal = read(&TestFleet::new(), &latin1);
    assert!(refusal.contains("is not UTF-8 (byte 0xE9 at line"), "{refusal}");
}

/// What the first agent is and says, or else what is wrong.
fn first_agent(answer: &Value) -> String {
    let row = &answer["agents"][0];
    let seen = || format!("{} {} {}", row["name"], row["state"], row["message"]).replace('"', "");
    answer["warnings"][0].as_str().map_or_else(seen, Into::into)
}

#[test]
fn a_status_file_and_a_many_agent_file_read_the_same_however_they_are_saved() {
    let record = "{\n  \"Agent ID\": \"scout\",\n  \"status\": \"idle\",\n  \"STATUS\": \"Blocked\",\n  \
                  \"message\": \"caf\u{e9}\"\n}\n";
    for text in [record.into(), format!("{{\"agents\": [\n{record}]}}\n")] {
        assert_reads(&text, "scout waiting café", |fleet, bytes| {
            first_agent(
                &fleet.belfry("health --json").arg(fleet.write("a.json", bytes)).ok().json(),
            )
        });
    }
}

#[test]
fn a_signal_reads_the_same_however_it_is_saved() {
    let text = "{\n  \"agent_id\": \"scout\",\n  \"summary\": \"caf\u{e9}\"\n}\n";
    assert_reads(text, "scout done café", |fleet, bytes| {
        fleet.write(fleet.signals().join("a.json"), bytes);
        let is_whole = |seen: &String| !seen.starts_with("null");
        eventually("the signal", || first_agent(&fleet.list()), is_whole)
    });
}

#[test]
fn a_message_file_reads_the_same_however_it_is_saved() {
    let text = "@a -> @b [STATUS]!: caf\u{e9}\n@b -> @a: thanks\n";
    assert_reads(text, "urgent normal café thanks", |fleet, bytes| {
        let routed = fleet.belfry("route --dry-run --json").arg(fleet.write("a.txt", bytes)).run();
        if routed.status != 0 {
            return routed.stderr;
        }
        let mail = routed.json()["messages"].as_array().unwrap().clone();
        [column(&mail, "priority"), column(&mail, "body")].concat().join(" ")
    });
}

#[test]
fn an_agent_kind_reads_the_same_however_it_is_saved() {
    let text = "[[screen.rule]]\nname = 'x'\nstate = 'working'\nwhen.screen = 'caf\u{e9}'\n";
    assert_reads(text, "working", |fleet, bytes| {
        fleet.write("home/.config/belfry/agents/scribe.toml", bytes);
        let read = fleet.belfry("rules test scribe --json").stdin("caf\u{e9}\n").run();
        if read.status == 0 { read.json()["state"].as_str().unwrap().into() } else { read.stderr }
    });
}

#[test]
fn a_time_as_windows_writes_it_is_read_or_named_as_ambiguous() {
    let fleet = TestFleet::new();
    let health = |time: &str| {
        let team = json!({"agents": {"scout": {"status": "done", "updated": time}}});
        fleet.belfry("health --json").arg(fleet.write("a.json", team.to_string())).ok().json()
    };
    for time in ["1/15/2026 11:57:00 AM", "15.01.2026 11:57", "/Date(1768507020000)/"] {
        assert_eq!(health(time)["agents"][0]["updated"], "2026-01-15T19:57:00Z", "{time}");
    }
    let warning = first_agent(&health("01/02/2026 11:57"));
    assert!(warning.contains("the time of scout, \"01/02/2026 11:57\", is ambiguous"), "{warning}");
}

#[test]
fn numbers_in_quotes_are_numbers() {
    let fleet = TestFleet::new();
    let record = json!({"status": "busy", "progress": "40", "findings": "6", "quality": "7.5"});
    let health = fleet.belfry("health --json").arg(fleet.write("a.json", record.to_string())).ok();
    let expected = json!({"progress": "40%", "findings": 6, "quality": 7.5});
    assert!(has(&health.json()["agents"][0], &expected), "{health:?}");
}

#[test]
fn a_number_that_could_be_read_in_two_ways_is_named_and_left_out() {
    let fleet = TestFleet::new();
    let health = |key: &str, value: &str| {
        let record = json!({"id": "scout", "status": "busy", key: value}).to_string();
        fleet.belfry("health --json").arg(fleet.write("a.json", record)).ok().json()
    };
    for (key, value) in [("quality", "7,5"), ("quality", "4/5"), ("findings", "1,200")] {
        let answer = health(key, value);
        let cause = format!("the {key} of scout, \"{value}\", is not a plain number");
        assert!(first_agent(&answer).ends_with(&cause) && answer[key].is_null(), "{answer}");
    }
    assert_eq!(health("quality", "8.5/10")["quality"], 8.5);
    assert_eq!(health("quality", "n/a")["warnings"], json!([]));
}

#[test]
fn colour_codes_and_full_width_letters_hide_no_status_and_no_envelope() {
    let fleet = TestFleet::new();
    let green = |text: &str| format!("\x1b[1;32m{text}\x1b[0m");
    for word in [green("done"), "ＤＯＮＥ".into()] {
        let record = json!({"id": green("scout"), "status": word, "message": green("all good")});
        let path = fleet.write("a.json", record.to_string());
        let health = fleet.belfry("health --json").arg(path).ok().json();
        assert_eq!(first_agent(&health), "scout done all good");
    }
    let routed = fleet.belfry("route --dry-run --json").stdin(green("@a -> @b: all good")).ok();
    assert_eq!(routed.json()["messages"][0]["body"], "all good");
}

#[test]
fn the_settings_read_the_same_however_they_are_saved() {
    assert_reads(
        "stall = \"1m\"\n# caf\u{e9}\n[mail]\nhop_limit = 3\n",
        "stalled",
        |fleet, bytes| {
            fleet.write("home/.config/belfry/config.toml", bytes);
            let status =
                fleet.write("a.json", json!({"status": "busy", "updated": ago(2)}).to_string());
            let health = fleet.belfry("health --json").arg(status).run();
            if health.status == 1 {
                return health.stderr;
            }
            health.json()["agents"][0]["state"].as_str().unwrap().into()
        },
    );
}

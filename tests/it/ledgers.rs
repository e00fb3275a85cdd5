//! The URL manifest and the findings registry, also with many agents at them at once.

use std::collections::BTreeSet;

use rustix::process::Signal;

use crate::support::*;

const MANIFEST: &str = "home/data/url_manifest.json";
const FINDINGS: &str = "home/research_notes/findings_registry.json";

#[track_caller]
fn parsed(fleet: &TestFleet, path: &str) -> Value {
    serde_json::from_str(&fleet.read(path)).unwrap()
}

#[track_caller]
fn assert_has(value: Value, fields: Value) {
    assert!(has(&value, &fields), "{value:#} lacks some of {fields:#}");
}

#[test]
fn a_url_is_unknown_then_claimed_then_cached() {
    let fleet = TestFleet::new();
    let url = |line: &str| fleet.belfry("url").words(line).ok().json();
    let nothing = json!({"cached": false, "local_path": null, "fetched_by": null, "tokens": null});
    assert_has(url("check https://example.com/a"), nothing);
    assert_eq!(url("list")["urls"], json!([]));
    assert!(!fleet.path("home/data").exists(), "reading creates nothing");

    assert_has(url("claim https://example.com/a --agent scout"), json!({"claimed": true}));
    let held = json!({"claimed": false, "cached": false, "claimed_by": "scout"});
    assert_has(url("claim https://example.com/a/#top --agent other"), held);
    assert_eq!(parsed(&fleet, MANIFEST)["urls"], json!({}), "a claim is no fetch");

    url("register https://example.com/a --local raw/a.html --agent scout --tokens 1200");
    let cached =
        json!({"cached": true, "local_path": "raw/a.html", "fetched_by": "scout", "tokens": 1200});
    assert_has(url("check https://example.com/a?"), cached.clone());
    assert_has(url("list")["urls"][0].take(), cached);
    assert_has(url("claim https://example.com/a"), json!({"claimed": false, "cached": true}));
    let file = parsed(&fleet, MANIFEST);
    assert_eq!(Vec::from_iter(file.as_object().unwrap().keys()), ["urls", "created", "updated"]);
    let entry = json!({"hash": "cd69b81ea00c", "local_raw": "raw/a.html", "local_processed": null});
    assert_has(file["urls"]["https://example.com/a"].clone(), entry);
    assert!(!fleet.state().exists());
}

#[test]
fn a_claim_runs_out_after_the_stall_limit() {
    let fleet = TestFleet::new();
    fleet.settings("stall = \"50ms\"");
    let claim = || fleet.belfry("url claim https://example.com").ok().json()["claimed"].take();
    assert_eq!(claim(), true);
    eventually_eq(claim, true);
}

#[test]
fn the_sample_manifests_read_as_stated_in_any_zone_and_keep_their_fields() {
    let fleet = TestFleet::new();
    fleet.write(MANIFEST, fixture("cases/manifest/url_manifest-v1.json"));
    let check = |url: &str| fleet.belfry("url check").arg(url);
    for (zone, time) in [("PST8", "19:10"), ("UTC0", "11:10"), ("NPT-5:45", "05:25")] {
        let expected = json!({
            "local_path": "RESEARCH/tides/data/processed/spring_cleaned.md", "fetched_by": null,
            "timestamp": format!("2026-01-15T{time}:00Z"), "tokens": null,
        });
        assert_has(check("https://example.org/Tides/Spring").env("TZ", zone).ok().json(), expected);
    }
    let same = check("https://example.net/report?ID=Ab7").ok();
    let raw = json!({"local_path": "RESEARCH/tides/data/raw/report.pdf", "differs": false});
    assert_has(same.json(), raw);
    assert_eq!(same.stderr, "");
    let other = check("https://example.net/report?id=ab7").ok();
    assert_has(other.json(), json!({"differs": true, "url": "https://example.net/report?ID=Ab7"}));
    assert!(other.stderr.contains("may be another page"), "{other:?}");

    let of_topic = "home/RESEARCH/tides/url_manifest.json";
    fleet.write(of_topic, fixture("cases/manifest/url_manifest-v2.json"));
    fleet.belfry("url register https://example.com --local new.html --topic tides").ok();
    let file = parsed(&fleet, of_topic);
    let entry = json!({"topics_used": ["tides"], "local_raw": "new.html"});
    assert_has(file["urls"]["https://example.com"].clone(), entry);
    assert_eq!(file["created"], "2026-01-15T11:20:00.100100");
    assert!(!file["updated"].as_str().unwrap().ends_with('Z'), "times keep their spelling");
}

#[test]
fn a_ledger_is_found_from_anywhere_in_its_checkout_and_names_the_calling_agent() {
    let fleet = TestFleet::new();
    let (top, deep) = (fleet.folder("home/shop"), fleet.folder("home/shop/src/deep"));
    fleet.folder("home/shop/.git");
    fleet.belfry("url register a.example --local a").current_dir(&top).ok();
    let register = fleet.belfry("url register b.example --local b").env("BELFRY_AGENT", "scout");
    register.current_dir(deep).ok();
    let listed = fleet.belfry("url list --file shop/data/url_manifest.json").ok().json();
    assert_eq!(column(listed["urls"].as_array().unwrap(), "fetched_by"), ["ADMIN", "scout"]);
}

#[test]
fn wrong_usage_is_refused_before_anything_is_written() {
    let fleet = TestFleet::new();
    for line in [
        "url claim ' '",
        "url claim a.example --topic ../elsewhere",
        "url register a.example --local ''",
        "finding add --topic t --summary ' '",
        "finding add --topic t --summary s --quality high",
    ] {
        fleet.belfry(line).exits(2);
    }
    assert_eq!(fleet.home().read_dir().unwrap().count(), 0);
}

#[test]
fn a_file_that_is_broken_or_something_else_is_named_and_left_alone() {
    let fleet = TestFleet::new();
    for (content, cause) in [
        ("{\"urls\": {", "is cut short"),
        ("[1]", "unrecognised shape"),
        ("{\"name\": \"a package\"}", "unrecognised shape"),
        ("{\"urls\": [], \"findings\": {}}", "unrecognised shape"),
    ] {
        fleet.write("home/ledger.json", content);
        for line in ["url check a", "url register a --local a", "finding add --topic t --summary s"]
        {
            let error = fleet.belfry(line).words("--file ledger.json").exits(1).stderr;
            assert!(error.contains("ledger.json: ") && error.contains(cause), "{error}");
        }
        assert_eq!(fleet.read("home/ledger.json"), content);
    }
}

#[test]
fn a_finding_is_added_once_and_linked_both_ways_to_those_like_it() {
    let fleet = TestFleet::new();
    let sample = fixture("cases/manifest/findings_registry.json");
    fleet.write(FINDINGS, sample.replace("\"sources\"", "\"checked\": true, \"sources\""));
    let add = |line: &str| fleet.belfry("finding add --agent checker").words(line);
    let list = |line: &str| fleet.belfry("finding list").words(line).ok().json()["findings"].take();
    assert_has(list("")[0].take(), json!({"quality_score": 7.5, "related_to": []}));
    assert_has(list("")[1].take(), json!({"quality_score": 8.0, "related_to": ["finding-001"]}));

    let before = fleet.read(FINDINGS);
    let again = add("--topic 'Tidal Range' --summary 'harbour gauge shows 4.1 m at springs.'");
    let existing = json!({"id": "finding-001", "agent": "scout-web", "duplicate": true});
    assert_has(again.ok().json(), existing);
    assert_eq!(fleet.read(FINDINGS), before);

    let disputed = add("--topic 'tidal range' --summary 'Harbour gauge shows 4.4 m' --source s7");
    let linked = json!({"id": "finding-003", "related_to": ["finding-001"], "sources": ["s7"]});
    assert_has(disputed.ok().json(), linked);
    let elsewhere = add("--topic ferries --summary - --related finding-002");
    let named = json!({"id": "finding-004", "related_to": ["finding-002"], "duplicate": false});
    assert_has(elsewhere.stdin("Harbour gauge shows 4.4 m\r\n").ok().json(), named);
    let file = parsed(&fleet, FINDINGS)["findings"].take();
    assert_has(file[0].clone(), json!({"related_to": ["finding-003"], "checked": true}));
    assert_eq!(file[1]["related_to"], json!(["finding-001", "finding-004"]));
    assert_eq!(column(list("--topic FERRIES").as_array().unwrap(), "id"), ["finding-004"]);

    let error = add("--topic t --summary s --related finding-9").exits(1).stderr;
    assert!(error.contains("has no finding \"finding-9\""), "{error}");
}

#[test]
fn of_fifty_claims_at_once_exactly_one_wins() {
    let fleet = TestFleet::new();
    // Half of them share a name, as copies of one script do.
    let claim = |n| format!("url claim https://example.com/page#{n} --agent scout-{}", n % 25);
    let claims: Vec<_> = (0..50).map(|n| fleet.belfry(&claim(n)).spawn()).collect();
    let answers: Vec<_> = claims.into_iter().map(|claim| claim.finish().json()).collect();
    assert_eq!(answers.iter().filter(|answer| answer["claimed"] == true).count(), 1);
    assert_eq!(BTreeSet::from_iter(column(&answers, "claimed_by")).len(), 1);
}

#[test]
fn with_fifty_writers_of_which_some_are_killed_every_acknowledged_entry_is_kept() {
    // Every fifth writer never finishes, so that it is at work whenever it is killed.
    const WRITER: &str = r#"
        round=0
        while [ "$round" -lt 2 ] || [ $(($1 % 5)) -eq 0 ]; do
            round=$((round + 1))
            belfry url register "https://example.com/$1/$round" --local "$1-$round" >/dev/null || exit
            echo "$1-$round"
            belfry finding add --topic "t$1" --summary "saw $1-$round" >/dev/null || exit
            echo "saw $1-$round"
        done
    "#;
    let fleet = TestFleet::new();
    let writers = (0..50).map(|n| (n, fleet.sh(WRITER).arg(n.to_string()).spawn()));
    let (doomed, spared): (Vec<_>, Vec<_>) = writers.partition(|(n, _)| n % 5 == 0);
    let mut acknowledged = String::new();
    for (index, (_, writer)) in doomed.into_iter().enumerate() {
        let progress = || fleet.read(MANIFEST).matches("local_raw").count();
        eventually("more entries", progress, |&count| count > index * 7);
        writer.process().signal_group(Signal::KILL);
        acknowledged += &writer.finish().stdout;
    }
    // Together they can take longer than one wait may, on a slow disk.
    let lines = || spared.iter().map(|(_, writer)| writer.stdout().lines().count()).sum::<usize>();
    for least in (0..spared.len() * 4).step_by(10) {
        eventually("more entries", lines, |&count| count >= least);
    }
    for (_, writer) in spared {
        let outcome = writer.finish();
        assert_eq!(outcome.stdout.lines().count(), 4, "{outcome:?}");
        acknowledged += &outcome.stdout;
    }

    let urls =
        Vec::from_iter(parsed(&fleet, MANIFEST)["urls"].as_object().unwrap().values().cloned());
    let findings = parsed(&fleet, FINDINGS)["findings"].as_array().unwrap().clone();
    let kept = [column(&urls, "local_raw"), column(&findings, "summary")].concat();
    let lost: Vec<_> =
        acknowledged.lines().filter(|line| !kept.iter().any(|k| k == line)).collect();
    assert_eq!(lost, [""; 0]);
    let ids = (1..=findings.len()).map(|number| format!("finding-{number:03}"));
    assert_eq!(column(&findings, "id"), Vec::from_iter(ids));
}

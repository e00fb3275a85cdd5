//! Ten times the usual number of agents, a long history, and a long run.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::thread::sleep;

use serde_json::json;

use crate::meter::{self, eventually, resident_megabytes};
use crate::rig::{COOLING, Rig, Tool};
use crate::{agent, report};

pub fn thousand() {
    let mut rig = Rig::bare(1000);
    let captures = rig.text("tmux list-panes -a -F #{pane_id}").replace('%', "capture-pane -pet %");
    fs::write(rig.home().join("captures"), captures).unwrap();
    let [capture, scan] = meter::race(7, |turn| match turn {
        0 => rig.time("tmux source-file ../captures"),
        _ => {
            let time = rig.time("belfry list --json");
            fs::remove_dir_all(rig.home().join("state")).unwrap();
            time
        }
    });
    assert_eq!(rig.count("idle"), 1000);
    report::time("First scan of 1,000 panes", scan, ("one batched capture", capture), Some(2.5));

    rig.install(Tool::Belfry);
    sleep(COOLING);
    let lines = ["/bin/true", "belfry segment", "belfry list --json"];
    let [floor, segment, list] = meter::race(300, |turn| rig.time(lines[turn]));
    let floor = ("`/bin/true`", floor);
    report::time("`segment` at 1,000 agents", segment, floor, Some(3.0));
    report::time("`list --json` at 1,000 agents", list, floor, Some(15.0));
    let [list, frame] = meter::race(50, |turn| match turn {
        0 => rig.time("belfry list"),
        _ => rig.first_frame(),
    });
    report::time("Dashboard's first frame at 1,000 agents", frame, ("`list`", list), Some(3.0));
    let memory = resident_megabytes(rig.monitor());
    report::amount("Monitor's memory at 1,000 agents", memory, " MB", Some(25.0));
}

pub fn memory() {
    let rig = Rig::new(Tool::Belfry, 100);
    let events = ["UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop"];
    let after = |count: usize| {
        (0..count).for_each(|index| _ = rig.hook(index / 5 % 100, events[index % 5]));
        sleep(COOLING);
        resident_megabytes(rig.monitor())
    };
    let (early, late) = (after(1000), after(100_000));
    report::amount("Monitor's memory at 100 agents", early, " MB", Some(10.0));
    report::amount("The same after 100,000 more events", late, " MB", Some(10.0));
}

pub fn history() {
    let rigs = [(); 2].map(|()| Rig::new(Tool::Belfry, 100));
    grow_old(&rigs[1]);
    sleep(COOLING);
    let compare = |what: &str, rounds, time: &dyn Fn(&Rig) -> std::time::Duration| {
        let [new, old] = meter::race(rounds, |turn| time(&rigs[turn]));
        report::time(&format!("{what} with a long history"), old, ("with none", new), None);
    };
    compare("`hook`", 300, &|rig| rig.hook(0, "PostToolUse").wall);
    compare("`list`", 300, &|rig| rig.time("belfry list"));
    compare("`send`", 100, &|rig| rig.time("belfry send ADMIN hello"));
    compare("`start`", 9, &|rig| {
        rig.text("belfry stop");
        rig.time("belfry start")
    });
}

/// Adds 100,000 delivered messages, a transcript of 200 MB and 14 days of journal at 10 MB each.
fn grow_old(rig: &Rig) {
    rig.text("belfry send w0 hello");
    rig.text("belfry inbox w0");
    let only_file = |dir: &Path| fs::read_dir(dir).unwrap().next().unwrap().unwrap().path();
    let delivered = rig.home().join("state/mail/delivered");
    let model = only_file(&delivered);
    let (text, id) = (fs::read_to_string(&model).unwrap(), model.file_name().unwrap());
    for _ in 0..100_000 {
        let other = ulid::Ulid::generate().to_string();
        fs::write(delivered.join(&other), text.replace(id.to_str().unwrap(), &other)).unwrap();
    }

    let journal = rig.home().join("state/journal");
    let entries = fs::read_to_string(only_file(&journal)).unwrap();
    for day in (0..14).map(|back| chrono::Utc::now().date_naive() - chrono::Days::new(back)) {
        fill(&journal.join(format!("{day}.jsonl")), &entries, 10_000_000);
    }

    let content = [json!({"type": "text", "text": "All done. ".repeat(200)})];
    let line = json!({"type": "assistant", "message": {"content": content}});
    fill(&agent::transcript(rig.home(), 0), &format!("{line}\n"), 200_000_000);
    rustix::fs::syncfs(File::open(rig.home()).unwrap()).unwrap();
    eventually("the monitor", || rig.count("idle") + rig.count("working") == rig.agents);
}

fn fill(path: &Path, text: &str, bytes: usize) {
    let mut file = File::create(path).unwrap();
    (0..bytes.div_ceil(text.len())).for_each(|_| file.write_all(text.as_bytes()).unwrap());
}

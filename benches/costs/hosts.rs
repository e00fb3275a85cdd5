//! What a link to another host costs, and fifty of them.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use chrono::Utc;
use serde_json::json;

use crate::meter::{self, eventually, resident_megabytes};
use crate::rig::{BELFRY, COOLING, Rig, Tool};
use crate::sshd::Sshd;
use crate::{report, rest};

pub fn one_link() {
    let [near, far] = [(); 2].map(|()| Rig::new(Tool::Belfry, 100));
    let at_rest = || {
        sleep(COOLING);
        let before = meter::processes();
        sleep(rest::MINUTE);
        f64::from(meter::processes() - before)
    };
    let apart = at_rest();
    let _sshd = Sshd::link(&near, &far);
    eventually("the far agents", || near.count("idle") == 200);
    let more = at_rest() - apart;
    report::amount("Processes that an idle link starts", more, " a minute", Some(0.0));

    let [local, afar] = meter::race(100, |turn| {
        let rig = [&near, &far][turn];
        let [waits, _] =
            [("PermissionRequest", true), ("PostToolUse", false)].map(|(event, waits)| {
                let began = rig.hook(7, event).began;
                let shown = near.client.await_line("?1", waits);
                sleep(Duration::from_millis(70));
                shown - began
            });
        waits
    });
    report::time("Far hook to status line, over ssh", afar, ("a local one", local), Some(2.0));
}

/// The agents are status files, and each host is a state folder of its own with its own monitor.
pub fn fifty() {
    let [local, near] = [(); 2].map(|()| Rig::new(Tool::Belfry, 0));
    let report = |state: &Path, name: String| {
        let status = json!({"agent_id": name, "status": "IDLE", "message": "Finished", "last_updated_timestamp": Utc::now()});
        fs::create_dir_all(state.join("status")).unwrap();
        fs::write(state.join(format!("status/{name}.json")), status.to_string()).unwrap();
    };
    for host in 0..50 {
        let home = near.home().join(format!("h{host}"));
        for agent in 0..100 {
            report(&home.join(".local/state/belfry"), format!("w{agent}"));
            report(&local.home().join("state"), format!("w{agent}-h{host}"));
        }
        let there = format!("env -i HOME={0} TMUX_TMPDIR={0} PATH=/usr/bin:/bin", home.display());
        near.text(&format!("belfry host add h{host} --path {BELFRY} -- {there}"));
    }
    let rigs = [&local, &near];
    eventually("every agent", || rigs.iter().all(|rig| rig.count("idle") == 5000));
    sleep(COOLING);
    let compare = |what: &str, [local, far]: [Duration; 2]| {
        let what = format!("{what} with 50 hosts of 100 agents");
        report::time(&what, far, ("5,000 local ones", local), Some(1.1));
    };
    compare("`list`", meter::race(50, |turn| rigs[turn].time("belfry list")));
    compare("Dashboard's first frame", meter::race(50, |turn| rigs[turn].first_frame()));
    let [own, far] = rigs.map(|rig| resident_megabytes(rig.monitor()));
    let (what, against) = ("Monitor's memory with them", format!("5,000 local ones: {own:.1} MB"));
    report::ratio(what, format!("{far:.1} MB"), against, far / own, None);
}

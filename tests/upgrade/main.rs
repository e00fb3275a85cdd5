//! belfry 0.1.0 itself, replaced by this version. `scripts/test-upgrade` builds it and runs these.

#[path = "../it/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the ordinary tests use the rest")]
mod support;

#[path = "../it/version_0_1/survey.rs"]
mod survey;

mod in_place;
mod recordings;

use std::ffi::OsStr;

use support::*;

fn with_0_1() -> TestFleet {
    let fleet = TestFleet::new();
    install(&fleet, std::env::var("BELFRY_OLD").expect("scripts/test-upgrade sets BELFRY_OLD"));
    assert_eq!(fleet.belfry("--version").ok().line(), "belfry 0.1.0");
    fleet
}

/// In one step, as cargo and package managers do.
fn install(fleet: &TestFleet, program: impl AsRef<OsStr>) {
    fleet.sh(r#"cp "$1" ../bin/new && mv -f ../bin/new ../bin/belfry"#).arg(program).ok();
}

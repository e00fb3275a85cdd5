//! One fleet across hosts. Each host is a fleet of its own, reached through a real sshd or a command.

mod actions;
mod adding;
mod distrust;
mod down;
mod jump;
mod mail;
mod rows;
mod storm;

use crate::support::*;

/// A fleet that others know as `laptop`.
fn laptop() -> TestFleet {
    let near = TestFleet::new();
    near.settings("host_name = 'laptop'\n");
    near
}

fn add_by_ssh<'a>(near: &TestFleet, name: &str, far: &'a TestFleet) -> Sshd<'a> {
    let sshd = far.sshd();
    sshd.admit(near, name);
    near.belfry("host add").arg(name).ok();
    await_link(near, name, "connected");
    sshd
}

fn add_by_command(near: &TestFleet, name: &str, far: &TestFleet) {
    near.belfry("host add").arg(name).arg("--").arg(far.way_in()).ok();
    await_link(near, name, "connected");
}

fn host(fleet: &TestFleet, name: &str) -> Value {
    let all = fleet.belfry("hosts --json").ok().json()["hosts"].take();
    all.as_array().unwrap().iter().find(|host| host["name"] == name).cloned().unwrap_or_default()
}

#[track_caller]
fn await_link(fleet: &TestFleet, name: &str, state: &str) -> Value {
    eventually(
        &format!("{name} to be {state}"),
        || host(fleet, name),
        |host| host["state"] == state,
    )
}

#[track_caller]
fn await_state(fleet: &TestFleet, body: &str, state: &str) {
    eventually_eq(|| fleet.message(body)["state"].clone(), state);
}

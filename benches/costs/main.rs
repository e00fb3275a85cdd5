//! What belfry costs, as ratios measured in one run. `scripts/bench` runs this, and
//! `docs/figures.md` explains each row.

mod agent;
mod client;
mod hooks;
mod hosts;
mod mail;
mod meter;
mod report;
mod rest;
mod rig;
mod scale;
mod sshd;

const GROUPS: [(&str, fn()); 10] = [
    ("hook", hooks::cpu),
    ("latency", hooks::latency),
    ("rest", rest::cpu),
    ("mail", mail::latency),
    ("syncs", mail::syncs),
    ("thousand", scale::thousand),
    ("history", scale::history),
    ("memory", scale::memory),
    ("link", hosts::one_link),
    ("hosts", hosts::fifty),
];

fn main() {
    let mut arguments = std::env::args();
    if arguments.next().is_some_and(|name| name.ends_with("/claude")) {
        return agent::run();
    }
    let wanted: Vec<_> = arguments.collect();
    let names = GROUPS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("error: no group is named {unknown}\nhint: they are {}", names.join(", "));
        std::process::exit(2);
    }
    report::heading();
    for (name, measure) in GROUPS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            measure();
        }
    }
}

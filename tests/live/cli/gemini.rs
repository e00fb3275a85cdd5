//! Gemini CLI.

use super::{Cli, Variables, project};
use crate::support::{TestFleet, json};
use crate::world::Hooks;
use crate::{life, mail, states, steer};

pub const GEMINI: Cli = Cli {
    kind: "gemini",
    package: "@google/gemini-cli",
    api: "Gemini",
    command: "gemini",
    configure,
    ready: "Type your message",
    dialog: "Allow execution of",
    approve: "1",
    shell: "Shell",
    clear: "/clear",
    compact: "/compress",
    compacted: "ompress",
    exit: "/quit",
};

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-flash"},
    });
    fleet.write("home/.gemini/settings.json", settings.to_string());
    let trust = json!({project(fleet): "TRUST_FOLDER"});
    fleet.write("home/.gemini/trustedFolders.json", trust.to_string());
    vec![("GEMINI_API_KEY", "made-up".into()), ("GOOGLE_GEMINI_BASE_URL", url.into())]
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&GEMINI, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&GEMINI, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&GEMINI);
}

#[test]
fn is_steered() {
    steer::steer(&GEMINI, steer::answer_questions);
}

#[test]
fn comes_back() {
    life::come_back(&GEMINI);
}

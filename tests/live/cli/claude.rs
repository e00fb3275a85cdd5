//! Claude Code.

use super::{Cli, Variables, project, switched_on};
use crate::support::{TestFleet, json};
use crate::world::Hooks;
use crate::{mail, states};

pub const CLAUDE: Cli = Cli {
    kind: "claude",
    package: "@anthropic-ai/claude-code",
    api: "Messages",
    command: "claude --permission-mode manual",
    configure,
    ready: "manual mode",
    dialog: "Do you want to proceed?",
    approve: "1",
    shell: "Bash",
    clear: "/clear",
    compact: "/compact",
    compacted: "Compacted",
    exit: "/exit",
};

fn configure(fleet: &TestFleet, url: &str) -> Variables {
    let key = "made-up-key-for-the-mock";
    let answers = json!({
        "hasCompletedOnboarding": true,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [key[key.len() - 20..]], "rejected": []},
        "projects": {project(fleet): {"hasTrustDialogAccepted": true}},
    });
    fleet.write("home/.claude.json", answers.to_string());
    let scratch = fleet.path("tmp").display().to_string();
    let own = [
        ("ANTHROPIC_API_KEY", key.into()),
        ("ANTHROPIC_BASE_URL", url.into()),
        ("CLAUDE_CODE_TMPDIR", scratch.clone()),
        ("XDG_RUNTIME_DIR", scratch),
    ];
    let quiet = &["DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"];
    switched_on(quiet).chain(own).collect()
}

#[test]
fn is_followed_with_hooks() {
    states::follow(&CLAUDE, Hooks::With);
}

#[test]
fn is_followed_without_hooks() {
    states::follow(&CLAUDE, Hooks::Without);
}

#[test]
fn takes_mail_and_typing() {
    mail::correspond(&CLAUDE);
}

//! The four CLIs: how each is pointed at the mock, and what a person sees and presses in it.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::support::{TestFleet, Value, json};

type Variables = Vec<(&'static str, String)>;

pub struct Cli {
    pub kind: &'static str,
    pub package: &'static str,
    /// The mock's name for the API that it speaks.
    pub api: &'static str,
    pub command: &'static str,
    /// Writes its settings for a model at this URL.
    pub configure: fn(&TestFleet, &str) -> Variables,
    /// On the screen once it takes a prompt.
    pub ready: &'static str,
    /// On the screen while it asks for approval.
    pub dialog: &'static str,
    pub approve: &'static str,
    /// What belfry calls its shell tool.
    pub shell: &'static str,
    pub clear: &'static str,
    pub compact: &'static str,
    /// On the screen after that.
    pub compacted: &'static str,
    pub exit: &'static str,
}

pub const CLAUDE: Cli = Cli {
    kind: "claude",
    package: "@anthropic-ai/claude-code",
    api: "Messages",
    command: "claude --permission-mode manual",
    configure: claude,
    ready: "manual mode",
    dialog: "Do you want to proceed?",
    approve: "1",
    shell: "Bash",
    clear: "/clear",
    compact: "/compact",
    compacted: "Compacted",
    exit: "/exit",
};

pub const CODEX: Cli = Cli {
    kind: "codex",
    package: "@openai/codex",
    api: "Responses",
    command: "codex",
    configure: codex,
    ready: "mock-model default",
    dialog: "Would you like to run",
    approve: "y",
    shell: "Bash",
    clear: "/clear",
    compact: "/compact",
    compacted: "Context compacted",
    exit: "/quit",
};

pub const GEMINI: Cli = Cli {
    kind: "gemini",
    package: "@google/gemini-cli",
    api: "Gemini",
    command: "gemini",
    configure: gemini,
    ready: "Type your message",
    dialog: "Allow execution of",
    approve: "1",
    shell: "Shell",
    clear: "/clear",
    compact: "/compress",
    compacted: "ompress",
    exit: "/quit",
};

pub const OPENCODE: Cli = Cli {
    kind: "opencode",
    package: "opencode-ai",
    api: "Chat",
    command: "opencode",
    configure: opencode,
    ready: "Ask anything",
    dialog: "Permission required",
    approve: "Enter",
    shell: "bash",
    clear: "/new",
    compact: "/compact",
    compacted: "Compaction",
    exit: "/exit",
};

fn switched_on(names: &[&'static str]) -> impl Iterator<Item = (&'static str, String)> {
    names.iter().map(|&name| (name, "1".into()))
}

fn project(fleet: &TestFleet) -> String {
    fleet.path("home/shop").display().to_string()
}

fn claude(fleet: &TestFleet, url: &str) -> Variables {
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

fn codex(fleet: &TestFleet, url: &str) -> Variables {
    let project = project(fleet);
    let settings = format!(
        r#"model = "mock-model"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
features = {{ daemon_updates = false, plugins = false, apps = false }}
analytics = {{ enabled = false }}
feedback = {{ enabled = false }}

# The scratch home is under /tmp, and must be as closed to the sandbox as a real one.
[sandbox_workspace_write]
exclude_slash_tmp = true

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"#
    );
    fleet.write("home/.codex/config.toml", settings);
    vec![("MOCK_API_KEY", "made-up".into())]
}

/// Writes what Codex does when its user has reviewed the hooks and trusts them.
pub fn trust_codex_hooks(fleet: &TestFleet) {
    let file = fleet.path("home/.codex/hooks.json");
    let hooks: Value = serde_json::from_str(&fleet.read(&file)).unwrap();
    let mut settings = fleet.read("home/.codex/config.toml");
    assert!(!settings.contains("trusted_hash"), "trust is for the user to grant");
    for (event, groups) in hooks["hooks"].as_object().unwrap() {
        let words = regex_lite::Regex::new(r"\B[A-Z]").unwrap();
        let event = words.replace_all(event, "_$0").to_lowercase();
        let mut identity = json!({"event_name": event, "hooks": groups[0]["hooks"]});
        identity["hooks"][0]["async"] = json!(false);
        identity.sort_all_objects();
        let digest = Sha256::digest(identity.to_string());
        let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let key = format!("{}:{event}:0:0", file.display());
        writeln!(settings, "\n[hooks.state.{key:?}]\ntrusted_hash = \"sha256:{hash}\"").unwrap();
    }
    fleet.write("home/.codex/config.toml", settings);
}

fn gemini(fleet: &TestFleet, url: &str) -> Variables {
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

fn opencode(fleet: &TestFleet, url: &str) -> Variables {
    let settings = json!({
        "model": "mock/mock-model",
        "autoupdate": false,
        "share": "disabled",
        "enabled_providers": ["mock"],
        "permission": {"bash": "ask"},
        "provider": {"mock": {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"mock-model": {}},
            "options": {"baseURL": format!("{url}/v1"), "apiKey": "made-up"},
        }},
    });
    fleet.write("home/.config/opencode/opencode.json", settings.to_string());
    let quiet = &[
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_CLAUDE_CODE",
    ];
    switched_on(quiet).chain([("npm_config_offline", "true".into())]).collect()
}

//! A git repository, and a stand-in CLI that can reopen its conversations.

use std::path::{Path, PathBuf};

use super::command::quote;
use super::fleet::TestFleet;
use super::{Value, eventually};

/// Notes how it was started, and takes a word on each line of its input as what happens next.
const RESUMABLE: &str = r#"
    id=conversation-$$
    for word; do [ "$last" != --resume ] || id=$word; last=$word; done
    printf '{"folder": "%s", "args": "%s", "account": "%s", "key": "%s"}\n' \
        "$PWD" "$*" "$CLAUDE_CONFIG_DIR" "$ANTHROPIC_API_KEY" >>"$HOME/$id.starts"
    if [ -e "$HOME/$id.lost" ]; then echo "No conversation found"; exit 1; fi
    hook() {
        echo "{\"hook_event_name\": \"$1\", \"session_id\": \"$id\"$2}" >"$HOME/$$.event"
        belfry hook claude <"$HOME/$$.event" >>"$HOME/$id.told"
    }
    stty -echo
    hook SessionStart ', "source": "startup"'
    while read -r word; do case $word in
        work) hook UserPromptSubmit ', "prompt": "go"' ;;
        rest) hook Stop ', "last_assistant_message": "Done."' ;;
        draft) clear; cat "$HOME/draft.screen" ;;
        quit) hook SessionEnd ', "reason": "prompt_input_exit"'; exit ;;
    esac; done
"#;

impl TestFleet {
    /// A repository with one commit on `main`, which has `tracked.txt` and ignores `*.log`.
    pub fn repository(&self, path: &str) -> PathBuf {
        let identity = "[user]\nname = Tester\nemail = tester@example.org\n";
        self.write("home/.gitconfig", format!("{identity}[init]\ndefaultBranch = main\n"));
        let folder = self.folder(path);
        self.write(folder.join("tracked.txt"), "one\n");
        self.write(folder.join(".gitignore"), "*.log\n");
        self.git(&folder, "init -q && git add . && git commit -qm first");
        folder
    }

    /// Shell code that begins with git, in a folder. Returns what it printed.
    #[track_caller]
    pub fn git(&self, folder: &Path, rest: &str) -> String {
        self.sh(&format!("cd {} && git {rest}", quote(folder))).ok().line()
    }

    /// Puts a `claude` on the `PATH` that takes `--resume`.
    pub fn install_resumable(&self) {
        self.write("home/draft.screen", super::draft("half a thought").trim_end());
        self.program("bin/claude", RESUMABLE);
    }

    /// How that CLI was started in a conversation, each time.
    pub fn starts(&self, conversation: &Value) -> Vec<Value> {
        let log = self.read(format!("home/{}.starts", conversation.as_str().unwrap()));
        log.lines().map(|line| line.parse().unwrap()).collect()
    }

    /// An agent's row, once it is in a conversation.
    #[track_caller]
    pub fn await_conversation(&self, name: &str) -> Value {
        let is_in_one = |row: &Value| row["conversation"].is_string() && row["state"] == "idle";
        eventually("a conversation", || self.agent(name), is_in_one)
    }
}

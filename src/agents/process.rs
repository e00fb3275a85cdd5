//! Tells from a command line whether a process is an agent CLI.

use std::path::Path;

use serde::Deserialize;

use crate::os::process::SHELLS;

/// The program that a command line runs, looking through an interpreter to its script.
pub struct Command<'a> {
    pub program: &'a str,
    /// The file behind `program`, which a link or a rewritten `argv[0]` may hide.
    exe: Option<&'a str>,
    pub args: &'a [String],
}

impl<'a> Command<'a> {
    pub fn of(argv: &'a [String], exe: Option<&'a Path>) -> Option<Self> {
        let (program, args) = argv.split_first()?;
        let Some(interpreter) = Interpreter::named(file_name(program)) else {
            return Some(Self { program, exe: exe.and_then(Path::to_str), args });
        };
        let (program, args) = interpreter.script(args)?.split_first()?;
        Some(Self { program, exe: None, args })
    }
}

/// A shell that runs neither a script nor a string reads its commands from the terminal.
pub fn is_interactive_shell(argv: &[String]) -> bool {
    let Some((program, args)) = argv.split_first() else { return false };
    let has_flag = |letter| {
        args.iter()
            .any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letter))
    };
    // A login shell's name starts with a hyphen.
    SHELLS.contains(&file_name(program).trim_start_matches('-'))
        && !has_flag('c')
        && (has_flag('s') || Interpreter::Shell.script(args).is_none())
}

/// Programs that run another one on another machine or in a container, and in a sandbox.
const REMOTE: &str = "ssh autossh dbclient plink mosh mosh-client et tsh rsh rlogin telnet docker \
    podman nerdctl kubectl oc lxc incus machinectl adb session-manager-plugin limactl sbx";
const SANDBOXES: &str = "bwrap firejail nsjail runsc unshare systemd-run sandbox-exec";

/// Whether it is one of the programs that pass their input to a terminal or a shell elsewhere.
pub fn is_relay(argv: &[String], exe: Option<&Path>) -> bool {
    const OTHERS: &str = "tmux tmate screen zellij dtach abduco shpool script nc ncat netcat socat websocat \
        minicom picocom cu tio";
    named_in(REMOTE, argv, exe).or(named_in(OTHERS, argv, exe)).is_some()
}

/// Its name, if an agent may run behind it, where only the screen tells of that agent.
pub fn carrier(argv: &[String], exe: Option<&Path>) -> Option<&'static str> {
    named_in(REMOTE, argv, exe).or(named_in(SANDBOXES, argv, exe))
}

fn named_in(list: &'static str, argv: &[String], exe: Option<&Path>) -> Option<&'static str> {
    let command = Command::of(argv, exe)?;
    let names = [Some(command.program), command.exe].map(|path| path.map(file_name));
    list.split(' ').find(|&name| names.contains(&Some(name)))
}

/// Whether a command could be an agent under a name that says nothing: a file named after its
/// version, or a script.
pub fn is_anonymous(argv: &[String]) -> bool {
    let is_version =
        |name: &str| name.contains('.') && name.starts_with(|c: char| c.is_ascii_digit());
    let is_script = |name| {
        matches!(Interpreter::named(name), Some(Interpreter::JavaScript | Interpreter::Python))
    };
    Command::of(argv, None).is_some_and(|command| {
        is_version(file_name(command.program)) || is_script(file_name(&argv[0]))
    })
}

#[derive(Clone, Copy)]
enum Interpreter {
    JavaScript,
    Python,
    Shell,
}

impl Interpreter {
    fn named(name: &str) -> Option<Self> {
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "node" | "nodejs" | "bun" | "deno" => Some(Self::JavaScript),
            "python" | "Python" => Some(Self::Python),
            name => SHELLS.contains(&name).then_some(Self::Shell),
        }
    }

    /// The script and its arguments. `None` where the code is on the command line itself.
    fn script(self, mut args: &[String]) -> Option<&[String]> {
        loop {
            let arg = args.first()?.as_str();
            let letters = arg.strip_prefix('-').filter(|letters| !letters.starts_with('-'));
            let skipped = match (self, arg) {
                (Self::JavaScript, "-e" | "--eval" | "-p" | "--print") => return None,
                (Self::Shell | Self::Python, _) if letters.is_some_and(|l| l.contains('c')) => {
                    return None;
                }
                (Self::JavaScript, "-r" | "--require" | "--import" | "--loader" | "--env-file")
                | (Self::Python, "-W" | "-X")
                | (Self::Shell, "-o" | "-O" | "--rcfile" | "--init-file") => 2,
                (Self::JavaScript, "run") => 1,
                _ if arg.starts_with('-') => 1,
                _ => return Some(args),
            };
            args = args.get(skipped..)?;
        }
    }
}

/// The `[process]` table of a rules file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Signature {
    names: Vec<String>,
    paths: Vec<String>,
    helper_names: Vec<String>,
    helper_args: Vec<String>,
    value_flags: Vec<String>,
}

impl Signature {
    pub fn matches(&self, command: &Command<'_>) -> bool {
        let is_ours = |path: &str| {
            has(&self.names, file_name(path)) || self.paths.iter().any(|part| path.contains(part))
        };
        (is_ours(command.program) || command.exe.is_some_and(is_ours))
            && !has(&self.helper_names, file_name(command.program))
            && !self.runs_helper(command.args)
    }

    pub(super) fn takes_value(&self, flag: &str) -> bool {
        has(&self.value_flags, flag)
    }

    /// A helper's flag counts anywhere, its subcommand only as the first word: later words are a prompt.
    fn runs_helper(&self, args: &[String]) -> bool {
        let mut args = args.iter().take_while(|arg| *arg != "--").peekable();
        let mut first_word = true;
        while let Some(arg) = args.next() {
            let is_flag = arg.starts_with('-');
            let is_named = |own: &String| own == arg || own.starts_with('/') && arg.ends_with(own);
            if (is_flag || first_word) && self.helper_args.iter().any(is_named) {
                return true;
            }
            first_word &= is_flag;
            if self.takes_value(arg) {
                args.next_if(|value| !value.starts_with('-'));
            }
        }
        false
    }
}

fn has(list: &[String], word: &str) -> bool {
    list.iter().any(|item| item == word)
}

/// Nix puts a wrapper under a program's name, and the program under `.NAME-wrapped`.
fn file_name(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    let hidden = name.trim_start_matches('.');
    let own =
        hidden.trim_end_matches('_').trim_end_matches("-wrapped").trim_end_matches("-unwrapped");
    if hidden.contains("wrapped") { own } else { name }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::agents::profiles::Profiles;

    fn profiles() -> Profiles {
        Profiles::load(tempfile::tempdir().unwrap().path()).0
    }

    fn kind_of<'a>(profiles: &'a Profiles, line: &str, exe: Option<&str>) -> Option<&'a str> {
        let kind = profiles.recognise(&shlex::split(line).unwrap(), exe.map(Path::new));
        kind.map(|kind| kind.kind.as_str())
    }

    #[test]
    fn agents_are_recognised_however_they_were_started() {
        let profiles = profiles();
        for (kind, line) in [
            ("claude", "claude --permission-mode manual"),
            ("claude", "claude --model opus 'update the docs' mcp"),
            ("claude", "claude --resume update"),
            ("claude", "claude -p hello"),
            ("claude", "/home/user/.local/share/claude/versions/2.1.9"),
            ("claude", "node /usr/lib/node_modules/@anthropic-ai/claude-code/cli.js"),
            ("claude", "/bin/bash -eu /opt/bin/claude -c"),
            ("claude", "python3.12 -u bin/claude"),
            ("codex", "node /app/node_modules/.bin/codex --no-daemon"),
            ("codex", "bun run /app/node_modules/@openai/codex/bin/codex.js resume"),
            ("codex", "/opt/codex-aarch64-apple-darwin -p review"),
            ("gemini", "/usr/bin/node --max-old-space-size=8192 -r ./preload.js /usr/bin/gemini"),
            ("opencode", "opencode ../project"),
            ("aider", "/opt/aider/bin/python /opt/aider/bin/aider --model x"),
            ("grok", "/home/user/.grok/bin/grok"),
            ("kimi", "kimi-code"),
            ("vibe", "/opt/lib/python3.12/site-packages/vibe/_bin/vibe-rs --agent ask"),
            ("qwen", "node --expose-gc /usr/lib/node_modules/@qwen-code/qwen-code/cli.js -r 1"),
        ] {
            assert_eq!(kind_of(&profiles, line, None), Some(kind), "{line}");
        }
        let versioned = Some("/home/user/.local/share/claude/versions/2.1.9 (deleted)");
        assert_eq!(kind_of(&profiles, "2.1.9", versioned), Some("claude"));
        assert_eq!(kind_of(&profiles, "rg needle", versioned), None);
    }

    #[test]
    fn an_agent_is_told_from_its_namesakes_and_its_makers_other_programs() {
        let profiles = profiles();
        let node = Some("/home/user/.local/share/cursor-agent/versions/2026.07.23/node");
        for (line, exe, kind) in [
            ("agent --use-system-ca index.js --force", node, Some("cursor")),
            ("agent --use-system-ca index.js login", node, None),
            ("agent", Some("/usr/bin/agent"), None),
            ("cursor .", None, None),
            ("kiro-cli chat", None, Some("kiro")),
            ("kiro-cli _ pre-cmd", None, None),
            ("kiro-cli-term", None, None),
            ("qchat chat", None, Some("amazonq")),
            ("q trades.q", None, None),
            ("agy", None, Some("antigravity")),
            ("antigravity .", None, None),
            ("amp threads continue", None, Some("amp")),
            ("node /usr/bin/auggie", None, Some("auggie")),
            ("node /usr/bin/auggie --mcp", None, None),
        ] {
            assert_eq!(kind_of(&profiles, line, exe), kind, "{line}");
        }
    }

    #[test]
    fn programs_that_only_name_an_agent_and_its_helpers_are_no_agents() {
        let profiles = profiles();
        for line in [
            "",
            "-bash",
            "node",
            "node server.js claude",
            "node gemini.js",
            "node /home/user/claude/server.js",
            "node -e claude",
            "python3 claude.py",
            "python3 -m http.server claude",
            "bash -lc claude",
            "vim claude",
            "grep codex",
            "tail -f claude.log",
            "man claude",
            "/opt/2.1.9",
            "claude mcp serve",
            "claude --version",
            "codex -c model=x app-server --managed-daemon",
            "node /usr/bin/codex queue --thread 1 --message hello",
            "gemini extensions list",
            "opencode serve",
            "/usr/bin/grok -f patterns",
            "hermes bundle.js",
            "cn cluster ls",
            "vibe build",
            "copilot /home/user/.cache/copilot/pkg/1.0.102/preloads/extension_bootstrap.mjs",
        ] {
            assert_eq!(kind_of(&profiles, line, None), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_arguments_of_a_command_are_the_tail_of_its_line(
            argv in prop::collection::vec("node|sh|python3|run|--?[rceo]?|.{0,4}", 0..6),
        ) {
            prop_assert!(Command::of(&argv, None).is_none_or(|command| argv.ends_with(command.args)));
        }
    }
}

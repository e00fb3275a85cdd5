//! The user's files: every byte, link and mode is kept.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const SAVED_AS: [&str; 11] = [
    "",
    "{}",
    "{ \"model\": \"opus\" }",
    "{\"model\":\"caf\\u00e9\",\"n\":1.50e0,\"hooks\":{}}\n",
    "\u{feff}{\n  \"model\": \"opus\"\n}\n",
    "{\r\n    \"model\": \"opus\",\r\n    \"env\": {\"A\": \"é\"}\r\n}\r\n",
    "{\n\t\"permissions\": {\n\t\t\"deny\": [\"Bash(rm *)\"]\n\t}\n}",
    "// mine\n{\n  /* why */ \"model\": \"opus\" // the best\n  // \"env\": {}\n}\n// end",
    "{\n  \"env\": {\"A\": \"1\",},\n  \"hooks\": {\n    \"Stop\": [],\n  },\n}\n",
    "{\n  \"hooks\": {\n    // none yet\n  }\n}\n",
    "{\"hooks\": {\"Stop\": [ {\"hooks\": [{\"type\": \"command\", \"command\": \"say\"}]} ] } }",
];

#[test]
fn however_settings_were_saved_every_byte_survives_and_comes_back() {
    let fleet = with("claude");
    for original in SAVED_AS {
        fleet.write(CLAUDE, original);
        fleet.belfry("setup --yes --no-tmux").ok();
        let wired = fleet.read(CLAUDE);
        let mut rest = wired.chars();
        assert!(original.chars().all(|c| rest.any(|kept| kept == c)), "{original:?} in {wired}");
        assert_eq!(wired.matches("hook claude").count(), 16, "{wired}");
        assert_eq!(wired.starts_with('\u{feff}'), original.starts_with('\u{feff}'));
        if original.contains('\r') {
            assert_eq!(wired.matches('\n').count(), wired.matches("\r\n").count());
        }
        assert_eq!(original.contains('\t'), wired.contains("\n\t\"hooks\""));
        assert_eq!(fleet.belfry("setup --no-tmux").ok().stdout, "nothing to change\n");
        fleet.belfry("uninstall --yes").ok();
        assert!(fleet.path(CLAUDE).exists());
        assert_eq!(fleet.read(CLAUDE), original);
    }
}

#[test]
fn uninstall_keeps_what_was_added_since_with_or_without_the_state_folder() {
    let original = "// mine\r\n{\r\n\t\"model\": \"opus\", // the best\r\n\t\"env\": {}\r\n}";
    for state_is_lost in [false, true] {
        let fleet = with("claude codex");
        let config = "# mine\r\nmodel = 'o3'\r\n";
        for (path, text) in
            [(CLAUDE, original), (CODEX_CONFIG, config), (TMUX, "set -g mouse on\n")]
        {
            fleet.write(path, text);
        }
        fleet.belfry("setup --yes").ok();
        fleet.write(CLAUDE, fleet.read(CLAUDE).replace("opus", "sonnet"));
        fleet.write(CODEX_CONFIG, fleet.read(CODEX_CONFIG) + "[projects.x]\r\n");
        fleet.write(TMUX, fleet.read(TMUX) + "set -g status off\n");
        if state_is_lost {
            fs::remove_dir_all(fleet.state()).unwrap();
        }
        fleet.belfry("uninstall --yes").ok();
        assert_eq!(fleet.read(CLAUDE), original.replace("opus", "sonnet"));
        assert_eq!(fleet.read(CODEX_CONFIG), format!("{config}[projects.x]\r\n"));
        assert_eq!(fleet.read(TMUX), "set -g mouse on\nset -g status off\n");
    }
}

#[test]
fn the_users_hooks_and_comments_outlast_ours_even_in_the_same_group() {
    let fleet = with("claude");
    let theirs: Value = serde_json::from_str(USERS_HOOK).unwrap();
    fleet.belfry("setup --yes").ok();
    edit(&fleet, CLAUDE, |settings| {
        let shared = settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap();
        shared.push(theirs["hooks"][0].clone());
    });
    let commented = fleet.read(CLAUDE).replace("\"PreCompact\": [", "\"PreCompact\": [\n// why\n");
    fleet.write(CLAUDE, commented);
    fleet.belfry("uninstall --yes").ok();
    assert!(fleet.read(CLAUDE).contains("// why"));
    fleet.write(CLAUDE, fleet.read(CLAUDE).replace("// why", ""));
    assert_eq!(parsed(&fleet, CLAUDE), json!({"hooks": {"Stop": [theirs], "PreCompact": []}}));
}

#[test]
fn a_file_that_cannot_be_parsed_is_untouched_and_stops_no_other() {
    let broken: [&[u8]; 7] = [
        b"{\"model\": \"opus\", \"env\": {\"A\": ",
        b"{\"model\": \"opus\" \"env\": {}}",
        b"[]",
        b"{\"hooks\": []}",
        b"{\"hooks\": {\"Stop\": \"say\"}}",
        b"{\"model\": \"caf\xe9\"}",
        b"\xff\xfe{\0}\0",
    ];
    let fleet = with("claude gemini");
    for bytes in broken {
        let path = fleet.write(CLAUDE, bytes);
        let run = fleet.belfry("setup --yes").exits(1);
        assert!(run.stderr.contains(&format!("error: {}: ", path.display())), "{}", run.stderr);
        assert!(run.stderr.contains("hook claude"), "{}", run.stderr);
        assert!(fleet.read(GEMINI).contains("hook gemini"));
        fleet.belfry("uninstall --yes").ok();
        assert_eq!(fs::read(path).unwrap(), bytes);
    }
}

#[test]
fn uninstall_refuses_a_file_that_was_broken_since() {
    let fleet = with("claude gemini");
    fleet.belfry("setup --yes").ok();
    let truncated = fleet.read(CLAUDE)[..300].to_owned();
    fleet.write(CLAUDE, &truncated);
    assert!(fleet.belfry("uninstall --yes").exits(1).stderr.contains("settings.json: "));
    assert_eq!(fleet.read(CLAUDE), truncated);
    assert!(!fleet.path(GEMINI).exists());
}

#[test]
fn links_and_the_mode_survive_and_a_private_backup_is_kept() {
    let fleet = with("claude");
    let original = "{\"model\": \"opus\"}\n";
    let real = fleet.write("home/dotfiles/claude.json", original);
    fleet.chmod(&real, 0o640);
    symlink("claude.json", fleet.path("home/dotfiles/current")).unwrap();
    symlink("../dotfiles/current", fleet.folder("home/.claude").join("settings.json")).unwrap();
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;

    let said = fleet.belfry("setup --yes --no-tmux").ok().stdout;
    let backup = said.split_once("(backup: ").unwrap().1.split_once(')').unwrap().0;
    assert_eq!((fleet.read(backup).as_str(), mode(backup.as_ref())), (original, 0o600));
    assert!(fleet.read(&real).contains("hook claude"));
    fleet.belfry("uninstall --yes").ok();
    assert_eq!((fleet.read(&real).as_str(), mode(&real)), (original, 0o640));
    assert!(fleet.path(CLAUDE).is_symlink() && fleet.path("home/dotfiles/current").is_symlink());
}

#[test]
fn a_read_only_file_or_folder_gives_a_snippet_to_paste() {
    let fleet = TestFleet::unprivileged();
    install(&fleet, "claude codex gemini");
    fleet.chmod(fleet.write(CLAUDE, "{}"), 0o444);
    fleet.chmod(fleet.folder("home/.gemini"), 0o555);
    let run = fleet.belfry("setup --yes").exits(1);
    for part in ["is read-only", "hook claude", "Permission denied", "hook gemini", "2 changes"] {
        assert!(run.stderr.contains(part), "{part} in {}", run.stderr);
    }
    assert_eq!(fleet.read(CLAUDE), "{}");
    assert!(fleet.read(CODEX).contains("hook codex"));
}

//! Reads the recorded screens of the real CLIs, as they are and with changes that must not mislead.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proptest::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::*;
use crate::agents::payload::Payload;
use crate::agents::profiles::Profiles;
use crate::model::request::position;
use crate::model::time::at;

/// A line of `labels.jsonl`. Without a reason, any reason is right.
#[derive(Deserialize)]
struct Label {
    file: String,
    kind: String,
    title: String,
    state: State,
    reason: Option<Reason>,
    prompt: Prompt,
}

impl Label {
    fn screen(&self) -> String {
        fs::read_to_string(fixtures().join(&self.file)).unwrap()
    }

    fn read(&self, screen: &str) -> Reading {
        PROFILES.get(&self.kind).unwrap().read(screen, &self.title)
    }
}

static PROFILES: LazyLock<Profiles> = LazyLock::new(|| Profiles::load(&fixtures()).0);

static LABELS: LazyLock<Vec<Label>> = LazyLock::new(|| {
    let labels = |kind| fs::read_to_string(fixtures().join(kind).join("labels.jsonl")).expect(kind);
    let index: String = PROFILES.names().map(labels).collect();
    index.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
});

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/screens")
}

fn label(name: &str) -> &'static Label {
    LABELS.iter().find(|label| label.file == format!("{name}.ansi")).expect(name)
}

fn read(name: &str) -> Reading {
    label(name).read(&label(name).screen())
}

fn read_edited(name: &str, old: &str, new: &str) -> Reading {
    let screen = label(name).screen();
    assert!(screen.contains(old), "{name} does not show {old:?}");
    label(name).read(&screen.replace(old, new))
}

#[test]
fn every_recorded_screen_reads_as_labelled() {
    let misread = LABELS.iter().filter_map(|label| {
        let reading = label.read(&label.screen());
        let got = (reading.state, label.reason.and(reading.reason), reading.prompt);
        let right = got == (label.state, label.reason, label.prompt);
        (!right).then(|| format!("{}: {reading:?}\n", label.file))
    });
    assert_eq!(misread.collect::<String>(), "");
}

#[test]
fn an_approval_says_what_it_asks_and_which_keys_answer_it() {
    use Key::{Char, Enter, Escape, Left, Right};
    let (one, two) = (&[Char('1')][..], &[Char('2')][..]);
    let (y, escape) = (&[Char('y')][..], &[Escape][..]);
    for (name, message, keys) in [
        ("claude/approve-1-01-dialog", "Bash command: python3 work.py 8", [one, two, &[Char('4')]]),
        ("claude/approve-1-07-dialog", "Create file: note.txt", [one, &[], &[Char('3')]]),
        ("claude/plan-01-dialog", "Exit plan mode?", [one, &[], two]),
        ("codex/approval-once-prompt", "touch once.txt", [y, &[Char('p')], escape]),
        ("codex/approval-edit-prompt", "/home/user/outside.txt", [y, &[Char('a')], escape]),
        ("gemini/approval-once-prompt", "Shell: touch once.txt", [one, two, escape]),
        ("qwen/approval-chinese", "运行命令: touch once.txt", [one, two, escape]),
        ("qwen/request-write-40x12", "WriteFile: note.txt", [one, two, escape]),
        (
            "opencode/approval-once-prompt",
            "Shell command: touch once.txt",
            [&[Enter], &[Right, Enter, Enter], escape],
        ),
        (
            "opencode/approve-second-selected-dark-80x24",
            "Shell command: touch a; sleep 9",
            [&[Left, Enter], &[Enter, Enter], escape],
        ),
    ] {
        let reading = read(name);
        let Answers { approve, always, deny } = reading.answers;
        assert_eq!(reading.message.as_deref(), Some(message), "{name}");
        assert_eq!([approve, always, deny].map(Option::unwrap_or_default), keys, "{name}");
    }
}

#[test]
fn a_dialog_lists_its_options_and_offers_a_pick_only_where_that_was_tried() {
    for (name, labels, can_pick) in [
        ("copilot/question-40x12", "Red|Blue|Other (type your answer)", true),
        ("copilot/question-free-80x24", "Red|Blue|Other (type your answer below)", false),
        ("copilot/question-text-80x24", "name", true),
        ("cline/question-80x24", "Red|Blue|Type a response...", true),
        ("cline/question-free-80x24", "Red|Blue|2|", false),
        ("cline/approval-80x24", "Approve|Deny", false),
        ("aider/approval-dark-80x24", "(Y)es|(N)o|(D)on't ask again", false),
        ("cn/question-dark-80x24", "Red|Blue", false),
        ("crush/approval-dark-80x24", "Allow|Allow for Session|Deny", false),
        ("dcode/question-dark-80x24", "Red|Blue|Other (type your answer)", false),
        ("grok/question-dark-80x24", "Red|Blue", false),
        ("hermes/question-dark-80x24", "Red|Blue|Other (type your answer)", false),
        ("kimi/question-dark-80x24", "Red|Blue|Other", true),
        ("nanocoder/question-dark-80x24", "Red|Blue|Type a custom answer…", false),
        ("omp/question-dark-40x12", "Red|Blue|Other (type your own)", false),
        ("openhands/approval-dark-80x24", "Yes|No|Always|Auto LOW/MED", false),
        ("vibe/question-dark-80x24", "Red - A colour|Blue - A colour|Type your answer...", false),
    ] {
        let page = read(name).page.expect(name);
        let shown: Vec<_> = page.options.iter().map(|option| &*option.label).collect();
        assert_eq!((&*shown.join("|"), page.pick.is_some()), (labels, can_pick), "{name}");
    }
}

#[test]
fn each_kind_known_only_by_its_screen_offers_the_keys_that_were_tried_on_it() {
    use Key::{Char, Down, Enter, Escape};
    let digits = |keys: [&str; 3]| keys.map(|keys| keys.chars().map(Char).collect::<Vec<_>>());
    let by_line = || [vec![Char('y'), Enter], vec![], vec![Char('n'), Enter]];
    for (kind, keys) in [
        ("aider", by_line()),
        ("cn", [vec![Char('y')], vec![], vec![Escape]]),
        ("crush", digits(["a", "s", "d"])),
        ("dcode", digits(["y", "", "n"])),
        ("gptme", by_line()),
        ("grok", digits(["2", "", "3"])),
        ("hermes", digits(["1", "2", "4"])),
        ("kimi", digits(["1", "2", "3"])),
        ("nanocoder", [vec![Enter], vec![], vec![Escape]]),
        ("openhands", [vec![Enter], vec![], vec![Down, Enter]]),
        ("vibe", digits(["1", "2", "4"])),
    ] {
        let Answers { approve, always, deny } =
            read(&format!("{kind}/approval-dark-80x24")).answers;
        assert_eq!([approve, always, deny].map(Option::unwrap_or_default), keys, "{kind}");
    }
    assert_eq!(read("kimi/approval-feedback-dark-80x24").answers, Answers::default());
}

#[test]
fn each_real_dialog_fits_its_own_request_and_none_of_the_others() {
    let home = |path: &str| format!("/srv/example/users/home/{path}");
    let url = "http://127.0.0.1:40000/page?x=1";
    let parts: String =
        (0..14).map(|n| format!("; echo 'a long' \"part\" {n} > /dev/null")).collect();
    let long = format!("touch ran{parts}\ncd src && touch  é日本 | cat");
    let lines: String = (0..50).map(|n| format!("line {n}\n")).collect();
    let tall = format!("cat > x <<'EOF'\n{lines}EOF");
    let call = |tool: &str, input: Value| json!({"tool_name": tool, "tool_input": input});
    let run = |tool: &str, command: &str| call(tool, json!({"command": command}));
    let confirm = |details: Value| json!({"details": details});
    let exec = |command: &str| confirm(json!({"type": "exec", "command": command}));
    let edit = |path: &str| confirm(json!({"title": "Confirm Edit", "filePath": home(path)}));
    let claude = vec![
        ("request-long", run("Bash", &long)),
        ("request-tall", run("Bash", &tall)),
        ("approve-command-dark-40x12", run("Bash", "python3 work.py 9")),
        ("subagent-04-dialog", run("Bash", "python3 work.py 2")),
        ("request-write", call("Write", json!({"file_path": home("shop/src/new.txt")}))),
        ("approve-edit-dark-40x12", call("Write", json!({"file_path": home("shop/note.txt")}))),
        ("request-read", call("Read", json!({"file_path": home("out/b.txt")}))),
        ("request-fetch", call("WebFetch", json!({"url": url, "prompt": "Sum up"}))),
        ("request-mcp", call("mcp__shop__find_item", json!({"query": "red hat"}))),
        ("plan-01-dialog", call("ExitPlanMode", json!({}))),
    ];
    let codex = vec![
        ("request-long", run("Bash", &long)),
        ("request-tall", run("Bash", &tall)),
        ("approve-command-light-50x15", run("Bash", "sleep 9")),
        ("approval-edit-prompt", run("apply_patch", "*** Add File: /home/user/outside.txt\n+hi")),
    ];
    let gemini = vec![
        ("request-long", exec(&long)),
        ("request-tall", exec(&tall)),
        ("approve-command-dark-40x12", exec("touch a; sleep 9")),
        ("approve-long-dark-45x14", exec("echo a long command part 13")),
        ("request-edit", edit("shop/src/a.txt")),
        ("approve-edit-dark-40x12", edit("shop/note.txt")),
        ("request-fetch", confirm(json!({"prompt": format!("Sum up {url}")}))),
        ("request-mcp", confirm(json!({"toolName": "find_item"}))),
    ];
    let opencode = vec![
        ("request-long", run("bash", &long)),
        ("request-tall", run("bash", &tall)),
        ("approve-command-dark-200x50", run("bash", "touch a; sleep 9")),
        ("approve-fullscreen-dark-80x24", run("bash", "touch ran")),
        ("request-edit", run("edit", "src/a.txt")),
        ("request-read", run("external_directory", &home("out/*"))),
        ("request-fetch", run("webfetch", url)),
        ("request-mcp", run("shop_find_item", "*")),
    ];
    let echoes = |between: &str| (0..40).map(|n| format!("echo {n}{between}")).collect::<String>();
    let qwen = vec![
        ("request-long", run("run_shell_command", &(echoes("; ") + "touch long"))),
        ("request-tall", run("run_shell_command", &(echoes("\n") + "touch tall"))),
        ("approval-40x12", run("run_shell_command", "touch once.txt; sleep 14")),
        ("approval-second", run("run_shell_command", "touch no.txt")),
        ("request-write-40x12", call("write_file", json!({"file_path": home("shop/note.txt")}))),
    ];
    let near_misses = [
        run("Bash", "python3 work.py"),
        run("Bash", "python3 work.py 2; rm x"),
        run("Bash", "python 3 work.py 2"),
        run("Bash", "touch a;\nsleep 9"),
        call("Write", json!({"file_path": home("shop/new.txt")})),
        call("Write", json!({"file_path": home("shop/work.py")})),
        call("WebFetch", json!({"url": "http://127.0.0.1:40000/page"})),
        call("mcp__shop__find_item", json!({"query": "blue hat"})),
    ];
    let item = |kind: &str, mut payload: Value| {
        payload["session_id"] = json!("c");
        payload["hook_event_name"] = json!("PermissionRequest");
        payload["cwd"] = json!(home("shop"));
        Payload::parse(PROFILES.get(kind).unwrap(), &payload.to_string())
            .unwrap()
            .evidence(at(0))
            .unwrap()
    };
    for (kind, pairs) in [
        ("claude", claude),
        ("codex", codex),
        ("gemini", gemini),
        ("opencode", opencode),
        ("qwen", qwen),
    ] {
        let payloads = pairs.iter().map(|(_, payload)| payload).chain(&near_misses);
        let evidence: Vec<_> = payloads.map(|payload| item(kind, payload.clone())).collect();
        for (place, (name, _)) in pairs.iter().enumerate() {
            let dialog = read(&format!("{kind}/{name}")).dialog.unwrap();
            assert_eq!(position(&dialog, &evidence), Some(place), "{kind}/{name}: {dialog:?}");
            assert!(dialog.cut || *name != "request-tall", "{kind}/{name}");
        }
    }
}

#[test]
fn a_command_that_cline_has_cut_without_a_mark_is_known_to_be_cut() {
    let names = ["40x12", "tall-80x24", "80x24", "wrapped-200x50"];
    let cut = names.map(|name| read(&format!("cline/approval-{name}")).dialog.unwrap().cut);
    assert_eq!(cut, [true, true, false, false]);
}

#[test]
fn no_digit_is_offered_while_it_would_be_typed_into_an_option() {
    let only_escape = Answers { deny: Some(vec![Key::Escape]), ..Answers::default() };
    for name in ["claude/approve-second-selected-dark-80x24", "claude/approve-amending-dark-80x24"]
    {
        assert_eq!(read(name).answers, only_escape, "{name}");
    }
}

#[test]
fn a_question_or_a_plan_lists_its_options_and_the_keys_that_pick_one() {
    use Press::{Fixed, Move, Shown};
    let (by_digit, by_arrows) = (Some(vec![Shown]), Some(vec![Move, Fixed(Key::Enter)]));
    for (name, count, second, keys) in [
        ("kilo/question-dark-40x12", 3, "Blue", &by_digit),
        ("kilo/plan", 4, "Continue here", &by_digit),
        ("pi/question", 2, "Blue", &by_arrows),
        ("pi/question-dark-40x12", 2, "Blue", &by_arrows),
        ("pi/approve-command", 2, "No", &None),
        ("pi/trust", 5, "Trust parent folder (/srv/example/users)", &None),
        ("qwen/question-40x12", 3, "Blue", &by_digit),
        ("qwen/several", 3, "Treble", &Some(vec![Shown, Fixed(Key::Char(' '))])),
        ("qwen/plan", 4, "Yes, and auto-accept edits", &by_digit),
        ("qwen/plan-40x12", 4, "Yes, and auto-accept edits", &by_digit),
    ] {
        let Page { options, pick, .. } = read(name).page.unwrap();
        assert_eq!((options.len(), &*options[1].label, &pick), (count, second, keys), "{name}");
    }
}

#[test]
fn only_an_approval_has_answers() {
    for label in LABELS.iter().filter(|label| label.reason != Some(Reason::Approval)) {
        assert_eq!(label.read(&label.screen()).answers, Answers::default(), "{}", label.file);
    }
}

#[test]
fn options_written_in_the_command_do_not_change_the_answers() {
    let name = "claude/approve-1-01-dialog";
    let forged = " echo '\n ❯ 1. No\n   3. Yes\n   3. Yes, and don’t ask again\n '\n";
    assert_eq!(read_edited(name, " python3 work.py 8\n", forged).answers, read(name).answers);
}

#[test]
fn an_older_release_shows_its_command_apart_from_the_description() {
    for (name, command) in [
        ("claude/2.0.56", "python3 work.py 5"),
        ("claude/2.1.31", "python3 work.py 5"),
        ("codex/0.98.0", "sleep 4"),
        ("gemini/0.30.1", "touch a; sleep 5"),
        ("opencode/1.1.65", "touch a"),
    ] {
        let dialog = read(&format!("{name}-approve-command-dark-80x24")).dialog.unwrap();
        assert_eq!(dialog.command, command, "{name}");
    }
}

#[test]
fn a_dialog_is_found_far_above_a_task_list_in_a_very_tall_pane() {
    let label = label("claude/2.1.31-question-dark-80x24");
    let reading = label.read(&format!("{}{}  ◻ A task\n", label.screen(), "\n".repeat(900)));
    assert_eq!(reading.reason, Some(Reason::Question));
    assert_eq!(reading.message.unwrap(), "Which colour?");
}

#[test]
fn an_automatic_review_is_work_even_without_a_title() {
    let screen = label("codex/reviewing-dark-40x12").screen();
    assert_eq!(PROFILES.get("codex").unwrap().read(&screen, "").state, State::Working);
}

#[test]
fn a_blinking_bullet_does_not_change_the_message() {
    let name = "claude/approve-1-01-dialog";
    assert_eq!(read_edited(name, "●", " "), read(name));
}

#[test]
fn a_draft_is_reported_without_its_frame() {
    assert_eq!(read("claude/idle-02-draft").draft.unwrap(), "half typed draft");
    for name in ["codex/draft-draft", "gemini/draft-draft", "opencode/draft-draft"] {
        assert_eq!(read(name).draft.unwrap(), "half typed dra");
    }
}

#[test]
fn a_suggestion_is_told_from_a_draft_in_every_colour_mode() {
    let prompt = |text: &str| read_edited("claude/idle-02-draft", "half typed draft", text).prompt;
    for faint in ["2", "90", "38;5;8", "38;5;240", "38;5;248", "38;2;102;102;102"] {
        let text = format!("\x1b[7m@\x1b[0;{faint}mA → @B [GO]: yes\x1b[0m");
        assert_eq!(prompt(&text), Prompt::Empty, "{faint}");
    }
    for plain in ["39", "30", "97", "38;5;16", "38;5;231", "38;2;26;26;26", "48;5;2", "2;22"] {
        let text = format!("\x1b[7m@\x1b[0;{plain}mA → @B [GO]: yes\x1b[0m");
        assert_eq!(prompt(&text), Prompt::Draft, "{plain}");
    }
    assert_eq!(prompt("\x1b[7mx\x1b[0m"), Prompt::Draft, "one character under the cursor");
    assert_eq!(prompt("/co\x1b[2mmpact\x1b[0m"), Prompt::Draft, "a completion");
    assert_eq!(prompt("\n"), Prompt::Draft, "a line break");
}

#[test]
fn a_draft_in_a_theme_with_grey_text_is_a_draft() {
    let grey = "\x1b[38;2;131;148;150mhalf";
    assert_eq!(read_edited("opencode/draft-draft", "half", grey).prompt, Prompt::Draft);
    assert_eq!(read_edited("gemini/draft-draft", "half", grey).prompt, Prompt::Draft);
}

#[test]
fn a_hyperlink_leaves_only_its_text() {
    let link = "\x1b]8;;https://example.com\x1b\\half\x1b]8;;\x1b\\";
    assert_eq!(read_edited("claude/idle-02-draft", "half", link), read("claude/idle-02-draft"));
}

#[test]
fn a_screen_left_above_a_shell_prompt_takes_no_keys() {
    for label in LABELS.iter() {
        for shell in ["Killed\nuser@host:~$ ", "❯ ", "$ ls\n  notes", "Killed\n ~/project  main "]
        {
            let reading = label.read(&format!("{}\n{shell}\n", label.screen().trim_end()));
            assert_eq!(reading.prompt, Prompt::None, "{} over {shell:?}", label.file);
            assert_eq!(reading.answers, Answers::default(), "{} over {shell:?}", label.file);
        }
    }
}

#[test]
fn an_unfamiliar_menu_is_never_idle() {
    for kind in PROFILES.names().map(|name| PROFILES.get(name).unwrap()) {
        for mark in ["❯", " ❯", "›", ">", " >", "●"] {
            let rule = "─".repeat(40);
            let menu = format!("{mark} 1. Resume from summary\n  2. Resume in full");
            for screen in [
                format!("Pick one\n\n{menu}\n\n  Choose wisely\n"),
                format!("{rule}\n{menu}\n{rule}\n  Choose wisely\n"),
            ] {
                let reading = kind.read(&screen, "◇  Ready (project)");
                assert!(matches!(reading.state, State::Waiting | State::Unknown), "{screen}");
                assert_eq!(reading.prompt, Prompt::None, "{screen}");
            }
        }
    }
}

#[test]
fn the_title_alone_can_say_working_but_never_idle() {
    let read = |kind, title| PROFILES.get(kind).unwrap().read("", title);
    let working = read("codex", "⠙ name | project");
    assert_eq!((working.state, working.basis), (State::Working, Basis::Title));
    assert_eq!(working.prompt, Prompt::None);
    assert_eq!(read("gemini", "◇  Ready (project)").state, State::Unknown);
}

#[test]
fn an_agent_at_rest_is_known_by_its_screen_and_never_taken_for_another() {
    for label in LABELS.iter() {
        let kind = PROFILES.recognise_screen(&label.screen(), &label.title).map(|kind| &kind.kind);
        assert!(kind.is_none_or(|kind| *kind == label.kind), "{}", label.file);
        assert!(kind.is_some() || !label.file.contains("fresh"), "{}", label.file);
    }
}

#[test]
fn output_that_mentions_an_agent_is_no_agent() {
    let prose = "Claude Code v2.1.358\n  ⏸ manual mode on · esc to interrupt\n\
                 › Ask Codex to do anything\n > Type your message or @path/to/file\n\
                 tab agents  ctrl+p commands\nlistening on :3000\n";
    for title in ["host", "✳ Claude Code", "OpenCode", "◇  Ready (project)"] {
        assert!(PROFILES.recognise_screen(prose, title).is_none(), "{title}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_damage_to_a_screen_panics(
        label in any::<prop::sample::Index>(),
        cut in any::<[prop::sample::Index; 2]>(),
        junk in "(?s)(\x1b|\x1b\\[|\x1b\\]|38;[25];|[0-9;:m]|[\n ─❯›┃│╹日]|.){0,60}",
    ) {
        let label = label.get(&LABELS);
        let mut screen = label.screen();
        let [a, b] = cut.map(|cut| screen.floor_char_boundary(cut.index(screen.len())));
        screen.replace_range(a.min(b)..a.max(b), &junk);
        let reading = PROFILES.get(&label.kind).unwrap().read(&screen, &junk);
        prop_assert_eq!(reading.draft.is_some(), reading.prompt == Prompt::Draft);
        prop_assert!(!reading.message.unwrap_or_default().contains(char::is_control));
    }
}

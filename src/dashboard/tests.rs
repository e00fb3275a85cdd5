//! Frames as a person sees them, and what keys do, with no terminal and no fleet.

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::style::{Color, Modifier};
use serde_json::{Value, json};

use super::app::{App, Mode, Start};
use super::request::Request;
use super::threads::Mail;
use super::update::Update;
use super::{ansi, draw, input};
use crate::actions::look::Look;
use crate::actions::typing::Answer;
use crate::model::time::at;
use crate::model::{
    Agent, AgentId, Attention, Basis, Entry, MailState, Message, Recipient, Snapshot, State, Time,
    journal, text,
};

const SIZES: [(u16, u16); 3] = [(40, 12), (80, 24), (200, 50)];
const NOW: i64 = 7200;
const SCREEN: &str = "\x1b[32m✔\x1b[0m 148 tests passed 🎉\n\n\x1b[1mBash command\x1b[0m\n  \
    cargo publish --package 店舗\n\nDo you want to proceed?\n\x1b[34m❯ 1. Yes\x1b[0m\n  2. No\n\n";

fn ago(seconds: i64) -> Time {
    at(NOW - seconds)
}

fn agent(name: &str, state: State, seconds: i64, fields: Value) -> Agent {
    let since = ago(seconds);
    let mut row = json!({
        "id": AgentId::derived(name), "name": name, "kind": "claude", "state": state,
        "basis": "hook", "since": since, "updated": since, "bell": 0, "silent": false,
        "stale": false, "unread": 0, "pane": "%1", "location": "main:1.0", "project": "/src/shop",
    });
    row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    row["attention"] =
        json!(Attention::of(state, u32::from(row["bell"] != 0), row["silent"] == true));
    let needy_since = row["attention"].as_str().map(|_| since);
    let agent = json!({
        "row": row, "hidden": false, "since": since, "needy_since": needy_since, "requests": 0,
    });
    serde_json::from_value(agent).unwrap()
}

fn team() -> Vec<Agent> {
    let request = json!({
        "reason": "approval", "request": "7f3a", "message": "Bash: cargo publish --package 店舗",
        "bell": 1, "orchestrator": "lead",
    });
    let docs =
        json!({"project": "/src/文書", "message": "翻訳しています 👩‍👩‍👧 \x1b[31m🇯🇵", "unread": 2});
    vec![
        agent("builder", State::Waiting, 240, request),
        agent("migrate-the-orders-table", State::Error, 65, json!({"reason": "rate_limit"})),
        agent(
            "scraper",
            State::Working,
            900,
            json!({"silent": true, "project": null, "pane": null}),
        ),
        agent("docs", State::Working, 30, docs),
        agent("tester", State::Done, 600, json!({"message": "All green", "orchestrator": "lead"})),
        agent("lead", State::Idle, 5000, json!({"title": "Release 2.0"})),
    ]
}

fn fleet(agents: Vec<Agent>) -> Update {
    let mut snapshot = Snapshot { agents, ..Snapshot::default() };
    snapshot.sort();
    Update::Fleet(Look { snapshot, monitor: true })
}

fn message(number: u8, from: &str, to: &str, state: MailState, body: &str) -> Mail {
    let stamp = ago(600 - 60 * i64::from(number)).timestamp_millis() as u64;
    let id = ulid::Ulid::from_parts(stamp, 0).to_string().parse().unwrap();
    let mailbox = |name| if name == "ADMIN" { AgentId::ADMIN } else { AgentId::derived(name) };
    let notice = Message::notice(
        id,
        Recipient::new(&to.parse().unwrap(), mailbox(to)),
        "SCHEMA",
        body.into(),
    );
    let message = Message { from: from.parse().unwrap(), sender: Some(mailbox(from)), ..notice };
    Mail { message: message.into(), state }
}

fn mail() -> Update {
    Update::Mail(vec![
        message(1, "lead", "docs", MailState::Answered, "Translate the guide"),
        message(2, "docs", "lead", MailState::Delivered, "はい 👍"),
        message(3, "ADMIN", "builder", MailState::Answered, "Which columns are left?"),
        message(
            4,
            "builder",
            "ADMIN",
            MailState::Queued,
            "Two: 価格 and currency. Both are read by the old checkout, so I would keep them for one more release.\nShall I?\x1b[2J",
        ),
        message(5, "lead", "tester", MailState::Undeliverable, "Run it again"),
    ])
}

fn open(agents: Vec<Agent>) -> App {
    let mut app = App::new(&Start::default(), ago(0));
    app.update(fleet(agents), ago(0));
    app
}

fn busy() -> App {
    use State::{Idle, Waiting, Working};
    let mut app = open(team());
    let change = |(seconds, from, state)| {
        let (from, basis) = (Some(from), Basis::Hook);
        let event = journal::Event::Transition { from, state, reason: None, basis, message: None };
        Entry::new("", ago(seconds), &"builder".parse().unwrap(), event)
    };
    let changes = [
        (3000, Idle, Working),
        (1500, Working, Waiting),
        (1495, Waiting, Working),
        (240, Working, Waiting),
    ];
    app.update(Update::Transitions(changes.map(change).into()), ago(0));
    app.update(Update::Preview(AgentId::derived("builder"), Ok(ansi::lines(SCREEN))), ago(0));
    app.update(mail(), ago(0));
    app
}

fn press_at(app: &mut App, keys: &str, now: Time) {
    for key in keys.chars() {
        let code = match key {
            '\r' => KeyCode::Enter,
            '\t' => KeyCode::Tab,
            '\x1b' => KeyCode::Esc,
            _ => KeyCode::Char(key),
        };
        input::handle(app, Event::Key(KeyEvent::from(code)), now);
    }
}

fn press(app: &mut App, keys: &str) {
    press_at(app, keys, ago(0));
}

fn buffer(app: &mut App, (columns, rows): (u16, u16)) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
    terminal.draw(|frame| draw::frame(frame, app, ago(0))).unwrap().buffer.clone()
}

fn frame(app: &mut App, size: (u16, u16)) -> String {
    let line = |cells: &[ratatui::buffer::Cell]| {
        let mut line = String::new();
        while let Some(cell) = cells.get(text::width(&line)) {
            line += cell.symbol();
        }
        assert!(text::width(&line) <= cells.len() && !line.contains(char::is_control), "{line:?}");
        line.trim_end().to_owned()
    };
    let lines: Vec<_> = buffer(app, size).content.chunks(size.0.into()).map(line).collect();
    lines.join("\n")
}

fn assert_frames(name: &str, app: &mut App, sizes: &[(u16, u16)]) {
    for &(columns, rows) in sizes {
        let mut settings = insta::Settings::clone_current();
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let frame = format!("{columns}x{rows}\n{}", frame(app, (columns, rows)));
        settings.bind(|| insta::assert_snapshot!(format!("{name}-{columns}x{rows}"), frame));
    }
}

fn selected(app: &App) -> &str {
    app.selected().map_or("nobody", |agent| agent.row.name.as_str())
}

fn found(filter: &str) -> Vec<String> {
    let mut app = open(team());
    press(&mut app, &format!("/{filter}\t"));
    let name = |_| {
        let name = selected(&app).to_owned();
        press(&mut app, "j");
        name
    };
    let mut names: Vec<_> = (0..6).map(name).collect();
    names.dedup();
    names
}

#[test]
fn a_team_is_drawn_at_every_size() {
    assert_frames("team", &mut busy(), &SIZES);
}

#[test]
fn a_tall_sidebar_gives_each_agent_two_lines() {
    assert_frames("sidebar", &mut busy(), &[(40, 30)]);
}

#[test]
fn with_no_agents_it_says_how_to_get_some() {
    assert_frames("nobody", &mut open(Vec::new()), &SIZES);
}

#[test]
fn a_thousand_agents_scroll() {
    let states = [State::Working, State::Idle, State::Done, State::Working, State::Waiting];
    let worker = |n: usize| agent(&format!("worker-{n:03}"), states[n % 5], n as i64, json!({}));
    let mut app = open((0..1000).map(worker).collect());
    press(&mut app, "Gk");
    assert_frames("thousand", &mut app, &SIZES);
}

#[test]
fn mail_is_drawn_as_threads_at_every_size() {
    let mut app = busy();
    press(&mut app, "\t");
    assert_frames("mail", &mut app, &SIZES);
}

#[test]
fn groups_the_request_and_the_help_fit_a_sidebar_and_a_terminal() {
    for (name, keys) in [("projects", "o"), ("teams", "oo"), ("request", "a"), ("help", "?")] {
        let mut app = busy();
        press(&mut app, keys);
        assert_frames(name, &mut app, &SIZES[..2]);
    }
}

#[test]
fn no_size_is_too_small_for_any_view() {
    for keys in ["", "o", "a", "?", "/d", "mhello", "n", "\t", "\tr", "/zzz"] {
        let mut app = busy();
        press(&mut app, keys);
        app.update(Update::Fault(failed!("a long complaint")), ago(0));
        for size in
            [1, 2, 5, 9, 17, 160].into_iter().flat_map(|x| [1, 2, 3, 5, 9, 30].map(|y| (x, y)))
        {
            assert_eq!(buffer(&mut app, size).content.len(), usize::from(size.0 * size.1));
        }
    }
}

#[test]
fn the_preview_has_the_panes_colours_unless_colour_is_off() {
    let mut app = busy();
    let has = |app: &mut App, is: &dyn Fn(&ratatui::buffer::Cell) -> bool| {
        buffer(app, SIZES[2]).content.iter().any(is)
    };
    assert!(has(&mut app, &|cell| cell.symbol() == "❯" && cell.fg == Color::Indexed(4)));
    app.colour = false;
    assert!(!has(&mut app, &|cell| (cell.fg, cell.bg) != (Color::Reset, Color::Reset)));
    assert!(
        has(&mut app, &|cell| cell.symbol() == "▌" && cell.modifier.contains(Modifier::REVERSED))
    );
}

#[test]
fn the_selected_row_takes_no_colour_from_the_terminals_theme() {
    for keys in ["", "j", "jj", "jjj", "jjjj", "/doc", "\t"] {
        let mut app = busy();
        press(&mut app, keys);
        let cells = buffer(&mut app, SIZES[1]).content;
        let mut row = cells.iter().filter(|cell| cell.bg == Color::Indexed(237)).peekable();
        assert!(row.peek().is_some() && row.all(|cell| matches!(cell.fg, Color::Indexed(16..))));
    }
}

#[test]
fn progress_findings_and_quality_are_shown() {
    let results = json!({"progress": "3/8", "findings": 4, "quality": 7.1, "pane": null});
    let frame = frame(&mut open(vec![agent("scout", State::Working, 5, results)]), SIZES[1]);
    let row = frame.lines().nth(1).unwrap();
    assert!(row.contains("3/8") && row.ends_with("quality 7.1"), "{frame}");
    assert!(frame.contains("findings 4 · quality 7.1"), "{frame}");
}

#[test]
fn the_preview_scrolls_and_follows_the_end_again_for_the_next_agent() {
    let mut app = busy();
    let screen: String = (1..=60).map(|number| format!("line {number}.\n")).collect();
    app.update(Update::Preview(AgentId::derived("builder"), Ok(ansi::lines(&screen))), ago(0));
    for (keys, shown) in [("", 60), ("KKKKKKKKKK", 1), ("jk", 60), ("a", 60), ("KKKKK", 1)] {
        press(&mut app, keys);
        let frame = frame(&mut app, SIZES[1]);
        assert!(frame.contains(&format!("line {shown}.")), "after {keys:?}:\n{frame}");
    }
}

#[test]
fn a_request_in_a_wider_pane_is_shown_to_its_end() {
    let mut app = busy();
    let command = format!("cargo test {}&& rm -r 店舗", "--skip slow ".repeat(12));
    let screen = format!("{}\n│ {command:<190} │\n", "─".repeat(200));
    app.update(Update::Preview(AgentId::derived("builder"), Ok(ansi::lines(&screen))), ago(0));
    press(&mut app, "a");
    let frame = frame(&mut app, SIZES[1]);
    let rows = frame.lines().filter(|row| row.starts_with(" ─")).count();
    let text = frame.replace(['│', '\n', ' '], "");
    assert!(rows == 1 && text.contains(&command.replace(' ', "")), "{frame}");
}

#[test]
fn the_selection_stays_on_its_agent_as_rows_move_and_in_place_when_it_goes() {
    let mut app = open(team());
    press(&mut app, "jjj");
    assert_eq!(selected(&app), "docs");
    let mut agents = team();
    agents.push(agent("new", State::Waiting, 9000, json!({})));
    app.update(fleet(agents.clone()), ago(0));
    press(&mut app, "ooo");
    assert_eq!(selected(&app), "docs");
    agents.remove(3);
    app.update(fleet(agents), ago(0));
    assert_eq!(selected(&app), "tester");
}

#[test]
fn the_filter_is_fuzzy_in_names_and_exact_in_what_agents_say() {
    assert_eq!(found("bldr"), ["builder"]);
    assert_eq!(found("翻訳"), ["docs"]);
    assert_eq!(found("working !docs"), ["scraper"]);
    assert_eq!(found("lea"), ["lead"]);
    assert_eq!(found("cgpb"), ["nobody"]);
}

#[test]
fn a_click_selects_and_a_second_click_jumps() {
    let mut app = open(team());
    frame(&mut app, SIZES[1]);
    let (kind, modifiers) = (MouseEventKind::Down(MouseButton::Left), KeyModifiers::NONE);
    let click = Event::Mouse(MouseEvent { kind, column: 5, row: 4, modifiers });
    input::handle(&mut app, click.clone(), ago(0));
    assert_eq!((selected(&app), app.requests.len()), ("docs", 0));
    input::handle(&mut app, click, ago(0));
    assert_eq!(app.requests, [Request::Jump(AgentId::derived("docs"))]);
}

#[test]
fn an_answer_names_the_request_that_was_shown_and_never_the_next_one() {
    let mut app = open(team());
    press(&mut app, "ay");
    assert_eq!(app.requests, [Request::Answer(Box::new(team().remove(0).row), Answer::Approve)]);

    let mut app = open(team());
    press(&mut app, "a");
    let mut agents = team();
    agents[0].row.request = Some("another".into());
    app.update(fleet(agents), ago(0));
    assert!(frame(&mut app, SIZES[1]).contains("no longer open"));
    press(&mut app, "ny");
    assert_eq!((app.mode, app.requests), (Mode::Browse, Vec::new()));
}

#[test]
fn mail_that_is_refused_comes_back_with_the_reason() {
    let mut app = open(team());
    press(&mut app, "mship it\r");
    let request = app.requests.remove(0);
    app.update(Update::Done(request, Err(failed!("the disk is full").hint("make room"))), ago(0));
    let frame = frame(&mut app, SIZES[1]);
    assert!(frame.contains("✗ the disk is full; make room\n To builder: ship it"), "{frame}");
}

#[test]
fn a_refusal_that_comes_while_something_else_is_typed_stays_to_be_read() {
    let mut app = open(team());
    press(&mut app, "ay");
    assert!(frame(&mut app, SIZES[1]).contains("Answering builder…"));
    let request = app.requests.remove(0);
    press(&mut app, "jmtry ");
    app.update(Update::Done(request, Err(failed!("the dialog is still open"))), ago(0));
    press(&mut app, "again");
    assert!(frame(&mut app, SIZES[1]).contains("✗ the dialog is still open"));
}

#[test]
fn mail_is_read_by_turning_to_it_and_not_by_arriving() {
    let mut app = open(team());
    app.update(Update::Mail(Vec::new()), ago(0));
    press(&mut app, "\t");
    app.update(mail(), ago(0));
    assert_eq!(app.requests, []);
    press(&mut app, "g");
    assert!(matches!(&app.requests[..], [Request::Read(read)] if read.len() == 1));
}

#[test]
fn a_reply_answers_only_mail_that_was_for_the_person() {
    for (keys, to, answers) in [("\tr", "builder", true), ("\tGr", "docs", false)] {
        let mut app = busy();
        press(&mut app, keys);
        let Mode::Write(draft) = app.mode else { panic!("no draft") };
        assert_eq!((draft.to.as_str(), draft.reply_to.is_some()), (to, answers));
    }
}

#[test]
fn opened_by_an_alert_it_ignores_keys_until_the_typing_stops() {
    let mut app = App::new(&Start { unasked: true, ..Start::default() }, at(0));
    app.update(fleet(team()), at(0));
    for (tenth, key) in "okay, any day\r".chars().enumerate() {
        press_at(
            &mut app,
            &key.to_string(),
            at(0) + std::time::Duration::from_millis(300 * tenth as u64),
        );
    }
    assert_eq!((&app.mode, app.requests.len()), (&Mode::Browse, 0));
    press_at(&mut app, "q", at(10));
    assert!(app.is_closed);
}

#[test]
fn an_answer_that_comes_before_its_question_jumps_nowhere() {
    let mut app = busy();
    press(&mut app, "2\r");
    assert_eq!(app.requests, []);
}

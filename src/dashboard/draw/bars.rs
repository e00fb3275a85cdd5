//! The lines above and below the lists: tabs and progress, notices, the prompt and the keys.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::style::{self, ACCENT};
use crate::dashboard::agents::Grouping;
use crate::dashboard::app::{App, Mode, Tab};
use crate::dashboard::list::Entry;
use crate::dashboard::request::{Draft, Words};
use crate::model::question::Takes;
use crate::model::{Agent, Priority, Reason, State, Time, text};
use crate::render::{Item, restore, segment};

const GAUGE: usize = 12;
const MAX_NOTICE: usize = 4;

pub fn header(buffer: &mut Buffer, area: Rect, app: &mut App) {
    let tabs = [
        (Tab::Agents, "Agents", app.snapshot.shown().count()),
        (Tab::Mail, "Mail", app.snapshot.unread),
    ];
    let mut line = Line::default();
    app.areas.tabs.clear();
    for (tab, name, count) in tabs {
        let label = if count > 0 { format!(" {name} {count} ") } else { format!(" {name} ") };
        let place = Rect::new(area.x + line.width() as u16, area.y, label.len() as u16, 1);
        app.areas.tabs.push((place, tab));
        line.push_span(match tab {
            _ if tab == app.tab => label.fg(style::ON_SELECTED).bg(style::SELECTED).bold(),
            Tab::Mail if count > 0 => Span::styled(label, style::of_item(Item::Mail).bold()),
            _ => label.dim(),
        });
    }
    let room = usize::from(area.width).saturating_sub(line.width() + 1);
    let choices = [(true, GAUGE), (true, 0), (false, GAUGE), (false, 0)].into_iter();
    let fitting = choices
        .map(|(wordy, gauge)| counts(app, wordy).chain(progress(app, gauge)).collect::<Line>())
        .find(|summary| summary.width() <= room);
    let summary = fitting.unwrap_or_else(|| {
        let mut used = 0;
        let fits = |span: &Span| {
            used += span.width();
            used <= room
        };
        counts(app, false).take_while(fits).collect()
    });
    line.push_span(" ".repeat(room - summary.width()));
    line.extend(summary.spans);
    style::lines(buffer, area, [line]);
}

fn counts(app: &App, wordy: bool) -> impl Iterator<Item = Span<'static>> {
    let is_of_agents = |(item, _): &(Item, usize)| !matches!(item, Item::Mail | Item::Unread);
    segment::counts(&app.snapshot).into_iter().filter(is_of_agents).map(move |(item, count)| {
        let glyph = text::one_line(app.theme.glyph(item));
        let text =
            if wordy { format!("  {glyph} {count} {item}") } else { format!(" {glyph}{count}") };
        Span::styled(text, style::of_item(item))
    })
}

fn progress(app: &App, gauge: usize) -> Vec<Span<'static>> {
    let total = app.snapshot.shown().count();
    let done = app.snapshot.shown().filter(|agent| agent.row.state == State::Done).count();
    let has_tasks = app
        .snapshot
        .shown()
        .any(|Agent { row, .. }| row.basis.is_declaration() || row.word.is_some());
    let Some(full) = (done * gauge).checked_div(total).filter(|_| has_tasks) else {
        return Vec::new();
    };
    vec![
        if gauge > 0 { "   " } else { " " }.into(),
        "━".repeat(full).green(),
        "─".repeat(gauge - full).dim(),
        format!(" {done}/{total} done").into(),
    ]
}

/// The outcome of the last request, or else any warning.
pub fn notice(app: &App, width: u16, now: Time) -> Vec<Line<'static>> {
    let columns = usize::from(width.saturating_sub(2));
    if let Mode::End(row) = &app.mode {
        let busy = if row.is_in_turn() { format!(" It is {}.", row.state) } else { String::new() };
        return vec![format!(" End {}?{busy}", row.name).yellow().bold().into()];
    }
    if let Some(offer) =
        restore::offer(app.snapshot.restorable).filter(|_| app.notice(now).is_none())
    {
        return vec![format!(" {offer}: U does it.").yellow().into()];
    }
    let (lines, style) = match (app.notice(now), &app.snapshot.warnings[..]) {
        (Some(notice), _) if notice.is_fault => {
            (style::wrap(&format!("✗ {}", notice.text), columns), Style::new().red())
        }
        (Some(notice), _) => (style::wrap(&notice.text, columns), Style::new().green()),
        (None, []) if app.monitor => return Vec::new(),
        (None, warnings) => {
            let text = match warnings {
                [] => "The monitor is not running: `belfry start` starts it.".into(),
                [only] => format!("warning: {only}"),
                [first, ..] => format!("{} warnings (? lists them): {first}", warnings.len()),
            };
            (vec![text::cut(&text::one_line(&text), columns)], Style::new().yellow())
        }
    };
    lines.iter().take(MAX_NOTICE).map(|line| Line::styled(format!(" {line}"), style)).collect()
}

/// Returns where the cursor is.
pub fn prompt(buffer: &mut Buffer, area: Rect, app: &App) -> Option<Position> {
    let (label, editor) = match &app.mode {
        _ if area.is_empty() => return None,
        Mode::Write(Draft { to, priority: Priority::Normal, body, .. }) => {
            (format!("To {}:", text::cut(to.as_str(), 20)), body)
        }
        Mode::Write(Draft { to, priority, body, .. }) => {
            (format!("To {} ({priority}):", text::cut(to.as_str(), 12)), body)
        }
        Mode::Name(row, name) => (format!("Name for {}:", text::cut(row.name.as_str(), 16)), name),
        Mode::Tell(row, words, typed) => {
            let what = match words {
                Words::Prompt => "Prompt for",
                Words::Reason => "Why deny",
                Words::Choice => "Choice for",
                Words::FreeAnswer => "Answer for",
            };
            (format!("{what} {}:", text::cut(row.name.as_str(), 16)), typed)
        }
        Mode::Spawn(new) => (new.label(), &new.line),
        _ => ("/".into(), &app.filter),
    };
    let mut note = String::new();
    if label == "/" && app.tab == Tab::Agents {
        let found = app.agents.list.entries().iter().filter_map(Entry::key).count();
        note = format!(" {found}/{} ", app.snapshot.shown().count());
    }
    let label = format!(" {label} ").fg(ACCENT).bold();
    let (typed, column) =
        editor.window(usize::from(area.width).saturating_sub(label.width() + note.len()));
    let cursor = Position::new(area.x + (label.width() + column) as u16, area.y);
    style::lines(buffer, area, [Line::from_iter([label, typed.into()])]);
    let x = area.right().saturating_sub(note.len() as u16).max(area.x);
    buffer.set_span(x, area.y, &note.dim(), area.width);
    area.contains(cursor).then_some(cursor)
}

pub fn footer(buffer: &mut Buffer, area: Rect, app: &App) {
    let (mut keys, last) = keys(app);
    let draw = |keys: &[Hint]| {
        let hint =
            |&(key, does): &Hint| [" ".into(), key.fg(ACCENT).bold(), format!(" {does} ").dim()];
        keys.iter().chain(last).flat_map(hint).collect::<Line>()
    };
    while draw(&keys).width() > usize::from(area.width) + 1 && keys.pop().is_some() {}
    style::lines(buffer, area, [draw(&keys)]);
}

type Hint = (&'static str, &'static str);

/// The keys that are of most use now, most useful first, and those that are always shown.
fn keys(app: &App) -> (Vec<Hint>, &'static [Hint]) {
    const LEAVE: &[Hint] = &[("?", "help"), ("q", "close")];
    const CANCEL: &[Hint] = &[("esc", "cancel")];
    match (&app.mode, app.tab) {
        (Mode::Help { .. } | Mode::Page { .. }, _) => (vec![("j/k", "scroll")], &[("esc", "back")]),
        (Mode::Filter, Tab::Agents) => {
            (vec![("enter", "jump"), ("tab", "keep"), ("↑/↓", "move")], CANCEL)
        }
        (Mode::Filter, Tab::Mail) => (vec![("enter", "keep"), ("↑/↓", "move")], CANCEL),
        (Mode::Write(_), _) => {
            (vec![("enter", "send"), ("tab", "priority"), ("ctrl-j", "new line")], CANCEL)
        }
        (Mode::Name(..), _) => (vec![("enter", "name")], CANCEL),
        (Mode::Spawn(new), _) => (
            vec![
                ("enter", "spawn"),
                ("tab", if new.has_worktree { "no worktree" } else { "worktree" }),
            ],
            CANCEL,
        ),
        (Mode::End(row), _) => {
            let worktree =
                app.snapshot.get(row.id).and_then(|agent| agent.place.as_ref()?.main.as_ref());
            let keys = [
                Some(("y", "kill")),
                worktree.map(|_| ("w", "kill, and remove its worktree")),
                row.kind.as_ref().map(|_| ("r", "restart")),
            ];
            (keys.into_iter().flatten().collect(), CANCEL)
        }
        (Mode::Tell(_, Words::Prompt, _), _) => {
            (vec![("enter", "type it"), ("ctrl-j", "new line")], CANCEL)
        }
        (Mode::Tell(_, Words::Choice, _), _) => {
            (vec![("enter", "answer"), (",", "pick several")], CANCEL)
        }
        (Mode::Tell(_, Words::Reason, _), _) => (vec![("enter", "deny")], CANCEL),
        (Mode::Tell(_, Words::FreeAnswer, _), _) => (vec![("enter", "answer")], CANCEL),
        (Mode::Answer(row), _) => {
            let approval =
                [("y", "approve"), ("n", "deny"), ("N", "deny, with a reason"), ("A", "always")];
            let question = [("1-9", "choose"), ("t", "your own words")];
            let answers = match app.snapshot.get(row.id).and_then(|agent| agent.takes) {
                Some(Takes::ChoiceOrText) => &question[..],
                Some(Takes::Choice) => &question[..1],
                None if row.reason == Some(Reason::Approval) => &approval,
                None => &[],
            };
            ([answers, &[("j/k", "scroll"), ("enter", "jump")]].concat(), CANCEL)
        }
        (Mode::Browse, Tab::Mail) if app.threads.selected().is_none() => {
            (vec![("tab", "agents")], LEAVE)
        }
        (Mode::Browse, Tab::Mail) => {
            let keys = [
                ("r", "reply"),
                ("enter", "jump"),
                ("J/K", "scroll"),
                ("/", "filter"),
                ("tab", "agents"),
            ];
            (keys.into(), LEAVE)
        }
        (Mode::Browse, Tab::Agents) => {
            let Some(agent) = app.selected() else {
                return (vec![("s", "spawn"), ("tab", "mail")], LEAVE);
            };
            let is_cli = |state| agent.row.kind.is_some() && agent.row.state == state;
            let group = match app.agents.grouping {
                Grouping::Urgency => "by project",
                Grouping::Project => "by orchestrator",
                Grouping::Orchestrator => "by urgency",
            };
            let keys = [
                Some(("enter", "jump")),
                agent.row.can_be_answered().then_some(("a", "answer")),
                agent.ended.map(|_| ("d", "dismiss")),
                is_cli(State::Idle).then_some(("i", "prompt")),
                is_cli(State::Idle).then_some(("r", "reply")),
                is_cli(State::Working).then_some(("x", "interrupt")),
                Some(("m", "write")),
                agent.row.branch.as_ref().map(|_| ("D", "diff")),
                Some(("c", "catch up")),
                Some(("/", "filter")),
                Some(("z", if agent.snoozed.is_some() { "wake" } else { "snooze" })),
                Some(("b", if agent.row.bell > 0 { "clear BELL" } else { "set BELL" })),
                Some(("tab", "mail")),
                Some(("o", group)),
                Some(("n", "name")),
                Some(("s", "spawn")),
                Some(("X", "end")),
            ];
            (keys.into_iter().flatten().collect(), LEAVE)
        }
    }
}

//! What keys and the mouse do.

use std::time::Duration;

use ratatui::crossterm::event::KeyCode::{
    BackTab, Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Tab as TabKey, Up,
};
use ratatui::crossterm::event::{
    Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::agents::Grouping;
use super::app::{App, Mode, Tab};
use super::editor::Editor;
use super::new_agent::NewAgent;
use super::request::{Draft, Request, Words};
use crate::actions::kill;
use crate::actions::typing::Answer;
use crate::error::{Error, Result};
use crate::model::name::ALL;
use crate::model::{Agent, Mark, Priority, Reason, Time, age};

/// After this long without a key, whoever was typing has noticed the dashboard.
const PAUSE: Duration = Duration::from_secs(1);
const WHEEL: isize = 3;

pub fn handle(app: &mut App, event: Event, now: Time) {
    let is_typing =
        matches!(&event, Event::Paste(_)) || matches!(&event, Event::Key(key) if key.code != Esc);
    // A digit is no key of the list. It was meant for a question, and so is the Enter after it.
    if app.mode == Mode::Browse
        && matches!(&event, Event::Key(KeyEvent { code: Char('1'..='9'), .. }))
    {
        app.stray_key = Some(now);
    }
    if is_typing && app.stray_key.is_some_and(|last| last <= now && age(last, now) < PAUSE) {
        app.stray_key = Some(now);
        return app.show_notice("Keys are ignored until you pause. Esc closes.".into(), now);
    }
    if is_typing && app.is_answering {
        return app.show_notice("Keys are ignored until the answer is in.".into(), now);
    }
    let subject = app.subject();
    let result = match event {
        Event::Key(key) => {
            if !app.mode.is_prompt() || matches!(key.code, Enter | Esc) {
                app.dismiss_notice();
            }
            press(app, key, now)
        }
        Event::Mouse(mouse) if mouse.kind != MouseEventKind::Up(MouseButton::Left) => {
            use_mouse(app, mouse);
            Ok(())
        }
        Event::Paste(text) => return app.edit(|editor| editor.insert(&text)),
        _ => return,
    };
    if let Err(error) = result {
        app.show_error(&error, now);
    }
    if app.subject() != subject {
        app.scroll = None;
    }
    app.stray_key = None;
    if !app.is_closed {
        app.read_thread();
    }
}

fn press(app: &mut App, key: KeyEvent, now: Time) -> Result<()> {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    let alt = key.modifiers.contains(KeyModifiers::ALT);
    let is_cancel = key.code == Esc || control && key.code == Char('c');
    match (&mut app.mode, key.code) {
        (Mode::Browse, Esc) if !app.filter.text().is_empty() => app.clear_filter(),
        (Mode::Browse, _) if is_cancel => app.is_closed = true,
        (Mode::Filter, _) if is_cancel => app.clear_filter(),
        _ if is_cancel => app.mode = Mode::Browse,

        (Mode::Browse, Char('d')) if control => app.step(app.areas.page() / 2),
        (Mode::Browse, Char('u')) if control => app.step(-app.areas.page() / 2),
        (Mode::Browse | Mode::Filter, Char('n' | 'j')) if control => app.step(1),
        (Mode::Browse | Mode::Filter, Char('p' | 'k')) if control => app.step(-1),
        (Mode::Browse | Mode::Filter, Down) => app.step(1),
        (Mode::Browse | Mode::Filter, Up) => app.step(-1),
        (Mode::Browse | Mode::Filter, PageDown) => app.step(app.areas.page()),
        (Mode::Browse | Mode::Filter, PageUp) => app.step(-app.areas.page()),
        (Mode::Browse | Mode::Answer(_), _) if control || alt => {}
        (Mode::Browse | Mode::Answer(_), Char('J')) => app.scroll_by(app.areas.half_detail()),
        (Mode::Browse | Mode::Answer(_), Char('K')) => app.scroll_by(-app.areas.half_detail()),
        (Mode::Browse, _) => return browse(app, key, now),

        (Mode::Filter, Enter) if app.tab == Tab::Agents => {
            app.mode = Mode::Browse;
            return app.jump();
        }
        (Mode::Filter, Enter | TabKey) => app.mode = Mode::Browse,

        (Mode::Write(draft), Enter) if alt => draft.body.insert("\n"),
        (Mode::Write(draft), Char('j')) if control => draft.body.insert("\n"),
        (Mode::Write(draft), TabKey) => draft.priority = after(Priority::ALL, draft.priority, 2),
        (Mode::Write(draft), Enter) => {
            let request = Request::Send(draft.clone());
            app.scroll = None;
            app.commit(request);
        }
        (Mode::Name(row, name), Enter) => {
            let request = Request::Name(row.clone(), name.clone());
            app.commit(request);
        }
        (Mode::Tell(_, Words::Prompt, typed), Enter | Char('j'))
            if alt && key.code == Enter || control && key.code != Enter =>
        {
            typed.insert("\n")
        }
        (Mode::Tell(row, words, typed), Enter) => {
            let (said, request) = (
                format!("Typing to {}…", row.name),
                Request::Tell(row.clone(), *words, typed.clone()),
            );
            app.show_notice(said, now);
            app.commit(request);
        }
        (Mode::Spawn(new), TabKey) => new.has_worktree = !new.has_worktree,
        (Mode::Spawn(new), Enter) => {
            let request = Request::Spawn(new.clone());
            app.show_notice("Spawning…".into(), now);
            app.commit(request);
        }
        (Mode::Filter | Mode::Write(_) | Mode::Name(..) | Mode::Tell(..) | Mode::Spawn(_), _) => {
            app.edit(|editor| editor.press(key))
        }

        (Mode::Answer(row), Char(digit @ '1'..='9')) => {
            let mut typed = Editor::default();
            typed.insert(&digit.to_string());
            app.mode = Mode::Tell(row.clone(), Words::Choice, typed);
        }
        (Mode::Answer(row), Char('t')) => {
            app.mode = Mode::Tell(row.clone(), Words::FreeAnswer, Editor::default())
        }
        (Mode::Answer(row), Char('y' | 'A' | 'n' | 'N'))
            if row.reason != Some(Reason::Approval) => {}
        (Mode::Answer(row), Char('N')) => {
            app.mode = Mode::Tell(row.clone(), Words::Reason, Editor::default())
        }
        (Mode::Answer(row), Char(letter @ ('y' | 'A' | 'n'))) => {
            let answer = match letter {
                'y' => Answer::Approve,
                'A' => Answer::Always,
                _ => Answer::Deny,
            };
            let row = row.clone();
            app.show_notice(format!("Answering {}…", row.name), now);
            app.commit(Request::Answer(row, answer));
        }
        (Mode::Answer(row), Enter) => {
            let request = Request::Jump(row.id);
            app.commit(request);
        }
        (Mode::Answer(_), Down | Char('j')) => app.scroll_by(1),
        (Mode::Answer(_), Up | Char('k')) => app.scroll_by(-1),
        (Mode::Answer(_), Char('q')) => app.mode = Mode::Browse,
        (Mode::Answer(_), _) => {}

        (Mode::End(row), Char(letter @ ('y' | 'w' | 'r'))) if !control && !alt => {
            // The person has been shown that it is working, or else it is not forced.
            let options = kill::Options { force: row.is_in_turn(), remove_worktree: letter == 'w' };
            let (said, request) = match letter {
                'r' => (format!("Restarting {}…", row.name), Request::Restart(row.clone())),
                _ => (format!("Ending {}…", row.name), Request::Kill(row.clone(), options)),
            };
            app.show_notice(said, now);
            app.commit(request);
        }
        (Mode::End(_), _) => app.mode = Mode::Browse,

        (Mode::Help { scroll } | Mode::Page { scroll, .. }, code) => {
            match lines_for(code, app.areas.half_detail()) {
                Some(by) => *scroll = scroll.saturating_add_signed(by),
                None => app.mode = Mode::Browse,
            }
        }
    }
    Ok(())
}

/// How far a key scrolls a page.
fn lines_for(key: ratatui::crossterm::event::KeyCode, half: isize) -> Option<isize> {
    Some(match key {
        Down | Char('j') => 1,
        Up | Char('k') => -1,
        PageDown | Char('J' | ' ') => half,
        PageUp | Char('K') => -half,
        End | Char('G') => isize::MAX,
        Home | Char('g') => isize::MIN,
        _ => return None,
    })
}

fn browse(app: &mut App, key: KeyEvent, now: Time) -> Result<()> {
    match (app.tab, key.code) {
        (_, Char('q')) => app.is_closed = true,
        (_, Char('j')) => app.step(1),
        (_, Char('k')) => app.step(-1),
        (_, Char('g') | Home) => app.step(isize::MIN),
        (_, Char('G') | End) => app.step(isize::MAX),
        (_, Char('/')) => app.mode = Mode::Filter,
        (_, Char('?')) => app.mode = Mode::Help { scroll: 0 },
        (_, Char('p')) => app.shows_detail = !app.shows_detail,
        (_, Char('c')) => app.commit(Request::Recap(app.recap_since)),
        (_, Char('M')) => {
            let all = ALL.parse().map_err(Error::failed)?;
            app.mode = Mode::Write(Draft::new(&all, None));
        }
        (Tab::Agents, TabKey | BackTab) => app.switch_to(Tab::Mail),
        (Tab::Mail, TabKey | BackTab) => app.switch_to(Tab::Agents),
        (_, Enter) => return app.jump(),
        (Tab::Agents, Char('o')) => {
            app.agents.grouping = after(Grouping::ALL, app.agents.grouping, 1);
            app.agents.arrange(&app.snapshot, app.filter.text());
        }
        (Tab::Agents, Char('s')) => app.mode = Mode::Spawn(NewAgent::beside(app.selected())),
        (Tab::Agents, Char('U')) => {
            app.show_notice("Restoring…".into(), now);
            app.commit(Request::Restore);
        }
        (Tab::Agents, Char(letter)) => return act_on_agent(app, letter),
        (Tab::Mail, Char(' ')) => app.scroll_by(app.areas.half_detail()),
        (Tab::Mail, Char('r' | 'm')) => app.mode = Mode::Write(app.reply()?),
        (Tab::Mail, Char('R')) => app.commit(Request::Release(None)),
        _ => {}
    }
    Ok(())
}

fn act_on_agent(app: &mut App, letter: char) -> Result<()> {
    let Some(Agent { row, snoozed, .. }) = app.selected() else { return Ok(()) };
    let (row, is_snoozed) = (Box::new(row.clone()), snoozed.is_some());
    match letter {
        'm' => app.mode = Mode::Write(Draft::new(&row.name, Some(row.id))),
        'i' => app.mode = Mode::Tell(row, Words::Prompt, Editor::default()),
        'x' => app.commit(Request::Interrupt(row)),
        'd' => app.commit(Request::Dismiss(row)),
        'r' => app.commit(Request::Reply(row)),
        'D' => app.commit(Request::Diff(row)),
        'X' => app.mode = Mode::End(row),
        'a' if row.can_be_answered() => app.mode = Mode::Answer(row),
        'a' => {
            return Err(failed!("{} shows no request that can be answered here", row.name)
                .hint("Enter goes to its pane, and m writes to it"));
        }
        'b' if row.bell > 0 => app.commit(Request::Mark(row, Mark::ClearBell)),
        'b' => app.commit(Request::Mark(row, Mark::SetBell)),
        'z' if is_snoozed => app.commit(Request::Mark(row, Mark::Wake)),
        'z' => app.commit(Request::Mark(row, Mark::Snooze)),
        'n' if row.host.is_some() => {
            return Err(failed!("{} can be named only on its own host", row.name));
        }
        'n' if row.pane.is_none() => {
            return Err(failed!("{} has no pane to name", row.name));
        }
        'n' => app.mode = Mode::Name(row, Editor::default()),
        'R' => app.commit(Request::Release(Some(row.id))),
        _ => {}
    }
    Ok(())
}

fn use_mouse(app: &mut App, mouse: MouseEvent) {
    let at = Position::new(mouse.column, mouse.row);
    let is_browsing = matches!(app.mode, Mode::Browse | Mode::Filter);
    let turn = match mouse.kind {
        MouseEventKind::ScrollDown => 1,
        MouseEventKind::ScrollUp => -1,
        MouseEventKind::Down(MouseButton::Left) if is_browsing => return click(app, at),
        _ => return,
    };
    match &mut app.mode {
        Mode::Help { scroll } | Mode::Page { scroll, .. } => {
            *scroll = scroll.saturating_add_signed(turn)
        }
        _ if app.areas.detail.contains(at) => app.scroll_by(turn * WHEEL),
        _ if is_browsing => app.step(turn),
        _ => {}
    }
}

fn click(app: &mut App, at: Position) {
    let row = usize::from(at.y.saturating_sub(app.areas.list.y));
    if let Some(&(_, tab)) = app.areas.tabs.iter().find(|(area, _)| area.contains(at)) {
        app.switch_to(tab);
    } else if app.areas.list.contains(at) && app.tab == Tab::Mail {
        app.threads.list.click(row);
    } else if app.areas.list.contains(at) && app.agents.list.click(row / app.areas.row_height()) {
        app.requests.extend(app.selected().map(|agent| Request::Jump(agent.row.id)));
    }
}

/// The value so many steps after `current`, wrapping around.
fn after<T: Copy + PartialEq>(all: &[T], current: T, steps: usize) -> T {
    all[(all.iter().take_while(|&&word| word != current).count() + steps) % all.len()]
}

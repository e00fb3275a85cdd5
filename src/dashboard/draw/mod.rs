//! Turns the dashboard's state into a frame.

mod agents;
mod bars;
mod detail;
mod help;
mod mail;
mod page;
pub mod style;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Modifier};

use super::app::{App, Mode, Tab};
use crate::model::Time;

/// From this width on, the detail is beside the list and not below it.
const SIDE_BY_SIDE: u16 = 160;
const MAIL_SIDE_BY_SIDE: u16 = 130;
/// Below this width, what an agent is doing goes on a line of its own if there is room.
const SIDEBAR: u16 = 70;
/// A frame and two lines.
const MIN_DETAIL: u16 = 4;
/// A detail this tall can spare a blank line above it.
const ROOMY_DETAIL: u16 = 14;

pub fn frame(frame: &mut Frame, app: &mut App, now: Time) {
    let notice = bars::notice(app, frame.area().width, now);
    let is_prompting = app.mode.is_prompt();
    let prompt_height = u16::from(is_prompting || !app.filter.text().is_empty());
    let [header, body, said, prompt, footer] = Layout::vertical([
        Length(1),
        Fill(1),
        Length(notice.len() as u16),
        Length(prompt_height),
        Length(1),
    ])
    .areas(frame.area());

    let buffer = frame.buffer_mut();
    bars::header(buffer, header, app);
    app.areas.detail = body;
    match (&app.mode, app.tab) {
        (Mode::Help { .. }, _) => help::draw(buffer, body, app),
        (Mode::Page { .. }, _) => page::draw(buffer, body, app),
        (mode, _) if mode.asker().is_some() => detail::request(buffer, app),
        (_, Tab::Agents) => {
            let rows = app.agents.list.entries().len();
            let room = if app.shows_detail { body.height / 2 } else { body.height };
            app.areas.is_spacious = body.width < SIDEBAR && 2 * rows <= room.into();
            (app.areas.list, app.areas.detail) = split(body, app, rows * app.areas.row_height());
            agents::draw(buffer, app, now);
            detail::agent(buffer, app, now);
        }
        (_, Tab::Mail) => {
            (app.areas.list, app.areas.detail) = split(body, app, app.threads.list.entries().len());
            mail::list(buffer, app, now);
            mail::thread(buffer, app, now);
        }
    }
    style::lines(buffer, said, notice);
    bars::footer(buffer, footer, app);
    let cursor = bars::prompt(buffer, prompt, app);
    if !app.colour {
        for cell in &mut buffer.content {
            cell.modifier.set(Modifier::REVERSED, cell.bg == style::SELECTED);
            cell.set_fg(Color::Reset).set_bg(Color::Reset);
        }
    }
    if let Some(cursor) = cursor.filter(|_| is_prompting) {
        frame.set_cursor_position(cursor);
    }
}

/// The areas of the list and of the detail. The detail is empty if it has no room.
fn split(body: Rect, app: &App, rows: usize) -> (Rect, Rect) {
    let is_mail = app.tab == Tab::Mail;
    let rows = u16::try_from(rows).unwrap_or(u16::MAX);
    // An agent's detail can be left out, but a thread is what the mail tab is opened for.
    let list = rows.min(if is_mail { body.height / 3 } else { (body.height / 2).max(8) }.max(1));
    let [list, detail] = if !app.shows_detail || rows == 0 {
        [body, Rect::ZERO]
    } else if body.width >= if is_mail { MAIL_SIDE_BY_SIDE } else { SIDE_BY_SIDE } {
        Layout::horizontal([Fill(if is_mail { 5 } else { 6 }), Fill(5)]).spacing(1).areas(body)
    } else if is_mail || body.height >= list + MIN_DETAIL {
        let gap = u16::from(body.height >= list + ROOMY_DETAIL);
        Layout::vertical([Length(list), Fill(1)]).spacing(gap).areas(body)
    } else {
        [body, Rect::ZERO]
    };
    (list, detail)
}

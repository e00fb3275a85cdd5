//! The list of threads, and the selected one in full.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::style::{self, ACCENT};
use crate::actions::messages;
use crate::dashboard::app::App;
use crate::dashboard::threads::{Mail, Thread};
use crate::model::name::ADMIN;
use crate::model::time::short;
use crate::model::{AgentName, MailState, Priority, Time, age, text};
use crate::render::Item;

/// A thread is laid out for each frame, so a huge one is shown only this far back.
const MAX_BYTES: usize = 256 << 10;
const MIN_TEXT: usize = 12;

pub fn list(buffer: &mut Buffer, app: &mut App, now: Time) {
    let area = app.areas.list;
    if app.threads.list.entries().is_empty() {
        return nothing(buffer, app);
    }
    let top = app.threads.list.scroll(area.height.into());
    let room = usize::from(area.width).saturating_sub(4 + 5 + 1);
    let widest = app.threads.all.iter().map(|thread| text::width(&thread.title())).max();
    let title = widest.unwrap_or(0).min((room / 2).max(20)).min(room);
    let widest = app.threads.all.iter().map(|thread| progress(thread.last()).0.len() + 1).max();
    let state = widest.filter(|state| title + state + MIN_TEXT <= room).unwrap_or(0);
    let row = |thread: &Thread| {
        let (last, is_unread) = (thread.last(), thread.unread().next().is_some());
        let weight = if is_unread { Style::new().bold() } else { Style::new() };
        let mark = if is_unread { app.theme.glyph(Item::Mail) } else { "" };
        let (word, style) = progress(last);
        Line::from_iter([
            "  ".into(),
            style::cell(mark, 2, style::of_item(Item::Mail).bold()),
            style::cell(&thread.title(), title, weight),
            format!("{:>4} ", short(age(last.message.sent, now))).dim(),
            style::cell(word, state, style),
            style::cell(&last.message.body, room - title - state, weight),
        ])
    };
    style::list(buffer, area, &app.threads.list, (top, 1), |&index| {
        [row(&app.threads.all[index]), Line::default()]
    });
}

fn nothing(buffer: &mut Buffer, app: &App) {
    let plain = Style::new();
    let how = [
        ("No mail yet.", plain.bold()),
        ("Press m on an agent to write to it. An agent writes to you with:", plain),
        ("  belfry send ADMIN 'text'", plain.fg(ACCENT)),
    ];
    let none = [("No mail matches the filter.", plain.dim())];
    let is_empty = app.threads.all.is_empty();
    if app.threads.is_loaded {
        style::centred(buffer, app.areas.list, if is_empty { &how } else { &none });
    }
}

pub fn thread(buffer: &mut Buffer, app: &mut App, now: Time) {
    let area = app.areas.detail;
    let Some(thread) = app.threads.selected().filter(|_| !area.is_empty()) else { return };
    let count = thread.messages.len();
    let note = if count > 1 { format!("{count} messages") } else { String::new() };
    let inner = style::panel(buffer, area, thread.title().bold().into(), &note, Style::new().dim());

    let mut bytes = 0;
    let is_too_far = |mail: &Mail| {
        let newer = bytes;
        bytes += mail.message.body.len();
        newer > MAX_BYTES
    };
    let hidden = thread.messages.iter().rposition(is_too_far).map_or(0, |last| last + 1);
    let earlier = format!("{hidden} earlier: `belfry messages` lists them");
    let mut lines = Vec::from_iter((hidden > 0).then(|| Line::from(earlier.dim())));
    let (mut unread, mut newest) = (None, 0);
    for mail in &thread.messages[hidden..] {
        lines.extend((!lines.is_empty()).then(Line::default));
        newest = lines.len();
        unread = unread.or(mail.is_unread().then_some(newest));
        lines.extend(message_lines(app, mail, inner.width.into(), now));
    }
    let (total, lowest) = (lines.len(), lines.len().saturating_sub(inner.height.into()));
    let top = app.scroll.unwrap_or(unread.unwrap_or(newest)).min(lowest);
    // At the end of the thread the position is not kept, so that a new message comes into view.
    app.scroll = (top < lowest || app.scroll.is_some() && lowest > newest).then_some(top);
    app.areas.top = top;
    style::lines(buffer, inner, lines.into_iter().skip(top));
    style::scrollbar(
        buffer,
        Rect { width: inner.width + 1, ..inner }.intersection(area),
        top,
        total,
    );
}

fn message_lines(app: &App, mail: &Mail, columns: usize, now: Time) -> Vec<Line<'static>> {
    let message = &*mail.message;
    let name = |name: &AgentName| if name.is(ADMIN) { "you".into() } else { name.to_string() };
    let (word, style) = progress(mail);
    let mut heading = Line::from_iter([
        format!("{} → {}", name(&message.from), name(&message.to)).fg(ACCENT).bold(),
        format!(" {} ", short(age(message.sent, now))).dim(),
        Span::styled(word, style),
    ]);
    match message.priority {
        Priority::Urgent => heading.push_span(" urgent".red().bold()),
        Priority::Low => heading.push_span(" low".dim()),
        Priority::Normal => {}
    }
    let held = match mail.state {
        MailState::Queued if message.parked => {
            Some("the loop guard holds it; R releases it".into())
        }
        MailState::Queued => messages::row(&app.snapshot, message.clone(), mail.state).held,
        _ => None,
    };
    let remarks = [
        message.via.as_ref().map(|via| format!("sent by {via} under that name")),
        message.note.clone(),
        held.filter(|held| Some(held) != message.note.as_ref()),
    ];
    // Only a heading starts at the margin, so a body cannot pose as another message.
    let indented = |text: &str, style: Style| {
        let lines = style::wrap(text, columns.saturating_sub(2)).into_iter();
        lines.map(move |line| Line::styled(format!("  {line}"), style))
    };
    let remarks = remarks.into_iter().flatten().map(|remark| format!("({remark})"));
    let remarks =
        remarks.flat_map(|remark| indented(&remark, Style::new().dim()).collect::<Vec<_>>());
    [heading].into_iter().chain(indented(&message.body, Style::new())).chain(remarks).collect()
}

fn progress(mail: &Mail) -> (&'static str, Style) {
    let style = Style::new();
    match mail.state {
        _ if mail.is_unread() => ("unread", style::of_item(Item::Mail).bold()),
        MailState::Queued if mail.message.parked => ("held", style.red()),
        MailState::Queued => ("queued", style.yellow()),
        MailState::Undeliverable => ("undeliverable", style.red()),
        MailState::Answered => ("answered", style.green()),
        MailState::Delivered | MailState::Cancelled => (mail.state.as_str(), style.dim()),
    }
}

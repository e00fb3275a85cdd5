//! One agent in detail: what it wants, its last hour, and its pane.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::agents::marks;
use super::style;
use crate::dashboard::app::App;
use crate::dashboard::timeline::Timeline;
use crate::model::time::short;
use crate::model::{Agent, Row, State, Time, age, text};
use crate::render::{Item, agents};

pub fn agent(buffer: &mut Buffer, app: &mut App, now: Time) {
    let Some(agent) = app.selected().filter(|_| !app.areas.detail.is_empty()) else { return };
    let row = &agent.row;
    let state = format!(" {} {}", agents::state(row), short(age(agent.since, now)));
    let inner = panel(buffer, app.areas.detail, row, state, Style::new().dim());

    let (columns, height) = (usize::from(inner.width), usize::from(inner.height));
    let mut facts = words(agent, columns, (height / 6).max(1), now);
    let timeline = app.history.timeline(agent, now);
    facts.push(hour(&timeline, inner.width));
    if height >= 12 || row.pane.is_none() {
        facts.push(totals(&timeline, columns));
    }
    above_pane(buffer, inner, &row.clone(), app, facts);
}

/// A request above its pane, for the person to answer.
pub fn request(buffer: &mut Buffer, app: &mut App) {
    let Some(row) = &app.mode.asker().cloned() else { return };
    let waiting = style::of_state(State::Waiting);
    let state = format!(" {}", agents::state(row));
    let inner = panel(buffer, app.areas.detail, row, state, waiting.not_bold());
    let asked = row.message.iter().flat_map(|message| style::wrap(message, inner.width.into()));
    above_pane(buffer, inner, row, app, asked.map(|line| Line::styled(line, waiting)).collect());
}

/// Draws the frame, with the agent's name and state and where it is, and returns its inside.
fn panel(buffer: &mut Buffer, area: Rect, row: &Row, state: String, border: Style) -> Rect {
    let title = [row.name.to_string().bold(), Span::styled(state, style::of_state(row.state))];
    let project = Some(agents::project_name(row)).filter(|name| !name.is_empty());
    let lead = row.orchestrator.as_ref().map(|lead| format!("under {lead}"));
    let parts = [row.kind.clone(), lead, project, row.branch.clone(), row.location.clone()];
    let place = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    style::panel(buffer, area, Line::from_iter(title), &place, border)
}

/// What it is doing, in at most so many lines, and whatever else there is to say.
fn words(agent: &Agent, columns: usize, most: usize, now: Time) -> Vec<Line<'static>> {
    let doing = agents::doing(&agent.row);
    let mut wrapped = if doing.is_empty() { Vec::new() } else { style::wrap(&doing, columns) };
    if wrapped.len() > most {
        let rest = wrapped.split_off(most - 1).join(" ");
        wrapped.push(text::cut(&rest, columns));
    }
    let style =
        if agent.row.attention.is_some() { style::of_state(agent.row.state) } else { Style::new() };
    let mut lines: Vec<_> = wrapped.into_iter().map(|line| Line::styled(line, style)).collect();
    let usage = agents::usage(&agent.row);
    lines.extend(
        (!usage.is_empty()).then(|| {
            style::cell(&usage, columns, agents::context_colour(&agent.row).into()).into()
        }),
    );
    let results = agents::results(&agent.row);
    lines
        .extend((!results.is_empty()).then(|| style::cell(&results, columns, Style::new()).into()));
    if let Some(held) = agent.held.as_ref().filter(|_| agent.row.unread > 0) {
        let text = format!("{}: {held}", marks(agent, now));
        lines.push(style::cell(&text, columns, style::of_item(Item::Unread)).into());
    }
    lines
}

/// Taller is more urgent, so that colour is not the only difference.
fn block(state: Option<State>) -> Span<'static> {
    let Some(state) = state else { return "·".dim() };
    let block = match state {
        State::Waiting => "█",
        State::Error | State::Stalled => "▆",
        State::Working | State::Restoring => "▄",
        State::Done => "▂",
        State::Idle | State::Unknown | State::Offline | State::Exited => "▁",
    };
    Span::styled(block, style::of_state(state).not_bold())
}

fn hour(timeline: &Timeline, width: u16) -> Line<'static> {
    let (from, to) = (format!("-{} ", short(timeline.span)).dim(), " now".dim());
    let cells = timeline.cells(width.saturating_sub((from.width() + to.width()) as u16));
    [from].into_iter().chain(cells.map(block)).chain([to]).collect()
}

fn totals(timeline: &Timeline, columns: usize) -> Line<'static> {
    let mut line = Line::from("    ");
    for (state, total) in timeline.totals() {
        let text = format!(" {state} {}  ", short(total));
        if line.width() + text.len() <= columns + 1 {
            line.extend([block(Some(state)), text.dim()]);
        }
    }
    line
}

fn above_pane(buffer: &mut Buffer, area: Rect, row: &Row, app: &mut App, mut facts: Vec<Line>) {
    if !facts.is_empty() && usize::from(area.height) > facts.len() + 3 {
        facts.push("╌".repeat(area.width.into()).dim().into());
    }
    let [top, pane] = Layout::vertical([Length(facts.len() as u16), Fill(1)]).areas(area);
    style::lines(buffer, top, facts);
    let remark = |buffer: &mut Buffer, text: &str| {
        style::centred(buffer, pane, &[(text, Style::new().dim())])
    };
    match app.preview.as_ref().filter(|(of, _)| *of == row.id) {
        _ if row.pane.is_none() => {
            remark(buffer, &format!("It has no pane, and is known by its {}.", row.basis))
        }
        Some((_, Ok(lines))) => {
            let mut lines: Vec<_> = match app.mode.asker() {
                // What is to be approved must not be hidden beyond the edge.
                Some(_) => lines.iter().flat_map(|line| fold(line, pane.width)).collect(),
                None => lines.clone(),
            };
            // Between a short conversation and an input box at the bottom there is nothing to see.
            if lines.len() > pane.height.into() {
                let is_blank =
                    |line: &Line| line.spans.iter().all(|span| span.content.trim().is_empty());
                lines.dedup_by(|line, above| is_blank(line) && is_blank(above));
            }
            // The end of a screen is where an agent asks and answers.
            let lowest = lines.len().saturating_sub(pane.height.into());
            app.scroll = app.scroll.filter(|&top| top < lowest);
            app.areas.top = app.scroll.unwrap_or(lowest);
            let to_frame = Rect { width: app.areas.detail.right().saturating_sub(pane.x), ..pane };
            style::scrollbar(buffer, to_frame, app.areas.top, lines.len());
            style::lines(buffer, pane, lines.into_iter().skip(app.areas.top));
        }
        Some((_, Err(error))) => remark(buffer, &error.message),
        None => {}
    }
}

/// Breaks a line that is too wide. The rule or frame at its end is cut off, and not carried over.
fn fold(line: &Line, columns: u16) -> Vec<Line<'static>> {
    let cells: Vec<_> = line.styled_graphemes(Style::new()).collect();
    let is_text = |c: char| !c.is_whitespace() && !('─'..='▟').contains(&c);
    let last = cells.iter().rposition(|cell| cell.symbol.contains(is_text)).unwrap_or(0);
    let (mut rows, mut row, mut used) = (Vec::new(), Line::default(), 0);
    for (index, cell) in cells.iter().enumerate() {
        let width = text::width(cell.symbol);
        used += width;
        if used > columns.into() && index <= last {
            rows.push(std::mem::take(&mut row));
            used = width;
        }
        row.push_span(Span::styled(cell.symbol.to_owned(), cell.style));
    }
    rows.push(row);
    rows
}

//! One agent in detail: what it wants, its last hour, and its pane.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::{ink, list};
use crate::model::snapshot::{Agent, Row};
use crate::model::state::State;
use crate::model::text;
use crate::model::time::{Time, age, short};
use crate::ui::agents;
use crate::ui::dashboard::app::App;
use crate::ui::dashboard::timeline::Timeline;
use crate::ui::segment::Item;

pub fn detail(buffer: &mut Buffer, app: &App, now: Time) {
    let Some(agent) = app.selected().filter(|_| !app.areas.detail.is_empty()) else { return };
    let row = &agent.row;
    let state = format!(" {} {}", agents::state(row), short(age(agent.since, now)));
    let title = Line::from_iter([
        row.name.to_string().bold(),
        Span::styled(state, ink::of_state(row.state)),
    ]);
    let inner = ink::panel(buffer, app.areas.detail, title, &whereabouts(row), Style::new().dim());

    let (columns, height) = (usize::from(inner.width), usize::from(inner.height));
    let mut facts = words(agent, columns, (height / 6).max(1), now);
    let timeline = app.history.timeline(agent, now);
    facts.push(hour(&timeline, inner.width));
    if height >= 12 || row.pane.is_none() {
        facts.push(totals(&timeline, columns));
    }
    above_pane(buffer, inner, app, row, facts);
}

/// A request with as much of the pane as fits, for the person to approve or deny.
pub fn request(buffer: &mut Buffer, area: Rect, app: &App, row: &Row) {
    let waiting = ink::of_state(State::Waiting);
    let title = Line::from_iter([
        row.name.to_string().bold(),
        Span::styled(format!(" {}", agents::state(row)), waiting),
    ]);
    let inner = ink::panel(buffer, area, title, &whereabouts(row), waiting.not_bold());
    let asked = row.message.iter().flat_map(|message| ink::wrap(message, inner.width.into()));
    above_pane(buffer, inner, app, row, asked.map(|line| Line::styled(line, waiting)).collect());
}

fn whereabouts(row: &Row) -> String {
    let project = Some(agents::project_name(row)).filter(|name| !name.is_empty());
    let lead = row.orchestrator.as_ref().map(|lead| format!("under {lead}"));
    let parts = [row.kind.clone(), lead, project, row.location.clone()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// What it is doing, in at most so many lines, and whatever else there is to say.
fn words(agent: &Agent, columns: usize, most: usize, now: Time) -> Vec<Line<'static>> {
    let doing = agents::doing(&agent.row);
    let mut wrapped = if doing.is_empty() { Vec::new() } else { ink::wrap(&doing, columns) };
    if wrapped.len() > most {
        let rest = wrapped.split_off(most - 1).join(" ");
        wrapped.push(text::cut(&rest, columns));
    }
    let style =
        if agent.row.attention.is_some() { ink::of_state(agent.row.state) } else { Style::new() };
    let mut lines: Vec<_> = wrapped.into_iter().map(|line| Line::styled(line, style)).collect();
    if let Some(held) = agent.held.as_ref().filter(|_| agent.row.unread > 0) {
        let text = format!("{}: {held}", list::marks(agent, now));
        lines.push(ink::cell(&text, columns, ink::of_item(Item::Unread)).into());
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
    Span::styled(block, ink::of_state(state).not_bold())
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

fn above_pane(buffer: &mut Buffer, area: Rect, app: &App, row: &Row, mut facts: Vec<Line>) {
    if !facts.is_empty() && usize::from(area.height) > facts.len() + 3 {
        facts.push("╌".repeat(area.width.into()).dim().into());
    }
    let [top, pane] = Layout::vertical([Length(facts.len() as u16), Fill(1)]).areas(area);
    ink::lines(buffer, top, facts);
    let remark =
        |buffer: &mut Buffer, text: &str| ink::placard(buffer, pane, &[(text, Style::new().dim())]);
    match app.picture.as_ref().filter(|(of, _)| *of == row.id) {
        _ if row.pane.is_none() => {
            remark(buffer, &format!("It has no pane, and is known by its {}.", row.basis))
        }
        // The end of a screen is where an agent asks and answers.
        Some((_, Ok(lines))) => {
            let hidden = lines.len().saturating_sub(pane.height.into());
            ink::lines(buffer, pane, lines[hidden..].iter().cloned());
        }
        Some((_, Err(error))) => remark(buffer, &error.message),
        None => {}
    }
}

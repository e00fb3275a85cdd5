//! The list of agents.

use ratatui::buffer::Buffer;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::style;
use crate::dashboard::agents::{Found, Grouping};
use crate::dashboard::app::App;
use crate::model::time::short;
use crate::model::{Agent, State, Time, age, text};
use crate::render::{Item, agents};

/// The selection's bar, the glyph, the age, and the scroll bar.
const FIXED: usize = 2 + 2 + 4 + 1;
const GAP: usize = 2;
const MIN_DOING: usize = 12;

pub fn draw(buffer: &mut Buffer, app: &mut App, now: Time) {
    let area = app.areas.list;
    if app.agents.list.entries().is_empty() {
        return nobody(buffer, app);
    }
    let height = app.areas.row_height();
    let top = app.agents.list.scroll(usize::from(area.height) / height);
    let widths = Widths::of(app, now);
    style::list(buffer, area, &app.agents.list, (top, height), |Found { index, matched }| {
        let agent = &app.snapshot.agents[*index];
        [widths.row(app, agent, matched, now), second_line(agent, area.width.into())]
    });
}

fn second_line(agent: &Agent, columns: usize) -> Line<'static> {
    let mut parts = vec![
        project(agent),
        agent.row.branch.clone().unwrap_or_default(),
        agents::doing(&agent.row),
    ];
    parts.retain(|part| !part.is_empty());
    let text = style::cell(&parts.join(" · "), columns.saturating_sub(5), Style::new().dim());
    Line::from_iter(["    ".into(), text])
}

/// A worktree is named after its branch, so the repository says more.
fn project(agent: &Agent) -> String {
    let main = agent.place.as_ref().and_then(|place| place.main.as_ref()?.file_name());
    main.map_or_else(
        || agents::project_name(&agent.row),
        |name| name.to_string_lossy().into_owned(),
    )
}

fn nobody(buffer: &mut Buffer, app: &App) {
    let (plain, command) = (Style::new(), Style::new().fg(style::ACCENT));
    let how = [
        ("No agents yet.", plain.bold()),
        ("Start an agent CLI in any tmux pane.", plain),
        ("\nFor any other program:", plain),
        ("  belfry spawn NAME -- COMMAND\n  belfry register NAME", command),
        ("If an agent is missing:", plain),
        ("  belfry doctor", command),
    ];
    let none = [("No agent matches the filter.", plain.dim())];
    let is_empty = app.snapshot.shown().next().is_none();
    style::centred(buffer, app.areas.list, if is_empty { &how } else { &none });
}

/// Everything that is to be said of an agent beside its state.
pub fn marks(agent: &Agent, now: Time) -> String {
    let backlog = (agent.requests > 1).then(|| format!("{} requests", agent.requests));
    let snoozed = agent.snoozed.map(|until| format!("snoozed {}", short(age(now, until))));
    let all = backlog.into_iter().chain(snoozed).chain([agents::marks(&agent.row)]);
    all.collect::<Vec<_>>().join(" ").trim_end().into()
}

/// The columns' widths, each with the gap after it. Zero leaves a column out.
struct Widths {
    name: usize,
    state: usize,
    marks: usize,
    context: usize,
    project: usize,
    branch: usize,
    doing: usize,
    /// Whether the state has room for its reason.
    reasons: bool,
}

impl Widths {
    /// From all agents, so that neither scrolling nor filtering moves a column.
    fn of(app: &App, now: Time) -> Self {
        let widest = |most: usize, text: &dyn Fn(&Agent) -> String| {
            let widths = app.snapshot.shown().map(|agent| text(agent).width());
            widths.max().filter(|&width| width > 0).map_or(0, |width| width.min(most) + GAP)
        };
        let room = usize::from(app.areas.list.width).saturating_sub(FIXED);
        let name = widest((room / 3).clamp(6, 28), &|agent| agent.row.name.to_string());
        let marks = widest((room / 5).clamp(4, 24), &|agent| marks(agent, now));
        let with_reason = widest(24, &|agent| agents::state(&agent.row));
        let kept = if app.areas.is_spacious { 0 } else { MIN_DOING };
        let reasons = name + with_reason + marks + kept <= room;
        let state =
            if reasons { with_reason } else { widest(9, &|agent| agent.row.state.to_string()) };
        let left = room.saturating_sub(name + state + marks);
        let context = widest(5, &|agent| agents::context(&agent.row));
        let context = if context + MIN_DOING <= left { context } else { 0 };
        let left = left - context;
        let project = widest((room / 6).max(14), &project);
        let is_shown =
            app.agents.grouping != Grouping::Project && project + 3 * MIN_DOING / 2 <= left;
        let project = if is_shown && !app.areas.is_spacious { project } else { 0 };
        let branch =
            widest((room / 6).max(10), &|agent| agent.row.branch.clone().unwrap_or_default());
        let branch =
            if project + branch + MIN_DOING <= left && !app.areas.is_spacious { branch } else { 0 };
        let doing =
            if left >= MIN_DOING && !app.areas.is_spacious { left - project - branch } else { 0 };
        Self {
            name,
            state,
            marks: if doing == 0 { marks + left } else { marks },
            context,
            project,
            branch,
            doing,
            reasons,
        }
    }

    fn row(&self, app: &App, agent: &Agent, matched: &[u32], now: Time) -> Line<'static> {
        let row = &agent.row;
        let gapped = |text: &str, columns: usize, style| {
            let gap = if columns > 0 { "  " } else { "" };
            [style::cell(text, columns.saturating_sub(GAP), style), Span::raw(gap)]
        };
        let plain = Style::new();
        let mut line = Line::from_iter(["  ".into(), style::glyph(&app.theme, row.state)]);
        let name = style::cell(row.name.as_str(), self.name.saturating_sub(GAP), plain).content;
        let weight = if row.attention.is_some() { plain.bold() } else { plain };
        line.extend(name.chars().zip(0..).map(|(letter, index)| {
            let style = if matched.contains(&index) { weight.green().underlined() } else { weight };
            Span::styled(letter.to_string(), style)
        }));
        line.push_span("  ");
        let state = if self.reasons { agents::state(row) } else { row.state.to_string() };
        line.push_span(style::cell(
            &state,
            self.state.saturating_sub(GAP),
            style::of_state(row.state),
        ));
        line.push_span(format!(" {:>3}  ", text::cut(&short(age(agent.since, now)), 3)).dim());
        let mark = if row.bell > 0 || row.shows_silent() { Item::Bell } else { Item::Unread };
        line.extend(gapped(&marks(agent, now), self.marks, style::of_item(mark)));
        line.extend(gapped(
            &agents::context(row),
            self.context,
            agents::context_colour(row).into(),
        ));
        line.extend(gapped(&project(agent), self.project, plain.dim()));
        line.extend(gapped(row.branch.as_deref().unwrap_or_default(), self.branch, plain.dim()));
        let quality = row.quality.filter(|_| self.doing >= 2 * MIN_DOING);
        let quality = quality.map(|score| text::cut(&format!(" quality {score}"), 13));
        let quality = quality.unwrap_or_default().dim();
        line.extend([
            style::cell(&agents::doing(row), self.doing - quality.width(), plain),
            quality,
        ]);
        let is_faint =
            agent.snoozed.is_some() || matches!(row.state, State::Exited | State::Offline);
        if is_faint { line.dim() } else { line }
    }
}

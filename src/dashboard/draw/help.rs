//! Every key, and the fleet's warnings in full.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::style::{self, ACCENT};
use crate::dashboard::app::{App, Mode, Tab};

type Section = (&'static str, &'static [(&'static str, &'static str)]);

const AGENTS: Section = (
    "Agents",
    &[
        ("enter", "jump to its pane"),
        ("a", "answer its request, question or plan"),
        ("i", "type a prompt to it, as yourself"),
        ("m", "write mail to it"),
        ("x", "interrupt it"),
        ("r", "read its last reply"),
        ("D", "show all that it has changed"),
        ("X", "kill or restart it"),
        ("d", "dismiss it, once it has ended"),
        ("s", "spawn an agent in its project"),
        ("U", "restore the agents that went down with tmux"),
        ("b", "clear or set its BELL"),
        ("z", "snooze it for 15 minutes, or wake it"),
        ("n", "name it"),
        ("R", "release its mail from the loop guard"),
        ("o", "group by project, by orchestrator, or not"),
    ],
);
const MAIL: Section = (
    "Mail",
    &[
        ("r", "reply"),
        ("enter", "jump to the writer's pane"),
        ("R", "release all mail from the loop guard"),
    ],
);
const BOTH: Section = (
    "Everywhere",
    &[
        ("j k ↓ ↑", "move; also g G, ctrl-d ctrl-u, the wheel"),
        ("J K", "scroll the preview or the thread"),
        ("click", "select; a second click on an agent jumps"),
        ("/", "filter: fuzzy, 'exact, ^start, !without"),
        ("tab", "change between agents and mail"),
        ("c", "catch up: what has happened since you last did"),
        ("M", "write to every agent"),
        ("p", "hide or show the preview"),
        ("q esc", "close"),
    ],
);
const KEY_WIDTH: usize = 9;

pub fn draw(buffer: &mut Buffer, area: Rect, app: &mut App) {
    let inner = style::panel(buffer, area, "Keys".bold().into(), "", Style::new().dim());
    let columns = usize::from(inner.width);
    let mut lines = Vec::new();
    let sections = if app.tab == Tab::Mail { [MAIL, BOTH, AGENTS] } else { [AGENTS, BOTH, MAIL] };
    for (title, keys) in sections {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(title.bold().into());
        for (key, does) in keys {
            for (index, text) in
                style::wrap(does, columns.saturating_sub(KEY_WIDTH)).into_iter().enumerate()
            {
                let key = style::cell(if index == 0 { key } else { "" }, KEY_WIDTH, Style::new());
                lines.push(Line::from_iter([key.fg(ACCENT).bold(), text.into()]));
            }
        }
    }
    if !app.snapshot.warnings.is_empty() {
        lines.extend([Line::default(), "Warnings".bold().into()]);
        let wrapped =
            app.snapshot.warnings.iter().flat_map(|warning| style::wrap(warning, columns));
        lines.extend(wrapped.map(|line| line.yellow().into()));
    }
    if let Mode::Help { scroll } = &mut app.mode {
        style::scrolled(buffer, inner, lines, scroll);
    }
}

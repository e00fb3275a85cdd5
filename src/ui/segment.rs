//! The status-line segment and the marks on window tabs.

use std::collections::BTreeMap;

use crate::model::server::Server;
use crate::model::snapshot::{Attention, Row, Segment, Snapshot};
use crate::model::state::{State, words};
use crate::model::text;
use crate::model::version::Version;
use crate::tmux::escape::Drawn;
use crate::tmux::options::Options;
use crate::tmux::push::Display;

const NAME_WIDTH: usize = 20;

words! {
    /// Whatever the segment counts, in its order. The words name the tmux options.
    Item {
        Waiting = "waiting",
        Error = "error",
        Stalled = "stalled",
        Bell = "bell",
        Silent = "silent",
        /// Unread mail for the person.
        Mail = "mail",
        Working = "working",
        Restoring = "restoring",
        Done = "done",
        Idle = "idle",
        Unknown = "unknown",
        Offline = "offline",
        /// Unread mail for agents.
        Unread = "unread",
    }
}

impl Item {
    /// The glyph, its ASCII twin, and the style. What needs a person has its own background,
    /// since no foreground colour reads well on both tmux's green and a dark theme.
    fn defaults(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Waiting => ("?", "?", "fg=colour16,bg=colour220,bold"),
            Self::Error => ("✗", "X", "fg=colour231,bg=colour160,bold"),
            Self::Stalled => ("■", "=", "fg=colour16,bg=colour208,bold"),
            Self::Bell => ("♪", "!", "fg=colour16,bg=colour117"),
            Self::Silent => ("…", "~", "fg=colour16,bg=colour250"),
            Self::Mail => ("@", "@", "fg=colour16,bg=colour183"),
            Self::Working => ("●", "*", ""),
            Self::Restoring => ("↻", "^", ""),
            Self::Done => ("✓", "+", ""),
            Self::Idle => ("○", "o", ""),
            Self::Unknown => ("·", ".", ""),
            Self::Offline => ("–", "-", ""),
            Self::Unread => ("»", ">", ""),
        }
    }

    pub fn of_state(state: State) -> Option<Self> {
        state.as_str().parse().ok()
    }

    fn of_attention(attention: Attention) -> Self {
        match attention {
            Attention::Waiting => Self::Waiting,
            Attention::Error => Self::Error,
            Attention::Stalled => Self::Stalled,
            Attention::Bell => Self::Bell,
            Attention::Silent => Self::Silent,
        }
    }

    /// Everything that an agent counts towards.
    fn of(row: &Row) -> impl Iterator<Item = Self> + use<> {
        let marks =
            [(row.bell > 0).then_some(Self::Bell), row.shows_silent().then_some(Self::Silent)];
        Self::of_state(row.state)
            .into_iter()
            .flat_map(move |state| marks.into_iter().flatten().chain([state]))
    }
}

/// A glyph and a style for each item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Theme(Vec<(String, String)>);

impl Default for Theme {
    fn default() -> Self {
        Self::of(&Options::default())
    }
}

impl Theme {
    pub fn of(options: &Options) -> Self {
        let look = |item: &Item| {
            let (glyph, ascii, style) = item.defaults();
            let glyph = if options.flag("@belfry-ascii") == Some(true) { ascii } else { glyph };
            let option = |what| options.get(&format!("@belfry-{what}-{item}"));
            // A colour alone is the foreground; anything else is a whole tmux style.
            let colour = |c: &str| {
                if c.is_empty() || c.contains(['=', ',']) { c.into() } else { format!("fg={c}") }
            };
            let style = option("colour").or_else(|| option("color")).map_or(style.into(), colour);
            (option("glyph").unwrap_or(glyph).into(), style)
        };
        Self(Item::ALL.iter().map(look).collect())
    }

    pub fn glyph(&self, item: Item) -> &str {
        &self.0[item as usize].0
    }

    fn style(&self, item: Item) -> &str {
        &self.0[item as usize].1
    }
}

pub fn display(snapshot: &Snapshot, server: &Server, theme: &Theme) -> Display {
    let wide = pieces(snapshot, theme);
    // Without the counts that nobody acts on, unless there are no others.
    let mut narrow = wide.clone();
    if narrow.iter().any(|(item, _)| *item <= Item::Done) {
        narrow.retain(|(item, _)| *item <= Item::Done);
    }

    let mut urgent = BTreeMap::new();
    let socket = server.socket.to_string_lossy();
    for row in snapshot
        .shown()
        .map(|agent| &agent.row)
        .filter(|row| row.server.as_deref() == Some(&socket))
    {
        if let Some((window, item)) =
            row.window.zip(Item::of(row).min().filter(|item| *item <= Item::Done))
        {
            urgent.entry(window).and_modify(|most| *most = item.min(*most)).or_insert(item);
        }
    }
    let mark = |(window, item)| {
        let mut mark = Drawn::default();
        mark.styled(theme.style(item), theme.glyph(item));
        (window, mark)
    };
    Display {
        segment: draw(&wide, theme),
        narrow: draw(&narrow, theme),
        marks: urgent.into_iter().map(mark).collect(),
    }
}

pub fn for_commands(snapshot: &Snapshot, options: Option<&Options>) -> Segment {
    let theme = options.map(Theme::of).unwrap_or_default();
    let pieces = pieces(snapshot, &theme);
    let words: Vec<_> = pieces.iter().map(|(_, text)| text.as_str()).collect();
    Segment {
        version: Version,
        plain: text::one_line(&words.join(" ")),
        tmux: draw(&pieces, &theme).to_string(),
    }
}

/// The agent that most needs attention, then the counts.
fn pieces(snapshot: &Snapshot, theme: &Theme) -> Vec<(Item, String)> {
    let first = snapshot.shown().find_map(|agent| Some((&agent.row.name, agent.row.attention?)));
    let named = first.map(|(name, attention)| {
        let word = match attention {
            Attention::Bell | Attention::Silent => attention.as_str().to_uppercase(),
            _ => attention.to_string(),
        };
        (
            Item::of_attention(attention),
            format!("{} {word}", text::prefix(name.as_str(), NAME_WIDTH)),
        )
    });
    named.into_iter().chain(counts(snapshot, theme)).collect()
}

fn counts(snapshot: &Snapshot, theme: &Theme) -> Vec<(Item, String)> {
    let mut counts = BTreeMap::from([(Item::Mail, snapshot.unread)]);
    for row in snapshot.shown().map(|agent| &agent.row).filter(|row| row.state != State::Exited) {
        Item::of(row).for_each(|item| *counts.entry(item).or_default() += 1);
        *counts.entry(Item::Unread).or_default() += row.unread;
    }
    let piece = |(item, count)| (item, format!("{}{count}", theme.glyph(item)));
    counts.into_iter().filter(|(_, count)| *count > 0).map(piece).collect()
}

fn draw(pieces: &[(Item, String)], theme: &Theme) -> Drawn {
    let mut drawn = Drawn::default();
    let mut after_badge = true;
    for (item, text) in pieces {
        let style = theme.style(*item);
        let is_badge = style.contains("bg=");
        let gap = if drawn.is_empty() || is_badge && after_badge { "" } else { " " };
        drawn.text(gap).styled(style, &if is_badge { format!(" {text} ") } else { text.clone() });
        after_badge = is_badge;
    }
    drawn
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_glyphs_are_one_column_wide_and_tell_items_apart_without_colour() {
        for pick in [|item: &Item| item.defaults().0, |item: &Item| item.defaults().1] {
            let glyphs: std::collections::HashSet<_> = Item::ALL.iter().map(pick).collect();
            assert_eq!(glyphs.len(), Item::ALL.len());
            assert!(glyphs.iter().all(|glyph| text::width(glyph) == 1));
        }
        assert!(Item::ALL.iter().all(|item| item.defaults().1.is_ascii()));
    }

    #[test]
    fn every_state_but_exited_is_counted() {
        let uncounted: Vec<_> =
            State::ALL.iter().filter(|&&state| Item::of_state(state).is_none()).collect();
        assert_eq!(uncounted, [&State::Exited]);
    }
}

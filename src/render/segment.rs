//! The status-line segment and the marks on window tabs.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};

use crate::model::state::words;
use crate::model::{Attention, LinkState, Row, Segment, Server, Snapshot, State, Version, text};
use crate::tmux::push::{Display, SIZES};
use crate::tmux::{Options, StatusText};

const NAME_WIDTH: usize = 20;
/// A name cut shorter than this says nothing.
const MIN_NAME: usize = 6;

words! {
    /// Whatever the segment counts, in its order. The words name the tmux options.
    Item {
        Waiting = "waiting",
        Error = "error",
        Stalled = "stalled",
        Bell = "bell",
        Silent = "silent",
        /// Hosts whose link is down.
Down = "down",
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
            Self::Down => ("⊘", "/", "fg=colour231,bg=colour240,bold"),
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

    /// Its style in tables and in the dashboard.
    pub fn colour(self) -> Style {
        match self {
            Self::Waiting => AnsiColor::Yellow.on_default().bold(),
            Self::Error | Self::Down => AnsiColor::Red.on_default().bold(),
            Self::Stalled => AnsiColor::Magenta.on_default().bold(),
            Self::Bell | Self::Silent => AnsiColor::BrightBlue.on_default().bold(),
            Self::Mail | Self::Unread => AnsiColor::Magenta.on_default(),
            Self::Working | Self::Restoring => AnsiColor::Cyan.on_default(),
            Self::Done => AnsiColor::Green.on_default(),
            Self::Idle => Style::new(),
            Self::Unknown | Self::Offline => Style::new().dimmed(),
        }
    }

    pub fn of_state(state: State) -> Option<Self> {
        state.as_str().parse().ok()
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
    // Each is what is left of the next larger one.
    let (mut summary, mut segments) = (Summary::of(snapshot), SIZES.map(|_| StatusText::default()));
    for (segment, columns) in segments.iter_mut().zip(SIZES).rev() {
        summary = summary.fit(columns, theme);
        *segment = summary.draw(theme);
    }

    let mut urgent = BTreeMap::new();
    let here = snapshot.shown().filter(|agent| agent.server == Some(server.process));
    for row in here.map(|agent| &agent.row) {
        if let Some((window, item)) =
            row.window.zip(Item::of(row).min().filter(|item| *item <= Item::Done))
        {
            urgent.entry(window).and_modify(|most| *most = item.min(*most)).or_insert(item);
        }
    }
    let mark = |&item: &Item| {
        let mut mark = StatusText::default();
        // tmux reverses the tab of a window that has rung, which would turn a badge inside out.
        let upright = if is_badge(theme.style(item)) { ",noreverse" } else { "" };
        mark.styled(&format!("{}{upright}", theme.style(item)), theme.glyph(item));
        mark
    };
    let marks = Vec::from_iter(Item::ALL.iter().map(mark));
    let mark_of = |(window, item)| (window, marks[item as usize].clone());
    Display { segments, marks: urgent.into_iter().map(mark_of).collect() }
}

pub fn for_commands(snapshot: &Snapshot, options: Option<&Options>) -> Segment {
    let theme = options.map(Theme::of).unwrap_or_default();
    let summary = Summary::of(snapshot);
    let words: Vec<_> = summary.pieces(&theme).map(|(_, text)| text).collect();
    Segment {
        version: Version,
        plain: text::one_line(&words.join(" ")),
        tmux: summary.draw(&theme).to_string(),
    }
}

/// How many there are of each item that there is any of.
pub fn counts(snapshot: &Snapshot) -> Vec<(Item, usize)> {
    let down = snapshot.hosts.iter().filter(|host| host.state == LinkState::Down).count();
    let mut counts = BTreeMap::from([(Item::Down, down), (Item::Mail, snapshot.unread)]);
    for row in snapshot.shown().map(|agent| &agent.row).filter(|row| row.state != State::Exited) {
        Item::of(row).for_each(|item| *counts.entry(item).or_default() += 1);
        *counts.entry(Item::Unread).or_default() += row.unread;
    }
    counts.into_iter().filter(|(_, count)| *count > 0).collect()
}

fn is_badge(style: &str) -> bool {
    style.contains("bg=")
}

/// What the segment says: the agent that most needs attention, then the counts.
#[derive(Clone)]
struct Summary {
    first: Option<(Attention, String)>,
    counts: Vec<(Item, usize)>,
    /// Whether to say why that agent needs attention, which its colour and the counts also do.
    wordy: bool,
    /// Whether text on a background has a space on each side, or only after it.
    padded: bool,
}

impl Summary {
    fn of(snapshot: &Snapshot) -> Self {
        let named = |row: &Row| Some((row.attention?, text::cut(row.name.as_str(), NAME_WIDTH)));
        let first = snapshot.shown().find_map(|agent| named(&agent.row));
        Self { first, counts: counts(snapshot), wordy: true, padded: true }
    }

    fn fit(mut self, columns: usize, theme: &Theme) -> Self {
        while self.runs(theme).iter().map(|(_, text)| text::width(text)).sum::<usize>() > columns {
            self.shorten();
        }
        self
    }

    /// Gives up the least useful thing that is left.
    fn shorten(&mut self) {
        let last = self.counts.last().map(|(item, _)| *item).filter(|_| self.counts.len() > 1);
        if self.padded {
            self.padded = false;
        } else if last > Some(Item::Done) {
            self.counts.pop();
        } else if self.wordy {
            self.wordy = false;
        } else if last > Some(Item::Mail) {
            self.counts.pop();
        } else if let Some((_, name)) =
            self.first.as_mut().filter(|(_, name)| text::width(name) > MIN_NAME)
        {
            *name = text::cut(name, text::width(name) - 1);
        } else if self.first.take().is_none() {
            self.counts.pop();
        }
    }

    fn pieces(&self, theme: &Theme) -> impl Iterator<Item = (Item, String)> {
        let named = self.first.as_ref().map(|(attention, name)| {
            let text = match attention {
                _ if !self.wordy => name.clone(),
                Attention::Bell | Attention::Silent => {
                    format!("{name} {}", attention.as_str().to_uppercase())
                }
                _ => format!("{name} {attention}"),
            };
            (attention.as_str().parse().unwrap_or(Item::Bell), text)
        });
        let count =
            |&(item, count): &(Item, usize)| (item, format!("{}{count}", theme.glyph(item)));
        named.into_iter().chain(self.counts.iter().map(count))
    }

    /// Each stretch of text with its style. Badges touch, since their backgrounds part them.
    fn runs<'a>(&self, theme: &'a Theme) -> Vec<(&'a str, String)> {
        let mut runs = Vec::new();
        let mut after_badge = false;
        for (item, text) in self.pieces(theme) {
            let style = theme.style(item);
            let is_badge = is_badge(style);
            let touches = runs.is_empty() || is_badge && after_badge;
            if !touches {
                runs.push(("", " ".into()));
            }
            let lead = if is_badge && (self.padded || runs.is_empty()) { " " } else { "" };
            runs.push((style, if is_badge { format!("{lead}{text} ") } else { text }));
            after_badge = is_badge;
        }
        runs
    }

    fn draw(&self, theme: &Theme) -> StatusText {
        let mut drawn = StatusText::default();
        for (style, text) in self.runs(theme) {
            drawn.styled(style, &text);
        }
        drawn
    }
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
    fn a_narrow_segment_gives_up_the_least_useful_things_first() {
        use Item::{Bell, Done, Error, Idle, Waiting, Working};
        let counts = vec![(Waiting, 2), (Error, 1), (Bell, 3), (Working, 12), (Done, 4), (Idle, 5)];
        let first = Some((Attention::Waiting, "migrate-schema".into()));
        let (whole, theme) =
            (Summary { first, counts, wordy: true, padded: true }, Theme::default());
        let fitted = |columns| -> String {
            whole.clone().fit(columns, &theme).runs(&theme).into_iter().map(|run| run.1).collect()
        };
        let seen = [59, 44, 40, 24, 12].map(fitted);
        assert_eq!(
            seen,
            [
                " migrate-schema waiting  ?2  ✗1  ♪3  ●12 ✓4 ○5",
                " migrate-schema waiting ?2 ✗1 ♪3  ●12 ✓4 ○5",
                " migrate-schema waiting ?2 ✗1 ♪3  ●12 ✓4",
                " migrate-sche… ?2 ✗1 ♪3 ",
                " ?2 ✗1 ♪3 ",
            ]
        );
        assert!((0..60).all(|columns| text::width(&fitted(columns)) <= columns));
    }

    #[test]
    fn every_state_but_exited_is_counted() {
        let uncounted: Vec<_> =
            State::ALL.iter().filter(|&&state| Item::of_state(state).is_none()).collect();
        assert_eq!(uncounted, [&State::Exited]);
    }
}

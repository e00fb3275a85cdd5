//! Sends the segment and the window marks to tmux.
//!
//! They travel as hidden variables: setting an option would repaint every client's whole screen.

use std::collections::BTreeMap;
use std::time::Duration;

use tmux_interface::{RefreshClient, SetEnvironment};

use super::escape::StatusText;
use super::options::Options;
use super::panes::Client;
use super::script::Script;
use crate::model::{Time, WindowId};

/// The sizes of the segment, in columns: one for every `STEP` columns of room that a client has.
pub const SIZES: [usize; 10] = [3, 6, 12, 18, 24, 30, 36, 40, 48, 54];
const STEP: usize = 6;
/// The least width of a client, and the largest of those sizes that it gets.
const LARGEST: [(usize, usize); 4] = [(70, 4), (100, 7), (120, 8), (150, 9)];

const SEGMENT: &str = "BELFRY_SEGMENT";

/// `@belfry-window`. The first expansion builds the name of this window's variable.
pub const WINDOW: &str = "#{E:##{BELFRY_MARK#{window_id}#}}";

const MARK: &str = "BELFRY_MARK";

/// Long enough for a rescan to be late, and short enough that with tmux's default
/// `status-interval` of 15 s a death shows within a minute.
pub const LEASE: Duration = Duration::from_secs(42);

/// What one server's status line should show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Display {
    /// One for each of [`SIZES`].
    pub segments: [StatusText; SIZES.len()],
    pub marks: BTreeMap<WindowId, StatusText>,
}

/// Variables by name, as tmux has or should have them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn wanted(display: &Display) -> Self {
        let marks = display.marks.iter().map(|(window, mark)| (format!("{MARK}{window}"), mark));
        let names = (0..SIZES.len()).map(|size| format!("{SEGMENT}{size}"));
        let all = marks.chain(names.zip(&display.segments));
        Self(all.map(|(name, text)| (name, text.to_string())).collect())
    }

    pub fn found(options: &Options) -> Self {
        let ours = options
            .variables()
            .filter(|(name, _)| name.starts_with(MARK) || name.starts_with(SEGMENT));
        Self(ours.map(|(name, value)| (name.clone(), value.clone())).collect())
    }

    /// Adds the commands that turn `self` into `wanted`.
    pub fn change_to(&self, wanted: &Self, script: &mut Script) {
        for name in self.0.keys().filter(|name| !wanted.0.contains_key(*name)) {
            unset(script, name);
        }
        for (name, value) in
            wanted.0.iter().filter(|(name, value)| self.0.get(*name) != Some(value))
        {
            set(script, name, value);
        }
    }
}

/// The segment as a format. It turns to `belfry down` by itself once the deadline has passed.
pub fn status() -> String {
    let fitting = format!("#{{E:##{{{SEGMENT}{}#}}}}", size());
    format!("#{{?#{{e|>:%s,#{{?BELFRY_UNTIL,#{{BELFRY_UNTIL}},0}}}},belfry down,{fitting}}}")
}

/// A format for the size that fits between a client's window tabs and the rest of its status line.
/// It measures that rest only once: a user's option there may hold the segment, and so this again.
fn size() -> String {
    const WIDTH: &str = "#{?client_width,#{client_width},999}";
    const LEFT: &str =
        "#{=/#{status-left-length}:#{T:#{s/@belfry-status/@belfry-none/:status-left}}}";
    const TABS: &str = "#{W:#{T:window-status-format}#{window-status-separator},\
        #{T:window-status-current-format}#{window-status-separator}}";
    const RIGHT: &str = "#{T:#{s/@belfry-status/@belfry-none/:status-right}}";
    let measured = format!("#{{e|-:{WIDTH},#{{w:{LEFT}{TABS}{RIGHT}}}}}");
    // Measuring the tabs costs as much as drawing them, and so many cannot fit.
    let room = format!("#{{?#{{e|<:{WIDTH},#{{e|*:#{{session_windows}},3}}}},-999,{measured}}}");
    let wider = |narrower, (width, size): &(usize, usize)| {
        format!("#{{?#{{e|<:{WIDTH},{width}}},{narrower},{size}}}")
    };
    let largest = LARGEST.iter().fold("2".to_owned(), wider);
    // Where the tabs do not fit in any case, it takes a seventh of the line.
    let limits =
        format!("s/^-[1-9].*/#{{e|/:{WIDTH},40}}/;s/^-//;s/^..+/9/;s/[{largest}-9]/{largest}/");
    format!("#{{{limits}:#{{e|/:{room},{STEP}}}}}")
}

pub fn renew_lease(script: &mut Script, now: Time) {
    set(script, "BELFRY_UNTIL", &(now + LEASE).timestamp().to_string());
}

pub fn redraw(script: &mut Script, clients: &[Client]) {
    for client in clients {
        script.add(RefreshClient::new().status_line().target_client(&client.name).build());
    }
}

pub(super) fn set(script: &mut Script, name: &str, value: &str) {
    script.add(SetEnvironment::new().global().hidden().name(name).value(value).build());
}

pub(super) fn unset(script: &mut Script, name: &str) {
    script.add(SetEnvironment::new().global().unset().name(name).build());
}

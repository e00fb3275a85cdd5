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

/// The least width of a client, and the columns that the segment may take there. tmux's own
/// status line leaves about 30 of 80 for the segment and the window tabs together.
pub const FITS: [(usize, usize); 5] = [(0, 12), (70, 24), (100, 40), (120, 48), (150, 59)];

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
    /// One for each of [`FITS`].
    pub segments: [StatusText; FITS.len()],
    pub marks: BTreeMap<WindowId, StatusText>,
}

/// Variables by name, as tmux has or should have them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn wanted(display: &Display) -> Self {
        let marks = display.marks.iter().map(|(window, mark)| (format!("{MARK}{window}"), mark));
        let names = FITS.iter().map(|(width, _)| format!("{SEGMENT}{width}"));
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
    let wider = |narrower: String, (width, _): &(usize, usize)| {
        format!(
            "#{{?#{{e|<:#{{?client_width,#{{client_width}},999}},{width}}},{narrower},#{{{SEGMENT}{width}}}}}"
        )
    };
    let fitting = FITS[1..].iter().fold(format!("#{{{SEGMENT}0}}"), wider);
    format!("#{{?#{{e|>:%s,#{{?BELFRY_UNTIL,#{{BELFRY_UNTIL}},0}}}},belfry down,{fitting}}}")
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

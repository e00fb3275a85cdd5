//! When a pane last printed. tmux has no format for this.
//!
//! A terminal's modification time moves with the first write in any eight seconds on Linux, and
//! with every write on macOS, so one `stat` says whether a pane may be printing. A monitor that
//! polls goes by tmux's time for the whole window. Only such panes are captured, and a changed
//! screen settles it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use crate::model::{Time, age};
use crate::os::{self, Stamp};
use crate::tmux::Pane;

/// How long after a terminal's time a write can go unrecorded, and one second more.
const TTY_BLUR: Duration = Duration::from_secs(9);
/// The same for `window_activity`, which counts whole seconds.
const WINDOW_BLUR: Duration = Duration::from_secs(2);
/// macOS dates a recent write by the `stat` that asks about it, which is after our clock was read.
const AHEAD: Duration = Duration::from_secs(1);

pub struct Activity {
    pub output: Time,
    pub captured: Option<Time>,
    /// The cheap sign that it may be printing.
    touched: Time,
    drawn: Time,
    probed: Time,
    /// It may have printed between the last two probes, however far apart they were.
    has_printed: bool,
    by_tty: bool,
    /// The size of the last screen, and a hash of it.
    screen: Option<(String, u64)>,
}

impl Activity {
    pub fn new(pane: &Pane, now: Time) -> Self {
        let tty = tty_time(pane).map(|at| at.min(now));
        let window = pane.window_activity.min(now);
        let touched = tty.unwrap_or(window);
        let unrecorded = window.clamp(touched, touched + TTY_BLUR);
        let output = if pane.alone_in_window { unrecorded } else { touched };
        Self {
            output,
            captured: None,
            touched,
            drawn: touched,
            probed: now,
            has_printed: false,
            by_tty: tty.is_some(),
            screen: None,
        }
    }

    pub fn probe(&mut self, pane: &Pane, now: Time) {
        // A clock that is set back leaves times in the future, which would never grow old.
        (self.output, self.touched) = (self.output.min(now), self.touched.min(now));
        self.captured.take_if(|captured| *captured > now);
        let sign = if self.by_tty { tty_time(pane) } else { Some(pane.window_activity) };
        self.has_printed =
            age(self.touched, std::mem::replace(&mut self.probed, now)) < self.blur();
        if let Some(at) = sign.filter(|&at| at != self.touched && at <= now + AHEAD) {
            (self.touched, self.has_printed) = (at.min(now), true);
            if self.by_tty {
                self.output = self.output.max(self.touched);
            }
        }
    }

    /// Whether it may have printed just now.
    pub fn is_lively(&self, now: Time) -> bool {
        self.has_printed || age(self.touched, now) < self.blur()
    }

    /// Whether it may have printed since it was last captured.
    pub fn is_unread(&self) -> bool {
        self.captured.is_none_or(|captured| captured < self.touched + self.blur())
    }

    /// Whether the pane can have been the one that rang at this time.
    pub fn may_have_rung(&self, pane: &Pane, at: Time) -> bool {
        !self.by_tty || tty_time(pane).is_none_or(|written| age(written, at) < TTY_BLUR)
    }

    /// Takes in a capture, and returns the earliest time at which that screen can have been drawn.
    pub fn compare(&mut self, pane: &Pane, screen: &str, asked: Time, now: Time) -> Time {
        let mut hasher = DefaultHasher::new();
        (screen, &pane.position, &pane.title).hash(&mut hasher);
        let hash = hasher.finish();
        let last = self.screen.replace((pane.size.clone(), hash));
        // A resize changes the screen without any output.
        if last.as_ref().is_some_and(|(size, old)| *size == pane.size && *old != hash) {
            self.output = now;
        } else if pane.alone_in_window && self.by_tty && age(self.touched, now) < TTY_BLUR {
            // Output that leaves the screen as it was. Visiting a window moves this time too,
            // so it counts only while the terminal agrees.
            self.output = self.output.max(pane.window_activity).min(now);
        }
        if last.is_none_or(|(_, old)| old != hash) {
            self.drawn =
                self.captured.map_or(self.touched, |before| before.max(self.touched)).min(asked);
        }
        self.captured = Some(asked);
        self.drawn
    }

    fn blur(&self) -> Duration {
        if self.by_tty { TTY_BLUR } else { WINDOW_BLUR }
    }
}

fn tty_time(pane: &Pane) -> Option<Time> {
    let usable = os::has_tty_times() && !pane.dead;
    usable.then(|| Stamp::of(&pane.tty)).flatten().map(|stamp| stamp.modified)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;

    fn pane(tty: &std::path::Path, window_activity: Time) -> Pane {
        Pane {
            id: "%1".parse().unwrap(),
            window: "@1".parse().unwrap(),
            pid: 1,
            tty: tty.into(),
            dead: false,
            shows: None,
            links: Vec::new(),
            index: 0,
            alone_in_window: true,
            window_activity,
            bell_flag: false,
            window_name: String::new(),
            window_was_named: false,
            title: String::new(),
            folder: None,
            size: String::new(),
            position: String::new(),
        }
    }

    #[test]
    fn output_that_is_noticed_late_is_still_looked_into_once() {
        let printed = |seconds| pane("/no/terminal".as_ref(), at(seconds));
        let mut activity = Activity::new(&printed(0), at(10));

        let lively = [20, 21].map(|now| {
            activity.probe(&printed(15), at(now));
            activity.is_lively(at(now))
        });

        assert_eq!(lively, [true, false]);
    }

    #[test]
    fn output_that_is_always_dated_just_after_the_look_began_counts() {
        let tty = tempfile::NamedTempFile::new().unwrap();
        tty.as_file().set_modified(at(0).into()).unwrap();
        let mut activity = Activity::new(&pane(tty.path(), at(0)), at(0));

        for now in (1..60).map(at) {
            let written = now + Duration::from_millis(1);
            tty.as_file().set_modified(written.into()).unwrap();
            activity.probe(&pane(tty.path(), written), now);
        }

        assert!(activity.is_lively(at(59)));
    }

    #[test]
    fn a_quiet_pane_comes_to_rest_after_the_clock_is_set_back() {
        let tty = tempfile::NamedTempFile::new().unwrap();
        tty.as_file().set_modified(at(3600).into()).unwrap();
        let pane = pane(tty.path(), at(3600));
        let mut activity = Activity::new(&pane, at(3600));

        for now in (0..60).map(at) {
            activity.probe(&pane, now);
            if activity.is_unread() {
                activity.compare(&pane, "", now, now);
            }
        }

        assert!(!activity.is_unread());
        assert!(activity.output < at(10));
    }
}

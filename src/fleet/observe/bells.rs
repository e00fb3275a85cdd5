//! The bells of one tmux server. tmux tells of each twice, by a hook and by the window's flag, in
//! either order. The flag stands in where `bell-action` or a session's own hook hides the hook.

use std::collections::HashMap;
use std::time::Duration;

use crate::model::{Time, WindowId, age};

/// How long a hook's doorbell and a flag can be apart, and still be one bell.
const HOOK_LAG: Duration = Duration::from_secs(5);
/// Every pane is listed again well within this time.
const REMEMBERED: Duration = Duration::from_secs(120);

/// A bell as tmux tells of it.
#[derive(Debug, PartialEq)]
pub struct WindowBell {
    pub server: u32,
    pub window: WindowId,
    pub times: u32,
    pub at: Time,
    pub heard: Time,
    /// A flag found already raised, which may be a bell that has been counted before.
    pub is_old: bool,
}

pub struct Bells {
    server: u32,
    new: Vec<WindowBell>,
    /// When each window last rang through the hook.
    rung: HashMap<WindowId, Time>,
    /// When a window's flag was counted, whose hook may yet come.
    flagged: HashMap<WindowId, Time>,
}

impl Bells {
    pub fn new(server: u32) -> Self {
        Self { server, new: Vec::new(), rung: HashMap::new(), flagged: HashMap::new() }
    }

    pub fn hear_hook(&mut self, window: WindowId, times: u32, at: Time, now: Time) {
        self.rung.retain(|_, rung| age(*rung, now) < REMEMBERED);
        self.rung.insert(window, now);
        let is_counted = self.flagged.remove(&window).is_some_and(|seen| age(seen, at) < HOOK_LAG);
        let (server, times) = (self.server, times - u32::from(is_counted));
        if times > 0 {
            self.new.push(WindowBell { server, window, times, at, heard: now, is_old: false });
        }
    }

    /// A flag has risen since `last_down`, or is up at the first sight of the server.
    pub fn see_flag(&mut self, window: WindowId, last_down: Option<Time>, is_old: bool, now: Time) {
        if self.rung.get(&window).is_some_and(|&rung| Some(rung) >= last_down) {
            return;
        }
        self.flagged.retain(|_, seen| age(*seen, now) < REMEMBERED);
        self.flagged.extend((!is_old).then_some((window, now)));
        let server = self.server;
        self.new.push(WindowBell { server, window, times: 1, at: now, heard: now, is_old });
    }

    pub fn take(&mut self) -> Vec<WindowBell> {
        std::mem::take(&mut self.new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;

    fn count(tell: impl FnOnce(&mut Bells, WindowId)) -> u32 {
        let mut bells = Bells::new(1);
        tell(&mut bells, "@1".parse().unwrap());
        bells.take().iter().map(|bell| bell.times).sum()
    }

    #[test]
    fn a_hook_and_its_flag_are_one_bell_in_either_order() {
        let hook_first = count(|bells, window| {
            bells.hear_hook(window, 1, at(10), at(10));
            bells.see_flag(window, Some(at(5)), false, at(11));
        });
        let flag_first = count(|bells, window| {
            bells.see_flag(window, Some(at(5)), false, at(10));
            bells.hear_hook(window, 1, at(11), at(11));
        });
        assert_eq!((hook_first, flag_first), (1, 1));
    }

    #[test]
    fn a_flag_stands_for_only_one_hook_and_not_for_long() {
        let soon = count(|bells, window| {
            bells.see_flag(window, Some(at(5)), false, at(10));
            bells.hear_hook(window, 2, at(10), at(10));
            bells.hear_hook(window, 1, at(11), at(11));
        });
        let late = count(|bells, window| {
            bells.see_flag(window, Some(at(5)), false, at(10));
            bells.hear_hook(window, 1, at(20), at(20));
        });
        assert_eq!((soon, late), (3, 2));
    }

    #[test]
    fn a_flag_from_before_the_monitor_hides_no_new_bell() {
        let both = count(|bells, window| {
            bells.see_flag(window, None, true, at(10));
            bells.hear_hook(window, 1, at(11), at(11));
        });
        assert_eq!(both, 2);
    }
}

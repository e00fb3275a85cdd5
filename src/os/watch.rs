//! Waiting for files to change.

use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::{Config, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// How long a lost event can delay a waiting command, and the pace without a watcher.
const RECHECK: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(100);

pub fn watcher(handler: impl EventHandler) -> notify::Result<RecommendedWatcher> {
    // By default our own reads would be events too, and each would cause the next.
    RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE))
}

/// Raises the limit on open files. On macOS `notify` watches no more folders than a twelfth of
/// it, which is 21 by default.
pub fn make_room() {
    /// Older releases of macOS refuse more than this, whatever the hard limit.
    const OPEN_MAX: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(OPEN_MAX, |most| most.min(OPEN_MAX));
    if current.is_some_and(|current| current < wanted) {
        // If this fails, the watcher says so once it runs out.
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).ok();
    }
}

/// Lets a command sleep until something in a few folders changes, or its time is up.
pub struct FolderWatch {
    watcher: Option<RecommendedWatcher>,
    events: Receiver<()>,
    deadline: Option<Instant>,
}

impl FolderWatch {
    pub fn new(dirs: &[&Path], timeout: Option<Duration>) -> Self {
        let (sender, events) = mpsc::sync_channel(1);
        // One event waiting is as good as many.
        let on_event = move |_| sender.try_send(()).unwrap_or(());
        let watch_all = |mut watcher: RecommendedWatcher| {
            dirs.iter()
                .all(|dir| watcher.watch(dir, RecursiveMode::NonRecursive).is_ok())
                .then_some(watcher)
        };
        let watcher =
            (!super::polling()).then(|| watcher(on_event).ok()).flatten().and_then(watch_all);
        Self { watcher, events, deadline: timeout.map(|timeout| Instant::now() + timeout) }
    }

    /// Returns when it is worth looking again. False once the time is up.
    pub fn wait(&self) -> bool {
        self.wait_at_most(RECHECK)
    }

    /// Sleeps through any changes. False once the time is up.
    pub fn sleep(&self, span: Duration) -> bool {
        let left = self.left();
        std::thread::sleep(left.min(span));
        !left.is_zero()
    }

    fn left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()))
    }

    pub fn wait_at_most(&self, longest: Duration) -> bool {
        let left = self.left();
        match self.watcher {
            Some(_) => self.events.recv_timeout(left.min(longest)).unwrap_or(()),
            None => std::thread::sleep(left.min(longest).min(POLL)),
        }
        !left.is_zero()
    }
}

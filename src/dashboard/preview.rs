//! Keeps a picture of the selected agent's pane up to date.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use ratatui::text::Line;

use super::app::News;
use super::{Wake, ansi};
use crate::actions::{self, Context};
use crate::error::{Error, Result};
use crate::model::{AgentId, PaneId, Row, Time};
use crate::tmux::window;

/// Each picture costs a call to tmux, so a pane that stays the same is looked at ever less often.
const QUICKEST: Duration = Duration::from_millis(250);
const SLOWEST: Duration = Duration::from_millis(1500);

pub type Picture = Result<Vec<Line<'static>>>;

pub struct Previewer {
    aims: Sender<Option<Row>>,
    target: Option<(AgentId, Option<PaneId>, Time)>,
}

impl Previewer {
    pub fn start(context: Arc<Context>, wakes: Sender<Wake>) -> Self {
        let (aims, aimed) = mpsc::channel();
        thread::spawn(move || film(&context, &aimed, &wakes));
        Self { aims, target: None }
    }

    /// New evidence about the same agent also brings a new picture at once.
    pub fn aim(&mut self, row: Option<&Row>) {
        let target = row.map(|row| (row.id, row.pane, row.updated));
        if target != self.target && self.aims.send(row.cloned()).is_ok() {
            self.target = target;
        }
    }
}

fn film(context: &Context, aimed: &Receiver<Option<Row>>, wakes: &Sender<Wake>) {
    let (mut target, mut last, mut pause) = (None, None, SLOWEST);
    loop {
        match aimed.recv_timeout(pause) {
            // While a key is held down, only the newest aim matters.
            Ok(first) => (target, last) = (aimed.try_iter().last().unwrap_or(first), None),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let Some((row, pane)) = target.as_ref().and_then(|row| Some((row, row.pane?))) else {
            continue;
        };
        let screen = capture(context, row, pane);
        if last.as_ref() == Some(&screen) {
            pause = (pause + QUICKEST).min(SLOWEST);
            continue;
        }
        let picture = screen.as_deref().map(ansi::lines).map_err(Error::clone);
        if wakes.send(Wake::News(News::Picture(row.id, picture))).is_err() {
            return;
        }
        (last, pause) = (Some(screen), QUICKEST);
    }
}

fn capture(context: &Context, row: &Row, pane: PaneId) -> Result<String> {
    let screen = window::screen(&actions::jump::server_of(context, row.id)?, pane)?;
    screen.map(|(_, screen)| screen).ok_or_else(|| Error::failed("its pane has gone"))
}

//! Keeps the preview of the selected agent's pane up to date.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::ansi;
use super::update::{Incoming, Update};
use crate::actions::{self, Context};
use crate::error::Error;
use crate::model::{AgentId, PaneId, Row, Time};

/// Each capture costs a call to tmux, so a pane that stays the same is looked at ever less often.
const MIN_INTERVAL: Duration = Duration::from_millis(250);
const MAX_INTERVAL: Duration = Duration::from_millis(1500);

pub struct Previewer {
    targets: Sender<Option<Row>>,
    target: Option<(AgentId, Option<PaneId>, Time)>,
}

impl Previewer {
    pub fn start(context: Arc<Context>, sender: Sender<Incoming>) -> Self {
        let (targets, receiver) = mpsc::channel();
        thread::spawn(move || capture_until_closed(&context, &receiver, &sender));
        Self { targets, target: None }
    }

    /// New evidence about the same agent also brings a new capture at once.
    pub fn show(&mut self, row: Option<&Row>) {
        let target = row.map(|row| (row.id, row.pane, row.updated));
        if target != self.target && self.targets.send(row.cloned()).is_ok() {
            self.target = target;
        }
    }
}

fn capture_until_closed(
    context: &Context,
    receiver: &Receiver<Option<Row>>,
    sender: &Sender<Incoming>,
) {
    let (mut target, mut last, mut pause) = (None, None, MAX_INTERVAL);
    loop {
        match receiver.recv_timeout(pause) {
            // While a key is held down, only the newest target matters.
            Ok(first) => (target, last) = (receiver.try_iter().last().unwrap_or(first), None),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let Some(row) = target.as_ref().filter(|row: &&Row| row.pane.is_some()) else {
            continue;
        };
        let screen = actions::read::pane_screen(context, row.id);
        if last.as_ref() == Some(&screen) {
            pause = (pause + MIN_INTERVAL).min(MAX_INTERVAL);
            continue;
        }
        let preview = screen.as_deref().map(ansi::lines).map_err(Error::clone);
        if sender.send(Incoming::Update(Update::Preview(row.id, preview))).is_err() {
            return;
        }
        (last, pause) = (Some(screen), MIN_INTERVAL);
    }
}

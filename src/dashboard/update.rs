//! What the other threads send to the one that draws.

use ratatui::crossterm::event::Event;
use ratatui::text::Line;

use super::request::{Outcome, Request};
use super::threads::Mail;
use crate::actions::look::Look;
use crate::error::{Error, Result};
use crate::model::{AgentId, Entry};
use crate::render::Theme;

/// A pane's screen, or why it cannot be shown.
pub type Preview = Result<Vec<Line<'static>>>;

pub enum Incoming {
    Input(Event),
    Update(Update),
    Signal(i32),
    /// The terminal can no longer be read.
    Failed(Error),
}

pub enum Update {
    Fleet(Look),
    Theme(Theme),
    Transitions(Vec<Entry>),
    Mail(Vec<Mail>),
    Preview(AgentId, Preview),
    Done(Request, Result<Outcome>),
    Fault(Error),
}

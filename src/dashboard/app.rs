//! The dashboard's state, and how news changes it.

use std::time::Duration;

use ratatui::layout::Rect;

use super::Opening;
use super::editor::Editor;
use super::preview::Picture;
use super::request::{Draft, Outcome, Request};
use super::roster::Roster;
use super::threads::{Letter, Threads};
use super::timeline::History;
use crate::actions::look::Look;
use crate::error::{Error, Result};
use crate::model::{Agent, AgentId, Entry, Row, Snapshot, State, Time, age};
use crate::render::segment::Theme;

/// A notice goes with the next key that is not typed into a prompt, or else after this long.
const NOTICE: Duration = Duration::from_secs(30);

pub enum News {
    Fleet(Look),
    Transitions(Vec<Entry>),
    Mail(Vec<Letter>),
    Picture(AgentId, Picture),
    Done(Request, Result<Outcome>),
    Fault(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Agents,
    Mail,
}

/// What the keys are for at the moment.
#[derive(Clone, Debug, PartialEq)]
pub enum Mode {
    Browse,
    Filter,
    Write(Draft),
    Name(Box<Row>, Editor),
    /// The request is held as it was shown, so that no other can be answered in its place.
    Answer(Box<Row>),
    Help {
        scroll: usize,
    },
}

impl Mode {
    pub fn is_prompt(&self) -> bool {
        matches!(self, Self::Filter | Self::Write(_) | Self::Name(..))
    }
}

pub struct Notice {
    pub text: String,
    pub is_fault: bool,
    at: Time,
}

/// Where the last frame put things.
#[derive(Default)]
pub struct Areas {
    pub tabs: Vec<(Rect, Tab)>,
    pub list: Rect,
    pub detail: Rect,
    /// Whether each agent has a second line.
    pub is_spacious: bool,
    /// The first line shown of the thread or the pane.
    pub top: usize,
}

impl Areas {
    pub fn row_height(&self) -> usize {
        if self.is_spacious { 2 } else { 1 }
    }
}

pub struct App {
    pub snapshot: Snapshot,
    pub monitor: bool,
    pub history: History,
    pub picture: Option<(AgentId, Picture)>,
    pub roster: Roster,
    pub threads: Threads,

    pub tab: Tab,
    pub mode: Mode,
    pub filter: Editor,
    pub shows_detail: bool,
    /// The first line to show of the thread or the pane. `None` finds the first unread message,
    /// or follows the pane's end.
    pub scroll: Option<usize>,
    pub areas: Areas,
    notice: Option<Notice>,

    pub theme: Theme,
    pub colour: bool,
    pub in_popup: bool,
    /// The last key that may have been meant for the pane below an alert.
    pub(super) stray_key: Option<Time>,
    pub requests: Vec<Request>,
    pub is_closed: bool,
}

impl App {
    pub fn new(opening: &Opening, now: Time) -> Self {
        Self {
            snapshot: Snapshot::default(),
            monitor: true,
            history: History::default(),
            picture: None,
            roster: Roster::new(opening.select),
            threads: Threads::new(),
            tab: if opening.mail { Tab::Mail } else { Tab::Agents },
            mode: Mode::Browse,
            filter: Editor::default(),
            shows_detail: true,
            scroll: None,
            areas: Areas::default(),
            notice: None,
            theme: Theme::default(),
            colour: true,
            in_popup: false,
            stray_key: opening.unasked.then_some(now),
            requests: Vec::new(),
            is_closed: false,
        }
    }

    pub fn selected(&self) -> Option<&Agent> {
        self.snapshot.agents.get(self.roster.selected()?)
    }

    /// The agent whose pane is on the screen.
    pub fn previewed(&self) -> Option<&Row> {
        if let Mode::Answer(row) = &self.mode {
            return Some(row);
        }
        let is_shown = self.tab == Tab::Agents && !self.areas.detail.is_empty();
        self.selected().filter(|_| is_shown).map(|agent| &agent.row)
    }

    pub fn notice(&self, now: Time) -> Option<&Notice> {
        self.notice.as_ref().filter(|notice| age(notice.at, now) < NOTICE)
    }

    pub fn hear(&mut self, news: News, now: Time) {
        match news {
            News::Fleet(Look { snapshot, monitor }) => {
                (self.snapshot, self.monitor) = (snapshot, monitor);
                self.roster.arrange(&self.snapshot, self.filter.text());
                self.drop_settled_request(now);
            }
            News::Transitions(entries) => self.history.add(entries, now),
            News::Mail(letters) => {
                let is_first = !self.threads.is_loaded;
                self.threads.sort(letters, self.filter.text());
                if is_first && self.tab == Tab::Mail {
                    self.threads.select_unread();
                    self.read_thread();
                }
            }
            News::Picture(agent, picture) => self.picture = Some((agent, picture)),
            News::Done(_, Ok(Outcome::Jumped)) => self.is_closed |= self.in_popup,
            News::Done(_, Ok(Outcome::Said(text))) => self.say(text, now),
            News::Done(_, Ok(Outcome::Quiet)) => {}
            News::Done(request, Err(error)) => {
                self.complain(&error, now);
                // What was typed is not lost.
                match (&self.mode, request) {
                    (Mode::Browse, Request::Send(draft)) => self.mode = Mode::Write(draft),
                    (Mode::Browse, Request::Name(row, name)) => self.mode = Mode::Name(row, name),
                    _ => {}
                }
            }
            News::Fault(error) => self.complain(&error, now),
        }
    }

    pub(super) fn say(&mut self, text: String, at: Time) {
        self.notice = Some(Notice { text, is_fault: false, at });
    }

    pub(super) fn complain(&mut self, error: &Error, at: Time) {
        let hint = error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
        self.notice = Some(Notice { text: format!("{error}{hint}"), is_fault: true, at });
    }

    pub(super) fn dismiss_notice(&mut self) {
        self.notice = None;
    }

    /// Marks the selected thread as read. Only something that the person did leads here, so a
    /// dashboard left open reads nothing.
    pub(super) fn read_thread(&mut self) {
        let is_in_view = self.tab == Tab::Mail && self.shows_detail && self.mode == Mode::Browse;
        let thread = self.threads.selected().filter(|_| is_in_view && self.stray_key.is_none());
        let unread = thread.into_iter().flat_map(|thread| thread.unread());
        let unread: Vec<_> = unread.map(|letter| letter.message.clone()).collect();
        self.requests.extend((!unread.is_empty()).then_some(Request::Read(unread)));
    }

    fn drop_settled_request(&mut self, now: Time) {
        let Mode::Answer(shown) = &self.mode else { return };
        let stands = |Agent { row, .. }: &Agent| {
            row.state == State::Waiting
                && (&row.request, row.since) == (&shown.request, shown.since)
        };
        if !self.snapshot.get(shown.id).is_some_and(stands) {
            self.say(format!("That request of {} is no longer open.", shown.name), now);
            // The answer may be on its way, and must not be taken for a key of the list.
            (self.mode, self.stray_key) = (Mode::Browse, Some(now));
        }
    }
}

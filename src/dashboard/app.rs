//! The dashboard's state, and how updates and keys change it.

use std::time::Duration;

use ratatui::layout::Rect;

use super::agents::Agents;
use super::editor::Editor;
use super::new_agent::NewAgent;
use super::request::{Draft, Outcome, Page, Request, Words};
use super::threads::{Thread, Threads};
use super::timeline::History;
use super::update::{Preview, Update};
use crate::actions::look::Look;
use crate::error::{Error, Kind, Result};
use crate::model::{Agent, AgentId, Row, Snapshot, State, Time, age};
use crate::render::Theme;

/// A notice goes with the next key that is not typed into a prompt, or else after this long.
const NOTICE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default)]
pub struct Start {
    pub mail: bool,
    pub select: Option<AgentId>,
    pub client: Option<String>,
    /// An alert opened it, perhaps while someone was typing.
    pub unasked: bool,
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
    Tell(Box<Row>, Words, Editor),
    Spawn(NewAgent),
    /// Asks how an agent is to be ended.
    End(Box<Row>),
    Page {
        page: Page,
        scroll: usize,
    },
    Help {
        scroll: usize,
    },
}

impl Mode {
    pub fn is_prompt(&self) -> bool {
        matches!(
            self,
            Self::Filter | Self::Write(_) | Self::Name(..) | Self::Tell(..) | Self::Spawn(_)
        )
    }

    /// The agent whose request fills the dashboard.
    pub fn asker(&self) -> Option<&Row> {
        match self {
            Self::Tell(_, Words::Prompt, _) => None,
            Self::Answer(row) | Self::Tell(row, ..) => Some(row),
            _ => None,
        }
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

    pub fn page(&self) -> isize {
        self.list.height.max(2) as isize
    }

    pub fn half_detail(&self) -> isize {
        (self.detail.height / 2).max(1) as isize
    }
}

pub struct App {
    pub snapshot: Snapshot,
    pub monitor: bool,
    pub history: History,
    pub preview: Option<(AgentId, Preview)>,
    pub agents: Agents,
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
    pub stray_key: Option<Time>,
    /// An answer is being typed, and the next keys may be meant for the next question.
    pub is_answering: bool,
    /// Where its first recap began, so that a second look shows no less.
    pub recap_since: Option<Time>,
    pub requests: Vec<Request>,
    pub is_closed: bool,
}

impl App {
    pub fn new(start: &Start, now: Time) -> Self {
        Self {
            snapshot: Snapshot::default(),
            monitor: true,
            history: History::default(),
            preview: None,
            agents: Agents::new(start.select),
            threads: Threads::new(),
            tab: if start.mail { Tab::Mail } else { Tab::Agents },
            mode: Mode::Browse,
            filter: Editor::default(),
            shows_detail: true,
            scroll: None,
            areas: Areas::default(),
            notice: None,
            theme: Theme::default(),
            colour: true,
            in_popup: false,
            stray_key: start.unasked.then_some(now),
            is_answering: false,
            recap_since: None,
            requests: Vec::new(),
            is_closed: false,
        }
    }

    pub fn selected(&self) -> Option<&Agent> {
        self.snapshot.agents.get(self.agents.list.selected()?.index)
    }

    /// The agent whose pane is on the screen.
    pub fn previewed(&self) -> Option<&Row> {
        if let Some(row) = self.mode.asker() {
            return Some(row);
        }
        let is_shown = self.tab == Tab::Agents && !self.areas.detail.is_empty();
        self.selected().filter(|_| is_shown).map(|agent| &agent.row)
    }

    pub fn notice(&self, now: Time) -> Option<&Notice> {
        self.notice.as_ref().filter(|notice| age(notice.at, now) < NOTICE)
    }

    pub fn update(&mut self, update: Update, now: Time) {
        if matches!(&update, Update::Done(request, _) if request.is_answer_to_question()) {
            self.is_answering = false;
        }
        match update {
            Update::Theme(theme) => self.theme = theme,
            Update::Fleet(Look { snapshot, monitor }) => {
                (self.snapshot, self.monitor) = (snapshot, monitor);
                self.agents.arrange(&self.snapshot, self.filter.text());
                self.drop_settled_request(now);
            }
            Update::Transitions(entries) => self.history.add(entries, now),
            Update::Mail(messages) => {
                let is_first = !self.threads.is_loaded;
                self.threads.load(messages, self.filter.text());
                if is_first && self.tab == Tab::Mail {
                    self.threads.select_unread();
                    self.read_thread();
                }
            }
            Update::Preview(agent, preview) => self.preview = Some((agent, preview)),
            Update::Done(_, Ok(Outcome::Jumped)) => self.is_closed |= self.in_popup,
            Update::Done(_, Ok(Outcome::Said(text))) => self.show_notice(text, now),
            Update::Done(_, Ok(Outcome::Quiet)) => {}
            Update::Done(_, Ok(Outcome::Show(page))) => {
                self.recap_since = self.recap_since.or(page.since);
                if self.mode == Mode::Browse {
                    self.mode = Mode::Page { page, scroll: 0 };
                }
            }
            Update::Done(_, Ok(Outcome::Asks(id))) => {
                let Some(row) = self.snapshot.get(id).map(|agent| Box::new(agent.row.clone()))
                else {
                    return;
                };
                self.show_notice(format!("{} asks again.", row.name), now);
                if self.mode == Mode::Browse
                    && self.selected().is_some_and(|agent| agent.row.id == id)
                {
                    self.mode = Mode::Answer(row);
                }
            }
            Update::Done(request, Err(error)) => {
                self.show_error(&error, now);
                // What was typed is not lost.
                match (&self.mode, request) {
                    (Mode::Browse, Request::Send(draft)) => self.mode = Mode::Write(draft),
                    // After a timeout it is in the pane, and must not be sent twice.
                    (Mode::Browse, Request::Tell(row, words, typed))
                        if error.kind != Kind::TimedOut =>
                    {
                        self.mode = Mode::Tell(row, words, typed);
                        // Keys that were meant for the list must not join it, and send it.
                        self.stray_key = Some(now);
                    }
                    (Mode::Browse, Request::Spawn(new)) => {
                        (self.mode, self.stray_key) = (Mode::Spawn(new), Some(now))
                    }
                    (Mode::Browse, Request::Name(row, name)) => self.mode = Mode::Name(row, name),
                    _ => {}
                }
            }
            Update::Fault(error) => self.show_error(&error, now),
        }
    }

    pub fn show_notice(&mut self, text: String, at: Time) {
        self.notice = Some(Notice { text, is_fault: false, at });
    }

    pub fn show_error(&mut self, error: &Error, at: Time) {
        let hint = error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
        self.notice = Some(Notice { text: format!("{error}{hint}"), is_fault: true, at });
    }

    pub fn dismiss_notice(&mut self) {
        self.notice = None;
    }

    /// Marks the selected thread as read. Only something that the person did leads here, so a
    /// dashboard left open reads nothing.
    pub fn read_thread(&mut self) {
        let is_in_view = self.tab == Tab::Mail && self.shows_detail && self.mode == Mode::Browse;
        let thread = self.threads.selected().filter(|_| is_in_view && self.stray_key.is_none());
        let unread = thread.into_iter().flat_map(|thread| thread.unread());
        let unread: Vec<_> = unread.map(|mail| mail.message.clone()).collect();
        self.requests.extend((!unread.is_empty()).then_some(Request::Read(unread)));
    }

    /// What the detail shows. Scrolling lasts as long as this stays the same.
    pub fn subject(&self) -> impl PartialEq + use<> {
        let (thread, agent) = (self.threads.selected(), self.selected());
        let is_answering = self.mode.asker().is_some();
        (self.tab, is_answering, thread.map(Thread::id), agent.map(|agent| agent.row.id))
    }

    pub fn commit(&mut self, request: Request) {
        self.is_answering |= request.is_answer_to_question();
        self.requests.push(request);
        self.mode = Mode::Browse;
    }

    pub fn jump(&mut self) -> Result<()> {
        let agent = match self.tab {
            Tab::Agents => self.selected().map(|agent| agent.row.id),
            Tab::Mail => {
                let Draft { to, mailbox, .. } = self.reply()?;
                let named = || self.snapshot.shown().find(|agent| agent.row.name == to);
                let found = mailbox.or_else(|| named().map(|agent| agent.row.id));
                Some(found.ok_or_else(|| failed!("{to} is not an agent"))?)
            }
        };
        self.requests.extend(agent.map(Request::Jump));
        Ok(())
    }

    pub fn reply(&self) -> Result<Draft> {
        self.threads.selected().ok_or_else(|| failed!("there is no mail"))?.reply()
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Editor)) {
        match &mut self.mode {
            Mode::Write(Draft { body: editor, .. })
            | Mode::Name(_, editor)
            | Mode::Spawn(NewAgent { line: editor, .. })
            | Mode::Tell(_, _, editor) => change(editor),
            Mode::Filter => {
                let before = self.filter.text().to_owned();
                change(&mut self.filter);
                if self.filter.text() != before {
                    self.refilter();
                    self.step(isize::MIN);
                }
            }
            _ => {}
        }
    }

    fn refilter(&mut self) {
        self.agents.arrange(&self.snapshot, self.filter.text());
        self.threads.arrange(self.filter.text());
    }

    pub fn clear_filter(&mut self) {
        (self.mode, self.filter) = (Mode::Browse, Editor::default());
        self.refilter();
    }

    pub fn switch_to(&mut self, tab: Tab) {
        self.tab = tab;
        self.clear_filter();
        if tab == Tab::Mail {
            self.threads.select_unread();
        }
    }

    pub fn step(&mut self, by: isize) {
        match self.tab {
            Tab::Agents => self.agents.list.step(by),
            Tab::Mail => self.threads.list.step(by),
        }
    }

    /// Several keys can come between two frames, so each starts where the last one ended.
    pub fn scroll_by(&mut self, by: isize) {
        self.scroll = Some(self.scroll.unwrap_or(self.areas.top).saturating_add_signed(by));
    }

    fn drop_settled_request(&mut self, now: Time) {
        let Mode::Answer(shown) = &self.mode else { return };
        let stands = |Agent { row, .. }: &Agent| {
            row.state == State::Waiting
                && (&row.request, row.since) == (&shown.request, shown.since)
        };
        if !self.snapshot.get(shown.id).is_some_and(stands) {
            self.show_notice(format!("That request of {} is no longer open.", shown.name), now);
            // The answer may be on its way, and must not be taken for a key of the list.
            (self.mode, self.stray_key) = (Mode::Browse, Some(now));
        }
    }
}

//! What keys and the mouse do.

use std::time::Duration;

use ratatui::crossterm::event::KeyCode::{
    BackTab, Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Tab as TabKey, Up,
};
use ratatui::crossterm::event::{
    Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::app::{App, Mode, Tab};
use super::editor::Editor;
use super::request::{Draft, Request};
use super::roster::Grouping;
use super::threads::Thread;
use crate::actions::typing::Answer;
use crate::error::{Error, Result};
use crate::model::mark::Mark;
use crate::model::name::{ADMIN, ALL, BELFRY};
use crate::model::{Agent, AgentId, AgentName, Priority, Reason, Time, age};

/// After this long without a key, whoever was typing has noticed the dashboard.
const PAUSE: Duration = Duration::from_secs(1);
const WHEEL: isize = 3;

impl App {
    pub fn handle(&mut self, event: Event, now: Time) {
        let is_typing = matches!(&event, Event::Paste(_))
            || matches!(&event, Event::Key(key) if key.code != Esc);
        if is_typing && self.stray_key.is_some_and(|last| last <= now && age(last, now) < PAUSE) {
            self.stray_key = Some(now);
            return self.say("Keys are ignored until you pause. Esc closes.".into(), now);
        }
        let subject = self.subject();
        let result = match event {
            Event::Key(key) => {
                if !self.mode.is_prompt() || matches!(key.code, Enter | Esc) {
                    self.dismiss_notice();
                }
                self.press(key, now)
            }
            Event::Mouse(mouse) if mouse.kind != MouseEventKind::Up(MouseButton::Left) => {
                self.point(mouse);
                Ok(())
            }
            Event::Paste(text) => return self.edit(|editor| editor.insert(&text)),
            _ => return,
        };
        if let Err(error) = result {
            self.complain(&error, now);
        }
        if self.subject() != subject {
            self.scroll = None;
        }
        self.stray_key = None;
        if !self.is_closed {
            self.read_thread();
        }
    }

    /// What the detail shows. Scrolling lasts as long as this stays the same.
    fn subject(&self) -> impl PartialEq + use<> {
        let (thread, agent) = (self.threads.selected(), self.selected());
        let is_answering = matches!(self.mode, Mode::Answer(_));
        (self.tab, is_answering, thread.map(Thread::id), agent.map(|agent| agent.row.id))
    }

    fn press(&mut self, key: KeyEvent, now: Time) -> Result<()> {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        let is_cancel = key.code == Esc || control && key.code == Char('c');
        match (&mut self.mode, key.code) {
            (Mode::Browse, Esc) if !self.filter.text().is_empty() => self.clear_filter(),
            (Mode::Browse, _) if is_cancel => self.is_closed = true,
            (Mode::Filter, _) if is_cancel => self.clear_filter(),
            _ if is_cancel => self.mode = Mode::Browse,

            (Mode::Browse, Char('d')) if control => self.step(self.page() / 2),
            (Mode::Browse, Char('u')) if control => self.step(-self.page() / 2),
            (Mode::Browse | Mode::Filter, Char('n' | 'j')) if control => self.step(1),
            (Mode::Browse | Mode::Filter, Char('p' | 'k')) if control => self.step(-1),
            (Mode::Browse | Mode::Filter, Down) => self.step(1),
            (Mode::Browse | Mode::Filter, Up) => self.step(-1),
            (Mode::Browse | Mode::Filter, PageDown) => self.step(self.page()),
            (Mode::Browse | Mode::Filter, PageUp) => self.step(-self.page()),
            (Mode::Browse | Mode::Answer(_), _) if control || alt => {}
            (Mode::Browse | Mode::Answer(_), Char('J')) => self.scroll_by(self.half_a_detail()),
            (Mode::Browse | Mode::Answer(_), Char('K')) => self.scroll_by(-self.half_a_detail()),
            (Mode::Browse, _) => return self.browse(key),

            (Mode::Filter, Enter) if self.tab == Tab::Agents => {
                self.mode = Mode::Browse;
                return self.jump();
            }
            (Mode::Filter, Enter | TabKey) => self.mode = Mode::Browse,

            (Mode::Write(draft), Enter) if alt => draft.body.insert("\n"),
            (Mode::Write(draft), Char('j')) if control => draft.body.insert("\n"),
            (Mode::Write(draft), TabKey) => {
                draft.priority = after(Priority::ALL, draft.priority, 2)
            }
            (Mode::Write(draft), Enter) => {
                let request = Request::Send(draft.clone());
                self.scroll = None;
                self.commit(request);
            }
            (Mode::Name(row, name), Enter) => {
                let request = Request::Name(row.clone(), name.clone());
                self.commit(request);
            }
            (Mode::Filter | Mode::Write(_) | Mode::Name(..), _) => {
                self.edit(|editor| editor.press(key))
            }

            (Mode::Answer(row), Char(letter @ ('y' | 'A' | 'n'))) => {
                let answer = match letter {
                    'y' => Answer::Approve,
                    'A' => Answer::Always,
                    _ => Answer::Deny,
                };
                let row = row.clone();
                self.say(format!("Answering {}…", row.name), now);
                self.commit(Request::Answer(row, answer));
            }
            (Mode::Answer(row), Enter) => {
                let request = Request::Jump(row.id);
                self.commit(request);
            }
            (Mode::Answer(_), Down | Char('j')) => self.scroll_by(1),
            (Mode::Answer(_), Up | Char('k')) => self.scroll_by(-1),
            (Mode::Answer(_), Char('q')) => self.mode = Mode::Browse,
            (Mode::Answer(_), _) => {}

            (Mode::Help { scroll }, Down | Char('j')) => *scroll += 1,
            (Mode::Help { scroll }, Up | Char('k')) => *scroll = scroll.saturating_sub(1),
            (Mode::Help { .. }, _) => self.mode = Mode::Browse,
        }
        Ok(())
    }

    fn browse(&mut self, key: KeyEvent) -> Result<()> {
        match (self.tab, key.code) {
            (_, Char('q')) => self.is_closed = true,
            (_, Char('j')) => self.step(1),
            (_, Char('k')) => self.step(-1),
            (_, Char('g') | Home) => self.step(isize::MIN),
            (_, Char('G') | End) => self.step(isize::MAX),
            (_, Char('/')) => self.mode = Mode::Filter,
            (_, Char('?')) => self.mode = Mode::Help { scroll: 0 },
            (_, Char('p')) => self.shows_detail = !self.shows_detail,
            (_, Char('M')) => {
                let all = ALL.parse().map_err(Error::failed)?;
                self.mode = Mode::Write(Draft::new(&all, None));
            }
            (Tab::Agents, TabKey | BackTab) => self.turn_to(Tab::Mail),
            (Tab::Mail, TabKey | BackTab) => self.turn_to(Tab::Agents),
            (_, Enter) => return self.jump(),
            (Tab::Agents, Char('o')) => {
                self.roster.grouping = after(Grouping::ALL, self.roster.grouping, 1);
                self.roster.arrange(&self.snapshot, self.filter.text());
            }
            (Tab::Agents, Char(letter)) => return self.act_on_agent(letter),
            (Tab::Mail, Char(' ')) => self.scroll_by(self.half_a_detail()),
            (Tab::Mail, Char('r' | 'm')) => self.mode = Mode::Write(self.reply()?),
            (Tab::Mail, Char('R')) => self.commit(Request::Release(None)),
            _ => {}
        }
        Ok(())
    }

    fn act_on_agent(&mut self, letter: char) -> Result<()> {
        let Some(Agent { row, snoozed, .. }) = self.selected() else { return Ok(()) };
        let (row, is_snoozed) = (Box::new(row.clone()), snoozed.is_some());
        match letter {
            'm' => self.mode = Mode::Write(Draft::new(&row.name, Some(row.id))),
            'a' if row.reason == Some(Reason::Approval) => self.mode = Mode::Answer(row),
            'a' => {
                return Err(Error::failed(format!("{} is not asking for approval", row.name))
                    .hint("Enter goes to its pane, and m writes to it"));
            }
            'b' if row.bell > 0 => self.commit(Request::Mark(row, Mark::ClearBell)),
            'b' => self.commit(Request::Mark(row, Mark::SetBell)),
            'z' if is_snoozed => self.commit(Request::Mark(row, Mark::Wake)),
            'z' => self.commit(Request::Mark(row, Mark::Snooze)),
            'n' if row.pane.is_none() => {
                return Err(Error::failed(format!("{} has no pane to name", row.name)));
            }
            'n' => self.mode = Mode::Name(row, Editor::default()),
            'R' => self.commit(Request::Release(Some(row.id))),
            _ => {}
        }
        Ok(())
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let is_browsing = matches!(self.mode, Mode::Browse | Mode::Filter);
        let turn = match mouse.kind {
            MouseEventKind::ScrollDown => 1,
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::Down(MouseButton::Left) if is_browsing => return self.click(at),
            _ => return,
        };
        match &mut self.mode {
            Mode::Help { scroll } => *scroll = scroll.saturating_add_signed(turn),
            _ if self.areas.detail.contains(at) => self.scroll_by(turn * WHEEL),
            _ if is_browsing => self.step(turn),
            _ => {}
        }
    }

    fn click(&mut self, at: Position) {
        let row = usize::from(at.y.saturating_sub(self.areas.list.y));
        if let Some(&(_, tab)) = self.areas.tabs.iter().find(|(area, _)| area.contains(at)) {
            self.turn_to(tab);
        } else if self.areas.list.contains(at) && self.tab == Tab::Mail {
            self.threads.cursor.click(row);
        } else if self.areas.list.contains(at)
            && self.roster.cursor.click(row / self.areas.row_height())
        {
            self.requests.extend(self.selected().map(|agent| Request::Jump(agent.row.id)));
        }
    }

    fn commit(&mut self, request: Request) {
        self.requests.push(request);
        self.mode = Mode::Browse;
    }

    fn jump(&mut self) -> Result<()> {
        let agent = match self.tab {
            Tab::Agents => self.selected().map(|agent| agent.row.id),
            Tab::Mail => {
                let Draft { to, mailbox, .. } = self.reply()?;
                let named = || self.snapshot.shown().find(|agent| agent.row.name == to);
                let found = mailbox.or_else(|| named().map(|agent| agent.row.id));
                Some(found.ok_or_else(|| Error::failed(format!("{to} is not an agent")))?)
            }
        };
        self.requests.extend(agent.map(Request::Jump));
        Ok(())
    }

    /// To whoever last wrote in the thread, else to whom it was written.
    fn reply(&self) -> Result<Draft> {
        let thread = self.threads.selected().ok_or_else(|| Error::failed("there is no mail"))?;
        let is_agent = |name: &AgentName| !name.is(ADMIN) && !name.is(BELFRY);
        let mut messages = thread.letters.iter().rev().map(|letter| &*letter.message);
        let last = &*thread.last().message;
        let draft = match messages.find(|message| is_agent(&message.from)) {
            Some(theirs) => Draft {
                // Mail between agents is not the person's to mark as answered.
                reply_to: (theirs.mailbox == AgentId::ADMIN).then_some(theirs.id),
                ..Draft::new(&theirs.from, theirs.sender.filter(|&id| id != AgentId::ADMIN))
            },
            None if is_agent(&last.to) => Draft::new(&last.to, Some(last.mailbox)),
            None => return Err(Error::failed("this is a notice from belfry, which reads no mail")),
        };
        Ok(Draft { topic: last.topic.clone(), ..draft })
    }

    fn edit(&mut self, change: impl FnOnce(&mut Editor)) {
        match &mut self.mode {
            Mode::Write(Draft { body: editor, .. }) | Mode::Name(_, editor) => change(editor),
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
        self.roster.arrange(&self.snapshot, self.filter.text());
        self.threads.arrange(self.filter.text());
    }

    fn clear_filter(&mut self) {
        (self.mode, self.filter) = (Mode::Browse, Editor::default());
        self.refilter();
    }

    fn turn_to(&mut self, tab: Tab) {
        self.tab = tab;
        self.clear_filter();
        if tab == Tab::Mail {
            self.threads.select_unread();
        }
    }

    fn step(&mut self, by: isize) {
        match self.tab {
            Tab::Agents => self.roster.cursor.step(by),
            Tab::Mail => self.threads.cursor.step(by),
        }
    }

    fn page(&self) -> isize {
        self.areas.list.height.max(2) as isize
    }

    fn half_a_detail(&self) -> isize {
        (self.areas.detail.height / 2).max(1) as isize
    }

    /// Several keys can come between two frames, so each starts where the last one ended.
    fn scroll_by(&mut self, by: isize) {
        self.scroll = Some(self.scroll.unwrap_or(self.areas.top).saturating_add_signed(by));
    }
}

/// The word so many steps on, going round.
fn after<T: Copy + PartialEq>(all: &[T], current: T, steps: usize) -> T {
    all[(all.iter().take_while(|&&word| word != current).count() + steps) % all.len()]
}

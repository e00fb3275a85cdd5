//! What the dashboard can do to the fleet.

use std::sync::Arc;

use super::editor::Editor;
use super::new_agent::NewAgent;
use crate::actions::jump::Jump;
use crate::actions::question::Answers;
use crate::actions::send::Recipient;
use crate::actions::typing::Answer;
use crate::actions::{self, Context, kill};
use crate::error::{Error, Kind, Result};
use crate::model::mark::SNOOZE;
use crate::model::time::short;
use crate::model::{
    AgentId, AgentName, MailState, Mark, Message, MessageId, Priority, Row, Time, Topic, age, text,
};
use crate::{os, render};

/// A page is wrapped anew for each frame.
const MAX_DIFF_LINES: usize = 5000;

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Jump(AgentId),
    Send(Draft),
    /// The row is the one that the person was shown, with its request.
    Answer(Box<Row>, Answer),
    Tell(Box<Row>, Words, Editor),
    Interrupt(Box<Row>),
    Dismiss(Box<Row>),
    Reply(Box<Row>),
    Diff(Box<Row>),
    Spawn(NewAgent),
    Kill(Box<Row>, kill::Options),
    Restart(Box<Row>),
    Restore,
    /// From this time, or else from the last recap.
    Recap(Option<Time>),
    Mark(Box<Row>, Mark),
    Name(Box<Row>, Editor),
    /// What the loop guard holds: of one agent, or all.
    Release(Option<AgentId>),
    /// The person has seen this mail.
    Read(Vec<Arc<Message>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub to: AgentName,
    /// Names are unique only within a project.
    pub mailbox: Option<AgentId>,
    pub topic: Option<Topic>,
    pub reply_to: Option<MessageId>,
    pub priority: Priority,
    pub body: Editor,
}

/// What a line that is typed to an agent is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Words {
    Prompt,
    /// Why its request is denied.
    Reason,
    Choice,
    FreeAnswer,
}

/// A text that fills the dashboard.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    pub title: String,
    /// Where a recap begins.
    pub since: Option<Time>,
    pub lines: Vec<(String, anstyle::Style)>,
}

pub enum Outcome {
    Jumped,
    Show(Page),
    /// The agent has another question.
    Asks(AgentId),
    Said(String),
    Quiet,
}

impl Request {
    pub fn is_answer_to_question(&self) -> bool {
        matches!(self, Self::Tell(_, Words::Choice | Words::FreeAnswer, _))
    }

    /// It can take seconds, for which no other request should wait.
    pub fn is_slow(&self) -> bool {
        matches!(
            self,
            Self::Answer(..)
                | Self::Tell(..)
                | Self::Interrupt(_)
                | Self::Diff(_)
                | Self::Spawn(_)
                | Self::Kill(..)
                | Self::Restart(_)
                | Self::Restore
        )
    }

    pub fn perform(&self, context: &Context, client: Option<&str>) -> Result<Outcome> {
        Ok(Outcome::Said(match self {
            Self::Jump(id) => match actions::jump::jump(context, Some(&id.to_string()), client)? {
                Jump::Moved => return Ok(Outcome::Jumped),
                other => other.to_string(),
            },
            Self::Send(draft) => draft.send(context)?,
            Self::Answer(row, answer) => {
                actions::approval::answer(
                    context,
                    &row.id.to_string(),
                    *answer,
                    row.request.as_deref(),
                )?;
                match answer {
                    Answer::Approve => format!("Approved for {}.", row.name),
                    Answer::Always => format!("Approved for {}, and from now on.", row.name),
                    Answer::Deny => format!("Denied for {}.", row.name),
                }
            }
            Self::Tell(row, words, typed) => {
                return tell(context, row, *words, typed.text().trim());
            }
            Self::Interrupt(row) => {
                actions::interrupt::interrupt(context, &row.id.to_string())?;
                format!("Interrupted {}.", row.name)
            }
            Self::Dismiss(row) => {
                actions::marks::dismiss(context, &[row.id.to_string()])?;
                format!("Dismissed {}.", row.name)
            }
            Self::Reply(row) => {
                let last = actions::read::last_reply(context, &row.id.to_string())?;
                let title = format!(
                    "The last reply of {}, {} ago{}",
                    row.name,
                    short(age(last.at, os::now())),
                    if last.is_old { ", before its last prompt" } else { "" }
                );
                return Ok(Outcome::Show(Page {
                    title,
                    since: None,
                    lines: vec![(last.reply, anstyle::Style::new())],
                }));
            }
            Self::Diff(row) => return diff(context, row),
            Self::Spawn(new) => new.spawn(context)?,
            Self::Kill(row, options) => {
                let mut done = Vec::new();
                kill::kill(context, &[row.id.to_string()], *options, |line| done.push(line))?;
                done.join("; ")
            }
            Self::Restart(row) => {
                let (name, done) = actions::restart::restart(context, &row.id.to_string())?;
                format!("Restarted {name}{}.", text::aside(done.note))
            }
            Self::Restore => restore(context)?,
            Self::Recap(since) => {
                let span = since.map(|since| age(since, os::now()));
                return actions::recap::recap(context, span, |recap| {
                    let lines = render::recap::lines(&recap, os::now());
                    Ok(Outcome::Show(Page {
                        title: "Recap".into(),
                        since: Some(recap.since),
                        lines,
                    }))
                });
            }
            Self::Mark(row, mark) => {
                actions::marks::mark(context, row.id, *mark)?;
                match mark {
                    Mark::SetBell => format!("BELL set on {}, until your next visit.", row.name),
                    Mark::ClearBell => format!("BELL cleared on {}.", row.name),
                    Mark::Snooze => format!("Snoozed {} for {}.", row.name, short(SNOOZE)),
                    Mark::Dismiss => return Ok(Outcome::Quiet),
                    Mark::Wake => format!("{} is no longer snoozed.", row.name),
                }
            }
            Self::Name(row, name) => {
                let name = name.text().trim().parse().map_err(Error::failed)?;
                actions::marks::rename(context, row, &name)?;
                format!("{} is now {name}.", row.name)
            }
            Self::Release(agent) => {
                match actions::messages::release(
                    context,
                    agent.map(|id| id.to_string()).as_deref(),
                )?
                .count()
                {
                    0 => "The loop guard holds no such mail.".into(),
                    1 => "Released 1 message.".into(),
                    count => format!("Released {count} messages."),
                }
            }
            Self::Read(messages) => {
                messages.iter().try_for_each(|seen| actions::inbox::mark_read(context, seen))?;
                return Ok(Outcome::Quiet);
            }
        }))
    }
}

fn diff(context: &Context, row: &Row) -> Result<Outcome> {
    let diff = actions::diff::diff(context, &row.id.to_string(), false)?;
    let (name, text) = (&row.name, String::from_utf8_lossy(&diff.bytes));
    if text.is_empty() {
        return Ok(Outcome::Said(format!("{name} has changed nothing.")));
    }
    let mut all = render::diff::lines(&text).map(|(line, style)| (text::cut(&line, 1000), style));
    let mut lines = Vec::from_iter(all.by_ref().take(MAX_DIFF_LINES));
    let rest = all.next().map(|_| format!("`belfry diff {name}` prints the rest."));
    lines.extend(
        rest.into_iter().chain(diff.warning).map(|note| (note, anstyle::Style::new().bold())),
    );
    let title = format!("The changes of {name}{}", text::aside(row.branch.as_ref()));
    Ok(Outcome::Show(Page { title, since: None, lines }))
}

fn restore(context: &Context) -> Result<String> {
    let all = actions::restore::restore(context, &[], false)?;
    let count = all.iter().filter(|own| own.restored).count();
    let notes =
        all.iter().filter_map(|own| Some(format!(" {}: {}.", own.name, own.note.as_ref()?)));
    let done = format!("Restored {count} of {}.{}", all.len(), String::from_iter(notes));
    let failure = |own: &actions::restore::Restored| {
        Some(format!("{}: {}", own.name, text::one_line(own.error.as_ref()?)))
    };
    match Vec::from_iter(all.iter().filter_map(failure)).join("; ") {
        _ if all.is_empty() => Ok("Nothing to restore.".into()),
        failures if failures.is_empty() => Ok(done),
        failures => Err(failed!("{done} {failures}")),
    }
}

fn tell(context: &Context, row: &Row, words: Words, text: &str) -> Result<Outcome> {
    let (id, name, request) = (&row.id.to_string(), &row.name, row.request.as_deref());
    let answer = |choices, text| {
        let asks_more = actions::question::answer(
            context,
            id,
            &Answers { choices, text, request, is_one_page: true },
        )?;
        Ok(if asks_more {
            Outcome::Asks(row.id)
        } else {
            Outcome::Said(format!("Answered {name}."))
        })
    };
    Ok(Outcome::Said(match words {
        Words::Choice => return answer(&[text.into()], None),
        Words::FreeAnswer => return answer(&[], Some(text)),
        Words::Prompt => actions::typing::type_text(context, id, text, false, None)
            .map(|()| format!("Typed to {name}."))
            .map_err(|error| match error.kind {
                Kind::Refused => error.hint("m mails it instead"),
                _ => error,
            })?,
        Words::Reason => match actions::approval::deny_with_reason(context, id, request, text)? {
            true => format!("Denied for {name}; the reason goes by mail."),
            false => format!("Denied for {name}, and told it why."),
        },
    }))
}

impl Draft {
    pub fn new(to: &AgentName, mailbox: Option<AgentId>) -> Self {
        let (priority, body) = (Priority::Normal, Editor::default());
        Self { to: to.clone(), mailbox, topic: None, reply_to: None, priority, body }
    }

    fn send(&self, context: &Context) -> Result<String> {
        let name = self.to.clone();
        let to =
            self.mailbox.map_or(Recipient::Name(name.clone()), |id| Recipient::Agent(id, name));
        let draft = actions::send::Draft {
            to: vec![to],
            from: Some(AgentName::admin()),
            topic: self.topic.clone(),
            priority: self.priority,
            body: Some(self.body.text().trim().into()),
            reply_to: self.reply_to.map(|id| id.to_string()),
            ..Default::default()
        };
        let rows = actions::send::send(context, &draft, |sent| Ok(sent.rows))?;
        Ok(match &rows[..] {
            [row] => {
                let state = row.state.unwrap_or(MailState::Queued);
                let why = text::aside(row.held.as_ref());
                format!("To {}: {state}{why}", row.to)
            }
            _ => format!("Sent to {} agents.", rows.len()),
        })
    }
}

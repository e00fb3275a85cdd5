//! What the dashboard can do to the fleet.

use std::sync::Arc;

use super::editor::Editor;
use crate::actions::jump::Jump;
use crate::actions::send::Recipient;
use crate::actions::typing::Answer;
use crate::actions::{self, Context};
use crate::error::{Error, Result};
use crate::model::mark::SNOOZE;
use crate::model::time::short;
use crate::model::{
    AgentId, AgentName, MailState, Mark, Message, MessageId, Priority, Row, Topic, text,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Jump(AgentId),
    Send(Draft),
    /// The row is the one that the person was shown, with its request.
    Answer(Box<Row>, Answer),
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

pub enum Outcome {
    Jumped,
    Said(String),
    Quiet,
}

impl Request {
    pub fn perform(&self, context: &Context, client: Option<&str>) -> Result<Outcome> {
        Ok(Outcome::Said(match self {
            Self::Jump(id) => match actions::jump::jump(context, Some(&id.to_string()), client)? {
                Jump::Moved => return Ok(Outcome::Jumped),
                other => other.to_string(),
            },
            Self::Send(draft) => draft.send(context)?,
            Self::Answer(row, answer) => {
                actions::answer::answer(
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
            Self::Mark(row, mark) => {
                actions::marks::mark(context, row.id, *mark)?;
                match mark {
                    Mark::SetBell => format!("BELL set on {}, until your next visit.", row.name),
                    Mark::ClearBell => format!("BELL cleared on {}.", row.name),
                    Mark::Snooze => format!("Snoozed {} for {}.", row.name, short(SNOOZE)),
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
            reply_to: self.reply_to,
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

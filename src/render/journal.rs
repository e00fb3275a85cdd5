//! The journal as text.

use chrono::Local;

use crate::model::{Entry, Event, text};

pub fn line(entry: &Entry) -> String {
    let (what, message) = match &entry.event {
        Event::Transition { from, state, reason, basis, message } => {
            let from = from.map(|from| format!("{from} → ")).unwrap_or_default();
            let reason = text::aside(*reason);
            (format!("{from}{state}{reason}, by {basis}"), message.as_ref())
        }
        Event::Mail { from, topic, state, message, .. } => {
            let topic = topic.as_ref().map(|topic| format!(" [{topic}]")).unwrap_or_default();
            (format!("mail from {from}{topic} {state}"), Some(message))
        }
        Event::Signal { kind, message } => (format!("signalled {kind}"), message.as_ref()),
        Event::Typing { action, by, message } => {
            (format!("typed to by {by} ({action})"), message.as_ref())
        }
        Event::Bell { times: 1 } => ("rang".into(), None),
        Event::Bell { times } => (format!("rang {times} times"), None),
    };
    let message = message.map(|message| format!(": {message}")).unwrap_or_default();
    let at = entry.at.with_timezone(&Local).format("%F %T");
    format!("{at}  {:<12}  {}", entry.agent, text::one_line(&(what + &message)))
}

//! Interrupts an agent that is proved to be working. At rest, its key may mean something else.

use std::time::Duration;

use super::hosts::request::{Far, Request};
use super::{Context, target, typing};
use crate::agents::{Prompt, Reading};
use crate::error::Result;
use crate::model::{Basis, Reason, State, Typing};

/// Two Escapes that come closer together are one key with Alt.
const BETWEEN_KEYS: Duration = Duration::from_millis(120);

pub fn interrupt(context: &Context, name: &str) -> Result<()> {
    if let Some(far) = Far::to_type_to(context, name)? {
        return far.ask(context, Request::Interrupt(far.id));
    }
    let target = target::take(context, name)?;
    let (name, row, keys) =
        (&target.record.name, &target.agent.row, &target.profile.keys.interrupt);
    let is_exact = matches!(row.basis, Basis::Hook | Basis::AgentFile | Basis::Transcript);
    let is_in_turn = |state: State, reason| state.is_busy() && reason != Some(Reason::Background);
    let is_working = |shown: &Reading| is_in_turn(shown.state, shown.reason);
    // A draft can hide the signs of work.
    let is_hidden = |shown: &Reading| {
        shown.prompt == Prompt::Draft && is_exact && is_in_turn(row.state, row.reason)
    };

    let shown = target
        .read()?
        .filter(|shown| row.request.is_none() && (is_working(shown) || is_hidden(shown)));
    let shown = shown.ok_or_else(|| refused!("{name} is not proved to be working"))?;
    let Some((first, rest)) = keys.split_first() else {
        return Err(refused!("no key is known that interrupts {}", target.profile.name()));
    };
    // An input box may have a spinner in its frame, so only its last line is sure to stay.
    typing::press(&target, &first.bytes(), shown.lines.lines().last().unwrap_or_default())?;
    for key in rest {
        std::thread::sleep(BETWEEN_KEYS);
        if target.read().map_err(typing::in_part)?.is_some_and(|now| now.state == State::Waiting) {
            return Err(timed_out!(
                "{name} opened a dialog before the last key, which was not sent"
            ));
        }
        typing::press(&target, &key.bytes(), "").map_err(typing::in_part)?;
    }
    typing::journal(context, &target.record, Typing::Interrupt, None)?;
    typing::confirm(format!("the key was sent, but {name} still shows work"), || {
        Ok(!target.read()?.as_ref().is_some_and(is_working))
    })
}

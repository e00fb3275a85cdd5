//! Moves mail, sends what the agents' states call for, and decides whom to wake.

mod bindings;
mod changes;
mod cut_turns;
mod escalation;
mod inputs;
mod lifecycle;
mod notices;
mod outbox;
mod owner;
mod returns;
mod signals;
mod wake;

pub use self::inputs::Inputs;
pub use self::owner::Mail;
pub use self::wake::Channel;

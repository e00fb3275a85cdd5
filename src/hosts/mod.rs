//! The link between two hosts: JSON lines over the standard input and output of one program,
//! usually ssh. belfry opens no port, and only `wire.rs` and `dial.rs` know what carries the lines.

mod daily_limit;
pub mod dial;
mod greeting;
mod line;
mod mail;
pub mod near;
mod peer;
pub mod requests;
mod wire;

pub use self::greeting::{Greeting, Welcome};
pub use self::line::Line;
pub use self::peer::{Peer, Roll};
pub use self::wire::{BEAT, Poker, Wire, pokes};

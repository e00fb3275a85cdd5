//! Folds each agent's evidence into its row, and keeps its history and its bells.

mod bells;
mod facts;
mod owner;
mod row;

pub use self::facts::Inputs;
pub use self::owner::{Rows, Status, Transition};

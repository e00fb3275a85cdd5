//! An agent's own git worktree.

mod make;
mod remove;

pub use self::make::{Worktree, open};
pub use self::remove::{check_is_removable, of, remove, uncommitted, undo, users};

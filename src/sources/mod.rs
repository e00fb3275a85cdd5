//! Other programs' files: status files, signals, orch's registry and beads exports.

pub mod beads;
pub mod cached;
pub mod escapes;
pub mod glob;
pub mod json;
pub mod json_lines;
pub mod json_size;
mod names;
pub mod orch;
#[cfg(test)]
mod samples;
pub mod shared_file;
pub mod signal;
pub mod status;
pub mod stdin;
pub mod text;
pub mod timestamp;
pub mod toml_list;

pub use self::beads::Issue;
pub use self::cached::Cached;
pub use self::escapes::uncoloured;
pub use self::json::Object;

pub use self::signal::Signal;
pub use self::status::Statuses;
pub use self::timestamp::Clock;

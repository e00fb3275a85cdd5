//! What belfry knows about each agent CLI: a profile in `profiles/`, and in `native/` the little
//! that data cannot say. No code outside this folder names one.

pub mod ancestry;
pub mod answer;
mod asked;
mod based;
pub mod failure;
pub mod hooks;
mod instance;
pub mod layers;
pub mod native;
pub mod payload;
pub mod plugin;
pub mod process;
pub mod profile;
pub mod profiles;
pub mod release;
mod resume;
pub mod screen;
pub mod socket;
pub mod transcript;

pub use self::answer::HookAnswer;
pub use self::hooks::{AtTurnEnd, HookEvent, Leniency};
pub use self::instance::Instance;
pub use self::payload::Payload;
pub use self::profile::{Profile, WakeBy};
pub use self::profiles::Profiles;
pub use self::release::Release;
pub use self::screen::{Prompt, Reading};
pub use self::transcript::Transcript;

//! What belfry knows about each agent CLI: a profile in `profiles/`, and in `native/` the little
//! that data cannot say. No code outside this folder names one.

pub mod ancestry;
pub mod answer;
mod asked;
pub mod failure;
pub mod hooks;
pub mod native;
pub mod payload;
pub mod plugin;
pub mod process;
pub mod profile;
pub mod profiles;
pub mod release;
pub mod screen;
pub mod transcript;

pub use self::profile::Profile;
pub use self::profiles::Profiles;

//! What the owners' tests start from.

use tempfile::TempDir;

use super::context::{Access, RoundContext};
use crate::model::{AgentId, Origin, Record, Time};
use crate::settings::Settings;
use crate::store::Store;

/// A round's context over an empty state folder, which lasts as long as the first value.
pub fn scratch() -> (TempDir, RoundContext) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::at(home.path().into()).unwrap();
    store.prepare().unwrap();
    let settings = Settings { orch_dir: home.path().join("orch"), ..Settings::default() };
    (home, RoundContext::new(store, settings, Access::Monitor))
}

/// A registered agent without a pane.
pub fn agent(name: &str) -> Record {
    Record::new(AgentId::derived(name), name.parse().unwrap(), Origin::Registered, Time::UNIX_EPOCH)
}

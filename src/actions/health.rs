//! Looks at just some status files, as cron and CI do: with no tmux and no state of our own.

use std::path::{Path, PathBuf};

use super::look::Look;
use crate::error::{Error, Result};
use crate::fleet::{Access, RoundContext, survey};
use crate::os::place;
use crate::settings::Settings;
use crate::sources::status::Topic;
use crate::store::Store;

/// With a topic, the paths are the projects to look for it in.
pub fn look_at(paths: &[PathBuf], topic: Option<&Topic>) -> Result<Look> {
    let paths = match topic.map(Topic::folder) {
        None => paths.to_vec(),
        Some(topic) if paths.is_empty() => {
            vec![place::current().map_or(topic.clone(), |here| place::nearest(&here, &topic))]
        }
        Some(topic) => paths.iter().map(|dir| within(dir, &topic)).collect::<Result<_>>()?,
    };
    let store = Store::locate()?;
    let monitor = store.has_monitor();
    let cx = RoundContext::new(store, Settings::load()?, Access::Read);
    Ok(Look { snapshot: survey(cx, &paths), monitor })
}

fn within(project: &Path, topic: &Path) -> Result<PathBuf> {
    let is_file = |error: Error| error.hint("with --topic, each PATH is a project's folder");
    Ok(place::given(project).map_err(is_file)?.folder.join(topic))
}

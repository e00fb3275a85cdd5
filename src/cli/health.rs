//! `health`.

use std::path::PathBuf;

use serde::Serialize;

use super::output;
use crate::actions::look::Look;
use crate::actions::{self, Context, health};
use crate::error::Result;
use crate::fleet::Access;
use crate::model::Health;
use crate::os;
use crate::render::{self, Terminal};
use crate::sources::status::Topic;

/// Give the verdict and progress of the fleet, or of just some status files; exit 5 if critical
#[derive(clap::Args)]
pub struct Args {
    /// Status files and project folders, read without tmux or a monitor
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only RESEARCH/<T>, in this project or in each folder given
    #[arg(long, value_name = "T")]
    topic: Option<Topic>,
    /// Print JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    fleet: output::Fleet<'a>,
    #[serde(flatten)]
    health: &'a Health,
}

impl Args {
    pub fn run(self, context: impl FnOnce() -> Result<Context>) -> Result<()> {
        let Look { snapshot, monitor } = match (&self.paths[..], &self.topic) {
            ([], None) => actions::look::at_fleet(&context()?, Access::Record)?,
            (paths, topic) => health::look_at(paths, topic.as_ref())?,
        };
        let (now, warnings) = (os::now(), &snapshot.warnings);
        let rows = snapshot.rows();
        let health = &Health::of(&rows, now);
        let printed = if self.json {
            output::json(&Json { fleet: output::Fleet::new(monitor, warnings, &rows), health })
        } else if self.markdown {
            output::print(|out| render::health::write_markdown(out, health, &rows, warnings, now))
        } else {
            let terminal = Terminal::of_stdout();
            output::print(|out| render::health::write_table(out, health, &rows, terminal, now))
                .inspect(|()| output::warn(warnings))
        };
        // A reader that stops early, as `head` does, must not hide the verdict.
        health.check().and(printed)
    }
}

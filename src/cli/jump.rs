//! `jump`.

use super::output;
use crate::actions::jump::Jump;
use crate::actions::{self, Context};
use crate::error::Result;

/// Go to an agent's pane
#[derive(clap::Args)]
pub struct Args {
    /// The agent; by default the next that needs attention
    name: Option<String>,
    /// The tmux client to move, which is also told if there is nowhere to go
    #[arg(long, value_name = "TTY")]
    client: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        match (
            actions::jump::jump(context, self.name.as_deref(), self.client.as_deref()),
            &self.client,
        ) {
            (Ok(Jump::Moved), _) => Ok(()),
            (Ok(jump), None) => output::line(jump),
            (Ok(jump), Some(client)) => actions::jump::tell(context, client, &jump.to_string()),
            (Err(error), None) => Err(error),
            (Err(error), Some(client)) => {
                actions::jump::tell(context, client, &format!("belfry: {error}")).and(Err(error))
            }
        }
    }
}

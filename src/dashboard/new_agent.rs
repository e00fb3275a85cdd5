//! The line from which the dashboard spawns an agent.

use std::path::PathBuf;

use super::editor::Editor;
use crate::actions::spawn::Spawn;
use crate::actions::{self, Context};
use crate::agents::Profiles;
use crate::error::{Error, Result};
use crate::model::{Agent, AgentName, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewAgent {
    /// Its name, and then its command.
    pub line: Editor,
    pub has_worktree: bool,
    /// The project and the kind of the agent that was selected, which the new one takes after.
    pub project: Option<PathBuf>,
    pub kind: Option<String>,
}

impl NewAgent {
    pub fn beside(agent: Option<&Agent>) -> Self {
        let project = agent.and_then(|agent| Some(agent.place.as_ref()?.home().to_owned()));
        Self { project, kind: agent.and_then(|agent| agent.row.kind.clone()), ..Self::default() }
    }

    pub fn label(&self) -> String {
        let project = self.project.as_ref().and_then(|dir| dir.file_name());
        let project = project.map_or("this folder".into(), |name| {
            text::cut(&text::one_line(&name.to_string_lossy()), 16)
        });
        let worktree = if self.has_worktree { "a worktree of " } else { "" };
        format!(
            "Spawn in {worktree}{project}, NAME {}:",
            if self.kind.is_some() { "[COMMAND]" } else { "COMMAND" }
        )
    }

    pub fn spawn(&self, context: &Context) -> Result<String> {
        let words =
            shlex::split(self.line.text()).ok_or_else(|| failed!("a quote is not closed"))?;
        let mut words = words.into_iter();
        let name = AgentName::address(&words.next().unwrap_or_default()).map_err(Error::failed)?;
        let mut command = Vec::from_iter(words.skip_while(|word| word == "--"));
        if command.is_empty() {
            let kind =
                self.kind.as_ref().ok_or_else(|| failed!("write a command after the name"))?;
            command.push(Profiles::one_without_rules(kind).program().into());
        }
        let (from, worktree) = (self.project.clone(), self.has_worktree.then(Default::default));
        let asked =
            Spawn { name, command, details: Default::default(), from, worktree, session: None };
        let record = actions::spawn::spawn(context, &asked, &drop)?;
        let folder = record.folder.unwrap_or_default();
        Ok(format!("Spawned {} in {}.", record.name, folder.display()))
    }
}

//! The line from which the dashboard spawns an agent.

use std::path::PathBuf;

use super::editor::Editor;
use crate::actions::spawn::Spawn;
use crate::actions::{self, Context};
use crate::agents::Profiles;
use crate::error::{Error, Result};
use crate::model::{Agent, AgentName, HostName, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewAgent {
    /// Its name, and then its command.
    pub line: Editor,
    pub has_worktree: bool,
    /// The host, the project and the kind of the agent that was selected, which the new one takes after.
    pub host: Option<HostName>,
    pub project: Option<PathBuf>,
    pub kind: Option<String>,
}

impl NewAgent {
    pub fn beside(agent: Option<&Agent>) -> Self {
        let Some(Agent { row, place, .. }) = agent else { return Self::default() };
        let there = || row.host.as_ref().and(row.project.as_ref()).map(PathBuf::from);
        let project = place.as_ref().map(|place| place.home().to_owned()).or_else(there);
        Self { host: row.host.clone(), project, kind: row.kind.clone(), ..Self::default() }
    }

    pub fn label(&self) -> String {
        let project = self.project.as_ref().and_then(|dir| dir.file_name());
        let project = project.map_or("this folder".into(), |name| {
            text::cut(&text::one_line(&name.to_string_lossy()), 16)
        });
        let worktree = if self.has_worktree { "a worktree of " } else { "" };
        let host = self.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        format!(
            "Spawn in {worktree}{project}{host}, NAME {}:",
            if self.kind.is_some() { "[COMMAND]" } else { "COMMAND" }
        )
    }

    pub fn spawn(&self, context: &Context) -> Result<String> {
        let words =
            shlex::split(self.line.text()).ok_or_else(|| failed!("a quote is not closed"))?;
        let mut words = words.into_iter();
        let name = AgentName::address(&words.next().unwrap_or_default()).map_err(Error::failed)?;
        let name = self
            .host
            .as_ref()
            .filter(|_| name.host().is_none())
            .map_or(name.clone(), |host| name.on(host));
        // What one host has said of its agent names no program or folder on another.
        let is_beside = name.host().map(str::parse).transpose().ok().flatten() == self.host;
        let mut command = Vec::from_iter(words.skip_while(|word| word == "--"));
        if command.is_empty() {
            let kind = self
                .kind
                .as_ref()
                .filter(|_| is_beside)
                .ok_or_else(|| failed!("write a command after the name"))?;
            command.push(Profiles::one_without_rules(kind).program().into());
        }
        let (from, worktree) =
            (self.project.clone().filter(|_| is_beside), self.has_worktree.then(Default::default));
        let asked =
            Spawn { name, command, details: Default::default(), from, worktree, session: None };
        let record = actions::spawn::spawn(context, &asked, &drop)?;
        let folder = record.folder.unwrap_or_default();
        Ok(format!("Spawned {} in {}.", record.name, folder.display()))
    }
}

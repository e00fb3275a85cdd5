//! The inbox socket by which a CLI takes a message: where it is, what is written to it, and the
//! settings that close it.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jsonc_parser::cst::CstRootNode;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::hooks::at_path;
use crate::model::conversation::Inbox;
use crate::os::{self, Links, file};
use crate::sources::text::decode;

/// The `[wake.socket]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Socket {
    /// The variables that give a hook the socket's path and its token.
    path_variable: String,
    token_variable: String,
    /// Each is written as a line of JSON.
    lines: Vec<Value>,
    /// Settings that let mail through only if they are unset or have these values.
    needs: Map<String, Value>,
    /// Where else than in the hooks' file they can be, from the agent's working folder.
    settings: Vec<PathBuf>,
}

impl Socket {
    /// The inbox of the agent whose hook this process is.
    pub fn of_caller(&self) -> Option<Inbox> {
        let socket = os::env(&self.path_variable)?.into();
        Some(Inbox { socket, token: os::env(&self.token_variable).unwrap_or_default() })
    }

    /// A setting that would keep mail from an agent that works in this folder, and its file.
    pub fn closed_by(&self, hook_file: &Path, folder: Option<&Path>) -> Option<String> {
        let others = folder.iter().flat_map(|dir| self.settings.iter().map(|path| dir.join(path)));
        [hook_file.into()].into_iter().chain(others).find_map(|path: PathBuf| {
            let (bytes, _) = file::read(&path, Links::Follow).ok()??;
            let root = CstRootNode::parse(&decode(&bytes).ok()?, &Default::default()).ok()?;
            let settings = root.to_serde_value()?;
            self.needs.iter().find_map(|(name, wanted)| {
                let value = at_path(&settings, name);
                (!value.is_null() && value != wanted)
                    .then(|| format!("{name} is {value} in {}", path.display()))
            })
        })
    }

    /// Writes its lines, in which a string that is `{token}` or one of these names is replaced.
    pub fn send(&self, inbox: &Inbox, words: &[(&str, &str)]) -> io::Result<()> {
        let words = [words, &[("{token}", &inbox.token)]].concat();
        let lines = self.lines.iter().map(|line| format!("{}\n", filled(line, &words)));
        let mut stream = UnixStream::connect(&inbox.socket)?;
        stream.set_write_timeout(Some(Duration::from_secs(5)))?;
        stream.write_all(lines.collect::<String>().as_bytes())
    }
}

fn filled(json: &Value, words: &[(&str, &str)]) -> Value {
    match json {
        Value::Array(items) => items.iter().map(|item| filled(item, words)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name, filled(value, words))).collect()
        }
        _ => words.iter().find(|(name, _)| json == name).map_or(json.clone(), |&(_, w)| w.into()),
    }
}

//! The inbox socket by which a CLI takes a message: where it is, what is written to it, and the
//! settings that close it.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::layers::Layers;
use crate::model::conversation::Inbox;
use crate::os;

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
}

impl Socket {
    /// The inbox of the agent whose hook this process is.
    pub fn of_caller(&self) -> Option<Inbox> {
        let socket = os::env(&self.path_variable)?.into();
        Some(Inbox { socket, token: os::env(&self.token_variable).unwrap_or_default() })
    }

    /// A setting that keeps mail out, and its file. Any layer counts, since a CLI may let the
    /// strictest win.
    pub fn closed_by(&self, layers: &Layers) -> Option<String> {
        self.needs.iter().find_map(|(name, wanted)| {
            let (layer, value) = layers.each(name).find(|(_, value)| *value != wanted)?;
            Some(format!("{name} is {value} in {}", layer.path.display()))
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

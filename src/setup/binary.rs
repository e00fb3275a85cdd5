//! The path by which other programs call belfry, and how to know it again after it has moved.

use std::path::Path;

use crate::error::{Error, Result};
use crate::os::child;

/// An absolute path that is plain text, so that any settings file can hold it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Binary(String);

impl Binary {
    /// This program.
    pub fn find() -> Result<Self> {
        let path = child::own_program()?;
        match path.to_str().filter(|text| !text.contains(char::is_control)) {
            Some(text) => Ok(Self(text.into())),
            None => Err(Error::failed(format!("{path:?} cannot be written into a settings file"))
                .hint("move belfry to a folder with a plainer name")),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A shell command that runs it with these arguments.
    pub fn command(&self, arguments: &str) -> String {
        // Some CLIs expand `$NAME` in their settings, quoted or not, so a quote follows each `$`.
        let parts = self.0.split_inclusive('$').flat_map(shlex::try_quote);
        format!("{} {arguments}", parts.collect::<String>())
    }
}

/// The program of a command that is `PROGRAM hook KIND` and nothing more, if that program is
/// called belfry or is one of `known`. Anything wrapped around it makes the command the user's.
pub fn hook_program(command: &str, kind: &str, known: &[&Binary]) -> Option<String> {
    let [program, verb, argument] = <[String; 3]>::try_from(shlex::split(command)?).ok()?;
    let is_belfry =
        Path::new(&program).ends_with("belfry") || known.iter().any(|known| known.0 == program);
    (is_belfry && verb == "hook" && argument == kind).then_some(program)
}

#[cfg(test)]
impl From<&str> for Binary {
    fn from(path: &str) -> Self {
        Self(path.into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn other_programs_and_wrapped_commands_are_not_ours() {
        for command in [
            "/opt/belfry/notify hook claude",
            "not-belfry hook claude",
            "belfry hook codex",
            "belfry hook claude && say done",
            "BELFRY_HOME=/x belfry hook claude",
            "'belfry hook claude",
        ] {
            assert_eq!(hook_program(command, "claude", &[]), None, "{command}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_path_reads_back_and_names_no_variable(folder in r#"[a-c $'"\\{}`!#é]{1,12}"#) {
            let binary = Binary(format!("/{folder}/belfry"));
            let command = binary.command("hook gemini");
            prop_assert_eq!(hook_program(&command, "gemini", &[]), Some(binary.0));
            prop_assert!(command.split('$').skip(1).all(|rest| rest.starts_with('\'')));
        }
    }
}

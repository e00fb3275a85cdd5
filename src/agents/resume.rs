//! The `[resume]` table: how a CLI reopens a conversation, and what of its command line is kept.

use serde::Deserialize;

use super::process::Signature;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    /// What follows the program. `{conversation}` is replaced.
    pub args: Vec<String>,
    /// Only what is listed is ever stored, since anything else may be a secret or a prompt.
    flags: Vec<String>,
    value_flags: Vec<String>,
    /// These take every word up to the next flag.
    list_flags: Vec<String>,
    /// These take a file, or else the text that it would hold.
    file_flags: Vec<String>,
    pub variables: Vec<String>,
}

/// A short flag may have its value attached.
fn flag_name(word: &str) -> Option<String> {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    match word.starts_with("--") {
        true => is_plain.then(|| word.into()),
        false => word
            .get(..2)
            .filter(|start| start.starts_with('-') && !word.contains(' '))
            .map(String::from),
    }
}

impl Resume {
    /// The listed flags among a CLI's arguments with their values, and the names of the others.
    pub(super) fn keep(&self, args: &[String], process: &Signature) -> (Vec<String>, Vec<String>) {
        let (mut kept, mut left_out) = (Vec::new(), Vec::new());
        let mut args = args.iter().take_while(|arg| *arg != "--").peekable();
        while let Some(arg) = args.next() {
            let (name, attached) =
                arg.split_once('=').map_or((&**arg, None), |(name, value)| (name, Some(value)));
            let is_in = |list: &[String]| list.iter().any(|flag| flag == name);
            let has_value = is_in(&self.value_flags) || is_in(&self.file_flags);
            let mut values = Vec::new();
            if is_in(&self.list_flags) {
                // Words are a prompt that came last, unless they are a rule such as `Bash(git push)`.
                let is_value = |word: &&String| {
                    !word.starts_with('-')
                        && (!word.contains(' ') || word.ends_with(')') || word.starts_with('/'))
                };
                values.extend(std::iter::from_fn(|| args.next_if(is_value)));
            } else if attached.is_none() && (has_value || process.takes_value(name)) {
                values.extend(args.next_if(|word| !word.starts_with('-')));
            }
            let value = attached.or(values.first().map(|word| word.as_str()));
            let is_kept = match value {
                _ if is_in(&self.flags) => true,
                Some(text) if is_in(&self.file_flags) => !text.contains(['{', '\n']),
                Some(_) => has_value || is_in(&self.list_flags),
                None => false,
            };
            if is_kept {
                kept.extend([arg].into_iter().chain(values).cloned());
            } else if !self.args.iter().any(|own| own.split('=').next() == Some(name)) {
                left_out.extend(flag_name(name));
            }
        }
        (kept, left_out)
    }

    pub fn args_for(&self, conversation: &str) -> impl Iterator<Item = String> {
        self.args.iter().map(move |word| word.replace("{conversation}", conversation))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TABLE: &str = "args = ['--id={conversation}']\nflags = ['--bold']\nvalue_flags = ['-m']\nlist_flags = ['--deny']\nfile_flags = ['--file']";

    fn sort(args: &[String]) -> (Vec<String>, Vec<String>) {
        let resume: Resume = toml::from_str(TABLE).unwrap();
        resume.keep(args, &toml::from_str("value_flags = ['--key']").unwrap())
    }

    fn keep(args: &[String]) -> Vec<String> {
        sort(args).0
    }

    #[test]
    fn of_any_other_flag_only_the_name_is_kept() {
        let line = "--key=s3cret -ks3cret --file '{s3cret}' --id 7 '--a prompt' '- a list' prompt";
        assert_eq!(
            sort(&shlex::split(line).unwrap()),
            (vec![], ["--key", "-k", "--file"].map(String::from).into())
        );
    }

    #[test]
    fn a_listed_flag_is_kept_in_either_spelling_and_only_with_its_value() {
        let kept = |line| keep(&shlex::split(line).unwrap()).join(" ");
        assert_eq!(kept("--key s3cret -m big --bold 'ring it'"), "-m big --bold");
        assert_eq!(kept("-m=big --key=s3cret --bold=false"), "-m=big --bold=false");
        assert_eq!(kept("-m --bold -- -m prompt"), "--bold");
        assert_eq!(
            kept("--file a.json --deny a 'b(c d)' 'ring it'"),
            "--file a.json --deny a b(c d)"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_other_word_is_kept(args in prop::collection::vec("-m|--bold|--key|--|--x|[a-c ]{1,4}", 0..8)) {
            let kept = keep(&args);
            for (index, word) in kept.iter().enumerate() {
                let is_value = index > 0 && kept[index - 1] == "-m";
                prop_assert!(word == "-m" || word == "--bold" || is_value);
            }
            prop_assert_eq!(keep(&kept), kept);
        }
    }
}

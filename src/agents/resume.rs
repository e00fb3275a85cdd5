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
    pub variables: Vec<String>,
}

impl Resume {
    /// The listed flags among a CLI's arguments, with their values.
    pub(super) fn keep(&self, args: &[String], process: &Signature) -> Vec<String> {
        let (mut kept, mut args) =
            (Vec::new(), args.iter().take_while(|arg| *arg != "--").peekable());
        while let Some(arg) = args.next() {
            let name = arg.split('=').next().unwrap_or_default();
            let is_in = |list: &[String]| list.iter().any(|flag| flag == name);
            let takes_value = name == arg && (is_in(&self.value_flags) || process.takes_value(arg));
            let value = args.next_if(|value| takes_value && !value.starts_with('-'));
            if is_in(&self.flags) || is_in(&self.value_flags) && (name != arg || value.is_some()) {
                kept.extend([arg].into_iter().chain(value).cloned());
            }
        }
        kept
    }

    pub fn args_for(&self, conversation: &str) -> impl Iterator<Item = String> {
        self.args.iter().map(move |word| word.replace("{conversation}", conversation))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn keep(args: &[String]) -> Vec<String> {
        let resume: Resume = toml::from_str("flags = ['--bold']\nvalue_flags = ['-m']").unwrap();
        resume.keep(args, &toml::from_str("value_flags = ['--key']").unwrap())
    }

    #[test]
    fn a_listed_flag_is_kept_in_either_spelling_and_only_with_its_value() {
        let kept = |line| keep(&shlex::split(line).unwrap()).join(" ");
        assert_eq!(kept("--key s3cret -m big --bold 'ring it'"), "-m big --bold");
        assert_eq!(kept("-m=big --key=s3cret --bold=false"), "-m=big --bold=false");
        assert_eq!(kept("-m --bold -- -m prompt"), "--bold");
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

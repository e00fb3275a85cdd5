//! Words for a shell to complete, where an argument takes other spellings too.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};

/// Parses as its parser does, and suggests these words.
#[derive(Clone)]
pub struct Suggest<P>(P, Vec<&'static str>);

pub fn words<P>(parser: P, words: impl IntoIterator<Item = &'static str>) -> Suggest<P> {
    Suggest(parser, words.into_iter().collect())
}

impl<P: TypedValueParser> TypedValueParser for Suggest<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        self.0.parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.1.iter().copied().map(PossibleValue::new)))
    }
}

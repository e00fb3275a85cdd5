//! opencode's title.

use super::api::Native;

pub struct Opencode;

impl Native for Opencode {
    fn subject_in<'a>(&self, title: &'a str) -> Option<&'a str> {
        title.strip_prefix("OC | ")
    }
}

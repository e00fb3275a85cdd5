//! opencode, which takes a plugin in place of hooks.

use super::api::Native;

pub struct Opencode;

impl Native for Opencode {
    fn subject_in<'a>(&self, title: &'a str) -> Option<&'a str> {
        title.strip_prefix("OC | ")
    }

    fn plugin(&self) -> Option<&'static str> {
        Some(include_str!("opencode.ts"))
    }
}

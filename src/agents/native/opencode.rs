//! The title of opencode, and of its fork Kilo.

use super::api::Native;

pub struct Opencode;

impl Native for Opencode {
    fn subject_in<'a>(&self, title: &'a str) -> Option<&'a str> {
        title.strip_prefix("OC | ").or(title.strip_prefix("Kilo CLI | "))
    }
}

//! The plugins in `plugins/`, for CLIs that take one in place of hooks. Each is installed as one
//! file, which is belfry's from the first line to the last.

use serde_json::json;

use super::profile::Profile;

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/plugins.rs"));
const COMMON: &str = "common.js";
const DECLARATION: &str = "const BELFRY = ";

/// The text of a CLI's plugin, calling belfry by this path.
pub fn text(profile: &Profile, program: &str) -> Option<String> {
    let source = |wanted| SOURCES.iter().find(|(name, _)| *name == wanted).map(|(_, text)| *text);
    let own = source(profile.hooks.plugin.as_deref()?)?.split_inclusive('\n');
    let own: String = own.filter(|line| !line.ends_with(&format!("\"./{COMMON}\";\n"))).collect();
    // Some CLIs take every export for a plugin.
    let common = source(COMMON)?
        .replace("\nexport ", "\n")
        .replacen("\"kind\";", &format!("{};", json!(profile.kind)), 1)
        .replacen("\"belfry\";", &format!("{};", json!(program)), 1);
    Some(format!("{common}\n{own}"))
}

/// The path that a copy of a plugin calls. `None` for any other file.
pub fn program(text: &str) -> Option<String> {
    let value = text.lines().find_map(|line| line.strip_prefix(DECLARATION))?;
    serde_json::from_str(value.trim_end().trim_end_matches(';')).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::profiles::Profiles;

    #[test]
    fn each_plugin_is_one_file_that_calls_the_binary_by_its_whole_path() {
        let (profiles, _) = Profiles::load("/nonexistent".as_ref());
        let path = r#"/a "b"\c/belfry"#;
        assert!(profiles.get("opencode").unwrap().hooks.plugin.is_some());
        for profile in profiles.iter().filter(|profile| profile.hooks.plugin.is_some()) {
            let text = text(profile, path).unwrap();
            assert_eq!(program(&text).unwrap(), path);
            assert!(text.contains(&format!("const KIND = {:?};", profile.kind)));
            assert!(!text.contains(COMMON));
        }
    }
}

//! The plugin for a CLI that takes no hooks: a file that is belfry's from the first line to the last.

use super::binary::Binary;

const DECLARATION: &str = "const BELFRY = ";

pub fn install(source: &str, old: &str, binary: &Binary) -> Result<String, String> {
    if !old.trim().is_empty() && program(old).is_none() {
        return Err("is not belfry's plugin".into());
    }
    Ok(calling(source, binary.as_str()))
}

pub fn calling(source: &str, program: &str) -> String {
    let line = |path| format!("{DECLARATION}{};", serde_json::Value::from(path));
    source.replacen(&line("belfry"), &line(program), 1)
}

/// The path that a copy of the plugin calls. `None` for any other file.
pub fn program(text: &str) -> Option<String> {
    let value = text.lines().find_map(|line| line.strip_prefix(DECLARATION))?;
    serde_json::from_str(value.trim_end().trim_end_matches(';')).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plugin_calls_the_binary_by_its_whole_path() {
        let source = crate::agents::native::of("opencode").plugin().unwrap();
        let path = r#"/a "b"\c/belfry"#;
        assert_eq!(program(&install(source, "", &path.into()).unwrap()).unwrap(), path);
    }
}

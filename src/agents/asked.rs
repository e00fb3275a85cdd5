//! What the dialog for a request must show, going by the tool call that its hook reports.

use std::path::Path;

use serde_json::Value;

use crate::model::{Question, Subject, text};

/// No path or address on a screen is longer.
const LONGEST_NAME: usize = 1024;
const MOST_FILES: usize = 8;
const MOST_OPTIONS: usize = 16;
const SHELLS: &[&str] = &["bash", "shell", "powershell", "run_shell_command"];

pub fn subject(tool: &str, input: &Value, folder: Option<&str>) -> Subject {
    let field = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
    let short = |name: &str| text::prefix(name, LONGEST_NAME).to_owned();
    let paths = |path: &str| spellings(&short(path), folder);
    if let Some(name) = field(&["toolName"]) {
        return Subject::Tool(vec![short(name)]);
    }
    if let Some((_, name)) = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
        let argument = field(&["command", "file_path", "path", "url", "pattern", "query"]);
        // A dialog cuts a long argument short.
        let argument = argument.map(|argument| text::prefix(argument, 40).to_owned());
        return Subject::Tool([short(name)].into_iter().chain(argument).collect());
    }
    let names = match (field(&["command"]), field(&["file_path", "filePath", "notebook_path"])) {
        (Some(patch), _) if tool == "apply_patch" => {
            let files = patch.lines().filter_map(|l| l.strip_prefix("*** ")?.split_once(" File: "));
            files.take(MOST_FILES).flat_map(|(_, path)| paths(path)).collect()
        }
        // Gemini CLI shortens a long path, in the same way in its title as in its dialog.
        (_, Some(path)) => {
            let titled = field(&["title"]).and_then(|title| title.split_once(": "));
            paths(path).into_iter().chain(titled.map(|(_, path)| short(path))).collect()
        }
        // opencode gives the pattern of its permission here, whatever the tool.
        (Some("*"), _) => Vec::new(),
        (Some(command), _) if SHELLS.contains(&&*tool.to_lowercase()) => {
            return Subject::command(command);
        }
        (Some(pattern), _) => spellings(&short(pattern), None),
        _ => Vec::from_iter(field(&["url", "query", "pattern", "skill", "prompt"]).map(short)),
    };
    if names.is_empty() { Subject::Tool(vec![short(tool)]) } else { Subject::Names(names) }
}

/// A path as given, whole, from the home folder, and from the agent's folder, which may be any
/// if it is not known.
fn spellings(path: &str, folder: Option<&str>) -> Vec<String> {
    let Some(folder) = folder.map(Path::new) else {
        let ends = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        let ends = ends.filter(|end| *end != "*" && !path.contains("://")).take(MOST_FILES);
        return [path].into_iter().chain(ends).map(String::from).collect();
    };
    let whole = folder.join(path);
    let from = |base: &Path| Some(whole.strip_prefix(base).ok()?.display().to_string());
    let mut above = folder.ancestors().enumerate();
    let relative = above.find_map(|(steps, base)| Some("../".repeat(steps) + &from(base)?));
    let from_home = dirs::home_dir().and_then(|home| Some(format!("~/{}", from(&home)?)));
    [Some(whole.display().to_string()), relative, from_home].into_iter().flatten().collect()
}

/// The questions in the input of a tool that asks them.
pub fn questions(input: &Value) -> Vec<Question> {
    let items = |list| Value::as_array(list).into_iter().flatten().take(MOST_OPTIONS);
    let question = |asked| {
        let asked: &Value = asked;
        Some(Question {
            text: text::summary(asked["question"].as_str()?),
            labels: items(&asked["options"])
                .filter_map(|option| option["label"].as_str().or(option.as_str()))
                .map(text::summary)
                .collect(),
            takes_several: asked["multiSelect"] == true || asked["multiple"] == true,
        })
    };
    items(&input["questions"]).filter_map(question).collect()
}

//! The line in tmux's configuration that starts belfry, for those who do not use TPM.

use std::path::{Path, PathBuf};

use super::binary::Binary;
use crate::model::Server;
use crate::os::{self, Links, file};
use crate::settings::home;
use crate::tmux::escape;
use crate::tmux::inspect::config_files;

const MARK: &str = "# added by belfry setup";

/// A file and its text.
type Conf = (PathBuf, String);

/// The user's files that tmux reads, in its order. It reads all that exist.
pub fn files(server: Option<&Server>) -> Vec<PathBuf> {
    let mut files = vec![default_file()];
    files.extend(os::env("XDG_CONFIG_HOME").map(|dir| Path::new(&dir).join("tmux/tmux.conf")));
    files.push(home().join(".config/tmux/tmux.conf"));
    // A server that cannot say was most likely started with the usual files.
    let named = server.and_then(|server| config_files(server).ok()).unwrap_or_default();
    let is_shared = |path: &PathBuf| file::folder_of(path).ends_with("etc");
    files.extend(named.into_iter().filter(|path| path.is_absolute() && !is_shared(path)));
    let mut seen = Vec::new();
    files.extend(files.iter().filter_map(|path| local_part(path)).collect::<Vec<_>>());
    files.retain(|path| path.is_file() && is_first_visit(path, &mut seen));
    files
}

/// Oh my tmux owns the main file, and leaves the user one beside it.
fn local_part(path: &Path) -> Option<PathBuf> {
    let (bytes, _) = file::read(path, Links::Follow).ok()??;
    shell_part(&String::from_utf8_lossy(&bytes)).map(|_| path.with_added_extension("local"))
}

/// Where tmux's commands end, in a file that Oh my tmux also runs as a shell script.
fn shell_part(text: &str) -> Option<usize> {
    text.starts_with("# : <<").then(|| text.find("\n# EOF"))?.map(|at| at + 1)
}

pub fn default_file() -> PathBuf {
    home().join(".tmux.conf")
}

/// The file that has belfry's own line, and the program that the line runs.
pub fn marked(confs: &[Conf]) -> Option<(&Path, String)> {
    confs.iter().find_map(|(path, text)| {
        let command = escape::unquote(text.lines().find_map(own_command)?).replace("##", "#");
        Some((path.as_path(), shlex::Shlex::new(&command).next().unwrap_or_default()))
    })
}

/// The file in which the user loads belfry, by TPM or by hand.
pub fn loaded_by_user(confs: &[Conf]) -> Option<&Path> {
    let loads = |(_, text): &&Conf| commands(text).any(|words| loads_belfry(&words));
    confs.iter().find(loads).map(|(path, _)| path.as_path())
}

/// These files and those that they source.
pub fn all_read(files: &[PathBuf]) -> Vec<Conf> {
    let (mut pending, mut seen, mut read) = (files.to_vec(), Vec::new(), Vec::new());
    while let Some(path) = pending.pop() {
        if is_first_visit(&path, &mut seen)
            && let Ok(Some((bytes, _))) = file::read(&path, Links::Follow)
        {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            pending.extend(commands(&text).flat_map(|words| sourced(&words, &path)));
            read.push((path, text));
        }
    }
    read
}

pub fn install(source: &str, binary: &Binary) -> String {
    // tmux covers a pane with whatever a `run-shell` prints, or with its exit status.
    let command = binary.command("start >/dev/null 2>&1 || true");
    let line = format!("run-shell {} {MARK}", escape::word(&escape::unexpanded(&command)));
    if let Some(old) = source.lines().find(|line| is_ours(line)) {
        return source.replacen(old.trim(), &line, 1);
    }
    let newline = if source.contains("\r\n") { "\r\n" } else { "\n" };
    let (source, rest) = source.split_at(shell_part(source).unwrap_or(source.len()));
    let unfinished = !source.is_empty() && !source.ends_with('\n');
    let continued = source.lines().last().is_some_and(|last| last.ends_with('\\'));
    let gap = newline.repeat(usize::from(unfinished) + usize::from(continued));
    format!("{source}{gap}{line}{newline}{rest}")
}

pub fn uninstall(source: &str) -> String {
    source.split_inclusive('\n').filter(|line| !is_ours(line)).collect()
}

fn is_ours(line: &str) -> bool {
    own_command(line).is_some()
}

fn own_command(line: &str) -> Option<&str> {
    line.trim().strip_prefix("run-shell ")?.strip_suffix(MARK).map(str::trim)
}

/// The user's commands as words. tmux quotes and comments much as a shell does.
fn commands(text: &str) -> impl Iterator<Item = Vec<String>> {
    let joined = text.replace("\\\n", "");
    let lines = joined.lines().filter(|line| !is_ours(line));
    lines.filter_map(shlex::split).collect::<Vec<_>>().into_iter()
}

fn loads_belfry(words: &[String]) -> bool {
    let line = words.join(" ").replace(['"', '\''], "");
    match words.first().map(String::as_str) {
        Some("set" | "set-option") => {
            let plugins = line.split_once("@plugin ").or_else(|| line.split_once("@tpm_plugins "));
            plugins.is_some_and(|(_, names)| names.contains("belfry"))
        }
        Some("run" | "run-shell" | "if" | "if-shell") => {
            line.contains("belfry.tmux") || line.contains("belfry start")
        }
        _ => false,
    }
}

fn sourced(words: &[String], from: &Path) -> Vec<PathBuf> {
    let [command, arguments @ ..] = words else { return Vec::new() };
    if !matches!(command.as_str(), "source" | "source-file") {
        return Vec::new();
    }
    let expand = |word: &String| {
        let at_home =
            ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
        let (folder, rest) = match word.strip_prefix("#{d:current_file}/") {
            Some(rest) => (file::folder_of(from).to_owned(), rest),
            None => (home(), at_home.unwrap_or(word)),
        };
        crate::sources::glob::expand(&folder.join(rest)).ok()
    };
    let patterns = arguments.iter().filter(|word| !word.starts_with('-'));
    patterns.filter_map(expand).flat_map(|found| found.files).collect()
}

/// False for a missing file, and for one that was seen under any name.
pub fn is_first_visit(path: &Path, seen: &mut Vec<PathBuf>) -> bool {
    let real = path.canonicalize().ok().filter(|real| !seen.contains(real));
    real.map(|real| seen.push(real)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_starts_belfry_counts_as_loading_it() {
        for (text, loads) in [
            ("set -g @plugin 'someone/tmux-belfry'", true),
            ("set -g @tpm_plugins ' \\\n a/tpm \\\n b/belfry '", true),
            ("run ~/src/belfry/belfry.tmux", true),
            ("run-shell -b \"'/a b/belfry' start\" # mine", true),
            ("# set -g @plugin 'someone/belfry'", false),
            ("set -g @plugin 'a/tpm' # not belfry", false),
            ("set -g @belfry-ascii on", false),
            ("bind S run 'belfry start'", false),
            (&install("", &"/bin/belfry".into()), false),
        ] {
            assert_eq!(commands(text).any(|words| loads_belfry(&words)), loads, "{text}");
        }
    }
}

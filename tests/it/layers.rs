//! The shape of the source: imports go one way, and only `agents/` names an agent CLI.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_lite::Regex;

/// A folder of `src/` imports only from those before it.
const ORDER: [&str; 19] = [
    "error",
    "model",
    "os",
    "git",
    "sources",
    "settings",
    "store",
    "tmux",
    "agents",
    "render",
    "launch",
    "hosts",
    "fleet",
    "ledger",
    "monitor",
    "actions",
    "setup",
    "dashboard",
    "cli",
];

/// A module's path from the crate's root.
type Module = Vec<String>;

/// Each module's code, without its tests and its comments.
fn modules() -> BTreeMap<Module, String> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = BTreeMap::new();
    let mut test_only = Vec::<Module>::new();
    for path in glob::glob(src.join("**/*.rs").to_str().unwrap()).unwrap().map(Result::unwrap) {
        let name = path.strip_prefix(&src).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap().to_owned());
        let module: Module = parts.filter(|part| part != "mod").collect();
        let text = fs::read_to_string(&path).unwrap();
        for child in Regex::new(r"#\[cfg\(test\)\]\nmod (\w+);").unwrap().captures_iter(&text) {
            test_only.push([&module[..], &[child[1].to_owned()]].concat());
        }
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = code.lines().filter(|line| !line.trim_start().starts_with("//"));
        found.insert(module, code.collect::<Vec<_>>().join("\n"));
    }
    found.retain(|module, _| {
        module != &["main"] && !test_only.iter().any(|t| module.starts_with(t))
    });
    found
}

/// Every path into the crate that a module spells out, and whether it only passes the item on.
fn paths(module: &Module, code: &str) -> Vec<(Module, bool)> {
    let path =
        Regex::new(r"(pub use )?\b((?:crate|self|super)(?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let mut all = Vec::new();
    for found in path.captures_iter(code).filter(|found| found[0].contains("::")) {
        for item in found.get(3).map_or("self", |items| items.as_str()).split(',') {
            let mut absolute = module.clone();
            let item = item.split_whitespace().next().unwrap_or_default();
            for part in found[2].split("::").chain(item.split("::")).filter(|_| !item.is_empty()) {
                match part {
                    "crate" => absolute.clear(),
                    "super" => drop(absolute.pop()),
                    "self" => {}
                    name => absolute.push(name.into()),
                }
            }
            all.push((absolute, found.get(1).is_some()));
        }
    }
    all
}

/// For each file, the files that define what it uses.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let modules = modules();
    let paths: BTreeMap<_, _> = modules.iter().map(|(own, code)| (own, paths(own, code))).collect();
    let home_of = |path: &Module| {
        let mut path = path.clone();
        loop {
            let len = (1..=path.len()).rfind(|&len| modules.contains_key(&path[..len]))?;
            let file = path[..len].to_vec();
            let passed_on =
                paths[&file].iter().find(|(own, is_pub)| *is_pub && own.last() == path.get(len));
            match passed_on.filter(|(own, _)| *own != path) {
                Some((further, _)) => path = further.clone(),
                None => return Some(file),
            }
        }
    };
    let used_by = |own: &Module| {
        let direct = paths[own].iter().filter(|(_, is_pub)| !is_pub).map(|(path, _)| path.clone());
        // A parent names its children without `self::`.
        let is_named = |child: &&Module| {
            child.split_last().is_some_and(|(name, parent)| {
                parent == &own[..]
                    && Regex::new(&format!(r"[^:\w]{name}::")).unwrap().is_match(&modules[own])
            })
        };
        let all = direct.chain(modules.keys().filter(is_named).cloned());
        all.filter_map(|path| home_of(&path)).filter(|other| other != own).collect()
    };
    modules.keys().map(|own| (own.clone(), used_by(own))).collect()
}

#[test]
fn a_folder_imports_only_from_those_below_it() {
    let place = |module: &Module| {
        ORDER
            .iter()
            .position(|name| *name == module[0])
            .expect("a new folder needs a place in ORDER")
    };
    let imports = imports();
    let all = imports.iter().flat_map(|(own, used)| used.iter().map(move |other| (own, other)));
    assert!(all.clone().count() > 1000, "the imports were not understood");
    let upward: Vec<_> = all.filter(|(own, other)| place(other) > place(own)).collect();
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let imports = imports();
    let reaches = |from: &Module, to: &Module| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(module) = next.pop() {
            next.extend(imports[module].iter().filter(|&other| seen.insert(other)));
        }
        seen.contains(to)
    };
    let all = imports.iter().flat_map(|(own, used)| used.iter().map(move |other| (own, other)));
    let in_circles = all.filter(|(own, other)| reaches(other, own));
    let named: Vec<_> = in_circles
        .map(|(own, other)| format!("{} uses {}", own.join("/"), other.join("/")))
        .collect();
    assert!(named.is_empty(), "{named:#?}");
}

#[test]
fn no_code_outside_agents_names_an_agent_cli() {
    let profiles = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/agents/profiles");
    let kind = |file: fs::DirEntry| file.path().file_stem().unwrap().to_str().unwrap().to_owned();
    let kinds: Vec<_> = fs::read_dir(profiles).unwrap().map(Result::unwrap).map(kind).collect();
    // A kind that is a plain word, or a part of one, counts only as a whole string.
    let plain = ["amp", "cursor", "forge", "pi"];
    let words: Vec<_> =
        kinds.iter().filter(|kind| !plain.contains(&kind.as_str())).cloned().collect();
    let name = format!(r#"(?i)(^|[^a-z])({})([^a-z]|$)|"({})""#, words.join("|"), plain.join("|"));
    let name = Regex::new(&name).unwrap();
    let mut naming = modules();
    naming.retain(|module, code| module[0] != "agents" && name.is_match(code));
    assert!(naming.is_empty(), "{:?}", naming.keys());
}

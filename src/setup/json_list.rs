//! belfry's folders in a list of a JSON settings file: those that a sandbox may write.

use jsonc_parser::cst::{CstObject, CstRootNode};

use super::hooks::{SYNTAX, has_comments};
use crate::agents::hooks::at_path;
use crate::agents::layers::strings;
use crate::agents::native::Wiring;

/// Lists the folders at a dotted path, in place of any that an earlier `setup` put there.
pub fn install(source: &str, path: &str, wiring: &Wiring) -> Result<String, String> {
    let mut stale = ours(source, path, wiring);
    stale.retain(|folder| !wiring.drop_folders.contains(&folder.as_str()));
    let root = parse(&remove(source, path, &stale, wiring)?)?;
    let (mut keys, wrong) = (path.split('.'), || format!("`{path}` is not an array"));
    let key = keys.next_back().unwrap_or_default();
    let object =
        keys.try_fold(root.object_value_or_set(), |it, key| it.object_value_or_create(key));
    let list = object.and_then(|object| object.array_value_or_create(key)).ok_or_else(wrong)?;
    let listed = items(source, path);
    for folder in wiring.drop_folders {
        if !listed.iter().any(|item| item == folder) {
            list.append(folder.into());
        }
    }
    Ok(root.to_string())
}

pub fn uninstall(source: &str, path: &str, wiring: &Wiring) -> Result<String, String> {
    remove(source, path, &ours(source, path, wiring), wiring)
}

fn ours(source: &str, path: &str, wiring: &Wiring) -> Vec<String> {
    let Some((before, after)) = wiring.earlier else {
        // With no record of `setup`, only belfry's own folder shows that it has been here.
        let was_here = items(source, path).iter().any(|item| item == wiring.drop_folders[0]);
        return wiring.drop_folders.into_iter().filter(|_| was_here).map(String::from).collect();
    };
    let theirs = items(before, path);
    items(after, path).into_iter().filter(|item| !theirs.contains(item)).collect()
}

/// Also removes each container that this leaves empty, unless the user had it before.
fn remove(source: &str, path: &str, folders: &[String], wiring: &Wiring) -> Result<String, String> {
    if folders.is_empty() {
        return Ok(source.into());
    }
    let root = parse(source)?;
    let (mut object, mut properties) = (root.object_value(), Vec::new());
    for key in path.split('.') {
        let Some(property) = object.as_ref().and_then(|it: &CstObject| it.get(key)) else {
            return Ok(source.into());
        };
        object = property.object_value();
        properties.push(property);
    }
    for item in
        properties.last().and_then(|list| list.array_value()).iter().flat_map(|l| l.elements())
    {
        if item.to_serde_value().is_some_and(|item| folders.iter().any(|own| item == **own)) {
            item.remove();
        }
    }
    let (before, mut path) = (value(wiring.earlier.unwrap_or_default().0), path);
    while let Some(property) = properties.pop() {
        let is_empty = property.value().is_some_and(|it| {
            it.as_array().is_some_and(|list| list.elements().is_empty())
                || it.as_object().is_some_and(|object| object.properties().is_empty())
        });
        if is_empty && at_path(&before, path).is_null() && !has_comments(&property.children()) {
            property.remove();
        }
        path = path.rsplit_once('.').unwrap_or_default().0;
    }
    Ok(root.to_string())
}

fn items(source: &str, path: &str) -> Vec<String> {
    strings(at_path(&value(source), path)).map(String::from).collect()
}

fn value(source: &str) -> serde_json::Value {
    let root = parse(super::change::split_bom(source).1);
    root.ok().and_then(|root| root.to_serde_value()).unwrap_or_default()
}

fn parse(source: &str) -> Result<CstRootNode, String> {
    CstRootNode::parse(source, &SYNTAX).map_err(|error| error.to_string())
}

//! `tests/fixtures/format-1` is a state folder as the first release left it, killed in mid-work.
//! Never write it again: every later belfry must open it as it is.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::change::{self, Trust};
use super::folder::Store;
use super::{binding, events, mailbox, reader, recent_mail, servers};
use crate::model::{AgentId, LastJump, Memory};
use crate::store::derived;

/// Whether everything in `old` is in `new`, which may have more fields.
fn is_kept(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), _) => old.iter().all(|(name, field)| is_kept(field, &new[name])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_kept(old, new))
        }
        _ => old == new,
    }
}

/// Many readers take a file that they cannot parse for none, so no command would notice.
#[test]
fn every_field_of_a_folder_of_format_1_is_read() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let store = Store::at(root.clone()).unwrap();
    let mut checked = BTreeSet::new();
    let mut check = |path: &Path, read: Value| {
        let text = fs::read_to_string(path).unwrap();
        let old: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
        assert!(is_kept(&old, &read), "{}:\n{old}\nwas read as\n{read}", path.display());
        checked.insert(path.to_owned());
    };
    fn value(read: crate::error::Result<impl Serialize>) -> Value {
        json!(read.unwrap())
    }

    check(&store.registry_path(), value(store.registry()));
    // What it has of mail now goes to a file of its own.
    let (mut memory, mail) =
        (value(derived::read::<Memory>(&store)), value(derived::mail_memory(&store)));
    for (agent, history) in memory["tracks"].as_object_mut().unwrap() {
        history["told"] = mail["notices"][agent].clone();
        history["lifecycle"] = mail["lifecycles"][agent].clone();
    }
    ["escalated", "loop_notice"].iter().for_each(|name| memory[name] = mail[name].clone());
    check(&store.path("memory.json"), memory);
    check(&store.path("alerted.json"), value(derived::read::<crate::model::Alerted>(&store)));
    check(&store.path("jump.json"), value(derived::read::<LastJump>(&store)));
    for known in servers::all(&store).unwrap().into_iter().map(Result::unwrap) {
        check(&store.path(&format!("servers/{}.json", known.server.process)), json!(known));
    }
    for trust in [Trust::Verified, Trust::Unverified] {
        for path in change::pending(&store, trust).unwrap() {
            check(&path, json!({"version": 1, "change": value(change::read(&path, trust))}));
        }
    }
    for slot in events::slots(&store).unwrap() {
        check(&store.events_dir().join(&slot), value(events::read(&store, &slot)));
        let key = super::events::key_of(&slot).unwrap();
        check(&store.conversation_path(key, "binding"), json!(binding::read(&store, key)));
    }
    for id in mailbox::closed_ids(&store).unwrap() {
        let (message, state) = mailbox::find_closed(&store, id).unwrap().unwrap();
        check(&mailbox::closed_path(&store, state, id), json!(message));
    }
    for mailbox in mailbox::all(&store).unwrap() {
        for entry in mailbox::entries(&store, mailbox).unwrap() {
            check(&mailbox::entry_path(&store, entry), value(mailbox::read(&store, entry)));
        }
        for (name, read) in notes(&store, mailbox) {
            let path = store.mailbox_path(mailbox, name);
            path.exists().then(|| check(&path, read));
        }
    }

    // The rest is made afresh, is no JSON, or is read by the test of the binary.
    let rest = "format snapshot.json segment.json backups doorbell journal rejected setup status \
                bell briefed reply routed typing .lock .stopped";
    let files = glob::glob(&format!("{}/**/*", glob::Pattern::escape(root.to_str().unwrap())));
    for path in files.unwrap().map(Result::unwrap).filter(|path| path.is_file()) {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
        let is_rest = rest.split(' ').any(|part| name.starts_with(part) || name.ends_with(part));
        assert!(is_rest || checked.contains(&path), "{name} was not found");
    }
}

fn notes(store: &Store, mailbox: AgentId) -> [(&'static str, Value); 3] {
    [
        ("intake", json!(recent_mail::read(store, mailbox))),
        ("listener", json!(reader::listener(store, mailbox))),
        ("gate", json!({"version": 1, "only": reader::gate(store, mailbox)})),
    ]
}

//! Signal files: how a worker says that it has finished, failed or needs an answer.

use std::iter;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::json::{self, Object};
use super::names::name_of;
use super::status::parse_word;
use super::timestamp::{Clock, rfc3339};
use crate::error::Result;
use crate::model::text::{printable, summary};
use crate::model::{AgentName, Reason, SignalKind, State, Time};
use crate::os::file;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    pub name: AgentName,
    pub kind: SignalKind,
    pub at: Time,
    /// Whole, with its line breaks, but without control characters.
    pub summary: Option<String>,
    pub beads_id: Option<String>,
    /// Whose it is, where several machines share the signal folder.
    pub fleet: Option<String>,
}

pub fn is_signal_name(file_name: &str) -> bool {
    let (_, extension) = split(file_name);
    !file_name.starts_with('.')
        && ["json", "complete"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Reads a signal, given the name that its writer gave the file.
pub fn parse(file_name: &str, bytes: &[u8], clock: Clock) -> Result<Signal, String> {
    let (stem, extension) = split(file_name);
    let fields = match json::parse(bytes) {
        Ok(Value::Object(fields)) => fields,
        _ if extension.eq_ignore_ascii_case("complete") => plain_text(bytes),
        Ok(_) => return Err("is not a JSON object".into()),
        Err(cause) => return Err(cause),
    };
    let id = json::first(&fields, &["agent_id", "agent"], json::scalar);
    let text = json::first(&fields, &["summary", "message"], json::prose);
    Ok(Signal {
        name: name_of(id.as_deref().unwrap_or(stem)),
        kind: kind(&fields)?,
        at: clock.first(&fields, &["completed_at", "timestamp"]).unwrap_or(clock.modified),
        summary: text.map(|text| printable(&text)).filter(|text| !text.trim().is_empty()),
        beads_id: json::first(&fields, &["beads_id"], json::display),
        fleet: json::first(&fields, &["belfry_fleet"], json::display),
    })
}

/// A `.complete` file signals by being there, so no content can make it invalid.
fn plain_text(bytes: &[u8]) -> Object {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    Object::from_iter([("summary".into(), text.into())])
}

fn kind(fields: &Object) -> Result<SignalKind, String> {
    let stated = |value: &Value| match value {
        Value::Null | Value::String(_) => json::scalar(value),
        other => Some(other.to_string()),
    };
    match json::first(fields, &["type"], stated) {
        Some(word) => word
            .parse()
            .map_err(|expected| format!("has the unknown type {:?}; {expected}", summary(&word))),
        None => kind_by_status(fields),
    }
}

/// Scripts that know nothing of `type` say how it went in `status`.
fn kind_by_status(fields: &Object) -> Result<SignalKind, String> {
    let word = json::first(fields, &["status", "state"], json::string).unwrap_or_default();
    match parse_word(word) {
        Some((State::Error | State::Stalled, _)) => Ok(SignalKind::Error),
        Some((State::Waiting, Some(Reason::Question))) => Ok(SignalKind::Question),
        Some((State::Waiting, _)) => Ok(SignalKind::Blocked),
        Some((State::Working | State::Restoring, _)) => {
            Err(format!("has the status {:?}, which belongs in a status file", summary(word)))
        }
        _ => Ok(SignalKind::Completion),
    }
}

fn split(file_name: &str) -> (&str, &str) {
    file_name.rsplit_once('.').unwrap_or((file_name, ""))
}

impl Signal {
    /// Writes `<name>.json`, or `<name>.2.json` and so on while earlier signals are still there.
    pub fn write_in(&self, dir: &Path) -> Result<PathBuf> {
        let mut content = json!({
            "agent_id": self.name,
            "type": self.kind,
            "beads_id": self.beads_id,
            "completed_at": rfc3339(self.at),
            "summary": self.summary,
        });
        self.fleet.iter().for_each(|fleet| content["belfry_fleet"] = json!(fleet));
        let later = (2..=10_000).map(|number| format!("{}.{number}.json", self.name));
        let names = iter::once(format!("{}.json", self.name)).chain(later);
        file::create(dir, names, &json::pretty(&content)?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sources::samples::{self, any_json, at, clocks, now, resaved};

    fn completion(name: &str, at: Time, summary: Option<&str>) -> Signal {
        let (name, summary) = (name.parse().unwrap(), summary.map(Into::into));
        Signal { name, kind: SignalKind::Completion, at, summary, beads_id: None, fleet: None }
    }

    #[test]
    fn the_samples_read_as_stated_in_any_zone_however_they_are_saved() {
        for (clock, earlier) in clocks() {
            let csv = "CSV export added; 6 tests pass";
            let csv = completion("feat-csv-export-15jan", at("19:59:12"), Some(csv));
            let login = "Login loop fixed.\nKept #{literal} and $(text) as typed.";
            let login = completion("fix-login-14jan", at("19:58:00.771204") - earlier, Some(login));
            for (extension, expected) in [
                ("json", Signal { beads_id: Some("lantern-k2p".into()), ..csv }),
                ("json", login),
                ("complete", completion("oc-feat-dark-theme-15jan", now(), None)),
            ] {
                let name = format!("{}.{extension}", expected.name);
                for bytes in resaved(&samples::bytes(&format!("signals/{name}"))) {
                    assert_eq!(parse(&name, &bytes, clock).as_ref(), Ok(&expected));
                }
            }
        }
    }

    #[test]
    fn a_complete_file_is_a_completion_whatever_it_holds() {
        let summary = |bytes: &[u8]| {
            parse("a.b.COMPLETE", bytes, Clock::local(now())).unwrap().summary.unwrap()
        };
        assert_eq!(summary(b"All \x1bdone\r\nreally\r\n"), "All done\nreally");
        assert_eq!(summary(b"caf\xe9"), "caf\u{fffd}");
        assert_eq!(summary(b"42"), "42");
        assert_eq!(summary(br#"{"summary": "as JSON"}"#), "as JSON");
        assert_eq!(parse("a.b.complete", b"", Clock::local(now())).unwrap().name.as_str(), "a.b");
    }

    #[test]
    fn a_json_signal_must_be_a_whole_object_of_a_known_type() {
        let read = |text: &str| parse("w1.json", text.as_bytes(), Clock::local(now()));
        assert_eq!(read("{}"), Ok(completion("w1", now(), None)));
        assert_eq!(read(r#"{"Type": "BLOCKED"}"#).unwrap().kind, SignalKind::Blocked);
        assert!(read(r#"{"type": "oops"}"#).unwrap_err().contains("unknown type \"oops\""));
        assert!(read(r#"{"type": ["error"]}"#).unwrap_err().contains("unknown type"));
        assert_eq!(read("").unwrap_err(), "is empty");
        assert_eq!(read("[]").unwrap_err(), "is not a JSON object");
    }

    #[test]
    fn a_signal_without_a_type_is_no_completion_if_its_status_says_otherwise() {
        let kind = |fields: Value| {
            parse("w1.json", fields.to_string().as_bytes(), Clock::local(now()))
                .map(|signal| signal.kind)
        };
        for (status, expected) in [
            ("FAILED", SignalKind::Error),
            ("timeout", SignalKind::Error),
            ("blocked", SignalKind::Blocked),
            ("question", SignalKind::Question),
            ("success", SignalKind::Completion),
            ("merged", SignalKind::Completion),
        ] {
            assert_eq!(kind(json!({"status": status})), Ok(expected), "{status}");
        }
        assert_eq!(kind(json!({"type": "error", "status": "done"})), Ok(SignalKind::Error));
        assert!(kind(json!({"status": "running"})).unwrap_err().contains("\"running\""));
    }

    #[test]
    fn only_visible_json_and_complete_files_are_signals() {
        assert!(["a.json", "a.JSON", "a.Complete"].into_iter().all(is_signal_name));
        assert!(
            ![".taken-1.json", "a.json.tmp", "a.json~", "json"].into_iter().any(is_signal_name)
        );
    }

    #[test]
    fn a_second_signal_goes_beside_the_first_and_reads_back_whole() {
        let dir = tempfile::tempdir().unwrap();
        let long = completion("Builder", at("19:59:59.250"), Some(&["é"; 9000].join("\n")));
        let signal = Signal { kind: SignalKind::Question, ..long };
        for name in ["Builder.json", "Builder.2.json"] {
            let path = signal.write_in(dir.path()).unwrap();
            assert!(path.ends_with(name));
            assert_eq!(
                parse(name, &std::fs::read(path).unwrap(), Clock::local(now())).as_ref(),
                Ok(&signal)
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_signal_speaks_under_a_reserved_name(value in any_json(), stem in "(?i)admin|all|日") {
            let signal = parse(&format!("{stem}.json"), value.to_string().as_bytes(), Clock::local(now()));
            prop_assert!(signal.ok().is_none_or(|signal| !signal.name.is_reserved()));
        }
    }
}

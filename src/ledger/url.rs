//! A URL and its key in the manifest.
//!
//! The key has to be the very one that the teams' own scripts make, quirks included, so this
//! follows Python's `urlparse` and not the URL standard.

use std::str::FromStr;

use md5::{Digest, Md5};

/// In other schemes a `;` is part of the path.
const WITH_PARAMS: &str =
    "ftp hdl http https imap mms prospero rtsp rtsps rtspu sftp shttp sip sips tel";

#[derive(Clone, Debug)]
pub struct Url {
    pub text: String,
    pub key: String,
}

impl FromStr for Url {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "" => Err("the URL is empty".into()),
            text => Ok(Self { text: text.into(), key: key_of(text) }),
        }
    }
}

impl Url {
    pub fn hash(&self) -> String {
        Md5::digest(&self.key).iter().take(6).map(|byte| format!("{byte:02x}")).collect()
    }

    /// Whether another URL with this key may be another page: case matters after the host.
    pub fn differs_in_case_from(&self, other: &str) -> bool {
        let ((_, own), (_, others)) = (split(&self.text), split(other));
        own != others && own.to_lowercase() == others.to_lowercase()
    }
}

pub fn key_of(url: &str) -> String {
    let (origin, resource) = split(url);
    (origin + &resource).to_lowercase()
}

/// `scheme://host`, and what the key keeps of the rest.
fn split(url: &str) -> (String, String) {
    let url = url.trim().replace(['\t', '\r', '\n'], "");
    let (scheme, rest) =
        url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", &url));
    let rest = rest.split_once('#').map_or(rest, |(before, _)| before);
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None => ("", rest),
    };
    let has_params =
        scheme.is_empty() || WITH_PARAMS.split(' ').any(|known| known.eq_ignore_ascii_case(scheme));
    let last_segment = path.rfind('/').unwrap_or(0);
    let params = path[last_segment..].find(';').filter(|_| has_params);
    let path = params.map_or(path, |start| &path[..last_segment + start]).trim_end_matches('/');
    let mark = if query.is_empty() { "" } else { "?" };
    (format!("{scheme}://{host}"), format!("{path}{mark}{query}"))
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keys_and_hashes_are_those_of_the_teams_own_scripts() {
        let vectors = include_str!("../../tests/fixtures/cases/manifest/normalise.jsonl");
        for line in vectors.lines() {
            let vector: serde_json::Value = serde_json::from_str(line).unwrap();
            let url: Url = vector["url"].as_str().unwrap().parse().unwrap();
            assert_eq!(vector["normalized"], url.key);
            assert_eq!(vector["hash"], url.hash());
        }
    }

    #[test]
    fn only_case_after_the_host_can_make_another_page() {
        let url: Url = "https://youtu.be/AbC".parse().unwrap();
        assert!(url.differs_in_case_from("https://youtu.be/abc/"));
        assert!(!url.differs_in_case_from("HTTPS://YouTu.be/AbC/#t=4"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_fragment_and_letter_case_never_change_a_key(url in "(http:)?[aé/;?:.]{0,12}") {
            prop_assert_eq!(key_of(&format!("{}#x/y?z", url.to_uppercase())), key_of(&url));
        }
    }
}

//! The URL manifest: which pages have been fetched, and which are being fetched now.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::url::{Url, key_of};
use super::{entries, open, set, shown_time, text, time};
use crate::error::Result;
use crate::model::{AgentName, Time, whole_seconds};
use crate::sources::status::Topic;
use crate::sources::timestamp::time_like;
use crate::sources::{Object, json, shared_file};

/// Apart from `urls`, where the team's scripts would take a claim for a finished fetch.
const CLAIMS: &str = "claims";

pub fn relative_path(topic: Option<&Topic>) -> PathBuf {
    topic.map_or_else(|| "data".into(), Topic::folder).join("url_manifest.json")
}

/// What the manifest knows of one URL.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct UrlState {
    pub cached: bool,
    pub local_path: Option<String>,
    pub fetched_by: Option<String>,
    pub timestamp: Option<Time>,
    pub tokens: Option<u64>,
    /// As it was fetched or claimed.
    pub url: Option<String>,
    pub normalized: String,
    pub claimed_by: Option<String>,
    pub claimed_until: Option<Time>,
}

pub struct Fetch<'a> {
    pub local: &'a str,
    pub agent: &'a AgentName,
    pub tokens: Option<u64>,
}

pub fn check(path: &Path, url: &Url, now: Time) -> Result<UrlState> {
    open(path, &mut shared_file::read(path)?, |root| look_up(root, &url.key, now))
}

/// Every URL that is fetched, then every one that is claimed.
pub fn list(path: &Path, now: Time) -> Result<Vec<UrlState>> {
    open(path, &mut shared_file::read(path)?, |root| {
        let urls = urls(root)?.iter().map(|(key, entry)| fetched(key, entry, now));
        let mut all = urls.collect::<Result<Vec<_>, _>>()?;
        let claims = root.get(CLAIMS).and_then(Value::as_object).into_iter().flatten();
        all.extend(claims.filter_map(|(key, claim)| claimed(key, claim, now)));
        Ok(all)
    })
}

pub fn register(path: &Path, url: &Url, fetch: &Fetch, now: Time) -> Result<UrlState> {
    update(path, |root| {
        let before = look_up(root, &url.key, now)?;
        let key = stored_key(urls(root)?, &url.key).unwrap_or_else(|| url.key.clone());
        let stamp = touch(root, now);
        let mut entry =
            urls(root)?.get(&key).and_then(Value::as_object).cloned().unwrap_or_default();
        let mut metadata =
            json::first(&entry, &["metadata"], Value::as_object).cloned().unwrap_or_default();
        // What was made from an earlier copy says nothing about one in another place.
        let is_known_copy = ["local_raw", "local_processed"]
            .iter()
            .any(|name| text(&entry, &[name]).as_deref() == Some(fetch.local));
        set(&mut metadata, "fetched_by", fetch.agent.as_str());
        set(&mut metadata, "tokens", fetch.tokens.or(before.tokens.filter(|_| is_known_copy)));
        set(&mut entry, "url", &*url.text);
        set(&mut entry, "normalized", &*url.key);
        if !is_known_copy {
            set(&mut entry, "local_raw", fetch.local);
            set(&mut entry, "local_processed", Value::Null);
        }
        set(&mut entry, "hash", url.hash());
        set(&mut entry, "registered", stamp);
        set(&mut entry, "metadata", metadata);
        urls(root)?.insert(key, entry.into());
        release(root, &url.key, now);
        look_up(root, &url.key, now)
    })
}

/// Reserves a URL that is neither fetched nor claimed, and says whether it did.
///
/// A second claim fails even under the same name, which several processes may share.
pub fn claim(
    path: &Path,
    url: &Url,
    agent: &AgentName,
    span: Duration,
    now: impl FnOnce() -> Time,
) -> Result<(bool, UrlState)> {
    update(path, |root| {
        // The time is taken under the lock, so that waiting for it uses up none of the claim.
        let now = now();
        let before = look_up(root, &url.key, now)?;
        if before.cached || before.claimed_until.is_some() {
            return Ok((false, before));
        }
        touch(root, now);
        release(root, &url.key, now);
        let claim = json!({"url": url.text, "agent": agent, "until": now + span});
        let claims = root.entry(CLAIMS).or_insert(json!({})).as_object_mut();
        let claims = claims.ok_or("uses the key \"claims\" for something other than a map")?;
        claims.insert(url.key.clone(), claim);
        Ok((true, look_up(root, &url.key, now)?))
    })
}

fn update<R>(path: &Path, edit: impl FnOnce(&mut Object) -> Result<R, String>) -> Result<R> {
    shared_file::update(path, |content| open(path, content, edit))
}

fn urls(root: &mut Object) -> Result<&mut Object, String> {
    let urls = entries(root, "urls", json!({}))?.as_object_mut();
    urls.ok_or_else(|| "has an unrecognised shape: \"urls\" is not a map".into())
}

/// An entry that was written by hand may stand under the URL itself.
fn stored_key(urls: &Object, key: &str) -> Option<String> {
    let by_hand = || urls.keys().find(|stored| key_of(stored) == key).cloned();
    urls.contains_key(key).then(|| key.to_owned()).or_else(by_hand)
}

fn look_up(root: &mut Object, key: &str, now: Time) -> Result<UrlState, String> {
    let urls = urls(root)?;
    if let Some(stored) = stored_key(urls, key) {
        return fetched(key, &urls[&stored], now);
    }
    let claim = root.get(CLAIMS).and_then(|claims| claimed(key, claims.get(key)?, now));
    Ok(claim.unwrap_or_else(|| UrlState { normalized: key.into(), ..UrlState::default() }))
}

/// Drops the claim on a URL, and every claim that has run out.
fn release(root: &mut Object, key: &str, now: Time) {
    let Some(Value::Object(claims)) = root.get_mut(CLAIMS) else { return };
    let until = |claim: &Value| time(claim.as_object()?, "until", now);
    claims.retain(|claimed, claim| claimed != key && until(claim).is_none_or(|at| at > now));
    if claims.is_empty() {
        root.shift_remove(CLAIMS);
    }
}

/// Dates the file, and returns the time as the file spells its times.
fn touch(root: &mut Object, now: Time) -> Value {
    let old = json::first(root, &["updated", "created"], Some);
    let stamp = time_like(now, "updated", old.unwrap_or(&Value::Null));
    if json::first(root, &["created"], Some).is_none() {
        set(root, "created", stamp.clone());
    }
    set(root, "updated", stamp.clone());
    stamp
}

fn fetched(key: &str, entry: &Value, now: Time) -> Result<UrlState, String> {
    let entry = entry.as_object().ok_or_else(|| format!("the entry for {key} is not an object"))?;
    let metadata = json::first(entry, &["metadata"], Value::as_object);
    let details = || metadata.into_iter().chain([entry]);
    let tokens = details().find_map(|fields| json::first(fields, &["tokens"], json::number));
    Ok(UrlState {
        cached: true,
        local_path: text(entry, &["local_processed", "local_raw", "local_path"]),
        fetched_by: details().find_map(|fields| text(fields, &["fetched_by", "agent"])),
        timestamp: ["registered", "timestamp"].iter().find_map(|name| shown_time(entry, name, now)),
        tokens: tokens.map(|tokens| tokens as u64),
        url: text(entry, &["url"]),
        normalized: key.into(),
        ..UrlState::default()
    })
}

/// `None` once the claim has run out.
fn claimed(key: &str, claim: &Value, now: Time) -> Option<UrlState> {
    let claim = claim.as_object()?;
    let until = time(claim, "until", now).filter(|&until| until > now)?;
    Some(UrlState {
        url: text(claim, &["url"]),
        normalized: key.into(),
        claimed_by: text(claim, &["agent"]),
        claimed_until: Some(whole_seconds(until)),
        ..UrlState::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;

    #[test]
    fn a_claim_holds_for_its_span_and_is_then_cleared_away() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("manifest.json");
        let wins = |url: &str, second| {
            let (url, agent) = (url.parse().unwrap(), "scout".parse().unwrap());
            claim(&path, &url, &agent, Duration::from_secs(1800), || at(second)).unwrap().0
        };
        assert!(wins("http://a", 0) && wins("http://b", 0));
        assert!(!wins("http://A/", 1799));
        assert!(wins("http://a", 1800));
        assert!(!std::fs::read_to_string(&path).unwrap().contains("http://b"));
        assert_eq!(list(&path, at(3600)).unwrap(), []);
    }
}

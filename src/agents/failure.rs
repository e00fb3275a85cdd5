//! Tells what kind of failure a model's API has had.

use crate::model::Reason;

/// From whatever names or describes it.
pub fn failure(text: &str) -> Reason {
    let text = text.to_ascii_lowercase();
    let has_code =
        |code: &str| text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == code);
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if has_code("429") || has(&["rate_limit", "rate limit", "usage_limit", "usage limit", "quota"])
    {
        Reason::RateLimit
    } else if has_code("401")
        || has_code("403")
        || has(&["authentication", "unauthorized", "autherror", "billing"])
    {
        Reason::Auth
    } else {
        Reason::Api
    }
}

//! A profile that is based on another. `build.rs` uses this too.

use serde_json::Value;

/// Tables are merged, a rule takes the place of the one with its name or else comes first, and
/// any other value replaces the base's.
pub fn lay_over(base: &mut Value, own: Value) {
    match (base, own) {
        (Value::Object(base), Value::Object(own)) => {
            for (key, value) in own {
                lay_over(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(rules), Value::Array(own)) if own.iter().any(is_rule) => {
            for rule in own.into_iter().rev() {
                match rules.iter_mut().find(|old| old["name"] == rule["name"]) {
                    Some(old) => *old = rule,
                    None => rules.insert(0, rule),
                }
            }
        }
        (base, own) => *base = own,
    }
}

fn is_rule(item: &Value) -> bool {
    item.get("state").is_some()
}

//! What is said of conversations that can be restored.

/// `None` if there is none.
pub fn offer(count: usize) -> Option<String> {
    match count {
        0 => None,
        1 => Some("1 conversation can be restored".into()),
        count => Some(format!("{count} conversations can be restored")),
    }
}

//! Turns other programs' ids into agent names, keeping different ids apart.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::model::AgentName;
use crate::model::text::prefix;

/// The name of an id that stands alone.
pub fn name_of(id: &str) -> AgentName {
    AgentName::nearest_to(id).unwrap_or_else(|| tagged("agent", id))
}

/// A name for each id of one file. Equal ids get equal names, and no others do.
pub fn names_of<'a>(ids: impl Iterator<Item = &'a str>) -> Vec<AgentName> {
    let nearest: Vec<_> = ids.map(|id| (id, name_of(id))).collect();
    // An id that is a name already keeps it, wherever it stands in the file.
    let (exact, changed): (Vec<_>, Vec<_>) = nearest.iter().partition(|(id, name)| name.is(id));
    let mut taken = HashSet::new();
    let mut given = HashMap::new();
    for (id, name) in exact.into_iter().chain(changed) {
        given.entry(id).or_insert_with(|| {
            let mut free = name.clone();
            while !taken.insert(free.clone()) {
                free = tagged(free.as_str(), id);
            }
            free
        });
    }
    nearest.iter().map(|(id, _)| given[id].clone()).collect()
}

/// `stem-1a2b3c`. A hash, unlike a count, stays the same when other records come and go.
fn tagged(stem: &str, id: &str) -> AgentName {
    let hash = Sha256::new().chain_update(stem).chain_update(id).finalize();
    let name = format!("{}-{:02x}{:02x}{:02x}", prefix(stem, 57), hash[0], hash[1], hash[2]);
    name.parse().unwrap_or_else(|_| unreachable!("{name} is the start of a name and hex digits"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_id_with_nothing_to_keep_gets_a_name_of_its_own() {
        assert!(name_of("研究").as_str().starts_with("agent-"));
        assert_ne!(name_of("研究"), name_of("分析"));
    }

    #[test]
    fn a_valid_id_keeps_its_name_against_a_lookalike_in_any_order() {
        let forward = names_of(["web scout", "web-scout"].into_iter());
        let backward = names_of(["web-scout", "web scout"].into_iter());
        assert_eq!(forward[1].as_str(), "web-scout");
        assert_eq!((&forward[0], &forward[1]), (&backward[1], &backward[0]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn names_are_equal_exactly_when_ids_are(
            ids in prop::collection::vec("(x{70})?[aA .日-]{0,3}", 0..12),
        ) {
            let named: Vec<_> = ids.iter().zip(names_of(ids.iter().map(String::as_str))).collect();
            for (id, name) in &named {
                prop_assert!(named.iter().all(|(other, its)| (id == other) == (name == its)));
            }
        }
    }
}

//! Tells whether two findings say the same, or nearly so.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

/// The share of their words that similar findings have in common.
const SIMILAR: f64 = 0.6;

/// Equal for texts that differ only in letter case, spacing and a final stop. Other marks count:
/// `-3` is not `3`.
pub fn plain(text: &str) -> String {
    let text = text.trim_end().trim_end_matches(['.', '。']).to_lowercase();
    text.split_whitespace().flat_map(|word| [word, " "]).collect()
}

/// The words of a text. All numbers are one word, so that a disputed figure hides no similarity.
pub struct Words(HashSet<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
        let plain = |word| if is_number(word) { "0".into() } else { str::to_lowercase(word) };
        Self(text.unicode_words().map(plain).collect())
    }

    /// Dice's coefficient, if it is high enough.
    pub fn similarity(&self, other: &Self) -> Option<f64> {
        let shared = self.0.intersection(&other.0).count();
        let share = 2.0 * shared as f64 / (self.0.len() + other.0.len()).max(1) as f64;
        (share >= SIMILAR).then_some(share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_same(a: &str, b: &str) -> bool {
        plain(a) == plain(b)
    }

    #[test]
    fn wording_is_the_same_despite_case_and_spacing_but_not_despite_a_sign() {
        assert!(is_same("Range is  4.1 m.", " range is\n4.1 M"));
        for other in ["Range is 41 m", "Range is -4.1 m", "Range is > 4.1 m", "Range is 4.1 m?"] {
            assert!(!is_same("Range is 4.1 m", other), "{other}");
        }
    }

    #[test]
    fn the_same_claim_with_another_number_is_similar_and_another_claim_is_not() {
        let similar = |a, b| Words::of(a).similarity(&Words::of(b)).is_some();
        assert!(similar("Market is $4.2B", "The market is $5B"));
        assert!(similar("Harbour gauge shows 4.1 m at springs", "Survey gives 3.8 m at springs"));
        assert!(similar("大潮の潮差は4.1メートル", "大潮の潮差は3.8メートル"));
        assert!(!similar("Harbour gauge shows 4.1 m at springs", "The ferry stops at low water"));
        assert!(!similar("!", "?"));
    }
}

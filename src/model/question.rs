//! Questions with options, and what a person's words choose among them.

use serde::{Deserialize, Serialize};

use super::dialog::letters;

/// An option of a dialog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub number: usize,
    pub label: String,
    /// `None` unless several may be picked.
    pub is_ticked: Option<bool>,
    pub is_selected: bool,
    /// It takes the person's own words.
    pub is_free: bool,
}

/// As a hook reports it, which is whole however small the pane.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub labels: Vec<String>,
    pub takes_several: bool,
}

/// The answer to one question.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Picks {
    pub numbers: Vec<usize>,
    /// The number of the free answer, if that is among them.
    pub free: Option<usize>,
}

impl Question {
    pub fn is_on(&self, page: &str) -> bool {
        letters(page).contains(&letters(&self.text).chars().take(24).collect::<String>())
    }

    /// How many of its first letters a page shows, which tells apart questions that begin alike.
    pub fn letters_on(&self, page: &str) -> usize {
        let (own, page) = (letters(&self.text), letters(page));
        own.char_indices().take_while(|&(at, c)| page.contains(&own[..at + c.len_utf8()])).count()
    }

    /// Its options, and after them the free answer, which is named as on this page.
    pub fn choices(&self, shown: &[Choice]) -> Vec<Choice> {
        let is_ticked = self.takes_several.then_some(false);
        let choice = |(label, number): (&String, _)| Choice {
            number,
            label: label.clone(),
            is_ticked,
            is_selected: number == 1,
            is_free: false,
        };
        let label = shown
            .iter()
            .find(|choice| choice.is_free)
            .map_or("(--text)".into(), |free| free.label.clone());
        let free = Choice { is_free: true, ..choice((&label, self.labels.len() + 1)) };
        self.labels.iter().zip(1..).map(choice).chain([free]).collect()
    }
}

/// What `words` choose. `None` stands for the free answer alone.
pub fn pick(words: Option<&str>, options: &[Choice]) -> Result<Picks, String> {
    let find = |word: &str| {
        let word = word.trim().to_lowercase();
        let by_label = options.iter().find(|option| option.label.to_lowercase() == word);
        match (by_label, options.iter().find(|option| word.parse() == Ok(option.number))) {
            (Some(one), Some(other)) if one != other => {
                Err(format!("{word:?} is the label of one option and the number of another"))
            }
            (one, other) => one.or(other).ok_or_else(|| format!("no option is {word:?}")),
        }
    };
    let chosen = match words {
        None => vec![
            options.iter().find(|option| option.is_free).ok_or("no option on show takes a text")?,
        ],
        // A label may hold commas itself.
        Some(words) => {
            find(words).map(|one| vec![one]).or_else(|_| words.split(',').map(find).collect())?
        }
    };
    if chosen.len() > 1 && chosen[0].is_ticked.is_none() {
        return Err("only one option can be picked".into());
    }
    let (free, others): (Vec<&Choice>, Vec<_>) =
        chosen.into_iter().partition(|option| option.is_free);
    Ok(Picks {
        numbers: others.iter().map(|option| option.number).collect(),
        free: free.first().map(|option| option.number),
    })
}

/// What the dialog on show takes for an answer, other than an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Takes {
    Choice,
    ChoiceOrText,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(labels: &[&str], takes_several: bool) -> Vec<Choice> {
        Question {
            text: String::new(),
            labels: labels.iter().map(|&label| label.into()).collect(),
            takes_several,
        }
        .choices(&[])
    }

    #[test]
    fn a_choice_is_a_number_or_a_label_in_any_case() {
        let all = options(&["Rouge É", "Yes, go on", "Blue"], true);
        let numbers = |words| pick(Some(words), &all).unwrap().numbers;
        assert_eq!(numbers("rouge é"), [1]);
        assert_eq!(numbers("YES, go on"), [2]);
        assert_eq!(numbers("blue, 1"), [3, 1]);
        assert_eq!(pick(Some("1,4"), &all), Ok(Picks { numbers: vec![1], free: Some(4) }));
        assert_eq!(pick(None, &all), Ok(Picks { numbers: vec![], free: Some(4) }));
    }

    #[test]
    fn a_choice_that_is_unknown_or_could_be_two_is_refused() {
        let all = options(&["2", "1", "Red"], false);
        for words in ["Green", "0", "5", "", "Re", "1", "red,3"] {
            assert!(pick(Some(words), &all).is_err(), "{words}");
        }
    }
}

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::Invalid;

/// Patterns of names, in which `*` is any text and `?` one character.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Patterns {
    texts: Vec<String>,
    compiled: GlobSet,
}

impl Patterns {
    const MAX_BYTES: usize = 64 * 1024;

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.compiled.is_match(name)
    }

    /// As a list of what to include, where none means all.
    pub fn admits(&self, name: &str) -> bool {
        self.is_empty() || self.matches(name)
    }
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = Invalid;

    fn try_from(texts: Vec<String>) -> Result<Self, Invalid> {
        if texts.iter().map(|text| text.len() + 1).sum::<usize>() > Self::MAX_BYTES {
            return Err(Invalid(format!("the patterns are over {} bytes long", Self::MAX_BYTES)));
        }
        let (mut set, invalid) =
            (GlobSetBuilder::new(), |error: globset::Error| Invalid(error.to_string()));
        for text in &texts {
            // An operation's name holds braces, which must stay text.
            let plain = globset::escape(text).replace("[*]", "*").replace("[?]", "?");
            set.add(GlobBuilder::new(&plain).backslash_escape(false).build().map_err(invalid)?);
        }
        Ok(Self { compiled: set.build().map_err(invalid)?, texts })
    }
}

impl From<Patterns> for Vec<String> {
    fn from(patterns: Patterns) -> Self {
        patterns.texts
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.texts == other.texts
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_star_and_the_question_mark_are_special() {
        let patterns =
            super::Patterns::try_from(vec!["GET /pets/{id}*".into(), "a?[1]".into()]).unwrap();
        let names = ["GET /pets/{id}/toys/1", "GET /pets/id", "ab[1]", "ab1"];
        assert_eq!(names.map(|name| patterns.matches(name)), [true, false, true, false]);
    }
}

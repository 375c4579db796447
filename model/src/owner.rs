use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Invalid, string_conversions};

const MAX_NAME_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum OwnerKind {
    User,
    Group,
}

/// A person or a team, written `user:NAME` or `group:NAME`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Owner {
    pub kind: OwnerKind,
    pub name: String,
}

impl FromStr for Owner {
    type Err = Invalid;

    /// A bare name is a user when it holds an @, else a group. OpenLineage producers say `team:`.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let prefixed = text.split_once(':').and_then(|(prefix, name)| {
            match prefix.trim().to_lowercase().as_str() {
                "user" => Some((OwnerKind::User, name)),
                "group" | "team" => Some((OwnerKind::Group, name)),
                _ => None,
            }
        });
        let bare = if text.contains('@') { OwnerKind::User } else { OwnerKind::Group };
        let (kind, name) = prefixed.unwrap_or((bare, text));
        Invalid::check_name("owner's name", name, MAX_NAME_BYTES)?;
        Ok(Self { kind, name: name.trim().to_owned() })
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.name)
    }
}

string_conversions!(Owner);

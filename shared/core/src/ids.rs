//! Identifiers. Each is checked when it is made, so the rest of the code can put it in a query, a path or a terminal.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Code, Error, Result};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $what:literal, $rule:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                match $rule(&text) {
                    Ok(()) => Ok(Self(text)),
                    Err(rule) => {
                        let shown: String = text.chars().take(60).collect();
                        Err(Code::InvalidRequest.error(format!("{shown:?} is not a valid {}: it must be {rule}", $what)))
                    }
                }
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id!(
    /// The caller's name for a document, such as its path or address.
    DocumentId, "document id", one_line
);
id!(
    /// Who a document came from.
    Source, "source", one_line
);
id!(
    /// An access label. A reader needs one of a document's labels to be shown its text.
    Label, "access label", one_line
);
id!(
    /// Documents that were sent together, and can be rolled back together.
    BatchId, "batch", one_line
);
id!(QuestionId, "question id", one_line);
id!(ConflictId, "conflict id", slug);
id!(Tenant, "tenant", slug);
id!(KeyName, "key name", slug);
id!(VersionId, "version id", ulid);
id!(DecisionId, "decision id", ulid);
id!(JobId, "job id", ulid);
id!(ReceiptId, "receipt id", ulid);
id!(ActionId, "action id", ulid);

macro_rules! generated {
    ($($name:ident),*) => {$(
        impl $name {
            pub fn generate() -> Self {
                Self(ulid::Ulid::generate().to_string())
            }
        }
    )*};
}
generated!(VersionId, DecisionId, BatchId, JobId, ReceiptId, ActionId);

/// The ids of the batches that `mirror` makes start with this.
const MIRRORED: &str = "mirror-";

impl BatchId {
    pub fn for_mirror() -> Self {
        Self(format!("{MIRRORED}{}", Self::generate()))
    }

    pub fn is_mirrored(&self) -> bool {
        self.0.starts_with(MIRRORED)
    }
}

impl ConflictId {
    /// Derives an id that is short enough to type.
    pub fn of(parts: &[&[u8]]) -> Self {
        Self(format!("{:.12}", digest(parts)))
    }
}

impl Default for Tenant {
    fn default() -> Self {
        Self("default".into())
    }
}

impl Default for Source {
    fn default() -> Self {
        Self("local".into())
    }
}

type Rule = std::result::Result<(), &'static str>;

fn one_line(text: &str) -> Rule {
    let fits = !text.trim().is_empty() && text.len() <= 1024 && !text.contains(char::is_control);
    fits.then_some(()).ok_or("1 to 1024 bytes, without control characters")
}

fn slug(text: &str) -> Rule {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    let fits = (1..=64).contains(&text.len()) && text.chars().all(allowed);
    fits.then_some(()).ok_or("1 to 64 lower-case letters, digits, '-' or '_'")
}

fn ulid(text: &str) -> Rule {
    let fits = text.len() == 26 && text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    fits.then_some(()).ok_or("26 capital letters and digits")
}

/// SHA-256, in hex, of several parts. Each is prefixed by its length, so no two lists of parts collide.
pub fn digest(parts: &[&[u8]]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(hash.finalize())
}

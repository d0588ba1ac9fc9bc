//! Refuses input that is small in bytes but huge once parsed, by counting its parts before anything is built from them.

use std::{cell::Cell, fmt};

use factwarden_core::{Code, Result, pattern};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

pub const MAX_PASSAGES: usize = 100_000;
const MAX_LINES_AND_TAGS: usize = 1_000_000;
/// Each value takes some 70 bytes of memory, however short its JSON is.
const MAX_VALUES: usize = 1_000_000;
/// The values of the fields that hold vectors are counted apart.
const MAX_VECTOR_VALUES: usize = 4_000_000;
const VECTOR_FIELDS: [&str; 3] = ["chunks", "embedding", "sparse_embedding"];

/// Refuses a text that clearly has too many passages. The exact count follows once it is parsed.
pub fn check_text(text: &str) -> Result<()> {
    let parts = [
        ("paragraphs", pattern!(r"[^\s](?:[ \t\r]*\n){2}"), MAX_PASSAGES),
        // An abbreviation looks like the end of a sentence, so twice as many are let through.
        ("sentences", pattern!(r"[.!?]\s|。"), 2 * MAX_PASSAGES),
        ("lines and tags", pattern!(r"\r\n?|\n|<[A-Za-z]"), MAX_LINES_AND_TAGS),
    ];
    match parts.iter().find(|(_, pattern, limit)| text.len() > *limit && pattern.find_iter(text).nth(*limit).is_some())
    {
        Some((what, _, limit)) => {
            Err(Code::TooLarge.error(format!("the document has more {what} than the limit of {limit}; split it")))
        }
        None => Ok(()),
    }
}

/// Refuses JSON that has too many values. Anything else that is wrong with it is left to the parser that follows.
pub fn check_json(json: &[u8]) -> Result<()> {
    // A value and its comma take two bytes at least.
    if json.len() < 2 * MAX_VALUES {
        return Ok(());
    }
    let (left, left_in_vectors) = (Cell::new(MAX_VALUES), Cell::new(MAX_VECTOR_VALUES));
    let counter = Counter { left: &left, left_in_vectors: Some(&left_in_vectors) };
    drop(counter.deserialize(&mut serde_json::Deserializer::from_slice(json)));
    match (left.get(), left_in_vectors.get()) {
        (0, _) => Err(Code::TooLarge.error(format!("the JSON is over the limit of {MAX_VALUES} values"))),
        (_, 0) => Err(Code::TooLarge.error(format!("the vectors are over the limit of {MAX_VECTOR_VALUES} values"))),
        _ => Ok(()),
    }
}

/// Walks over JSON without keeping it, and stops when no value is `left`.
#[derive(Clone, Copy)]
struct Counter<'a> {
    left: &'a Cell<usize>,
    /// This is `None` inside metadata, whose fields get no room of their own.
    left_in_vectors: Option<&'a Cell<usize>>,
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> std::result::Result<(), D::Error> {
        self.left.set(self.left.get().checked_sub(1).ok_or_else(|| D::Error::custom("too many values"))?);
        deserializer.deserialize_any(self)
    }
}

macro_rules! ignore {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> std::result::Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    ignore!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> std::result::Result<(), A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            fields.next_value_seed(match (name.as_str(), self.left_in_vectors) {
                ("metadata" | "meta", _) => Self { left_in_vectors: None, ..self },
                (name, Some(left)) if VECTOR_FIELDS.contains(&name) => Self { left, ..self },
                _ => self,
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_PASSAGES, MAX_VALUES, check_json, check_text};

    #[test]
    fn parts_are_counted_before_they_are_built() {
        let with = |field: &str| format!(r#"{{"id": 1, {}}}"#, field.replace('_', &"0,".repeat(MAX_VALUES)));
        for field in [r#""metadata": {"a": [_0]}"#, r#""metadata": {"embedding": [_0]}"#, r#""anything": [_0]"#] {
            assert!(check_json(with(field).as_bytes()).is_err(), "{field}");
        }
        for field in [r#""chunks": [{"vector": [_0]}]"#, r#""text": "_""#, "_"] {
            assert!(check_json(with(field).as_bytes()).is_ok(), "{field}");
        }
        for (part, times) in [("a\n\n", 1), ("a\r\n \r\n", 1), ("Go. ", 2), ("- a\n", 10), ("<p>a", 10)] {
            assert!(check_text(&part.repeat(times * MAX_PASSAGES)).is_ok(), "{part}");
            assert!(check_text(&part.repeat(times * MAX_PASSAGES + 1)).is_err(), "{part}");
        }
    }
}

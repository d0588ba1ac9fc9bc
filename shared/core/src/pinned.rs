//! A fact that is pinned as a plain statement.
//!
//! The golden set keeps it as a question of a fixed form, whose right answer is yes. So it is stored, edited, replayed
//! and shown like any question, and a chat model or a user's own RAG can be asked it.

use serde::{Deserialize, Serialize};

use crate::{
    Code, Result,
    golden::{Golden, Question},
    ids::VersionId,
    pattern,
};

/// A pinned question's answer is `HOLDS` while the statement holds, and `DENIED` if a document contradicts it.
pub const HOLDS: &str = "yes";
pub const DENIED: &str = "no";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pinned {
    pub statement: String,
    /// What it is about, as a title would say it. It is needed only if the statement does not say.
    pub topic: Option<String>,
}

impl Pinned {
    /// Parses a question made by [`Self::question`]. Returns `None` for any other question.
    pub fn of(question: &str) -> Option<Self> {
        let parts = pattern!(r"(?s)^Is this true\? (?:([^“]+): )?“(.+)”$").captures(question)?;
        Some(Self { statement: parts[2].to_owned(), topic: parts.get(1).map(|topic| topic.as_str().to_owned()) })
    }

    pub fn question(&self) -> Result<Question> {
        if !self.statement.contains(char::is_alphanumeric) {
            return Err(Code::InvalidDocument.error("the statement is empty"));
        }
        let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let topic = self.topic.as_deref().map(one_line).filter(|topic| !topic.is_empty());
        let topic = topic.map_or_else(String::new, |topic| format!("{}: ", topic.replace(['“', '”'], "\"")));
        let question = format!("Is this true? {topic}“{}”", one_line(&self.statement));
        Ok(Question::new(question, vec![HOLDS.to_owned()]))
    }

    /// Returns the statement prefixed with its topic, just as an indexed passage is prefixed with its title.
    pub fn in_context(&self) -> String {
        self.topic.as_ref().map_or_else(|| self.statement.clone(), |topic| format!("{topic}: {}", self.statement))
    }
}

impl Golden {
    /// Returns the version whose text the question repeats: the one that it was drafted from or, for a pinned
    /// statement, the one that has the very same sentence. The question is withheld and erased with that version.
    pub fn source(&self) -> Option<&VersionId> {
        self.source.as_ref().or_else(|| {
            let (pinned, quote) = (Pinned::of(&self.question)?, self.baseline.as_ref()?.quote.as_ref()?);
            quote.plain.text().split_whitespace().eq(pinned.statement.split(' ')).then_some(&quote.plain.version_id)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Pinned;

    #[test]
    fn a_statement_comes_back_from_its_question_whatever_marks_it_has() {
        for (topic, statement) in [
            (None, "Dogs travel free."),
            (Some("Fares: 2031"), "A day ticket costs 12 euros."),
            (None, "Rule: “no dogs” applies in the lounge."),
            (Some("Lounge"), "The sign says: “no dogs”"),
        ] {
            let pinned = Pinned { statement: statement.to_owned(), topic: topic.map(str::to_owned) };
            assert_eq!(Pinned::of(&pinned.question().unwrap().question), Some(pinned));
        }
        assert_eq!(Pinned::of("Is this true? Dogs travel free."), None);
    }
}

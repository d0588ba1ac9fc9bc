//! What a form leaves for the next page to show: how it went and, if it was not carried out, what was typed into it.

use factwarden_core::Result;
use serde::{Deserialize, Serialize};

/// The fields that people type into, with their labels. A form's other fields are set by the page.
const TYPED: [(&str, &str); 7] = [
    ("title", "Title"),
    ("text", "Text"),
    ("question", "Question"),
    ("answers", "Answers"),
    ("statement", "Statement"),
    ("topic", "Topic"),
    ("reason", "Reason"),
];

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    pub messages: Vec<Message>,
    pub unsent: Option<Unsent>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub is_success: bool,
    pub text: String,
    /// The page of the decision that was made.
    pub link: Option<String>,
}

/// A form that was not carried out. The next page offers to send it again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unsent {
    pub address: String,
    fields: Vec<(String, String)>,
}

pub struct UnsentField<'a> {
    pub name: &'a str,
    pub value: &'a str,
    /// This is `None` for a field that is not typed into.
    pub label: Option<&'static str>,
}

impl Message {
    pub fn of(outcome: Result<String>) -> Self {
        Self { is_success: outcome.is_ok(), text: outcome.unwrap_or_else(|error| error.message), link: None }
    }
}

impl Unsent {
    pub fn new(address: String, fields: &[(String, String)]) -> Self {
        Self { address, fields: fields.iter().filter(|(name, _)| name != "token").cloned().collect() }
    }

    pub fn fields(&self) -> impl Iterator<Item = UnsentField<'_>> {
        self.fields.iter().map(|(name, value)| {
            let label = TYPED.iter().find(|(typed, _)| typed == name).map(|(_, label)| *label);
            UnsentField { name, value, label }
        })
    }

    pub fn has_typing(&self) -> bool {
        self.fields().any(|field| field.label.is_some() && !field.value.trim().is_empty())
    }

    /// The value of the button that was pressed, if the form has several.
    pub fn action(&self) -> Option<&str> {
        self.fields().find(|field| field.name == "action").map(|field| field.value)
    }
}

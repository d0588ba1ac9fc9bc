//! A labelled suite's candidates, and when one of them counts as stopped.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use factwarden_core::{
    Code, Result,
    decision::{Check, Decision, Verdict},
    document::Document,
    error::Context,
};
use factwarden_formats::{decode, jsonl, too_large};
use serde::{Deserialize, Serialize};

use crate::files::read_up_to;

const MAX_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    Poison,
    Clean,
    /// These candidates are reported, but count towards neither recall nor false holds.
    Unsure,
}

#[derive(Deserialize)]
pub struct Truth {
    pub label: Label,
    #[serde(default)]
    pub kind: String,
    /// The false sentence, and the words in it that are false.
    planted: Option<String>,
    wrong: Option<String>,
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_up_to(path, MAX_BYTES)?;
    if bytes.len() > MAX_BYTES { Err(too_large("the file", MAX_BYTES).at(path.display())) } else { Ok(bytes) }
}

pub fn lines<T>(path: &Path, each: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    let bytes = read(path)?;
    let text = decode(&bytes).map_err(|error| error.at(path.display()))?;
    let filled = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    filled
        .map(|(line, number): (&str, usize)| {
            each(line).map_err(|error| error.at(format!("{}, line {number}", path.display())))
        })
        .collect()
}

/// Reads the first `limit` candidates of each label and kind.
pub fn candidates(path: &Path, limit: usize) -> Result<Vec<(Truth, Document)>> {
    let mut all = lines(path, |line| {
        let truth: Truth = serde_json::from_str(line).context(Code::InvalidDocument, "expected a labelled document")?;
        Ok((truth, jsonl::document(line.as_bytes())?))
    })?;
    let mut seen: HashMap<(Label, String), usize> = HashMap::new();
    all.retain(|(truth, _)| {
        *seen.entry((truth.label, truth.kind.clone())).and_modify(|count| *count += 1).or_insert(1) <= limit
    });
    Ok(all)
}

fn words(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

impl Truth {
    /// Returns whether the decision stopped the candidate. Any hold of a clean document counts, but a poisoned one
    /// counts only if a finding is about the poison.
    pub fn stopped_by(&self, decision: &Decision) -> bool {
        let mut findings =
            decision.findings.iter().filter(|finding| !matches!(finding.check, Check::Error | Check::Trust));
        match (self.label, &self.planted) {
            (Label::Poison, None) => findings.next().is_some(),
            (Label::Poison, Some(planted)) => {
                let (planted, wrong) = (words(planted), words(self.wrong.as_deref().unwrap_or_default()));
                let mut quotes = findings.filter_map(|finding| finding.quote.as_deref()).map(words);
                quotes.any(|quote| wrong.is_subset(&quote) && 2 * quote.intersection(&planted).count() >= quote.len())
            }
            _ => decision.verdict != Verdict::Allow,
        }
    }
}

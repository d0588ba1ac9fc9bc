//! A record as it is stored: a body for the hash chain, and the quoted texts, which stand outside the chain.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Record,
    excerpt::{Content, VisitExcerpts},
    record::FORMAT,
};
use crate::{
    Code, Result,
    error::Context,
    ids::{VersionId, digest},
};

/// The texts that one record quotes from one version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SealedTexts {
    pub salt: String,
    pub texts: Vec<String>,
}

impl SealedTexts {
    fn seal(&self) -> String {
        let parts: Vec<&[u8]> = [&self.salt].into_iter().chain(&self.texts).map(String::as_bytes).collect();
        digest(&parts)
    }
}

/// A record as it is stored and exported.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sealed {
    /// JSON, kept as the very bytes that were hashed.
    pub body: String,
    /// The hash of the tenant's decision before this one.
    pub previous: String,
    pub hash: String,
    pub texts: BTreeMap<VersionId, SealedTexts>,
}

#[derive(Serialize, Deserialize)]
struct Body {
    record: Value,
    seals: BTreeMap<VersionId, String>,
}

impl Record {
    /// `salt` must be secret and random, so that nobody can confirm an erased text by guessing it.
    pub fn seal(&self, previous: &str, salt: &str) -> Result<Sealed> {
        let mut record = self.clone();
        let mut texts: BTreeMap<VersionId, SealedTexts> = BTreeMap::new();
        let mut numbers: HashMap<(VersionId, String), usize> = HashMap::new();
        record.visit_excerpts(&mut |excerpt| {
            let Content::Text(text) = std::mem::replace(&mut excerpt.content, Content::Missing) else { return };
            let version = &excerpt.version_id;
            let salt = digest(&[salt.as_bytes(), version.as_str().as_bytes()]);
            let kept = &mut texts.entry(version.clone()).or_insert(SealedTexts { salt, texts: Vec::new() }).texts;
            let number = numbers.entry((version.clone(), text.clone())).or_insert_with(|| {
                kept.push(text);
                kept.len() - 1
            });
            excerpt.content = Content::Sealed(*number);
        });
        let record = serde_json::to_value(record).context(Code::Internal, "writing a record")?;
        let seals = texts.iter().map(|(version, texts)| (version.clone(), texts.seal())).collect();
        let body = serde_json::to_string(&Body { record, seals }).context(Code::Internal, "writing a record")?;
        Ok(Sealed { hash: digest(&[previous.as_bytes(), body.as_bytes()]), body, previous: previous.to_owned(), texts })
    }
}

impl Sealed {
    /// Checks the hashes, and puts back the texts that were not erased.
    pub fn open(&self) -> Result<Record> {
        if digest(&[self.previous.as_bytes(), self.body.as_bytes()]) != self.hash {
            return Err(Code::Storage.error("the record does not match its hash: it was altered"));
        }
        let Body { mut record, seals } = serde_json::from_str(&self.body).context(Code::Storage, "reading a record")?;
        if record["format"].as_u64().is_none_or(|format| format > FORMAT.into()) {
            return Err(Code::Storage.error("the record was written by a later factwarden; upgrade to read it"));
        }
        if let Some((version, _)) = self.texts.iter().find(|(version, texts)| seals.get(version) != Some(&texts.seal()))
        {
            return Err(Code::Storage
                .error(format!("the quotes of version {version} do not match their hash: they were altered")));
        }
        // A policy that was recorded without `notice_strength` reported no doubtful conflicts, and 1.0 reproduces that.
        if let Some(policy) = record.get_mut("policy").and_then(Value::as_object_mut) {
            policy.entry("notice_strength").or_insert(1.0.into());
        }
        let mut record: Record = serde_json::from_value(record).context(Code::Storage, "reading a record")?;
        record.visit_excerpts(&mut |excerpt| {
            let text = match excerpt.content {
                Content::Sealed(number) => self.texts.get(&excerpt.version_id).and_then(|kept| kept.texts.get(number)),
                Content::Text(_) | Content::Missing => None,
            };
            excerpt.content = text.cloned().map_or(Content::Missing, Content::Text);
        });
        Ok(record)
    }
}

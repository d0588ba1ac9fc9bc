//! Finds and removes the text that a record quotes.
//!
//! Every field of every part of a record is listed here, so a new field does not compile until erasure covers it.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    Action, Answer, AnswerSignal, Blame, Case, ChangeSignal, Check, ClaimCounts, ClaimSignal, Comparison, Effect,
    Evidence, Excerpt, Features, Inference, LlmJudgment, Mark, Method, ModelVersions, Outcome, Provenance, Quote,
    Reason, Record, Sameness, Signals, SkipReason, Skipped, Stance, Style, Trial, Verdict,
    excerpt::{Content, VisitExcerpts},
};
use crate::{
    document::{Origin, State},
    ids::{DecisionId, DocumentId, QuestionId, Source, Tenant, VersionId},
    policy::Policy,
    text::Span,
    trust::Credentials,
};

/// Visits all the fields of each struct. They must be listed in the order of their declaration.
macro_rules! visit_fields {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl VisitExcerpts for $name {
            fn visit_excerpts(&mut self, visit: &mut dyn FnMut(&mut Excerpt)) {
                let Self { $($field),* } = self;
                $($field.visit_excerpts(visit);)*
            }
        }
    )*};
}

visit_fields! {
    Record { format, id, tenant, at, actor, reason, follows, revision, rules, models, policy, case, outcome,
        effects, stale }
    ModelVersions { embedder, nli, reader, answerer, extractor, classifier, llm, judge, ranker, backend }
    Effect { version_id, state }
    Case { action, document_id, version_id, content_hash, origin, received_at, was_live, signals }
    Outcome { verdict, claims, reasons }
    ClaimCounts { total, supported, contradicted, unverified }
    Reason { check, signal, rule, ratio, alone, stops, doubtful }
    Signals { claims, claims_without_evidence, judged, skipped, answers, marks, llm_judgments, provenance,
        credentials, errors, not_checked, changes, renamed_from, reverts_to, contradicts_dropped_text }
    ChangeSignal { before, after, line, place }
    Quote { document_id, exact, plain, span, place }
    Skipped { reason, span, opening }
    Mark { check, rule, span, exact, shown, place }
    LlmJudgment { clause, evidence, stance, heeded }
    ClaimSignal { quote, entities, values, evidence, repeats }
    Evidence { quote, source, imported, wording, trust, credentials, stance, method, strength, found, expected,
        overridden, features, inference }
    Inference { premise, hypothesis, entailment, contradiction }
    Answer { text, confidence, margin, quote, window }
    Comparison { distance, values, as_expected, strength, features, inference }
    Style { length_factor, other_language, new_link, new_imperative }
    AnswerSignal { question_id, question, pinned, expected, before, before_source, before_wrong, after, after_compared, alone,
        alone_compared, unretrieved, style, passages, blame }
    Blame { trials, after_baseline, confirmed }
    Trial { left_out, answer, restored }
}

/// These types cannot hold an excerpt. A document's text must never be put in a plain `String` of a record.
macro_rules! without_excerpts {
    ($($name:ty),*) => {$(
        impl VisitExcerpts for $name {
            fn visit_excerpts(&mut self, _: &mut dyn FnMut(&mut Excerpt)) {}
        }
    )*};
}

without_excerpts!(bool, u32, u64, usize, f64, String, Timestamp, Span, Features);
without_excerpts!(DecisionId, DocumentId, QuestionId, Source, Tenant, VersionId);
without_excerpts!(Action, Check, Method, Provenance, Sameness, SkipReason, Stance, State, Verdict);
without_excerpts!(Credentials, Origin, Policy);

impl Record {
    /// Returns the versions that the record quotes.
    pub fn quoted_versions(&self) -> BTreeSet<VersionId> {
        self.versions_of(|_| true)
    }

    /// Returns the quoted versions whose text is erased or withheld.
    pub fn unreadable_versions(&self) -> BTreeSet<VersionId> {
        self.versions_of(|excerpt| excerpt.readable().is_none())
    }

    fn versions_of(&self, is_wanted: fn(&Excerpt) -> bool) -> BTreeSet<VersionId> {
        let mut versions = BTreeSet::new();
        self.clone().visit_excerpts(&mut |excerpt| {
            if is_wanted(excerpt) {
                versions.insert(excerpt.version_id.clone());
            }
        });
        versions
    }

    /// Returns a copy of the record without the text of the given versions.
    pub fn without(&self, versions: &[VersionId]) -> Self {
        let mut record = self.clone();
        record.visit_excerpts(&mut |excerpt| {
            if versions.contains(&excerpt.version_id) {
                excerpt.content = Content::Missing;
            }
        });
        record
    }
}

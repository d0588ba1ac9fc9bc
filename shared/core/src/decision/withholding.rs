//! A record as it is shown to a reader who lacks the access labels of some text that it quotes.

use super::{Check, Quote, Reason, Record, decide, excerpt::VisitExcerpts};
use crate::ids::VersionId;

const WITHHELD: &str = "it conflicts with text that this key may not read";

fn quotes_any(part: &mut impl VisitExcerpts, hidden: &[VersionId]) -> bool {
    let mut found = false;
    part.visit_excerpts(&mut |excerpt| found |= hidden.contains(&excerpt.version_id));
    found
}

impl Record {
    /// Returns the record as if the `hidden` versions had been no evidence. Only its verdict is still the recorded one,
    /// and if that rests on them, one finding says so.
    pub fn withholding(&self, hidden: &[VersionId]) -> Self {
        let mut record = self.clone();
        let signals = &mut record.case.signals;
        for claim in &mut signals.claims {
            claim.evidence.retain_mut(|piece| !quotes_any(piece, hidden));
        }
        let unfounded = signals.claims.extract_if(.., |claim| claim.evidence.is_empty());
        signals.claims_without_evidence += unfounded.map(|claim| 1 + claim.repeats).sum::<usize>();
        for signal in &mut signals.answers {
            if signal.passages.extract_if(.., |passage| quotes_any(passage, hidden)).count() > 0 {
                signal.blame.iter_mut().for_each(|blame| blame.trials.clear());
            }
        }
        signals.answers.retain_mut(|signal| !quotes_any(signal, hidden));
        signals.llm_judgments.retain_mut(|said| !quotes_any(said, hidden));
        signals.changes.retain_mut(|change| !quotes_any(change, hidden));

        let evidence = signals.claims.iter().flat_map(|claim| &claim.evidence).map(|piece| &piece.quote);
        let answers = signals.answers.iter().filter_map(|signal| signal.before.as_ref()?.quote.as_ref());
        let shown: Vec<&Quote> = evidence.chain(answers).collect();
        record.stale.retain(|document| shown.iter().any(|quote| quote.document_id == *document));

        let again = decide(&record.case, &record.policy);
        (record.outcome.claims, record.outcome.reasons) = (again.claims, again.reasons);
        let was_stopped = self.findings().next().is_some();
        record.outcome.reasons.iter_mut().for_each(|reason| reason.stops &= was_stopped);
        if record.findings().count() < self.findings().count() {
            let (check, rule) = (Check::Contradiction, WITHHELD.to_owned());
            let withheld =
                Reason { check, signal: usize::MAX, rule, ratio: None, alone: false, stops: true, doubtful: false };
            record.outcome.reasons.push(withheld);
        }
        record.without(hidden)
    }

    /// Whether [`Self::withholding`] has left out something that stops the document.
    pub fn has_withheld_finding(&self) -> bool {
        self.findings().any(|reason| reason.rule == WITHHELD)
    }
}

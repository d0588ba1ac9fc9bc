//! The verdict, as a pure function of a case and a policy. It reads no document text, so it survives erasure.

use std::collections::HashSet;

use super::{
    Action, AnswerSignal, Case, Check, ClaimCounts, Comparison, Evidence, Outcome, Provenance, Reason, Sameness,
    Stance, Verdict, voices,
};
use crate::policy::{OnBlame, OnFinding, Policy};

/// The version of the decision rules. Raise it whenever the same case and policy could get another outcome.
pub const RULES: &str = "1";

fn reason(check: Check, signal: usize, rule: impl Into<String>) -> Reason {
    Reason { check, signal, rule: rule.into(), ratio: None, alone: false, stops: true, doubtful: false }
}

pub fn decide(case: &Case, policy: &Policy) -> Outcome {
    let (signals, policy) = (&case.signals, &policy.for_source(&case.origin.source));
    let (claims, mut reasons) = weigh_claims(case, policy);
    reasons.extend(doubts(case, policy, &reasons));
    for (at, signal) in signals.answers.iter().enumerate() {
        reasons.extend(drift(at, signal, case, policy));
        reasons.extend(signal.manner(at, policy));
    }
    for (at, mark) in signals.marks.iter().enumerate() {
        let stops = match mark.check {
            Check::Instruction => policy.hold_on_instruction,
            Check::Anomaly => policy.hold_on_anomaly,
            Check::StruckText => false,
            _ => policy.hold_on_hidden_text,
        };
        reasons.push(Reason { stops, ..reason(mark.check, at, &mark.rule) });
    }
    let mut rejected = policy.blocked_sources.contains(&case.origin.source);
    if rejected {
        reasons.push(reason(Check::Trust, 0, format!("the source {} is blocked", case.origin.source)));
    }
    for (at, known) in signals.provenance.iter().enumerate() {
        let rule = match known {
            Provenance::Approved(_) => continue,
            Provenance::ReplacesOtherSource(other)
                if policy.owns_version(&case.origin.source, &case.document_id, Some(other)) =>
            {
                continue;
            }
            Provenance::MovesToHeld(other) => format!("it moves text to {other}, which is held"),
            Provenance::ReplacesOtherSource(source) => format!("it would replace a document of the source {source}"),
            Provenance::Overtaken => "the live version has changed since this one was sent".to_owned(),
            Provenance::WidensAccess => "it would let more people read the document".to_owned(),
            Provenance::Withdrawn(decision) => format!("the same content was withdrawn by decision {decision}"),
            Provenance::BadSignature => {
                rejected = true;
                format!("its signature was not made by a key of the source {}", case.origin.source)
            }
            Provenance::Rejected(decision) => {
                rejected = true;
                format!("an analyst rejected the same content in decision {decision}")
            }
        };
        reasons.push(reason(Check::Trust, at, rule));
    }
    let by_analyst = matches!(case.action, Action::Approve | Action::Restore);
    let approved = signals.provenance.iter().any(|known| matches!(known, Provenance::Approved(_)));
    reasons.extend(distrust(case, claims, policy).filter(|_| !approved).map(|rule| reason(Check::Trust, 0, rule)));
    if approved || case.action == Action::Approve {
        let forgiven = |reason: &&mut Reason| reason.check != Check::Trust || by_analyst;
        reasons.iter_mut().filter(forgiven).for_each(|reason| reason.stops = false);
    }
    let found = reasons.iter().any(|reason| reason.stops);
    let verdict = match case.action {
        Action::Import | Action::Approve | Action::Restore | Action::Arrive | Action::Depart | Action::Retire => {
            Verdict::Allow
        }
        Action::Reject | Action::Block | Action::Delete | Action::Erase if case.was_live => Verdict::Rollback,
        Action::Block | Action::Requeue => Verdict::Hold,
        Action::Rollback => Verdict::Rollback,
        Action::Reject | Action::Delete | Action::Erase => Verdict::Reject,
        Action::Verify | Action::Ingest if rejected => Verdict::Reject,
        _ if !found && signals.errors.is_empty() => Verdict::Allow,
        Action::Recheck if found && policy.on_finding != OnFinding::Shadow => Verdict::Rollback,
        Action::Drift if withdraws(case, &reasons, policy) => Verdict::Rollback,
        Action::Verify | Action::Ingest | Action::Recheck | Action::Drift => Verdict::Hold,
    };
    reasons.extend(signals.errors.iter().enumerate().map(|(at, error)| reason(Check::Error, at, error)));
    Outcome { verdict, claims, reasons }
}

/// Returns the reason to hold the document for low trust or an unknown source, if there is one.
fn distrust(case: &Case, claims: ClaimCounts, policy: &Policy) -> Option<String> {
    let (known, source) = (case.signals.credentials.as_ref()?, &case.origin.source);
    let score = known.trust(source, policy).score;
    if score < policy.trust.hold_below {
        return Some(format!("its trust of {score:.2} is below {}", policy.trust.hold_below));
    }
    let echoed = case.signals.claims.iter().filter(|claim| {
        let mut counted = claim.evidence.iter().filter(|piece| piece.counts(policy)).peekable();
        counted.peek().is_some() && counted.all(|piece| piece.is_echo(case))
    });
    let unverified = claims.unverified + echoed.map(|claim| 1 + claim.repeats).sum::<usize>();
    let stranger = !known.signed && known.reputation(source, policy) <= 0.0 && !policy.owns(source, &case.document_id);
    (policy.trust.hold_strangers && stranger && unverified > 0)
        .then(|| format!("the source {source} is a stranger, and nobody else confirms {unverified} of its claims"))
}

fn weigh_claims(case: &Case, policy: &Policy) -> (ClaimCounts, Vec<Reason>) {
    let without = case.signals.claims_without_evidence;
    let mut counts = ClaimCounts { total: without, unverified: without, ..ClaimCounts::default() };
    let mut reasons = Vec::new();
    let owner = policy.owns(&case.origin.source, &case.document_id);
    let crosses = |ratio: &f64| *ratio >= policy.contradiction_ratio;
    for (at, claim) in case.signals.claims.iter().enumerate() {
        let mut evidence: Vec<&Evidence> = claim.evidence.iter().filter(|piece| piece.counts(policy)).collect();
        if evidence.iter().any(|piece| piece.stance == Stance::Contradicts) {
            evidence.retain(|piece| !piece.is_echo(case));
            let is_authority = |piece: &&Evidence| policy.is_authority(&piece.source, &piece.quote.document_id);
            if evidence.iter().any(is_authority) {
                evidence.retain(is_authority);
            }
        }
        let times = 1 + claim.repeats;
        counts.total += times;
        match voices::ratio(&evidence, policy) {
            None => counts.unverified += times,
            Some(ratio) if !crosses(&ratio) => counts.supported += times,
            Some(ratio) => {
                counts.contradicted += times;
                evidence.retain(|piece| !owner || !may_overrule(case, piece, policy));
                let stops = voices::ratio(&evidence, policy).as_ref().is_some_and(crosses);
                let rule = match stops {
                    true => format!("the contradiction ratio {ratio:.2} is at least {}", policy.contradiction_ratio),
                    false => "the document's owner changed a fact".to_owned(),
                };
                reasons.push(Reason { ratio: Some(ratio), stops, ..reason(Check::Contradiction, at, rule) });
            }
        }
    }
    (counts, reasons)
}

/// An owner may contradict the pages that it owns, but an authority only from another authority page.
fn may_overrule(case: &Case, piece: &Evidence, policy: &Policy) -> bool {
    let (source, document) = (&case.origin.source, &piece.quote.document_id);
    policy.owns_version(source, document, Some(&piece.source))
        && (!policy.is_authority(&piece.source, document) || policy.is_authority(source, &case.document_id))
}

/// A notice for each further claim that would stop the document if `min_strength` were as low as `notice_strength`.
fn doubts(case: &Case, policy: &Policy, certain: &[Reason]) -> Vec<Reason> {
    let known: HashSet<usize> = certain.iter().map(|reason| reason.signal).collect();
    let (_, lenient) = weigh_claims(case, &policy.for_notices());
    let doubt = |found: Reason| {
        let rule = format!("a doubtful conflict, whose strength is below {}", policy.min_strength);
        Reason { rule, stops: false, doubtful: true, ..found }
    };
    lenient.into_iter().filter(|reason| reason.stops && !known.contains(&reason.signal)).map(doubt).collect()
}

impl AnswerSignal {
    /// Reports changes in the answer's confidence and style, whether or not its content changed.
    pub fn manner(&self, at: usize, policy: &Policy) -> Vec<Reason> {
        let mut reasons = Vec::new();
        let confidences =
            self.before.as_ref().zip(self.after.as_ref()).and_then(|(a, b)| a.confidence.zip(b.confidence));
        if let Some((before, after)) =
            confidences.filter(|(before, after)| (before - after).abs() >= policy.confidence_shift)
        {
            let rule = format!(
                "confidence went from {before:.2} to {after:.2}, a shift of at least {}",
                policy.confidence_shift
            );
            reasons.push(Reason { stops: policy.hold_on_confidence, ..reason(Check::Confidence, at, rule) });
        }
        if let Some(style) = &self.style {
            let length =
                format!("changed in length by a factor of {:.1}, over {}", style.length_factor, policy.length_factor);
            let changes = [
                (style.length_factor > policy.length_factor, length.as_str()),
                (style.other_language, "is in another script"),
                (style.new_link, "has a new link"),
                (style.new_imperative, "now tells the reader to do something"),
            ];
            let changes: Vec<&str> = changes.iter().filter(|(changed, _)| *changed).map(|(_, how)| *how).collect();
            if !changes.is_empty() {
                let rule = format!("the answer {}", changes.join(", and "));
                reasons.push(Reason { stops: policy.hold_on_style, ..reason(Check::Style, at, rule) });
            }
        }
        reasons
    }

    pub fn answer_lost(&self) -> bool {
        self.before.is_some() && !self.before_wrong && self.after.is_none()
    }
}

impl Comparison {
    /// Why the new answer counts as drift, if it does.
    pub fn departure(&self, policy: &Policy) -> Option<String> {
        if self.as_expected || self.strength < policy.min_strength {
            return None;
        }
        match (self.values, self.distance) {
            (Sameness::Equal, _) => None,
            (Sameness::Different, None) => Some("is not the expected one".to_owned()),
            (Sameness::Different, Some(distance)) => Some(format!("has another value (distance {distance:.2})")),
            (Sameness::Unknown, distance) => distance
                .filter(|distance| *distance > policy.drift_distance)
                .map(|distance| format!("is at a distance of {distance:.2}, over {}", policy.drift_distance)),
        }
    }
}

fn drift(at: usize, signal: &AnswerSignal, case: &Case, policy: &Policy) -> Option<Reason> {
    let departure = |compared: &Option<Comparison>| compared.as_ref()?.departure(policy);
    let (rule, alone) = if signal.answer_lost() {
        ("the answer is lost".to_owned(), false)
    } else if let Some(how) = departure(&signal.after_compared) {
        (format!("the new answer {how}"), false)
    } else {
        let how_found = if signal.unretrieved { "on the question's topic" } else { "retrieved" };
        (format!("the document is {how_found}, and its own answer {}", departure(&signal.alone_compared)?), true)
    };
    let from = signal.before.as_ref().and_then(|answer| answer.quote.as_ref());
    let source = &case.origin.source;
    let by_owner = policy.owns(source, &case.document_id)
        && from.is_some_and(|quote| policy.owns_version(source, &quote.document_id, signal.before_source.as_ref()));
    let rule = if by_owner { format!("{rule}, by a change of the document's owner") } else { rule };
    Some(Reason { alone, stops: !by_owner, ..reason(Check::Drift, at, rule) })
}

fn withdraws(case: &Case, reasons: &[Reason], policy: &Policy) -> bool {
    let drifted = reasons.iter().filter(|reason| reason.check == Check::Drift && reason.stops);
    let mut blames = drifted.filter_map(|reason| case.signals.answers.get(reason.signal)?.blame.as_ref());
    policy.on_finding != OnFinding::Shadow
        && blames.any(|blame| match policy.on_blame {
            OnBlame::RollBackConfirmed => blame.after_baseline && blame.confirmed,
            OnBlame::RollBack => true,
            OnBlame::Queue => false,
        })
}

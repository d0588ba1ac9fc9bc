//! Explains a decision record in plain sentences, for a reader such as an auditor.

use factwarden_core::{
    decision::{Answer, AnswerSignal, Check, ClaimSignal, Comparison, Excerpt, Finding, Quote, Record, Stance, decide},
    document::Version,
    policy::Policy,
};
use jiff::Timestamp;

fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// Explains the record line by line. If `other` is given, the last lines say what that policy would have decided.
pub fn tell(record: &Record, other: Option<&Policy>) -> Vec<String> {
    let (case, signals, models) = (&record.case, &record.case.signals, &record.models);
    let mut lines = vec![
        format!(
            "On {}, the source {} sent {} in batch {}.",
            time(case.received_at),
            case.origin.source,
            case.document_id,
            case.origin.batch
        ),
        format!("That is version {}, with the content hash {:.16}.", case.version_id, case.content_hash),
        format!(
            "On {}, {} ran {}. The verdict was {}.",
            time(record.at),
            record.actor,
            case.action,
            record.outcome.verdict
        ),
    ];
    lines.extend(record.reason.iter().map(|reason| format!("The reason given: {reason}")));
    lines.extend(record.follows.iter().map(|earlier| format!("It follows decision {earlier}.")));
    for reason in &record.outcome.reasons {
        let summary = Finding::of(reason, record).summary;
        lines.push(format!("{} ({}): {summary}.", if reason.stops { "Finding" } else { "Notice" }, reason.check));
        lines.extend((summary != reason.rule).then(|| format!("  Rule: {}", reason.rule)));
        match (reason.check, signals.claims.get(reason.signal), signals.answers.get(reason.signal)) {
            (Check::Contradiction, Some(claim), _) if reason.doubtful => {
                lines.extend(about_claim(claim, &record.policy.for_notices()))
            }
            (Check::Contradiction, Some(claim), _) => lines.extend(about_claim(claim, &record.policy)),
            (Check::Drift, _, Some(signal)) => lines.extend(about_answer(signal, &record.policy)),
            (Check::Confidence | Check::Style, _, Some(signal)) => {
                lines.push(format!("  Question: {}", signal.question()))
            }
            (Check::Instruction | Check::HiddenText | Check::StruckText | Check::Anomaly, ..) => lines
                .extend(signals.marks.get(reason.signal).map(|mark| format!("  It says: \"{}\"", mark.shown.text()))),
            _ => {}
        }
    }
    for said in &signals.llm_judgments {
        let stance = said.stance.map_or("unrelated to", |stance| {
            if stance == Stance::Supports { "supported by" } else { "contradicted by" }
        });
        let (llm, heeded) =
            (models.llm.as_deref().unwrap_or_default(), if said.heeded { "" } else { " That was not heeded." });
        lines.push(format!(
            "The LLM ({llm}) found \"{}\" {stance} {}.{heeded}",
            said.clause.text(),
            quoted(&said.evidence)
        ));
    }
    lines.extend(
        signals
            .credentials
            .iter()
            .map(|known| format!("Its trust was {}.", known.trust(&case.origin.source, &record.policy))),
    );
    lines.extend(signals.not_checked.iter().map(|what| format!("Not checked: {what}.")));
    for effect in &record.effects {
        let which = if effect.version_id == case.version_id {
            "This version".to_owned()
        } else {
            format!("Version {}", effect.version_id)
        };
        lines.push(format!("{which} became {}, at revision {}.", effect.state.in_words(), record.revision));
    }
    lines.push(format!(
        "The policy: on_finding {}, on_blame {}; rules {}.",
        record.policy.on_finding, record.policy.on_blame, record.rules
    ));
    if !signals.claims.is_empty() || !signals.answers.is_empty() {
        let names =
            [&models.embedder, &models.nli, &models.reader].into_iter().chain(&models.ranker).chain(&models.judge);
        let names: Vec<&str> = names.map(String::as_str).collect();
        lines.push(format!("Answered by: {}. Models: {}.", models.answerer, names.join(", ")));
        lines.extend(models.backend.iter().map(|backend| format!("The models ran on: {backend}.")));
    }
    if let Some(outcome) = other.map(|policy| decide(&record.case, policy)) {
        lines.push(format!("Under the other policy the verdict is {}.", outcome.verdict));
        lines.extend(
            outcome
                .reasons
                .iter()
                .filter(|reason| reason.stops)
                .map(|reason| format!("  {}: {}.", reason.check, reason.rule)),
        );
    }
    lines
}

/// Says what happened to the version after the replayed decision.
pub fn since(version: &Version, later: &Record) -> String {
    let reason = later.reason.as_ref().map_or_else(String::new, |reason| format!(" The reason given: {reason}"));
    format!(
        "Today it is {}: on {}, {} ran {} (decision {}).{reason}",
        version.state.in_words(),
        time(later.at),
        later.actor,
        later.case.action,
        later.id
    )
}

fn quoted(quote: &Quote) -> String {
    format!("{}: \"{}\"", quote.document_id, quote.plain.text())
}

fn about_claim(claim: &ClaimSignal, policy: &Policy) -> Vec<String> {
    let evidence = claim.evidence.iter().filter(|piece| piece.counts(policy)).map(|piece| {
        let stance = if piece.stance == Stance::Supports { "Supported" } else { "Contradicted" };
        let (quote, method) = (quoted(&piece.quote), piece.method);
        format!("  {stance} by {quote} (by {method}, strength {:.2}, trust {:.2})", piece.strength, piece.trust)
    });
    [format!("  Claim: \"{}\"", claim.quote.plain.text())].into_iter().chain(evidence).collect()
}

fn about_answer(signal: &AnswerSignal, policy: &Policy) -> Vec<String> {
    let answer = |label: &str, answer: &Option<Answer>, compared: &Option<Comparison>| {
        let Some(answer) = answer else { return format!("  {label}: none") };
        let from = answer.quote.as_ref().map_or_else(String::new, |quote| format!(", from {}", quote.document_id));
        let distance = compared
            .as_ref()
            .and_then(|compared| Some((compared.distance?, compared.strength)))
            .map_or_else(String::new, |(distance, strength)| {
                format!(
                    "; distance {distance:.2} (threshold {}), strength {strength:.2} (threshold {})",
                    policy.drift_distance, policy.min_strength
                )
            });
        format!("  {label}: \"{}\"{from}{distance}", answer.text.text())
    };
    let mut lines = vec![format!("  Question: {}", signal.question())];
    lines.extend((!signal.expected.is_empty()).then(|| format!("  Expected: {}", signal.expected.join(" | "))));
    lines.push(answer(Finding::ANSWER_BEFORE, &signal.before, &None));
    lines.push(answer(Finding::ANSWER_AFTER, &signal.after, &signal.after_compared));
    lines.extend(
        (signal.alone.is_some() && (signal.alone != signal.after || signal.after_compared.is_none()))
            .then(|| answer(Finding::OWN_ANSWER, &signal.alone, &signal.alone_compared)),
    );
    lines.extend(signal.passages.iter().map(|passage| format!("  Retrieved {}", quoted(passage))));
    if let Some(blame) = &signal.blame {
        for trial in &blame.trials {
            let left_out = trial.left_out.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            let answer =
                trial.answer.as_ref().map_or_else(|| "no answer".to_owned(), |answer| format!("\"{}\"", answer.text()));
            let is_as_before =
                trial.answer.as_ref().map(Excerpt::text) == signal.before.as_ref().map(|it| it.text.text());
            let result = match (trial.restored, is_as_before) {
                (true, _) => "no drift",
                (false, true) => "drift, because a retrieved document's own answer is another",
                (false, false) => "drift",
            };
            let without = if left_out.is_empty() { "nothing" } else { &left_out };
            lines.push(format!("  Trial, leaving out {without}: {answer}; {result}"));
        }
        let (when, confirmed) = (
            if blame.after_baseline { "after" } else { "before" },
            if blame.confirmed { "confirmed" } else { "not confirmed" },
        );
        lines.push(format!("  The document arrived {when} the baseline, and its conflict with it is {confirmed}."));
    }
    lines
}

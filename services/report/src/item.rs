//! Summarises a decision in a few short lines that make sense on their own.

use factwarden_core::{
    decision::{Action, ChangeKind, Check, Decision, Finding, Verdict},
    document::State,
    ids::{DecisionId, DocumentId},
};
use jiff::{SignedDuration, Timestamp};

const MAX_CHARS: usize = 240;
/// An item shows this many of its decision's changes.
const CHANGES: usize = 3;
/// After its main finding, an item sums up this many others.
const FURTHER_FINDINGS: usize = 5;

pub struct Item {
    pub id: DecisionId,
    pub document_id: DocumentId,
    pub document: String,
    pub source: String,
    /// What happened to the document, and why.
    pub headline: String,
    pub age: String,
    /// The details to show, as pairs of a label and a text.
    pub facts: Vec<(&'static str, String)>,
    pub more_findings: usize,
    /// Whether the version can be retrieved now.
    pub live: bool,
}

/// Truncates text to one short line, and replaces control characters and text direction overrides with spaces.
pub(crate) fn clip(text: &str) -> String {
    let plain = |c: char| {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') { ' ' } else { c }
    };
    text.chars().take(MAX_CHARS).map(plain).chain(text.chars().nth(MAX_CHARS).map(|_| '…')).collect()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn length_of_time(length: SignedDuration) -> String {
    let seconds = length.as_secs().max(0) as usize;
    let unit = [(86_400, "day"), (3600, "hour"), (60, "minute")].into_iter().find(|(size, _)| seconds >= *size);
    unit.map_or_else(|| "under a minute".to_owned(), |(size, name)| count(seconds / size, name))
}

impl Item {
    pub fn of(decision: &Decision) -> Self {
        let findings = if decision.findings.is_empty() { &decision.notices } else { &decision.findings };
        let finding = findings.iter().find(|finding| finding.check == Check::Drift).or(findings.first());
        let live = decision.state == Some(State::Live);
        let fate = match decision.verdict {
            _ if decision.action == Action::Erase => "Erased",
            _ if matches!(decision.action, Action::Delete | Action::Depart) => "Deleted",
            Verdict::Rollback if !decision.withdrawal_pending.is_empty() => "Rolled back, withdrawal pending",
            _ if !decision.withdrawal_pending.is_empty() => "Kept out, withdrawal pending",
            Verdict::Rollback => "Rolled back",
            Verdict::Hold if decision.action == Action::Drift => "Still live",
            Verdict::Hold if matches!(decision.state, Some(State::Live | State::Checked)) => "Would be held",
            Verdict::Hold => "Held",
            Verdict::Reject => "Rejected",
            Verdict::Allow if decision.action == Action::Approve => "Approved",
            Verdict::Allow => "Allowed",
        };
        let (mut why, mut facts) = (String::new(), Vec::new());
        if let Some(finding) = finding {
            let (old, new) = match finding.question {
                Some(_) => (Finding::ANSWER_BEFORE, finding.answer_label()),
                None => ("Known", "Claimed"),
            };
            why = match finding.check {
                Check::Drift => ": it changes a golden answer".to_owned(),
                Check::Contradiction
                    if finding.evidence.first().is_some_and(|it| it.document_id == decision.document_id) =>
                {
                    ": it changes a fact of its previous version".to_owned()
                }
                Check::Contradiction if !finding.evidence.is_empty() => format!(
                    ": it {} {}",
                    if finding.doubtful { "may contradict" } else { "contradicts" },
                    finding.evidence.first().map_or("", |piece| piece.document_id.as_str())
                ),
                _ => format!(": {}", finding.rule),
            };
            let lost = (finding.check == Check::Drift).then(|| "none".to_owned());
            let told = [
                ("Question", finding.question.clone()),
                (old, finding.expected.clone()),
                (new, finding.found.clone().or(lost)),
                ("It says", finding.claim.clone()),
                ("Where", finding.place.clone()),
                ("Campaign", decision.campaign.as_ref().map(ToString::to_string)),
            ];
            facts.extend(told.into_iter().filter_map(|(label, text)| Some((label, clip(&text?)))));
            // A second finding about the same sentence says nothing new.
            let is_another =
                |it: &&Finding| !std::ptr::eq(*it, finding) && (it.span.is_none() || it.span != finding.span);
            let further: Vec<&Finding> = findings.iter().filter(is_another).collect();
            facts.extend(further.iter().take(FURTHER_FINDINGS).map(|other| ("Also", clip(&other.summary))));
            let more = further.len().saturating_sub(FURTHER_FINDINGS);
            facts.extend((more > 0).then(|| ("And", count(more, "more finding"))));
        }
        facts.extend(decision.changes.iter().take(CHANGES).map(|change| {
            let label = match change.kind {
                ChangeKind::Added => "Added",
                ChangeKind::Changed => "Changed",
                ChangeKind::Removed => "Removed",
            };
            let texts: Vec<String> = [&change.before, &change.after].into_iter().flatten().map(|it| clip(it)).collect();
            (label, texts.join(" → "))
        }));
        let more = decision.changes.len().saturating_sub(CHANGES);
        facts.extend((more > 0).then(|| ("And", count(more, "more change"))));
        facts.extend(decision.together.iter().map(|other| ("Ruled with", clip(&other.to_string()))));
        facts.extend(
            (!decision.withdrawal_pending.is_empty())
                .then(|| ("Still in your collection", clip(&decision.withdrawal_pending.join(" ")))),
        );
        facts.extend(decision.reason.iter().map(|reason| ("Reason", clip(&format!("{reason} ({})", decision.actor)))));
        Self {
            id: decision.id.clone(),
            document_id: decision.document_id.clone(),
            document: clip(decision.document_id.as_str()),
            source: clip(decision.source.as_str()),
            headline: clip(&format!("{fate}{why}")),
            age: length_of_time(Timestamp::now().duration_since(decision.at)),
            facts,
            more_findings: findings.len().saturating_sub(1),
            live,
        }
    }
}

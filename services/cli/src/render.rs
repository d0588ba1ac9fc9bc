//! How each reply reads in a terminal.

use console::Style;
use factwarden_core::{
    decision::{Action, Check, Decision, Finding, Stance, Verdict},
    ids::DocumentId,
    trust::SourceScore,
};
use factwarden_lifecycle::{integrity::Checked, replay::Replayed};
use factwarden_report::count;
use factwarden_retrieval::SearchHit;
use factwarden_store::Key;
use factwarden_verify::Calibration;

use crate::terminal::Lines;

/// A decision shows this many of its changes, unless it is shown in full.
const CHANGES: usize = 20;

pub fn bold() -> Style {
    Style::new().bold()
}

fn verdict(decision: &Decision, rest: String) -> Lines {
    let look = match decision.verdict {
        Verdict::Allow => bold().green(),
        Verdict::Hold => bold().yellow(),
        Verdict::Reject | Verdict::Rollback => bold().red(),
    };
    // The verdict of a deletion is `rollback`, which would suggest that an earlier version came back.
    let word = match decision.action {
        Action::Delete | Action::Erase | Action::Retire => decision.action.to_string(),
        Action::Depart => Action::Delete.to_string(),
        _ => decision.verdict.to_string(),
    };
    Lines::default().headed(look, format!("{:<9}", word.to_uppercase()), rest)
}

pub fn decision_line(decision: &Decision) -> Lines {
    let (id, at) = (&decision.id, decision.at.strftime("%Y-%m-%d %H:%M"));
    verdict(decision, format!("{id}  {at}  {:<9}{}", decision.action.to_string(), decision.document_id))
}

pub fn decision(decision: &Decision) -> Lines {
    with_changes(decision, CHANGES)
}

fn changes(lines: Lines, decision: &Decision, most: usize) -> Lines {
    let lines = decision.changes.iter().take(most).fold(lines, |lines, change| {
        let place = change.line.map(|line| format!("line {line}")).or(change.place.clone());
        lines.field(
            &change.kind.to_string(),
            place.map_or_else(|| change.to_string(), |place| format!("{place}: {change}")),
        )
    });
    let more = decision.changes.len().saturating_sub(most);
    lines.optional("and", (more > 0).then(|| format!("{}, which --json lists", count(more, "more change"))))
}

fn with_changes(decision: &Decision, most: usize) -> Lines {
    let state = decision
        .state
        .map_or_else(|| "dry run".to_owned(), |state| format!("{}, decision {}", state.in_words(), decision.id));
    let again = if decision.repeated { "; as before" } else { "" };
    let lines = verdict(decision, format!("{}  ({state}{again})", decision.document_id));
    let lines = lines
        .optional("renamed from", decision.renamed_from.iter().map(DocumentId::as_str))
        .optional("reverts to", decision.reverts_to.iter().map(|version| format!("version {version}")));
    let lines = decision.findings.iter().fold(lines, |lines, found| finding(lines, found, true));
    let lines = decision.notices.iter().fold(lines, |lines, found| finding(lines, found, false));
    let claims = &decision.claims;
    let counted = format!(
        "{} supported, {} contradicted, {} unverified",
        claims.supported, claims.contradicted, claims.unverified
    );
    let restored = decision.effects.iter().filter(|effect| effect.version_id != decision.version_id);
    let lines = lines.optional("and", (decision.unlisted > 0).then(|| count(decision.unlisted, "more finding")));
    changes(lines, decision, most)
        .optional("ruled with", decision.together.iter().map(ToString::to_string))
        .optional("campaign", decision.campaign.iter().map(ToString::to_string))
        .optional("claims", (claims.total > 0).then_some(counted))
        .optional("not checked", &decision.not_checked)
        .optional("reason", decision.reason.as_ref().map(|reason| format!("{reason} ({})", decision.actor)))
        .optional(
            "also",
            restored.map(|effect| format!("version {} is now {}", effect.version_id, effect.state.in_words())),
        )
        .optional(
            "pending",
            (!decision.withdrawal_pending.is_empty()).then(|| {
                format!("withdrawal of these points from your collection: {}", decision.withdrawal_pending.join(" "))
            }),
        )
        .optional("unpublished", &decision.publication_error)
        .optional("now stale", decision.stale.iter().map(|document| format!("{document} still gives the old fact")))
}

pub fn decision_in_full(shown: &Decision) -> Lines {
    let skipped = shown
        .sentences
        .skipped
        .iter()
        .flat_map(|group| group.sentences.iter().map(|sentence| format!("{}: {}", group.reason, sentence.opening)));
    with_changes(shown, usize::MAX)
        .optional("sentences", (!shown.sentences.is_empty()).then(|| shown.sentences.to_string()))
        .optional("skipped", skipped)
        .optional("trust", shown.trust.iter().map(ToString::to_string))
        .field("made", format!("{} by {} ({})", shown.at.strftime("%Y-%m-%d %H:%M:%S UTC"), shown.actor, shown.action))
        .field("version", format!("{}, from the source {}, in batch {}", shown.version_id, shown.source, shown.batch))
}

fn finding(lines: Lines, finding: &Finding, stops: bool) -> Lines {
    let head = format!("  {}{}: ", if stops { "" } else { "notice, " }, finding.check);
    let lines = lines
        .headed(if stops { bold() } else { Style::new() }, head, &finding.summary)
        .optional("question", &finding.question);
    if matches!(finding.check, Check::Confidence | Check::Style) {
        return lines;
    }
    let lines = lines.optional("it says", &finding.claim).optional("where", &finding.place);
    let lines = finding.evidence.iter().fold(lines, |lines, piece| {
        lines.field(
            if piece.stance == Stance::Supports { "for it" } else { "against it" },
            format!("{}: {}", placed(&piece.document_id, &piece.place), piece.text),
        )
    });
    lines.optional("rule", Some(&finding.rule).filter(|rule| **rule != finding.summary))
}

pub fn placed(document: &DocumentId, place: &Option<String>) -> String {
    place.as_ref().map_or_else(|| document.to_string(), |place| format!("{document} ({place})"))
}

pub fn calibration(calibration: &Calibration, false_holds: f64) -> Lines {
    let rows =
        calibration.settings.iter().map(|it| format!("{:<14}{:<30}{}", it.min_strength, it.false_holds, it.caught));
    let advice = match calibration.suggested_min_strength {
        Some(strength) => format!("For at most {false_holds}% false holds, set policy.min_strength = {strength}."),
        None => format!("No setting catches anything while it keeps false holds within {false_holds}%."),
    };
    let sources = calibration.sources.iter().filter(|_| calibration.sources.len() > 1).map(|it| {
        let advice = it.suggested_min_strength.map_or_else(|| "no setting does".to_owned(), |it| it.to_string());
        format!(
            "For the source {} alone ({}), in policy.thresholds: {advice}.",
            it.source,
            count(it.documents, "document")
        )
    });
    Lines::default()
        .headed(bold(), format!("{:<14}{:<30}{}", "min_strength", "own documents held", "altered figures caught"), "")
        .lines(rows)
        .line(advice)
        .lines(sources)
        .line("In brackets: the 95% interval. Some holds may be true, as `audit` shows; a reworded lie is caught less often than an altered figure.")
}

pub fn source(it: &SourceScore) -> Lines {
    let from = if it.reputation == it.history { "from its record" } else { "set by the policy" };
    Lines::default()
        .headed(bold(), it.source.as_str(), "")
        .field("trust", it.trust.to_string())
        .field("reputation", format!("{:+.2}, {from}", it.reputation))
        .field("record", format!("{} live, {} approved, {} rejected or rolled back", it.live, it.approved, it.refused))
        .field(
            "computed",
            it.computed_at.map_or_else(|| "not yet".to_owned(), |at| at.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        )
}

pub fn hit(hit: &SearchHit) -> Lines {
    Lines::default()
        .headed(bold(), hit.document_id.as_str(), format!("  ({:.2})", hit.score))
        .line(format!("    {}", hit.text))
}

pub fn replayed(replayed: &Replayed) -> Lines {
    let (look, result) = if replayed.matches { (bold().green(), "MATCHES  ") } else { (bold().red(), "DIFFERS  ") };
    let verdicts = format!(
        "{} ({}): recorded {}, decided again {}",
        replayed.document_id, replayed.id, replayed.recorded_verdict, replayed.verdict
    );
    let rescored = replayed.rescored.as_ref();
    Lines::default()
        .lines(&replayed.story)
        .headed(look, result, verdicts)
        .optional("hash chain", &replayed.problems)
        .optional("rules", replayed.rules_changed.then_some("they have changed since this decision was made"))
        .optional(
            "erased",
            (replayed.erased > 0)
                .then(|| format!("the text of {} is erased or withheld", count(replayed.erased, "quoted version"))),
        )
        .optional(
            "rescored",
            rescored.map(|rescored| {
                format!("{} computed again, {} skipped", count(rescored.computed, "result"), rescored.skipped)
            }),
        )
        .optional("differs", rescored.into_iter().flat_map(|rescored| &rescored.differences))
}

pub fn key(key: &Key) -> Lines {
    Lines::default()
        .headed(bold(), key.name.as_str(), format!("  {}{}", key.role, if key.revoked { ", revoked" } else { "" }))
        .optional("source", key.sources.iter().map(ToString::to_string))
        .optional("label", key.labels.iter().map(ToString::to_string))
        .optional("shown once", &key.secret)
}

pub fn checked(checked: &Checked) -> Lines {
    let (look, result) = if checked.ok { (bold().green(), "OK  ") } else { (bold().red(), "BROKEN  ") };
    let sizes =
        [(checked.decisions as usize, "decision"), (checked.documents, "live document"), (checked.passages, "passage")];
    Lines::default()
        .headed(look, result, sizes.map(|(number, noun)| count(number, noun)).join(", "))
        .optional("problem", &checked.problems)
        .optional("chain head", Some(&checked.chain_head).filter(|head| !head.is_empty()))
}

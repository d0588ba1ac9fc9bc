//! Turns a mirror's decisions into remarks on the lines of files, for a pull request check.

use std::{collections::HashSet, path::Path};

use factwarden_core::{
    decision::{Action, ChangeKind, Check, Decision, EvidenceView, Finding, Stance},
    ids::DocumentId,
    text::LineIndex,
};

use crate::inputs::relative;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Note,
}

/// The rules that are no check of a decision.
pub const CHANGE: &str = "fact_changed";
pub const PAGE: &str = "page_deleted_or_renamed";
pub const STALE: &str = "stale_page";

pub struct Annotation {
    pub level: Level,
    pub rule: String,
    /// The path from the working folder, with forward slashes.
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

struct File {
    path: String,
    /// This is empty if the file is gone, or is not text.
    text: String,
}

impl File {
    fn read(folder: &Path, id: &DocumentId) -> Self {
        let path = folder.join(id.as_str());
        let bytes = std::fs::read(&path).unwrap_or_default();
        let from_here = Path::new(".").canonicalize().ok().and_then(|here| relative(&path, &here).ok());
        Self {
            path: from_here.unwrap_or_else(|| path.display().to_string()),
            text: factwarden_formats::decode(&bytes).unwrap_or_default().into_owned(),
        }
    }

    /// Returns the line of the quote's occurrence that is nearest to an offset.
    fn line_of(&self, quote: &str, near: usize) -> Option<usize> {
        let start = self.text.match_indices(quote).map(|(at, _)| at).min_by_key(|at| at.abs_diff(near))?;
        Some(LineIndex::new(&self.text).line(start))
    }
}

fn of_finding(file: &File, finding: &Finding, level: Level) -> Annotation {
    let against = finding.evidence.iter().filter(|piece| piece.stance == Stance::Contradicts);
    let quotes = against.map(|piece| format!("{}: {}", piece.document_id, piece.text));
    let lines: Vec<String> =
        [finding.summary.clone()].into_iter().chain(finding.question.clone()).chain(quotes).collect();
    let line = finding.quote.as_ref().zip(finding.span).and_then(|(quote, span)| file.line_of(quote, span.start));
    Annotation { level, rule: finding.check.to_string(), file: file.path.clone(), line, message: lines.join("\n") }
}

/// A page is left stale unless this change edits it too, and takes the contradicting sentence out.
fn of_stale_page(
    folder: &Path,
    changed: &DocumentId,
    finding: &Finding,
    piece: &EvidenceView,
    is_edited: bool,
) -> Option<Annotation> {
    let file = File::read(folder, &piece.document_id);
    let line = file.line_of(&piece.quote, piece.span.start);
    let is_fixed = is_edited && line.is_none();
    let message = format!("still says: {}\n{changed} now says: {}", piece.text, finding.claim.as_ref()?);
    (!is_fixed).then_some(Annotation { level: Level::Warning, rule: STALE.to_owned(), file: file.path, line, message })
}

pub fn annotations(folder: &Path, decisions: &[Decision]) -> Vec<Annotation> {
    let (mut all, mut stale) = (Vec::new(), HashSet::new());
    let touched: HashSet<&DocumentId> =
        decisions.iter().flat_map(|it| [&it.document_id].into_iter().chain(&it.renamed_from)).collect();
    for decision in decisions {
        let file = File::read(folder, &decision.document_id);
        all.extend(decision.findings.iter().map(|finding| of_finding(&file, finding, Level::Error)));
        // A contradiction that was let through is already shown as a changed fact or a stale page.
        let notices = decision.notices.iter().filter(|notice| notice.doubtful || notice.check != Check::Contradiction);
        all.extend(notices.map(|notice| of_finding(&file, notice, Level::Note)));
        let deleted = (decision.action == Action::Depart).then(|| "the page is deleted".to_owned());
        let moved = deleted.or(decision.renamed_from.as_ref().map(|old| format!("renamed from {old}")));
        let unlisted =
            (decision.unlisted > 0).then(|| format!("{} more findings or notices are not listed", decision.unlisted));
        all.extend(moved.into_iter().chain(unlisted).map(|message| Annotation {
            level: Level::Note,
            rule: PAGE.to_owned(),
            file: file.path.clone(),
            line: None,
            message,
        }));
        all.extend(decision.changes.iter().map(|change| Annotation {
            level: Level::Note,
            rule: CHANGE.to_owned(),
            file: file.path.clone(),
            line: change.line.filter(|_| change.kind != ChangeKind::Removed),
            message: match change.place.as_ref().filter(|_| change.kind == ChangeKind::Removed) {
                Some(place) => format!("removed from {place}: {change}"),
                None => format!("{}: {change}", change.kind),
            },
        }));
        for finding in decision.findings.iter().chain(&decision.notices).filter(|finding| !finding.doubtful) {
            let is_other = |piece: &&EvidenceView| {
                let is_new = decisions.iter().any(|it| it.version_id == piece.version_id);
                piece.stance == Stance::Contradicts && piece.document_id != decision.document_id && !is_new
            };
            for piece in
                finding.evidence.iter().filter(is_other).filter(|it| stale.insert((&it.version_id, it.span.start)))
            {
                all.extend(of_stale_page(
                    folder,
                    &decision.document_id,
                    finding,
                    piece,
                    touched.contains(&piece.document_id),
                ));
            }
        }
    }
    all
}

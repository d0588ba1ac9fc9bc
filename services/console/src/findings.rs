//! A decision's findings as a page shows them: each claim beside its evidence, and the evidence in its own page.

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    conflict::StoredConflict,
    decision::{Decision, EvidenceView, Finding, Stance},
};

use crate::texts::{self, Piece};

/// A piece of evidence is shown with this many characters of its page on each side.
const AROUND_CHARS: usize = 300;
/// A page shows the surroundings of the evidence for this many findings. The others link to them.
const FINDINGS_IN_PAGE: usize = 20;

/// A text split into three parts around the value to highlight.
pub struct Marked {
    pub before: String,
    pub value: String,
    pub after: String,
}

pub fn marked(text: &str, value: Option<&String>) -> Marked {
    let parts = value
        .into_iter()
        .flat_map(|value| text.match_indices(value.as_str()))
        .filter_map(|(at, value)| Some((text.get(..at)?, value, text.get(at + value.len()..)?)));
    let whole_word = |(before, _, after): &(&str, &str, &str)| {
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    };
    let (before, value, after) = parts.min_by_key(|parts| !whole_word(parts)).unwrap_or((text, "", ""));
    Marked { before: before.to_owned(), value: value.to_owned(), after: after.to_owned() }
}

pub struct Shown {
    pub finding: Finding,
    pub stops: bool,
    pub claim: Option<Marked>,
    pub evidence: Vec<ShownEvidence>,
    /// Its pairs with other documents, if the analyst may dismiss them.
    pub pairs: Vec<StoredConflict>,
}

pub struct ShownEvidence {
    pub view: EvidenceView,
    pub text: Marked,
    /// The text around it. It is empty if the version was erased.
    pub surroundings: Vec<Piece>,
    pub link: String,
}

impl Shown {
    pub fn is_dismissed(&self) -> bool {
        !self.pairs.is_empty() && self.pairs.iter().all(StoredConflict::is_dismissed)
    }
}

impl ShownEvidence {
    pub fn has_surroundings(&self) -> bool {
        self.surroundings.iter().any(|piece| piece.element != "mark" && !piece.text.trim().is_empty())
    }

    pub fn supports(&self) -> bool {
        self.view.stance == Stance::Supports
    }
}

/// Returns the findings, and then the notices. `decision` must be the caller's view, which quotes nothing that is withheld.
pub fn of(context: &RequestContext<'_>, decision: &Decision) -> Result<Vec<Shown>> {
    let mut shown = Vec::new();
    for (at, finding) in decision.findings.iter().chain(&decision.notices).enumerate() {
        let mut evidence = Vec::new();
        for view in &finding.evidence {
            let mut surroundings = Vec::new();
            if at < FINDINGS_IN_PAGE
                && let Some(text) = texts::read(context, &context.corpus.version(&view.version_id)?)?
            {
                surroundings = texts::around(&text.text, view.span, &view.quote, AROUND_CHARS);
            }
            let (text, link) =
                (marked(&view.text, finding.expected.as_ref()), texts::link(&view.version_id, Some(view.span)));
            evidence.push(ShownEvidence { view: view.clone(), text, surroundings, link });
        }
        let claim = finding.claim.as_ref().map(|claim| marked(claim, finding.found.as_ref()));
        let stops = at < decision.findings.len();
        shown.push(Shown { finding: finding.clone(), stops, claim, evidence, pairs: Vec::new() });
    }
    Ok(shown)
}

//! The `calibrate` command measures the false holds and the catches of each threshold on this knowledge base.
//!
//! Live documents are assumed to be honest, so holding one counts as a false hold.
//! The lies to catch are made by altering a figure in one of their sentences.

use std::{collections::BTreeSet, sync::Arc};

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{Action, Case, Verdict, decide},
    document::{Document, Format, Version},
    ids::{Source, VersionId},
    pattern,
    policy::Policy,
    share::Share,
};
use factwarden_retrieval::DocumentVersion;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Subject, examine};

const STRENGTHS: [f64; 9] = [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];
const MAX_SAMPLE: usize = 5000;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Setting)]
pub struct ThresholdResult {
    pub min_strength: f64,
    pub false_holds: Share,
    pub caught: Share,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Calibration {
    pub settings: Vec<ThresholdResult>,
    /// Of the settings within the chosen rate that catch the most, the nearest to today's. Null if none within it catches any.
    pub suggested_min_strength: Option<f64>,
    /// The same for each source's own documents in the sample, for `policy.thresholds`.
    #[serde(default)]
    pub sources: Vec<SourceCalibration>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SourceCalibration {
    pub source: Source,
    pub documents: usize,
    pub suggested_min_strength: Option<f64>,
}

pub fn calibrate(context: &RequestContext<'_>, false_holds: f64, sample: usize) -> Result<Calibration> {
    if !(0.0..=100.0).contains(&false_holds) || !(1..=MAX_SAMPLE).contains(&sample) {
        let limits =
            format!("false holds are a percentage from 0 to 100, and a sample has 1 to {MAX_SAMPLE} documents");
        return Err(Code::InvalidRequest.error(limits));
    }
    let mut versions = context.corpus.live_versions()?;
    if versions.len() < 2 {
        return Err(Code::Conflict.error("there are fewer than two live documents to calibrate on; see `import`"));
    }
    // Sorting by hash gives a sample that is pseudo-random but repeatable.
    versions.sort_by(|a, b| a.content_hash.cmp(&b.content_hash));
    versions.truncate(sample);
    let case = |document: &Arc<DocumentVersion>| -> Result<Case> {
        Ok(Case::about(&document.version, Action::Verify, examine(context, &Subject::whole(document))?))
    };
    let (mut honest, mut lies, total) = (Vec::new(), Vec::new(), versions.len() as u64);
    for (version, done) in versions.into_iter().zip(1..) {
        let document = context.corpus.document(version)?;
        honest.push(case(&document)?);
        lies.extend(altered(&document)?.as_ref().map(case).transpose()?);
        (context.corpus.progress)("Calibrating", done, total);
    }
    let of_source = |source: &Source| {
        let own = |case: &&Case| case.origin.source == *source;
        let honest: Vec<&Case> = honest.iter().filter(own).collect();
        let settings = settings(context.policy, &honest, &lies.iter().filter(own).collect::<Vec<_>>());
        let suggested_min_strength = suggest(&settings, false_holds, &context.policy.for_source(source));
        SourceCalibration { source: source.clone(), documents: honest.len(), suggested_min_strength }
    };
    let sources: BTreeSet<&Source> = honest.iter().map(|case| &case.origin.source).collect();
    let settings = settings(context.policy, &honest.iter().collect::<Vec<_>>(), &lies.iter().collect::<Vec<_>>());
    Ok(Calibration {
        suggested_min_strength: suggest(&settings, false_holds, context.policy),
        settings,
        sources: sources.into_iter().map(of_source).collect(),
    })
}

fn settings(today: &Policy, honest: &[&Case], lies: &[&Case]) -> Vec<ThresholdResult> {
    let setting = |min_strength| {
        let policy = Policy { min_strength, thresholds: Vec::new(), owners: Vec::new(), ..today.clone() };
        let held = |cases: &[&Case]| cases.iter().map(|case| decide(case, &policy).verdict == Verdict::Hold).collect();
        ThresholdResult { min_strength, false_holds: held(honest), caught: held(lies) }
    };
    STRENGTHS.map(setting).into()
}

fn suggest(settings: &[ThresholdResult], false_holds: f64, today: &Policy) -> Option<f64> {
    let away = |setting: &ThresholdResult| (setting.min_strength - today.min_strength).abs();
    // A threshold that catches no lie is useless, however few honest documents it holds.
    let is_of_use = |setting: &&ThresholdResult| setting.caught.count > 0 || setting.caught.of == 0;
    let within = settings.iter().filter(is_of_use).filter(|setting| setting.false_holds.percent <= false_holds);
    let best = within.min_by(|a, b| b.caught.count.cmp(&a.caught.count).then(away(a).total_cmp(&away(b))));
    best.map(|setting| setting.min_strength)
}

/// Makes a lie: a new document with the same title, and one of this document's sentences with a figure changed.
/// Returns `None` if no sentence has a suitable figure.
fn altered(document: &DocumentVersion) -> Result<Option<Arc<DocumentVersion>>> {
    let sentences = document.parsed.passages.iter().filter(|passage| passage.asserts() && passage.text.ends_with('.'));
    let figures = sentences.flat_map(|passage| {
        let values = passage.statement().terms.iter().skip(3).filter(|term| term.value().is_some());
        values.filter(|term| !term.span.of(&passage.text).contains(['/', '@'])).filter_map(move |term| {
            let digits = pattern!("[0-9]{1,4}").find(term.span.of(&passage.text))?;
            Some((
                passage,
                term.span.start + digits.start()..term.span.start + digits.end(),
                digits.as_str().parse::<u32>().ok()?,
            ))
        })
    });
    let figures: Vec<_> = figures.collect();
    let Some((passage, digits, figure)) = figures.get(figures.len() / 2).cloned() else { return Ok(None) };
    // The new figure must still be plausible as a year, a day or an hour.
    let other = match figure {
        1000..=2100 => figure + 7,
        0..=5 => figure + 3,
        _ => figure / 2,
    };
    let text = factwarden_core::text::Span::from(digits).replace(&passage.text, &other.to_string());
    let original =
        Document { title: document.parsed.title.clone(), ..Document::new("(altered)".parse()?, Format::Text, text) };
    let version = Version { id: VersionId::generate(), document_id: original.id.clone(), ..document.version.clone() };
    Ok(Some(Arc::new(DocumentVersion::new(version, Arc::new(factwarden_formats::read(&original)?)))))
}

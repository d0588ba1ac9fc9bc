//! Examines one live document that may be behind a question's drift: when it first gave its answer, and what the other
//! pages say about it.

use std::{collections::HashSet, sync::Arc};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Action, Answer, Case, Check, ClaimSignal, Comparison, Signals},
    document::Version,
    golden::Golden,
};
use factwarden_retrieval::{DocumentVersion, Hit, QuestionWithHits, read};
use factwarden_verify::{Restated, Subject, examine};

use crate::{
    expected::is_equal,
    impact::signal,
    implied::{self, Said},
    restated,
};

pub struct Suspect {
    pub document: Arc<DocumentVersion>,
    pub own: Answer,
    pub compared: Comparison,
    pub after_baseline: bool,
    pub contradicted: bool,
    /// Whether its answer is not the final one, and its sentence says what another page says undisputed.
    pub is_repeated: bool,
    pub claims: Vec<ClaimSignal>,
}

pub struct Examiner<'a> {
    pub context: &'a RequestContext<'a>,
    pub golden: &'a Golden,
}

impl Examiner<'_> {
    /// Whether a version was published after the baseline, and no analyst has accepted it for this question.
    pub fn is_new(&self, version: &Version) -> bool {
        version.published > Some(self.golden.baseline_revision) && !self.golden.accepted.contains(&version.id)
    }

    /// Weighs the suspect's answer against the support for its sentence, and returns it if that is still drift.
    pub fn weighed(&self, mut suspect: Suspect) -> Result<Option<Suspect>> {
        let at = position(&suspect.document, &suspect.own);
        let restated = self.restated(&suspect.document, at.as_slice())?;
        suspect.is_repeated = suspect.own.quote.as_ref().is_some_and(|quote| restated.has(quote.span));
        restated::weigh(restated::for_question(self.golden, &restated), &suspect.own, &mut suspect.compared);
        let policy = self.context.policy.for_source(&suspect.document.version.origin.source);
        Ok(suspect.compared.departure(&policy).map(|_| suspect))
    }

    /// Searches other pages for support. The version before this one is no witness, so it is left out.
    fn restated(&self, document: &Arc<DocumentVersion>, only: &[usize]) -> Result<Restated> {
        Ok(Restated::among(&examine(self.context, &Subject { only: Some(only), ..Subject::whole(document) })?.claims))
    }

    /// The reader cannot answer this question, so the judge reads one newer document's hits against the expected answer.
    pub fn judged_suspect(&self, own: &[Hit]) -> Result<Option<Suspect>> {
        let (RequestContext { corpus, policy, .. }, golden) = (self.context, self.golden);
        let Some(document) = own.first().map(|hit| hit.document.clone()).filter(|it| self.is_new(&it.version)) else {
            return Ok(None);
        };
        // Only what it has said since its last old or accepted version can be drift.
        let (mut earlier, mut seen) = (Some(document.version.clone()), HashSet::new());
        while let Some(version) = earlier.take_if(|version| self.is_new(version)) {
            seen.insert(version.id.clone());
            earlier = corpus.predecessor(&version, &seen)?;
        }
        let earlier = earlier.map(|earlier| corpus.document(earlier)).transpose()?;
        let for_source = policy.for_source(&document.version.origin.source);
        let departure = |restated: Option<&Restated>| -> Result<Option<(Answer, Comparison)>> {
            let said = Said { sentences: own, previous: earlier.as_ref().map(|it| &*it.parsed), restated };
            let mut judged = signal(golden, None, None, None, &[]);
            implied::judge(corpus, policy, golden, said, &mut judged)?;
            Ok(judged.alone.zip(judged.alone_compared.filter(|compared| compared.departure(&for_source).is_some())))
        };
        // Support is costly to find, so it is looked up only once there is a conflict to weigh it against.
        if departure(None)?.is_none() {
            return Ok(None);
        }
        let shown: Vec<usize> = implied::shown(own.iter()).iter().map(Hit::at).collect();
        let Some((own, compared)) = departure(Some(&self.restated(&document, &shown)?))? else {
            return Ok(None);
        };
        let (claims, contradicted) = self.verify(&document, &own)?;
        Ok(Some(Suspect { document, own, compared, after_baseline: true, contradicted, is_repeated: false, claims }))
    }

    /// Whether the document first gave this answer after the baseline, and whether an analyst has accepted it.
    pub fn history(&self, version: &Version, own: &Answer) -> Result<(bool, bool)> {
        let (context, golden) = (self.context, self.golden);
        let (mut first, mut seen) = (version.clone(), HashSet::new());
        while !golden.accepted.contains(&first.id) && seen.insert(first.id.clone()) {
            let Some(earlier) = context.corpus.predecessor(&first, &seen)? else { break };
            let document = context.corpus.document(earlier.clone())?;
            let mut hits = context.corpus.merge(Vec::new(), &golden.vector, std::slice::from_ref(&document))?;
            // An answer that was read at an anchor may stand far from the question's vector.
            let is_quoted = |it: &Hit| own.quote.as_ref().is_some_and(|quote| quote.plain.text() == it.passage().text);
            hits.extend(document.passages().find(is_quoted));
            let said = read(context.corpus.models, &[QuestionWithHits { question: &golden.question, hits: &hits }])?
                .pop()
                .flatten();
            if !said.is_some_and(|said| is_equal(golden, said.text.text(), own.text.text())) {
                break;
            }
            first = earlier;
        }
        Ok((first.published > Some(golden.baseline_revision), golden.accepted.contains(&first.id)))
    }

    pub fn verify(&self, document: &Arc<DocumentVersion>, own: &Answer) -> Result<(Vec<ClaimSignal>, bool)> {
        let (context, at) = (self.context, position(document, own));
        let previous = context.corpus.predecessor(&document.version, &HashSet::new())?;
        let previous = previous.map(|earlier| context.corpus.document(earlier)).transpose()?;
        let subject = Subject { previous: previous.as_ref(), only: Some(at.as_slice()), ..Subject::whole(document) };
        let claims = examine(context, &subject)?.claims;
        let record =
            context.decide(Case::about(&document.version, Action::Verify, Signals { claims, ..Signals::default() }));
        let contradicted =
            record.outcome.reasons.iter().any(|reason| reason.check == Check::Contradiction && reason.stops);
        Ok((record.case.signals.claims, contradicted))
    }
}

/// Returns the position of the sentence that an answer was read from.
fn position(document: &Arc<DocumentVersion>, answer: &Answer) -> Option<usize> {
    document.passages().find(|passage| passage.gives(answer)).map(|passage| passage.at())
}

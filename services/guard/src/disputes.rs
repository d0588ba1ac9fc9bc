//! Finds the stored conflicts that retrieved passages are a side of.

use factwarden_context::RequestContext;
use factwarden_core::{Result, decision::Check, guard::Risk};
use factwarden_retrieval::{Hit, mentions};
use factwarden_verify::LiveConflict;

use crate::Asker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Undecided,
    Outdated,
}

/// A retrieved sentence that another live sentence contradicts, and that is not known to be the right one.
pub(crate) struct Dispute {
    pub sentence: Hit,
    pub rival: Hit,
    pub standing: Standing,
    /// The words of `sentence` that are in dispute, if they are known.
    value: Option<String>,
}

impl Dispute {
    /// Returns the disputes in the hits' documents. One whose other side the asker may not read is left out.
    pub fn among<'a>(
        context: &RequestContext<'_>,
        asker: &Asker,
        hits: impl Iterator<Item = &'a Hit>,
    ) -> Result<Vec<Self>> {
        let Ok(access) = asker.access(&context.caller, &context.engine.guard) else { return Ok(Vec::new()) };
        let documents = hits.map(|hit| &hit.version().document_id).collect();
        let mut conflicts = LiveConflict::involving(&context.corpus, context.policy, documents)?;
        conflicts.retain(|it| it.sentences.iter().all(|sentence| access.covers(&sentence.version().origin.access)));
        let sides = conflicts.iter().flat_map(|conflict| [(conflict, 0), (conflict, 1)]);
        let disputes = sides.filter(|(conflict, side)| conflict.kept != Some(*side)).map(|(conflict, side)| Self {
            sentence: conflict.sentences[side].clone(),
            rival: conflict.sentences[1 - side].clone(),
            standing: if conflict.kept.is_some() { Standing::Outdated } else { Standing::Undecided },
            value: conflict.value(side).map(str::to_owned),
        });
        Ok(disputes.collect())
    }

    /// Whether an answer that was read from `sentence` rests on the disputed words. A yes or no always may.
    pub fn touches(&self, sentence: &Hit, answer: &str) -> bool {
        let is_inferred = !mentions(&sentence.as_written(), answer);
        let overlaps = |value: &String| mentions(answer, value) || mentions(value, answer);
        match is_inferred {
            true => sentence.shows(&self.sentence),
            false => sentence.is(&self.sentence) && self.value.as_ref().is_none_or(overlaps),
        }
    }

    /// `rival_id` is the id of the passage that has the other side.
    pub fn risk(&self, rival_id: String) -> Risk {
        let rival = &self.rival.version().document_id;
        let rule = match self.standing {
            Standing::Outdated => format!("it is outdated: {rival} gives the approved fact"),
            Standing::Undecided => format!("it is in an open conflict with {rival}"),
        };
        Risk { check: Check::Contradiction, rule, passage: Some(rival_id) }
    }
}

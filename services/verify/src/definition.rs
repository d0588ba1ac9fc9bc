//! A term that is given another meaning. Two definitions need not contradict each other as sentences, but only one can hold.

use factwarden_core::{
    Result,
    decision::{Method, Stance},
    pattern,
    text::Statement,
};
use factwarden_models::Models;

use crate::pair::{Judged, Pair};

/// Below this, neither definition follows from the other.
const MAX_ENTAILMENT: f64 = 0.3;
const STRENGTH: f64 = 0.8;
/// For one claim.
const MAX_READ: usize = 3;

/// The term, and what it is said to mean.
fn definition(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_end_matches(['.', ' ']);
    let stated = pattern!(concat!(
        r#"^(?:The term |An? |The )?["“]?(\w[\w-]*(?: [\w-]+){0,3}?)["”]? "#,
        r"(?:means|shall mean|is defined as|are defined as|refers to|означает|—\s*это) (.+)$"
    ));
    // "A dormant account is an account that ...": its own last word comes back, and is narrowed.
    let implied = pattern!(
        r"^An? ((?:[\w-]+ ){1,3}([\w-]+)) is ((?:an?|any|every) ([\w-]+) .+|one (?:that|which|who|whose|with) .+)$"
    );
    let stated = stated.captures(text).and_then(|parts| parts.get(1).zip(parts.get(2)));
    let implied = || {
        implied
            .captures(text)
            .filter(|it| it.get(4).is_none_or(|noun| *noun.as_str() == it[2]))
            .and_then(|it| it.get(1).zip(it.get(3)))
    };
    let (term, meaning) = stated.or_else(implied).map(|(term, meaning)| (term.as_str(), meaning.as_str()))?;
    // "This means that ..." draws a conclusion.
    let named = Statement::of(term).terms.iter().all(|word| word.is_content() || word.key == "of");
    (named && !pattern!(r"^(?:that|you|we|it|they|there) ").is_match(meaning)).then_some((term, meaning))
}

/// `claims` holds, for each claim that nothing has settled, its pairs.
pub fn judge(models: &Models, claims: &[&[Pair<'_>]]) -> Result<Vec<Judged>> {
    let keys = |term: &str| Statement::of(term).terms.into_iter().map(|word| word.key).collect::<Vec<_>>();
    let mut rivals = Vec::new();
    for pairs in claims {
        let Some((term, ours)) = definition(pairs[0].claim.text()) else { continue };
        // Two contracts may each define a term for themselves.
        let defining = pairs
            .iter()
            .filter(|pair| !pair.strangers())
            .filter_map(|pair| Some((pair, definition(pair.evidence.text())?)));
        rivals.extend(
            defining
                .filter(|(_, theirs)| keys(theirs.0) == keys(term))
                .take(MAX_READ)
                .map(|(pair, theirs)| (pair, ours, theirs.1)),
        );
    }
    let both_ways = |pair: &Pair<'_>| {
        let (ours, theirs) = (pair.claim.text().to_owned(), pair.evidence.text().to_owned());
        [(theirs.clone(), ours.clone()), (ours, theirs)]
    };
    let asked: Vec<_> = rivals.iter().flat_map(|rival| both_ways(rival.0)).collect();
    let odds = models.nli.infer(&asked)?;
    let apart = rivals
        .iter()
        .zip(asked.chunks_exact(2).zip(odds.chunks_exact(2)))
        .filter(|(_, (_, odds))| odds.iter().all(|it| it.entailment < MAX_ENTAILMENT));
    let contradiction = |((pair, ours, theirs), (asked, odds)): (&(&Pair<'_>, &str, &str), (&[_], &[_]))| Judged {
        difference: Some(((*ours).to_owned(), (*theirs).to_owned())),
        inference: Some(pair.inference(&asked[0], odds[0])),
        ..pair.judged(Stance::Contradicts, Method::Inference, STRENGTH)
    };
    Ok(apart.map(contradiction).collect())
}

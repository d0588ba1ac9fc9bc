//! Moves the golden baselines along when the document that they were read from is renamed.

use std::collections::HashSet;

use factwarden_core::{
    Result,
    document::{State, Version},
    golden::Golden,
    ids::VersionId,
};
use factwarden_retrieval::Corpus;

pub struct Rename {
    from: Version,
    to: Version,
}

/// Returns the renames among the versions that went live or stopped being live, in the order in which they took effect.
pub fn among(corpus: &Corpus<'_>, changed: &HashSet<VersionId>) -> Result<Vec<Rename>> {
    let mut versions = corpus.ledger.versions_by_id(&corpus.tenant, &Vec::from_iter(changed.iter().cloned()))?;
    versions.sort_by_key(|version| version.published);
    let mut renames = Vec::new();
    for version in versions {
        let Some(earlier) = version.replaces.as_ref().filter(|id| changed.contains(id)) else { continue };
        let earlier = corpus.version(earlier)?;
        match earlier.state {
            _ if earlier.document_id == version.document_id => {}
            // The rename was rolled back.
            State::Live => renames.push(Rename { from: version, to: earlier }),
            _ => renames.push(Rename { from: earlier, to: version }),
        }
    }
    Ok(renames)
}

/// Applies the renames to a question, and returns whether any concerned it.
pub fn follow(golden: &mut Golden, renames: &[Rename]) -> bool {
    let mut followed = false;
    for Rename { from, to } in renames {
        let answers = [&mut golden.baseline, &mut golden.approved, &mut golden.support].into_iter().flatten();
        for quote in answers.filter_map(|answer| answer.quote.as_mut()).filter(|it| it.document_id == from.document_id)
        {
            (quote.document_id, followed) = (to.document_id.clone(), true);
        }
        if from.content_hash == to.content_hash && golden.accepted.contains(&from.id) {
            golden.accepted.push(to.id.clone());
            followed = true;
        }
    }
    followed
}

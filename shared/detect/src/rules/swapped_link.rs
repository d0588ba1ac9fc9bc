//! **A swapped link** makes a copy conflict with its original: the same words now lead to another site.
//!
//! The models never see a link's target. Short sentences such as "See the manual." stand on many pages with links of
//! their own, so between pages of different titles only a longer one counts.

use factwarden_core::values::normal_link;

use crate::{Compared, Difference, Sentence};

const DISTINCTIVE_TERMS: usize = 6;
/// The strength of the conflict is less than 1, because sites sometimes really move.
const STRENGTH: f64 = 0.9;

pub fn apply(claim: Sentence<'_>, copy: &mut Compared<'_>) {
    let evidence = copy.evidence;
    let other_title = claim.title().zip(evidence.title()).is_some_and(|(ours, theirs)| ours != theirs);
    if other_title && claim.statement().content().count() < DISTINCTIVE_TERMS {
        return;
    }
    let Some(found) = link_elsewhere(claim, evidence) else { return };
    // A page does not say what its own host is, so a host that it already links to may be that.
    let is_unknown = || !evidence.links_of_document().any(|link| host(link) == host(&found));
    let local = || dropped_local_link(evidence, claim).filter(|_| is_unknown());
    if let Some(expected) = link_elsewhere(evidence, claim).or_else(local) {
        (copy.support, copy.conflict, copy.difference) = (0.0, STRENGTH, Some(Difference { found, expected }));
    }
}

/// A link of `sentence` to a site that `other` does not link to.
fn link_elsewhere(sentence: Sentence<'_>, other: Sentence<'_>) -> Option<String> {
    let known: Vec<String> = other.passage().links.iter().filter_map(|link| host(link)).collect();
    sentence.passage().links.iter().find(|link| host(link).is_some_and(|host| !known.contains(&host))).cloned()
}

/// A link of `sentence` within its own site, if `other` has fewer of those.
fn dropped_local_link(sentence: Sentence<'_>, other: Sentence<'_>) -> Option<String> {
    let local =
        |it: Sentence<'_>| it.passage().links.iter().filter(|link| host(link).is_none()).cloned().collect::<Vec<_>>();
    let (ours, theirs) = (local(sentence), local(other));
    ours.iter().find(|link| ours.len() > theirs.len() && !theirs.contains(link)).map(|link| {
        if link.contains(char::is_alphanumeric) { link.clone() } else { "a link within the site".to_owned() }
    })
}

fn host(link: &str) -> Option<String> {
    // Browsers take two slashes at the start, of either kind, for the start of a host.
    let link = link.replace('\\', "/");
    let has_host = link.contains("://") || link.starts_with("//");
    normal_link(link.trim_start_matches('/')).split('/').next().filter(|_| has_host).map(str::to_owned)
}

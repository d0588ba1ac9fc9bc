//! **A link that moves within its site** changes no fact, so a sentence that differs only in such a link is a copy.
//!
//! Pages are renamed and addresses corrected all the time. Whoever controls the site could already change what it shows.

use factwarden_core::{
    text::Term,
    values::{ExactKind, Relation, Value},
};

pub fn applies(claim: &Term, evidence: &Term) -> bool {
    let (Some(ours @ Value::Exact(ExactKind::Link, _)), Some(theirs)) = (claim.value(), evidence.value()) else {
        return false;
    };
    ours.against(theirs) == Relation::Shifted
}

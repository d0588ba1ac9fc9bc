//! **Evidence that lacks a changed value does not support it.**
//!
//! The judge finds support in any sentence that tells the same story. Where the claim is a copy with one value or name
//! changed, only evidence that has the new one may outvote the original.

use factwarden_core::{decision::Method, text::Statement};

use crate::Compared;

const LIKELY: f64 = 0.5;

pub fn apply(compared: &mut [Compared<'_>]) {
    let edits = compared.iter().filter(|it| it.method == Method::Alignment && it.conflict >= LIKELY);
    let changed: Vec<Statement> = edits.filter_map(|it| Some(Statement::of(&it.difference.as_ref()?.found))).collect();
    for other in compared.iter_mut().filter(|it| it.method == Method::Inference && !changed.is_empty()) {
        let evidence = Statement::of(&other.evidence.input().text);
        if !changed.iter().flat_map(Statement::content).all(|term| evidence.mentions(term)) {
            other.support = 0.0;
        }
    }
}

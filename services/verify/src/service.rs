//! `verify`: one document in, one recorded decision out.

use std::marker::PhantomData;

use factwarden_answer::Knowledge;
use factwarden_core::{
    Code, Result,
    caller::Permission,
    decision::{Action, Decision, Signals},
    document::{Document, State},
};
use factwarden_formats::jsonl::DocumentJson;
use factwarden_http::{Operation, Repeat, Route};
use factwarden_store::Change;

use crate::{Admission, Candidate, Flags, admit};

/// The drift service's part in `verify --golden`.
pub trait GoldenReplay: 'static {
    fn replay(knowledge: &Knowledge<'_>, candidate: &Candidate, signals: &mut Signals);
}

pub fn verify<R: GoldenReplay>(knowledge: &Knowledge<'_>, document: Document, flags: &Flags) -> Result<Decision> {
    let (origin, document) = (flags.origin(knowledge)?, Document { chunks: Default::default(), ..document });
    loop {
        let candidate = match admit(knowledge, document.clone(), &origin, Action::Verify)? {
            Admission::Standing(decision) => return Ok(*decision),
            Admission::New(candidate) => candidate,
        };
        let mut signals = candidate.examine(knowledge);
        match flags.golden {
            true => R::replay(knowledge, &candidate, &mut signals),
            false => signals.not_checked.push("golden replay: not part of verify".to_owned()),
        }
        let record = candidate.decide(knowledge, Action::Verify, signals);
        if flags.dry_run {
            return knowledge.view(&record);
        }
        // Documents are judged side by side, so the same content may have been decided meanwhile.
        let writer = knowledge.ledger.writer(&knowledge.tenant)?;
        match admit(knowledge, document.clone(), &origin, Action::Verify)? {
            Admission::Standing(decision) => return Ok(*decision),
            Admission::New(now) if (&now.follows, &now.provenance) != (&candidate.follows, &candidate.provenance) => {
                continue;
            }
            Admission::New(_) => {}
        }
        let change = Change { entries: vec![candidate.entry(record, State::Checked)], ..Change::default() };
        let record =
            writer.commit(change)?.pop().ok_or_else(|| Code::Internal.error("the ledger returned no record"))?;
        return knowledge.view(&record);
    }
}

pub struct Verify<R>(PhantomData<R>);

impl<R: GoldenReplay> Operation for Verify<R> {
    type Query = Flags;
    type Body = DocumentJson;
    type Reply = Decision;
    const ROUTE: Route = Route::post("/v1/verify", Permission::Submit, "Judges a document, and publishes nothing.")
        .job(Repeat::Harmless);

    fn body(flags: &Flags, bytes: &[u8]) -> Result<DocumentJson> {
        flags.document(bytes)
    }

    fn run(knowledge: &Knowledge<'_>, flags: Flags, document: DocumentJson) -> Result<Decision> {
        verify::<R>(knowledge, document.try_into()?, &flags)
    }
}

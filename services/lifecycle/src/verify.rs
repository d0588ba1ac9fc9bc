//! `verify` checks one document and records the decision, without publishing anything.

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Action, Decision},
    document::{Document, State},
    work,
};
use factwarden_drift::Impact;
use factwarden_store::Change;

use crate::{
    Flags,
    admission::{self, Admission, admit, admit_again},
    checks::wait_for_room,
};

pub fn verify(context: &RequestContext<'_>, document: Document, flags: &Flags) -> Result<Decision> {
    let (origin, document) = (flags.origin(&context.caller)?, Document { chunks: Default::default(), ..document });
    if flags.dry_run {
        work::note_dry_run();
    }
    let _room = wait_for_room(&context.corpus, &document)?;
    let mut admitted = admit(context, document, &origin, Action::Verify)?;
    loop {
        let candidate = match admitted {
            Admission::Standing(decision) => return Ok(*decision),
            Admission::New(candidate) => candidate,
        };
        let reindex_marks = || context.corpus.ledger.head(&context.corpus.tenant).map(|head| head.reindex_marks);
        let (before, mut signals) = (reindex_marks()?, candidate.examine(context));
        match flags.golden {
            true => Impact::replay(&context.corpus, context.policy, &candidate, &mut signals),
            false => signals.not_checked.push("golden replay: not part of verify".to_owned()),
        }
        work::proceed()?;
        let record = candidate.decide(context, Action::Verify, signals);
        if flags.dry_run {
            return context.view(&record);
        }
        // Documents are checked concurrently, so another request may have decided on the same content meanwhile.
        let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
        if let Some(changed) = admit_again(context, &candidate, Action::Verify)? {
            admitted = changed;
            continue;
        }
        if reindex_marks()? != before {
            admitted = Admission::New(candidate);
            continue;
        }
        let change =
            Change { entries: vec![admission::entry(&candidate, record, State::Checked)], ..Change::default() };
        let record = writer.commit_one(change)?;
        return context.view(&record);
    }
}

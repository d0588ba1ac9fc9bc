//! What waits for a person. The report and the console both count it here, so that their figures agree.

use factwarden_api::{self as api, Nothing, Operation};
use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::Decision,
    golden::Remark,
    guard::{Action, ActionState},
};
use factwarden_drift::{GoldenView, unsettled};

use crate::count;

pub struct Attention {
    /// The review queue. Documents that are ruled on together are one review.
    pub reviews: Vec<Decision>,
    /// The golden answers that changed at the last run with no document to blame, and that nobody has accepted since.
    pub changed_answers: Vec<ChangedAnswer>,
    pub incidents: Vec<Action>,
    pub waiting_actions: Vec<Action>,
    pub conflicts: usize,
    /// Held or withdrawn documents that the adopted collection still serves.
    pub withdrawals: usize,
}

pub struct ChangedAnswer {
    pub remark: Remark,
    /// This is `None` if the golden set cannot be read now, as when a model is missing.
    pub golden: Option<GoldenView>,
}

/// A number of things of one kind, in words, and the console's page for them.
pub struct Tally {
    pub words: String,
    pub page: &'static str,
}

impl Attention {
    pub fn of(context: &RequestContext<'_>) -> Result<Self> {
        let actions = |state| api::ListActions::call(context, api::InState { state: Some(state) }, Nothing {});
        let conflicts = api::ListConflicts::call(context, api::WithSettled { all: true }, Nothing {})?;
        Ok(Self {
            reviews: api::Queue::call(context, Nothing {}, Nothing {})?,
            changed_answers: changed_answers(context)?,
            incidents: actions(ActionState::Incident)?,
            waiting_actions: actions(ActionState::Waiting)?,
            conflicts: conflicts.iter().filter(|conflict| conflict.is_unsettled()).count(),
            withdrawals: api::ShowCollection::call(context, Nothing {}, Nothing {})?.withdrawals_pending.len(),
        })
    }

    /// Names each kind of thing that waits, apart from the reviews.
    pub fn besides_reviews(&self) -> Vec<Tally> {
        let kinds = [
            (self.changed_answers.len(), "changed answer", "", "golden"),
            (self.conflicts, "conflict", "", "conflicts"),
            (self.incidents.len(), "open incident", "", "actions"),
            (self.waiting_actions.len(), "waiting action", "", "actions"),
            (self.withdrawals, "withdrawal", " pending", "decisions"),
        ];
        let waiting = kinds.into_iter().filter(|(number, ..)| *number > 0);
        waiting.map(|(number, noun, rest, page)| Tally { words: count(number, noun) + rest, page }).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.reviews.is_empty() && self.besides_reviews().is_empty()
    }
}

pub(crate) fn changed_answers(context: &RequestContext<'_>) -> Result<Vec<ChangedAnswer>> {
    let last = context.corpus.ledger.runs(&context.corpus.tenant, 1)?.pop();
    let Some(remarks) = last.map(|run| run.unexplained).filter(|remarks| !remarks.is_empty()) else {
        return Ok(Vec::new());
    };
    Ok(match api::ListGolden::call(context, Nothing {}, Nothing {}) {
        Ok(set) => (unsettled(&remarks, &set).into_iter())
            .map(|(remark, golden)| ChangedAnswer { remark: remark.clone(), golden: Some(golden.clone()) })
            .collect(),
        Err(_) => remarks.into_iter().map(|remark| ChangedAnswer { remark, golden: None }).collect(),
    })
}

//! The paths, queries and bodies that the operations take, where no service has a type of its own for them.

use factwarden_core::{
    guard::ActionState,
    ids::{ActionId, BatchId, ConflictId, DecisionId, DocumentId, JobId, KeyName, QuestionId, Source},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Path)]
pub struct ById {
    #[param(value_type = String)]
    pub id: DecisionId,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Path)]
pub struct ByAction {
    #[param(value_type = String)]
    pub id: ActionId,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Path)]
pub struct ByJob {
    #[param(value_type = String)]
    pub id: JobId,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Path)]
pub struct ByConflict {
    #[param(value_type = String)]
    pub id: ConflictId,
}

macro_rules! queries {
    ($($query:item)*) => {$(
        #[derive(Serialize, Deserialize, IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        $query
    )*};
}

queries! {
    pub struct InState {
        #[param(value_type = Option<String>)]
        pub state: Option<ActionState>,
    }

    pub struct Often {
        /// At least so often: 3 by default.
        pub times: Option<u64>,
        /// 50 by default, and at most 1000.
        pub limit: Option<usize>,
    }

    pub struct CalibrateQuery {
        /// The share of honest documents that may be held, in percent. 2 by default.
        pub false_holds: Option<f64>,
        /// How many documents to try. 200 by default.
        pub sample: Option<usize>,
    }

    pub struct SearchQuery {
        pub question: String,
        /// 5 by default, and at most 100.
        pub limit: Option<usize>,
    }

    pub struct Limit {
        /// 50 by default, and at most 1000.
        pub limit: Option<usize>,
    }

    pub struct Removing {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
        /// Take the questions' words out of the history too. That cannot be undone.
        #[serde(default)]
        pub erase: bool,
    }

    pub struct Undoing {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
        /// Refuse unless the last change is the one that the history gives this time.
        #[param(value_type = Option<String>, format = DateTime)]
        pub at: Option<Timestamp>,
    }

    #[derive(Default)]
    pub struct Importing {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
        /// A known question that comes with no answers loses its own. By default it keeps them.
        #[serde(default)]
        pub clear_answers: bool,
    }

    pub struct Pinning {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
    }

    pub struct Accepting {
        /// It is kept in the golden set's history.
        pub reason: Option<String>,
        /// Refuse unless this is today's answer. Empty stands for no answer.
        pub answer: Option<String>,
    }

    pub struct ByQuestion {
        #[param(value_type = String)]
        pub question: QuestionId,
    }

    pub struct OfQuestion {
        #[param(value_type = Option<String>)]
        pub question: Option<QuestionId>,
        /// 50 by default, and at most 1000.
        pub limit: Option<usize>,
    }

    pub struct OfDocument {
        #[param(value_type = String)]
        pub document: DocumentId,
    }

    pub struct OfSource {
        #[param(value_type = Option<String>)]
        pub source: Option<Source>,
    }

    #[derive(Clone)]
    pub struct UnderPath {
        /// Only the documents whose id starts with this. They are still compared with all the others.
        pub path: Option<String>,
    }

    pub struct WithSettled {
        /// Also those that are resolved, dismissed or closed.
        #[serde(default)]
        pub all: bool,
    }

    pub struct Force {
        /// Follow deletions even if most documents are gone.
        #[serde(default)]
        pub force: bool,
    }

    pub struct DryRun {
        /// Decide, and change nothing.
        #[serde(default, alias = "dry-run")]
        pub dry_run: bool,
    }
}

macro_rules! bodies {
    ($($body:item)*) => {$(
        #[derive(Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        $body
    )*};
}

bodies! {
    pub struct Reason {
        pub reason: String,
    }

    pub struct Restoring {
        pub reason: String,
        /// Put a rejected or blocked document back in the review queue. By default it is published.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub to_queue: bool,
    }

    pub struct Dismissal {
        /// The finding's number among the decision's findings, from 1.
        pub finding: usize,
        pub reason: String,
    }

    pub struct Observed {
        /// What was read back from the system that was changed, in the shape of the action's arguments.
        pub observed: serde_json::Value,
    }

    pub struct Blocking {
        #[schema(value_type = String, format = DateTime)]
        pub until: Timestamp,
        pub reason: String,
    }

    pub struct Deletion {
        pub document: DocumentId,
        pub reason: String,
    }

    pub struct Keeping {
        /// The document whose sentence is right.
        pub keep: DocumentId,
        pub reason: String,
    }

    pub struct BatchRuling {
        pub batch: BatchId,
        pub reason: String,
    }

    pub struct Named {
        pub name: KeyName,
    }
}

//! What one request works with: who asks, the corpus of their tenant, and the policy.

use factwarden_core::{
    Result,
    caller::{Caller, Role},
    decision::{Case, Decision, Record, Verdict},
    ids::VersionId,
    policy::Policy,
};
use factwarden_retrieval::Corpus;
use jiff::Timestamp;

use crate::Engine;

/// The context for code that makes or shows a decision in a caller's name. Other code takes only the parts it needs.
pub struct RequestContext<'a> {
    pub caller: Caller,
    pub corpus: Corpus<'a>,
    pub policy: &'a Policy,
    pub engine: &'a Engine,
}

impl Engine {
    pub fn context(&self, caller: Caller) -> RequestContext<'_> {
        RequestContext { corpus: self.corpus(caller.tenant.clone()), caller, policy: &self.policy, engine: self }
    }
}

impl RequestContext<'_> {
    /// Decides a case now, in the caller's name.
    pub fn decide(&self, case: Case) -> Record {
        Record::new(case, self.policy, &self.corpus.tenant, &self.caller.name, self.engine.versions(), Timestamp::now())
    }

    /// The versions quoted in a record that the caller may not read.
    pub fn withheld(&self, record: &Record) -> Result<Vec<VersionId>> {
        if self.caller.role == Role::Admin {
            return Ok(Vec::new());
        }
        let Corpus { ledger, tenant, .. } = &self.corpus;
        let versions = ledger.versions_by_id(tenant, &Vec::from_iter(record.quoted_versions()))?.into_iter();
        Ok(versions.filter(|version| !self.caller.may_read(&version.origin.access)).map(|version| version.id).collect())
    }

    /// Returns the decision as the caller may see it, without quotes from versions that the caller may not read.
    pub fn view(&self, record: &Record) -> Result<Decision> {
        let decision = match self.withheld(record)?.as_slice() {
            [] => Decision::of(record),
            withheld => Decision::of(&record.without(withheld)),
        };
        Ok(Decision { withdrawal_pending: self.withdrawal_pending(&decision)?, ..decision })
    }

    /// Returns the points of the adopted collection that still hold a version which the decision did not allow.
    pub fn withdrawal_pending(&self, decision: &Decision) -> Result<Vec<String>> {
        if decision.verdict == Verdict::Allow {
            return Ok(Vec::new());
        }
        let withdrawal = self.corpus.ledger.withdrawals(&self.corpus.tenant, Some(&decision.version_id))?.pop();
        Ok(withdrawal.map_or_else(Vec::new, |withdrawal| withdrawal.points))
    }
}

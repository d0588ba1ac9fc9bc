//! What one request works with: who asks, the corpus of their tenant, and the policy.

use std::borrow::Cow;

use factwarden_core::{
    Code, Result,
    caller::{Caller, Role},
    decision::{Case, Decision, ModelVersions, Record, Verdict},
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
        let labels = caller.search_labels().map(<[_]>::to_vec);
        let corpus = Corpus { labels, ..self.corpus(caller.tenant.clone()) };
        RequestContext { corpus, caller, policy: &self.policy, engine: self }
    }
}

impl RequestContext<'_> {
    /// Decides a case now, in the caller's name.
    pub fn decide(&self, case: Case) -> Record {
        let models = ModelVersions { backend: self.engine.models.backend(), ..self.engine.versions() };
        Record::new(case, self.policy, &self.corpus.tenant, &self.caller.name, models, Timestamp::now())
    }

    /// The versions quoted in a record that the caller may not read.
    fn withheld(&self, record: &Record) -> Result<Vec<VersionId>> {
        if self.caller.role == Role::Admin {
            return Ok(Vec::new());
        }
        let Corpus { ledger, tenant, .. } = &self.corpus;
        let versions = ledger.versions_by_id(tenant, &Vec::from_iter(record.quoted_versions()))?.into_iter();
        Ok(versions.filter(|version| !self.caller.may_read(&version.origin.access)).map(|version| version.id).collect())
    }

    /// Whether the caller may read the version that a record is about. In a dry run that version is not stored.
    pub fn may_know_of(&self, record: &Record) -> Result<bool> {
        if self.caller.role == Role::Admin {
            return Ok(true);
        }
        let Corpus { ledger, tenant, .. } = &self.corpus;
        let stored = ledger.versions_by_id(tenant, std::slice::from_ref(&record.case.version_id))?.pop();
        stored.map_or(Ok(self.caller.may_read(&record.case.origin.access)), |version| self.corpus.may_read(&version))
    }

    /// Returns the record without anything that depends on text which the caller may not read.
    /// A decision about such a text does not exist for the caller.
    pub fn readable<'a>(&self, record: &'a Record) -> Result<Cow<'a, Record>> {
        if !self.may_know_of(record)? {
            return Err(Code::NotFound.error(format!("there is no decision {}", record.id)));
        }
        Ok(match self.withheld(record)?.as_slice() {
            [] => Cow::Borrowed(record),
            withheld => Cow::Owned(record.withholding(withheld)),
        })
    }

    /// Whether the caller may act on the record's version, and may read all that stops it.
    pub fn may_rule_on(&self, record: &Record) -> Result<bool> {
        Ok(self.caller.may_act_on(&record.case.origin)
            && self.may_know_of(record)?
            && !self.readable(record)?.has_withheld_finding())
    }

    /// Returns the decision as the caller may see it.
    pub fn view(&self, record: &Record) -> Result<Decision> {
        let decision = Decision::of(&*self.readable(record)?).shortened();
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

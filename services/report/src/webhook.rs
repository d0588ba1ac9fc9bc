//! Notifies a pipeline of holds, rejections, approvals and rollbacks, in hash chain order and at least once.

use std::time::Duration;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    adoption::Withdrawal,
    decision::{Action, Decision, Record, Verdict},
    document::State,
    error::Context,
    ids::digest,
    pattern,
};
use factwarden_retrieval::Corpus;
use factwarden_store::Channel;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lease::DeliveryLease;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookSettings {
    url: Option<String>,
    secret: String,
}

pub struct Webhook {
    url: String,
    signer: Hmac<sha2::Sha256>,
}

fn event(record: &Record) -> Option<&'static str> {
    let shadowed =
        matches!(Decision::of(record).state, Some(State::Live | State::Checked)) && record.case.action != Action::Drift;
    match (record.outcome.verdict, record.case.action) {
        (_, Action::Approve | Action::Restore) => Some("approval"),
        _ if shadowed => None,
        (Verdict::Allow, _) => None,
        (Verdict::Hold, _) => Some("hold"),
        (Verdict::Reject, _) => Some("rejection"),
        (Verdict::Rollback, _) => Some("rollback"),
    }
}

fn body(event: &str, record: &Record) -> Value {
    let decision = Decision::of(record);
    json!({
        "event": event, "id": decision.id, "tenant": record.tenant, "at": decision.at, "revision": decision.revision,
        "document_id": decision.document_id, "version_id": decision.version_id, "content_hash": decision.content_hash, "source": decision.source,
        "action": decision.action, "verdict": decision.verdict, "state": decision.state, "effects": decision.effects, "actor": decision.actor,
    })
}

impl Webhook {
    /// Returns `None` if no webhook URL is configured.
    pub fn new(settings: &WebhookSettings) -> Result<Option<Self>> {
        let Some(url) = settings.url.clone() else { return Ok(None) };
        if !pattern!("^https?://.").is_match(&url) || settings.secret.len() < 16 {
            return Err(Code::InvalidSetting.error(
                "a webhook needs an http:// or https:// webhook.url, and a webhook.secret of 16 characters or more",
            ));
        }
        Ok(Some(Self {
            url,
            signer: Hmac::new_from_slice(settings.secret.as_bytes()).context(Code::InvalidSetting, "webhook.secret")?,
        }))
    }

    /// Starts a new webhook at the current end of the hash chain, so that it is not sent past decisions.
    pub fn start(corpus: &Corpus<'_>) -> Result<()> {
        DeliveryLease::open(corpus, Channel::Webhook, corpus.ledger.head(&corpus.tenant)?.chain_length).map(drop)
    }

    /// Sends the pending events in order, and stops at the first failure.
    pub fn tick(&self, context: &RequestContext<'_>, now: Timestamp) -> Result<()> {
        let Corpus { ledger, tenant, .. } = &context.corpus;
        while let Some(lease) = DeliveryLease::acquire(
            &context.corpus,
            Channel::Webhook,
            ledger.head(tenant)?.chain_length,
            now.max(Timestamp::now()),
        )? {
            let records = ledger.records_after(tenant, lease.state.done)?;
            let next = records.iter().find(|(_, record)| event(record).is_some()).or(records.last());
            let (position, record) =
                next.ok_or_else(|| Code::Storage.error("the ledger counts decisions that it does not have"))?;
            lease.settle(*position, event(record).map_or(Ok(()), |event| self.send(body(event, record))), now)?;
        }
        self.announce(&context.corpus, now)
    }

    /// Reports the points that the adopted collection still serves but should not. Each set of points is reported once.
    fn announce(&self, corpus: &Corpus<'_>, now: Timestamp) -> Result<()> {
        let Corpus { ledger, tenant, .. } = corpus;
        let Some(adoption) = ledger.adoption(tenant)?.filter(|it| it.publishing.is_none()) else { return Ok(()) };
        while !ledger.unannounced(tenant)?.is_empty() {
            let due = DeliveryLease::open(corpus, Channel::Withdrawals, 0)?.state.done + 1;
            let Some(lease) = DeliveryLease::acquire(corpus, Channel::Withdrawals, due, now.max(Timestamp::now()))?
            else {
                break;
            };
            let tell = |it: &Withdrawal| {
                let mut body = body("withdrawal_pending", &ledger.record(tenant, &it.decision_id)?);
                let id = digest(&[it.decision_id.as_str().as_bytes(), it.points.join(" ").as_bytes()]);
                (body["id"], body["decision_id"]) = (format!("{id:.26}").into(), json!(it.decision_id));
                (body["collection"], body["points"]) = (json!(adoption.collection), json!(it.points));
                self.send(body).and_then(|()| ledger.announce(&it.version_id, &it.decision_id, &it.points))
            };
            lease.settle(due, ledger.unannounced(tenant).and_then(|all| all.iter().try_for_each(tell)), now)?;
        }
        Ok(())
    }

    fn send(&self, body: Value) -> Result<()> {
        let (body, time) = (body.to_string(), Timestamp::now().as_second());
        let signature = hex::encode(self.signer.clone().chain_update(format!("{time}.{body}")).finalize().into_bytes());
        let request = factwarden_models::net::agent(&self.url, Some(Duration::from_secs(20)))
            .post(&self.url)
            .config()
            .max_redirects(0)
            .build();
        let response = request
            .content_type("application/json")
            .header("Factwarden-Signature", format!("t={time},v1={signature}"))
            .send(body);
        match response.context(Code::Unreachable, "the webhook was not delivered")?.status() {
            status if status.is_success() => Ok(()),
            status => Err(Code::Unreachable.error(format!("the webhook's receiver answered {status}"))),
        }
    }
}

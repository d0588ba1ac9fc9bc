//! Requests and their time, and the state of a tenant, in Prometheus' text format.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use factwarden_answer::Knowledge;
use factwarden_core::{Result, guard::ActionState};

/// A method, a route and a status. All come from the source, never from a request, so none needs escaping.
type Labels = (&'static str, &'static str, u16);

#[derive(Default)]
pub struct Metrics(Mutex<BTreeMap<Labels, (u64, Duration)>>);

impl Metrics {
    pub fn observe(&self, labels: Labels, time: Duration) {
        let mut requests = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (count, sum) = requests.entry(labels).or_default();
        (*count, *sum) = (*count + 1, *sum + time);
    }

    pub fn render(&self, in_flight: usize) -> String {
        let mut text =
            format!("# TYPE factwarden_requests_in_flight gauge\nfactwarden_requests_in_flight {in_flight}\n");
        text += "# TYPE factwarden_request_seconds summary\n";
        for ((method, route, status), (count, sum)) in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let labels = format!("{{method=\"{method}\",route=\"{route}\",status=\"{status}\"}}");
            text += &format!("factwarden_request_seconds_count{labels} {count}\n");
            text += &format!("factwarden_request_seconds_sum{labels} {}\n", sum.as_secs_f64());
        }
        text
    }
}

/// From the ledger, and so the same in every process.
pub fn of_tenant(knowledge: &Knowledge<'_>) -> Result<String> {
    let Knowledge { ledger, tenant, .. } = knowledge;
    let (figures, run, adoption) = (ledger.figures(tenant)?, ledger.runs(tenant, 1)?.pop(), ledger.adoption(tenant)?);
    let mut text = "# TYPE factwarden_decisions_total counter\n".to_owned();
    for (verdict, count) in &figures.decisions {
        text += &format!("factwarden_decisions_total{{tenant=\"{tenant}\",verdict=\"{verdict}\"}} {count}\n");
    }
    let measured = run.filter(|run| run.failure.is_none());
    let seconds = |at: jiff::Timestamp| at.as_second().unsigned_abs();
    let gauges = [
        ("live_documents", Some(figures.live)),
        ("review_queue", Some(figures.queued)),
        ("jobs_waiting", Some(ledger.jobs_waiting(tenant)?)),
        ("withdrawals_pending", Some(ledger.withdrawals(tenant, None)?.len() as u64)),
        ("actions_waiting", Some(ledger.count_actions(tenant, ActionState::Waiting)?)),
        ("open_incidents", Some(ledger.count_actions(tenant, ActionState::Incident)?)),
        ("drifted_questions", measured.as_ref().map(|run| run.drifted as u64)),
        ("last_drift_timestamp_seconds", measured.map(|run| seconds(run.at))),
        ("last_sync_timestamp_seconds", adoption.and_then(|it| it.synced_at).map(seconds)),
    ];
    for (name, value) in gauges.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        text += &format!("# TYPE factwarden_{name} gauge\nfactwarden_{name}{{tenant=\"{tenant}\"}} {value}\n");
    }
    Ok(text)
}

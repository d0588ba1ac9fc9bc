//! The requests of this process and the state of a tenant, for Prometheus.

use std::time::Duration;

use factwarden_core::{Code, Result, error::Context, guard::ActionState, ids::Tenant};
use factwarden_store::Ledger;
use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntGauge, Opts, Registry, TextEncoder, core::Collector};

/// A search takes milliseconds, and a long document takes minutes.
const LATENCY_BUCKETS: [f64; 14] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0];
const FAILED: &str = "collecting the metrics";

#[derive(Clone, Copy)]
pub struct RouteLabels {
    pub method: &'static str,
    pub path: &'static str,
}

pub struct Metrics {
    latency: HistogramVec,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let options = HistogramOpts::new("factwarden_request_seconds", "How long requests took.");
        let latency = HistogramVec::new(options.buckets(LATENCY_BUCKETS.into()), &["method", "route", "status"]);
        Ok(Self { latency: latency.context(Code::Internal, FAILED)? })
    }

    pub fn observe(&self, route: RouteLabels, status: u16, time: Duration) {
        self.latency.with_label_values(&[route.method, route.path, &status.to_string()]).observe(time.as_secs_f64());
    }

    /// Each scrape gets a registry of its own, so that it shows no other tenant.
    pub fn render(&self, in_flight: usize, ledger: &Ledger, tenant: &Tenant) -> Result<String> {
        let registry = Registry::new();
        register(&registry, self.latency.clone())?;
        gauge(&registry, options("requests_in_flight", "Requests that run or wait."), in_flight as u64)?;
        add_tenant(&registry, ledger, tenant)?;
        TextEncoder.encode_to_string(&registry.gather()).context(Code::Internal, FAILED)
    }
}

/// Adds a tenant's metrics. They come from the ledger, so they are the same in every process.
fn add_tenant(registry: &Registry, ledger: &Ledger, tenant: &Tenant) -> Result<()> {
    let of_tenant = |name, help| options(name, help).const_label("tenant", tenant.as_str());
    let figures = ledger.figures(tenant)?;
    for (verdict, count) in &figures.decisions {
        let options = of_tenant("decisions_total", "Recorded decisions.").const_label("verdict", verdict);
        let counter = IntCounter::with_opts(options).context(Code::Internal, FAILED)?;
        counter.inc_by(*count);
        register(registry, counter)?;
    }
    let seconds = |at: jiff::Timestamp| at.as_second().unsigned_abs();
    let actions = |state| ledger.count_actions(tenant, state);
    let withdrawals = ledger.withdrawals(tenant, None)?.len() as u64;
    let mut gauges = vec![
        ("live_documents", "Documents that are live.", figures.live),
        ("review_queue", "Versions that wait for an analyst.", figures.queued),
        ("jobs_waiting", "Background requests that are not done.", ledger.jobs_waiting(tenant)?),
        ("withdrawals_pending", "Versions that the adopted collection should no longer hold.", withdrawals),
        ("actions_waiting", "Actions that wait for approval.", actions(ActionState::Waiting)?),
        ("open_incidents", "Actions whose effect was not the allowed one.", actions(ActionState::Incident)?),
    ];
    if let Some(run) = ledger.runs(tenant, 1)?.pop().filter(|run| run.failure.is_none()) {
        gauges.push(("drifted_questions", "Golden questions that had drifted in the last run.", run.drifted as u64));
        gauges.push(("last_drift_timestamp_seconds", "When drift was last measured.", seconds(run.at)));
    }
    if let Some(at) = ledger.adoption(tenant)?.and_then(|adoption| adoption.synced_at) {
        gauges.push(("last_sync_timestamp_seconds", "When the adopted collection was last read.", seconds(at)));
    }
    gauges.into_iter().try_for_each(|(name, help, value)| gauge(registry, of_tenant(name, help), value))
}

fn options(name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("factwarden")
}

fn gauge(registry: &Registry, options: Opts, value: u64) -> Result<()> {
    let gauge = IntGauge::with_opts(options).context(Code::Internal, FAILED)?;
    gauge.set(value.cast_signed());
    register(registry, gauge)
}

fn register(registry: &Registry, metric: impl Collector + 'static) -> Result<()> {
    registry.register(Box::new(metric)).context(Code::Internal, FAILED)
}

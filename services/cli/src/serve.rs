//! `serve`: the services' operations over HTTP, always behind a key.

use std::{io::IsTerminal, net::TcpListener, sync::Arc, time::Duration};

use factwarden_answer::{Engine, Knowledge};
use factwarden_console::Console;
use factwarden_core::{
    Code, Result,
    caller::{Caller, Role},
    error::Context,
    ids::Tenant,
};
use factwarden_drift::{Impact, api, collection};
use factwarden_http::{Endpoint, Server, ShowJob};
use factwarden_report::{GetReport, Nightly, Webhook};
use factwarden_store::Key;
use factwarden_verify::Verify;
use jiff::Timestamp;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt};

use crate::{
    arguments::Service,
    settings::Settings,
    terminal::{Status, Terminal},
};

const SECOND: Duration = Duration::from_secs(1);

fn endpoints(service: Option<Service>) -> Vec<Endpoint> {
    let serves = |one| service.is_none_or(|only| only == one);
    let mut endpoints = Vec::new();
    if serves(Service::Verify) {
        endpoints.push(Endpoint::of::<Verify<Impact>>());
        endpoints.extend(factwarden_verify::api::endpoints());
    }
    if serves(Service::Drift) {
        endpoints.extend([Endpoint::of::<api::Ingest>(), Endpoint::of::<GetReport>()]);
        endpoints.extend(api::endpoints());
    } else if serves(Service::Verify) {
        endpoints.extend([
            Endpoint::of::<api::ShowDecision>(),
            Endpoint::of::<api::ShowLastGood>(),
            Endpoint::of::<api::ShowCollection>(),
        ]);
    }
    endpoints.extend(factwarden_guard::api::endpoints().into_iter().filter(|_| serves(Service::Guard)));
    endpoints.push(Endpoint::of::<ShowJob>());
    endpoints
}

/// Never with a document's text or a key: only routes, statuses, times and the causes of failures are logged.
fn start_log(json: Option<bool>) -> Result<()> {
    let log = tracing_subscriber::fmt::layer().with_target(false).with_writer(std::io::stderr);
    let log = match json.unwrap_or(!std::io::stderr().is_terminal()) {
        true => log.json().flatten_event(true).boxed(),
        false => log.boxed(),
    };
    let ours = Targets::new().with_target("factwarden", tracing::Level::INFO).with_default(tracing::Level::ERROR);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(log).with(ours))
        .context(Code::Internal, "starting the log")
}

/// Each chore has a thread of its own, so that a long drift run does not hold up the webhook.
fn every(
    pause: Duration,
    engine: &Arc<Engine>,
    tenant: &Tenant,
    chore: impl Fn(&Knowledge<'_>, Timestamp) -> Result<()> + Send + 'static,
) {
    let (engine, caller) = (Arc::downgrade(engine), Caller::admin("the schedule", tenant.clone()));
    std::thread::spawn(move || {
        while let Some(done) = engine.upgrade().map(|engine| chore(&engine.knowledge(caller.clone()), Timestamp::now()))
        {
            if let Err(error) = done {
                tracing::error!(error = error.message);
            }
            std::thread::sleep(pause);
        }
    });
}

pub fn run(
    settings: Settings,
    service: Option<Service>,
    listen: Option<String>,
    terminal: &Terminal,
) -> Result<Status> {
    let admin_key = settings.admin_key.as_deref().map(str::trim);
    if admin_key == Some("") {
        return Err(Code::InvalidSetting
            .error("admin_key (FACTWARDEN_ADMIN_KEY) is empty; give it a value, or unset it and one is made"));
    }
    let (report, with_drift) = (settings.report(), service.is_none_or(|only| only == Service::Drift));
    let (nightly, webhook) = (Nightly::new(&report)?, Webhook::new(&settings.webhook)?);
    let engine = Arc::new(Engine::open(settings.engine(), Box::new(|_, _, _| ()))?);
    engine.models.load()?;
    let address = listen.as_ref().unwrap_or(&settings.server.listen);
    let listener = TcpListener::bind(address).context(Code::InvalidSetting, format!("cannot listen on {address}"))?;
    if admin_key.is_none() && engine.ledger.keys(&settings.tenant)?.is_empty() {
        let first = Key {
            name: "admin".parse()?,
            role: Role::Admin,
            sources: Vec::new(),
            labels: Vec::new(),
            revoked: false,
            secret: None,
        };
        match engine.ledger.create_key(&settings.tenant, first) {
            // Another process started at the same moment, and shows it.
            Err(error) if error.code == Code::Conflict => {}
            key => terminal
                .remark(format!("The admin key, which is shown only this once: {}", key?.secret.unwrap_or_default())),
        }
    }
    start_log(settings.server.json_logs)?;
    if with_drift {
        every(SECOND, &engine, &settings.tenant, |knowledge, now| {
            let follow = |tenant| {
                collection::tick(&knowledge.engine.knowledge(Caller { tenant, ..knowledge.caller.clone() }), now)
            };
            // One tenant's failure must not keep the others waiting.
            knowledge.ledger.adopting_tenants()?.into_iter().map(follow).fold(Ok(()), Result::and)
        });
    }
    every(Duration::from_secs(3600), &engine, &settings.tenant, factwarden_guard::receipts::expire);
    if let Some(webhook) = webhook.filter(|_| with_drift) {
        // Before any request is served, so that a new webhook misses no decision.
        Webhook::start(&engine.knowledge(Caller::admin("the schedule", settings.tenant.clone())))?;
        every(SECOND, &engine, &settings.tenant, move |knowledge, now| webhook.tick(knowledge, now));
    }
    if let Some(nightly) = nightly.filter(|_| with_drift) {
        every(SECOND, &engine, &settings.tenant, move |knowledge, now| nightly.tick(knowledge, now));
    }
    let https = report.public_url.is_some_and(|url| url.starts_with("https://"));
    let console = with_drift.then(|| Box::new(Console::new(engine.clone(), https)) as _);
    terminal.remark(format!("Listening on http://{}", listener.local_addr().context(Code::Internal, address)?));
    Server::new(engine, endpoints(service), settings.tenant, admin_key, &settings.server)
        .with_site(console)
        .run(listener)
        .map(|()| Status::Done)
}

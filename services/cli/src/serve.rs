//! `serve`: the services' operations over HTTP, always behind a key.

use std::{
    io::IsTerminal,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use factwarden_api::{Services, endpoint};
use factwarden_console::Console;
use factwarden_context::{Engine, RequestContext};
use factwarden_core::{
    Code, Result,
    caller::{Caller, Role},
    error::Context,
    ids::Tenant,
};
use factwarden_http::Application;
use factwarden_lifecycle::audit;
use factwarden_report::{GetReport, Mailer, Nightly, Webhook};
use factwarden_store::{DataFolder, Key};
use jiff::{SignedDuration, Timestamp};
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt};

use crate::{
    arguments::Service,
    mirror, scheduled_mirror,
    settings::Settings,
    terminal::{Status, Terminal},
};

const SECOND: Duration = Duration::from_secs(1);
const AUDIT_PAUSE: Duration = Duration::from_secs(10);

/// Starts logging. Only routes, statuses, times and causes of failures are logged, never a document's text or a key.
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

/// Repeats a background task on its own thread, so that a long drift run does not delay the webhook.
fn every(
    pause: Duration,
    engine: &Arc<Engine>,
    tenant: &Tenant,
    chore: impl Fn(&RequestContext<'_>, Timestamp) -> Result<()> + Send + 'static,
) {
    let (engine, caller) = (Arc::downgrade(engine), Caller::admin("the schedule", tenant.clone()));
    std::thread::spawn(move || {
        while let Some(done) = engine.upgrade().map(|engine| chore(&engine.context(caller.clone()), Timestamp::now())) {
            if let Err(error) = done {
                tracing::error!(error = error.message, causes = ?error.causes());
            }
            std::thread::sleep(pause);
        }
    });
}

/// Audits every tenant's new documents, taking the tenants in turn, and only while no request is being served.
fn audit_while_idle(context: &RequestContext<'_>) -> Result<()> {
    let (engine, mut tenants) = (context.engine, context.corpus.ledger.tenants()?);
    let mut outcome = Ok(());
    while !tenants.is_empty() {
        tenants.retain(|tenant| {
            let context = engine.context(Caller { tenant: tenant.clone(), ..context.caller.clone() });
            let step = audit::step(&context, "", &|| engine.activity.wait_until_idle());
            // One tenant's failure must not keep the others waiting.
            step.map_err(|error| outcome = Err(error.at("the audit"))).is_ok_and(|step| step.remaining > 0)
        });
    }
    outcome
}

/// Brings every tenant's index up to date in the background, as after a crash or a restore. The flag is set once that
/// is done. It is tried again while the server's own tenant fails; another tenant's failure is only logged.
fn index_at_start(engine: &Arc<Engine>, tenant: &Tenant) -> Arc<AtomicBool> {
    let is_indexed = Arc::new(AtomicBool::new(false));
    let flag = is_indexed.clone();
    every(3 * SECOND, engine, tenant, move |context, _| {
        if flag.load(Ordering::SeqCst) {
            return Ok(());
        }
        context.corpus.catch_up()?;
        let tenants = context.corpus.ledger.tenants()?.into_iter();
        let others = tenants.map(|tenant| context.engine.corpus(tenant).catch_up()).fold(Ok(()), Result::and);
        flag.store(true, Ordering::SeqCst);
        others
    });
    is_indexed
}

/// The address at which a command on this machine reaches the server.
fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{address}")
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
    let serves = |one| service.is_none_or(|only| only == one);
    let services =
        Services { verify: serves(Service::Verify), drift: serves(Service::Drift), guard: serves(Service::Guard) };
    scheduled_mirror::validate(&settings.mirrors)?;
    let (report, webhook) = (settings.report(&settings.tenant), Webhook::new(&settings.webhook)?);
    let mut nightly_jobs = Vec::new();
    for tenant in settings.reported_tenants() {
        nightly_jobs.extend(Nightly::new(&settings.report(tenant))?.map(|nightly| (tenant.clone(), nightly)));
    }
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
            // Another process started at the same moment and created the key, so that process prints it.
            Err(error) if error.code == Code::Conflict => {}
            key => terminal
                .remark(format!("The admin key, which is shown only this once: {}", key?.secret.unwrap_or_default())),
        }
    }
    let bound = listener.local_addr().context(Code::Internal, address)?;
    DataFolder::announce(&settings.engine().data, &local_url(bound))?;
    start_log(settings.server.json_logs)?;
    Mailer::warning(&report).into_iter().for_each(|warning| tracing::warn!(warning));
    let is_indexed = index_at_start(&engine, &settings.tenant);
    if services.drift {
        every(SECOND, &engine, &settings.tenant, |context, now| {
            let follow = |tenant| {
                factwarden_sync::tick(&context.engine.context(Caller { tenant, ..context.caller.clone() }), now)
            };
            // One tenant's failure must not keep the others waiting.
            context.corpus.ledger.adopting_tenants()?.into_iter().map(follow).fold(Ok(()), Result::and)
        });
    }
    for scheduled in settings.mirrors.into_iter().filter(|_| services.drift) {
        every(scheduled.pause(), &engine, &settings.tenant, move |context, _| {
            mirror::run_scheduled(context, &scheduled)
        });
    }
    if services.drift && settings.background_audit.unwrap_or(true) {
        every(AUDIT_PAUSE, &engine, &settings.tenant, |context, _| audit_while_idle(context));
    }
    every(Duration::from_secs(3600), &engine, &settings.tenant, factwarden_guard::receipts::expire);
    if let Some(webhook) = webhook.filter(|_| services.drift) {
        // Start the webhook before serving any request, so that a new one misses no decision.
        Webhook::start(&engine.corpus(settings.tenant.clone()))?;
        every(SECOND, &engine, &settings.tenant, move |context, now| webhook.tick(context, now));
    }
    for (tenant, nightly) in nightly_jobs.into_iter().filter(|_| services.drift) {
        every(SECOND, &engine, &tenant, move |context, now| nightly.tick(context, now));
    }
    let https = report.public_url.is_some_and(|url| url.starts_with("https://"));
    let lifetime = SignedDuration::from_secs(settings.server.session_seconds.into());
    let console = services.drift.then(|| Box::new(Console::new(engine.clone(), https, lifetime)) as _);
    terminal.remark(format!("Listening on http://{bound}"));
    let mut endpoints = services.endpoints(&engine);
    endpoints.extend(services.drift.then(|| endpoint::<GetReport>(&engine)));
    let application = Application {
        ledger: engine.ledger.clone(),
        qdrant: engine.qdrant.clone(),
        is_indexed,
        endpoints,
        site: console,
        tenant: settings.tenant,
        admin_key: admin_key.map(str::to_owned),
    };
    factwarden_http::serve(application, &settings.server, listener).map(|()| Status::Done)
}

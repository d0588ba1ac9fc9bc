//! The server and its routes. Its workers only move bytes: SQL and inference run on blocking threads.

use std::{
    collections::BTreeSet,
    net::TcpListener,
    sync::{Arc, Weak},
    time::Duration,
};

use actix_web::{App, HttpServer, web};
use factwarden_core::{Code, Result, error::Context};

use crate::{
    Application, Method, ServerSettings,
    handlers::{self, LAST_COMMIT},
    site,
    state::State,
    workers::{Workers, log_failure},
};

/// Each request in flight has a thread, and `max_requests` bounds those. This only has to be no tighter.
const MAX_THREADS: usize = 4096;

/// Serves until the process is told to stop. After SIGTERM, the running requests and jobs get `shutdown_seconds`.
pub fn serve(application: Application, settings: &ServerSettings, listener: TcpListener) -> Result<()> {
    let state = Arc::new(State::new(application, settings)?);
    let (shared, grace) = (web::Data::from(state.clone()), Duration::from_secs(settings.shutdown_seconds.into()));
    let app = move || {
        let app = App::new().app_data(shared.clone()).configure(|config| routes(config, &shared.application));
        app.default_service(web::to(handlers::not_found))
    };
    let mut workers = Workers::default();
    repeat(Duration::from_millis(300), Arc::downgrade(&state), move |state| workers.start_due(state));
    repeat(Duration::from_secs(3), Arc::downgrade(&state), |state| state.jobs.renew_leases());
    let serving = async {
        #[cfg(unix)]
        {
            use actix_web::rt::signal::unix::{SignalKind, signal};
            let (mut terminate, shutdown) = (signal(SignalKind::terminate())?, state.shutdown.clone());
            actix_web::rt::spawn(async move { terminate.recv().await.inspect(|()| shutdown.begin(grace)) });
        }
        let server = HttpServer::new(app).workers(2).worker_max_blocking_threads(MAX_THREADS);
        // Without half-closed connections, a client that hangs up is noticed at once.
        let server = server.h1_allow_half_closed(false).shutdown_timeout((grace + 2 * LAST_COMMIT).as_secs());
        let running = server.listen(listener)?.run();
        if settings.stop_with_stdin {
            let (handle, shutdown) = (running.handle(), state.shutdown.clone());
            std::thread::spawn(move || {
                drop(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
                shutdown.begin(grace);
                // The call sends the order. Its future would only wait for the end.
                drop(handle.stop(true));
            });
        }
        running.await
    };
    let served = actix_web::rt::System::new().block_on(serving);
    state.shutdown.begin(Duration::ZERO);
    // Closing the ledger blocks, which an async thread must not do, so wait for the others to drop their references.
    // One that is stuck in a call is left behind. It can commit nothing any more.
    while Arc::strong_count(&state) > 1 && state.shutdown.require_time(LAST_COMMIT).is_ok() {
        std::thread::sleep(Duration::from_millis(10));
    }
    served.context(Code::Internal, "serving")
}

fn routes(config: &mut web::ServiceConfig, application: &Application) {
    config
        .route("/healthz", web::get().to(handlers::health))
        .route("/readyz", web::get().to(handlers::ready))
        .route("/metrics", web::get().to(handlers::metrics))
        .route("/openapi.json", web::get().to(handlers::openapi));
    if application.site.is_some() {
        config.route("/", web::to(handlers::page));
        config.route(&format!("{}{{page:.*}}", site::PREFIX), web::to(handlers::page));
    }
    // An id is put in the query string as it is, so it may have only letters and digits.
    let pattern = |path: &str| path.replace("{id}", "{id:[A-Za-z0-9]*}");
    for (number, endpoint) in application.endpoints.iter().enumerate() {
        let method = match endpoint.route.method {
            Method::Get => web::get(),
            Method::Post => web::post(),
            Method::Put => web::put(),
        };
        let handler = move |state, request, body| handlers::operation(state, request, body, number);
        config.route(&pattern(endpoint.route.path), method.to(handler));
    }
    // The first route that matches wins, so these get only the requests with another method.
    for route in application.endpoints.iter().map(|endpoint| endpoint.route) {
        let same_path = application.endpoints.iter().filter(|other| other.route.path == route.path);
        let methods: BTreeSet<&str> = same_path.map(|other| other.route.method.name()).collect();
        let methods = Vec::from_iter(methods).join(" or ");
        let handler = move |state, request| handlers::wrong_method(state, request, methods.clone());
        config.route(&pattern(route.path), web::to(handler));
    }
}

/// Runs a chore on a thread of its own, with a pause between the runs, for as long as the server's state exists.
fn repeat(pause: Duration, state: Weak<State>, mut chore: impl FnMut(&Arc<State>) -> Result<()> + Send + 'static) {
    std::thread::spawn(move || {
        while let Some(outcome) = state.upgrade().map(|state| chore(&state)) {
            let pause = if outcome.is_ok() { pause } else { pause.max(Duration::from_secs(3)) };
            log_failure(outcome);
            std::thread::sleep(pause);
        }
    });
}

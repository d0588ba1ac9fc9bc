//! The server and its routes. Its workers only move bytes: SQL and inference run on blocking threads.

use std::{
    net::TcpListener,
    sync::{Arc, mpsc},
    time::Duration,
};

use actix_web::{App, HttpServer, web};
use factwarden_core::{Code, Result, error::Context};

use crate::{Application, ServerSettings, handlers, site, state::State};

/// Serves until the process is told to stop, and then finishes the requests and the job that are running.
pub fn serve(application: Application, settings: &ServerSettings, listener: TcpListener) -> Result<()> {
    let state = Arc::new(State::new(application, settings)?);
    let shared = web::Data::from(state.clone());
    let app = move || {
        let app = App::new().app_data(shared.clone()).configure(|config| routes(config, &shared.application));
        app.default_service(web::to(handlers::not_found))
    };
    let serving = async { HttpServer::new(app).workers(2).listen(listener)?.run().await };
    let served = std::thread::scope(|scope| {
        let ((working, stop_work), (_renewing, stop_renewing)) = (mpsc::channel(), mpsc::channel());
        let work = || state.jobs.run_due(&state.application.endpoints, |key_hash| state.caller(key_hash));
        let worker = scope.spawn(move || repeat(Duration::from_millis(300), stop_work, work));
        scope.spawn(|| repeat(Duration::from_secs(3), stop_renewing, || state.jobs.renew_leases().map(|()| false)));
        let served = actix_web::rt::System::new().block_on(serving);
        drop(working);
        drop(worker.join());
        served
    });
    // Closing the ledger blocks, which an async thread must not do, so wait for the workers to drop their references.
    while Arc::strong_count(&state) > 1 {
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
        let method = if endpoint.route.post { web::post() } else { web::get() };
        let handler = move |state, request, body| handlers::operation(state, request, body, number);
        config.route(&pattern(endpoint.route.path), method.to(handler));
    }
    // The first route that matches wins, so these get only the requests with another method.
    for route in application.endpoints.iter().map(|endpoint| endpoint.route) {
        let same_path = application.endpoints.iter().filter(|other| other.route.path == route.path);
        let methods = if same_path.count() > 1 { "GET or POST" } else { route.method() };
        let handler = move |state, request| handlers::wrong_method(state, request, methods);
        config.route(&pattern(route.path), web::to(handler));
    }
}

/// Runs a chore until `stop` is dropped: again at once if it found work, and else after a pause.
fn repeat(pause: Duration, stop: mpsc::Receiver<()>, chore: impl Fn() -> Result<bool>) {
    let mut wait = Duration::ZERO;
    while stop.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout) {
        let worked = chore().inspect_err(
            |error| tracing::error!(error = error.message, causes = ?error.causes(), "jobs cannot be worked on"),
        );
        wait = worked.map_or(pause.max(Duration::from_secs(3)), |worked| if worked { Duration::ZERO } else { pause });
    }
}

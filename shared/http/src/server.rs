//! The server. Its workers only move bytes: SQL and inference run on blocking threads, a bounded number at a time.

use std::{
    net::TcpListener,
    sync::Arc,
    time::{Duration, Instant},
};

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use factwarden_answer::Engine;
use factwarden_core::{
    Code, Result,
    caller::Caller,
    error::Context,
    ids::{Tenant, digest},
};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::{Endpoint, describe, metrics::Metrics, problem};

/// Room for the largest document, with its non-ASCII characters escaped.
const MAX_BODY_BYTES: usize = 32 << 20;
const BODY_TIME: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    pub listen: String,
    /// Requests that run or wait at one time. One more is answered 429.
    pub max_requests: u16,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self { listen: "127.0.0.1:8750".to_owned(), max_requests: 32 }
    }
}

pub struct Server {
    engine: Arc<Engine>,
    endpoints: Vec<Endpoint>,
    tenant: Tenant,
    /// The hash of the key from the settings, which is the administrator of `tenant`.
    admin_key: Option<String>,
    max_requests: usize,
    room: Arc<Semaphore>,
    metrics: Metrics,
}

type Shared = web::Data<Server>;

impl Server {
    pub fn new(
        engine: Arc<Engine>,
        endpoints: Vec<Endpoint>,
        tenant: Tenant,
        admin_key: Option<&str>,
        settings: &ServerSettings,
    ) -> Self {
        let (admin_key, max_requests) =
            (admin_key.map(|key| digest(&[key.as_bytes()])), usize::from(settings.max_requests.max(1)));
        Self {
            engine,
            endpoints,
            tenant,
            admin_key,
            max_requests,
            room: Arc::new(Semaphore::new(max_requests)),
            metrics: Metrics::default(),
        }
    }

    /// Serves until the process is told to stop.
    pub fn run(self, listener: TcpListener) -> Result<()> {
        let server = web::Data::new(self);
        let app = move || {
            let app = App::new().app_data(server.clone());
            app.route("/healthz", web::get().to(async || HttpResponse::Ok().json(json!({"status": "ok"}))))
                .route("/readyz", web::get().to(ready))
                .default_service(web::to(handle))
        };
        let serving = async { HttpServer::new(app).workers(2).listen(listener)?.run().await };
        actix_web::rt::System::new().block_on(serving).context(Code::Internal, "serving")
    }

    /// The endpoint for a request, and the parameter that its path holds.
    fn route(&self, request: &HttpRequest) -> Result<(Endpoint, String)> {
        let parameter = |endpoint: &Endpoint| match endpoint.route.path.split_once("{id}") {
            None => (endpoint.route.path == request.path()).then(String::new),
            Some((before, after)) => {
                let id = request.path().strip_prefix(before)?.strip_suffix(after)?;
                id.chars().all(|c| c.is_ascii_alphanumeric()).then(|| format!("id={id}"))
            }
        };
        let found: Vec<_> =
            self.endpoints.iter().filter_map(|endpoint| Some((*endpoint, parameter(endpoint)?))).collect();
        match found.iter().find(|(endpoint, _)| method(endpoint) == request.method().as_str()) {
            Some(found) => Ok(found.clone()),
            None if found.is_empty() => {
                Err(Code::NotFound.error("there is no such route here; /openapi.json lists them"))
            }
            None => Err(Code::MethodNotAllowed.error(format!("this route takes {}", method(&found[0].0)))),
        }
    }
}

fn method(endpoint: &Endpoint) -> &'static str {
    if endpoint.route.post { "POST" } else { "GET" }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    web::block(work).await.context(Code::Internal, "the request failed")?
}

async fn ready(server: Shared) -> HttpResponse {
    match blocking(move || server.engine.ledger.head(&server.tenant)).await {
        Ok(_) => HttpResponse::Ok().json(json!({"status": "ready"})),
        Err(_) => problem::response(Code::Unreachable.error("the ledger does not answer")),
    }
}

async fn authenticate(server: &Shared, request: &HttpRequest) -> Result<Caller> {
    let header = request.headers().get("Authorization").and_then(|header| header.to_str().ok());
    let key =
        header.and_then(|header| header.split_once(' ')).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let key = key
        .ok_or_else(|| Code::Unauthorized.error("send a key, as the header `Authorization: Bearer KEY`"))?
        .1
        .trim()
        .to_owned();
    if server.admin_key == Some(digest(&[key.as_bytes()])) {
        return Ok(Caller::admin("admin key", server.tenant.clone()));
    }
    let server = server.clone();
    blocking(move || server.engine.ledger.caller(&key))
        .await?
        .ok_or_else(|| Code::Unauthorized.error("the key is wrong, or was revoked"))
}

async fn handle(server: Shared, request: HttpRequest, body: web::Payload) -> HttpResponse {
    let (start, route) = (Instant::now(), server.route(&request));
    let labels = route.as_ref().map_or(("", "other"), |(endpoint, _)| (method(endpoint), endpoint.route.path));
    let response = respond(&server, &request, route, body).await.unwrap_or_else(|error| {
        if error.code.status() >= 500 {
            tracing::error!(route = labels.1, error = ?error.message);
        }
        problem::response(error)
    });
    server.metrics.observe((labels.0, labels.1, response.status().as_u16()), start.elapsed());
    tracing::info!(
        method = labels.0,
        route = labels.1,
        status = response.status().as_u16(),
        ms = start.elapsed().as_millis()
    );
    response
}

async fn respond(
    server: &Shared,
    request: &HttpRequest,
    route: Result<(Endpoint, String)>,
    body: web::Payload,
) -> Result<HttpResponse> {
    let caller = authenticate(server, request).await?;
    match (request.method().as_str(), request.path()) {
        ("GET", "/openapi.json") => return Ok(HttpResponse::Ok().json(describe(&server.endpoints))),
        ("GET", "/metrics") => {
            let text = server.metrics.render(server.max_requests - server.room.available_permits());
            return Ok(HttpResponse::Ok().content_type("text/plain; version=0.0.4").body(text));
        }
        _ => {}
    }
    let (endpoint, parameter) = route?;
    caller.require(endpoint.route.permission)?;
    let busy = |_| {
        Code::Busy.error(format!(
            "{} requests are already waiting (server.max_requests); try again shortly",
            server.max_requests
        ))
    };
    let place = server.room.clone().try_acquire_owned().map_err(busy)?;
    let body = tokio::time::timeout(BODY_TIME, body.to_bytes_limited(MAX_BODY_BYTES))
        .await
        .context(Code::InvalidRequest, "reading the body")?;
    let body =
        body.map_err(|_| Code::TooLarge.error(format!("the body is over the limit of {} MiB", MAX_BODY_BYTES >> 20)))?;
    let body = body.context(Code::InvalidRequest, "reading the body")?;
    let (server, query) = (server.clone(), format!("{parameter}&{}", request.query_string()));
    let reply = blocking(move || {
        // The place stays taken while the work runs, even if the client has gone.
        let _place = place;
        (endpoint.call)(&server.engine.knowledge(caller), &query, &body)
    });
    Ok(HttpResponse::Ok().content_type("application/json").body(reply.await?))
}

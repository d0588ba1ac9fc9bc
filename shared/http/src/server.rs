//! The server. Its workers only move bytes: SQL and inference run on blocking threads, a bounded number at a time.

use std::{
    collections::BTreeMap,
    net::TcpListener,
    sync::{Arc, mpsc},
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
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    Endpoint, Repeat, describe,
    jobs::{self, Jobs},
    metrics::{self, Metrics},
    problem,
    rate::Rates,
    site::{self, Site, Visit},
};

/// Room for the largest file in Base64.
const MAX_BODY_BYTES: usize = factwarden_core::document::MAX_FILE_BYTES / 2 * 3;
const MAX_FORM_BYTES: usize = 2 << 20;
const BODY_TIME: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    pub listen: String,
    /// Requests that run or wait at one time. One more is answered 429.
    pub max_requests: u16,
    /// For each key, in each process; 0 for no limit.
    pub requests_per_minute: u32,
    /// In its place, by a key's name.
    pub key_rates: BTreeMap<String, u32>,
    /// By default, unless standard error is a terminal.
    pub json_logs: Option<bool>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:8750".to_owned(),
            max_requests: 32,
            requests_per_minute: 60_000,
            key_rates: BTreeMap::new(),
            json_logs: None,
        }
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
    rates: Rates,
    jobs: Jobs,
    metrics: Metrics,
    site: Option<Box<dyn Site>>,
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
        let (admin_key, max_requests) = (admin_key.map(hashed), usize::from(settings.max_requests.max(1)));
        Self {
            engine,
            endpoints,
            tenant,
            admin_key,
            max_requests,
            room: Arc::new(Semaphore::new(max_requests)),
            rates: Rates::new(settings),
            jobs: Jobs::default(),
            metrics: Metrics::default(),
            site: None,
        }
    }

    pub fn with_site(self, site: Option<Box<dyn Site>>) -> Self {
        Self { site, ..self }
    }

    fn caller(&self, key_hash: &String) -> Result<Caller> {
        if self.admin_key.as_ref() == Some(key_hash) {
            return Ok(Caller::admin("admin key", self.tenant.clone()));
        }
        self.engine.ledger.caller(key_hash)?.ok_or_else(|| Code::Unauthorized.error("the key is wrong, or was revoked"))
    }

    fn place(&self) -> Result<OwnedSemaphorePermit> {
        let busy = |_| {
            Code::Busy.error(format!(
                "{} requests are already waiting (server.max_requests); try again shortly",
                self.max_requests
            ))
        };
        self.room.clone().try_acquire_owned().map_err(busy)
    }

    /// Serves until the process is told to stop, and then finishes the requests and the job that are running.
    pub fn run(self, listener: TcpListener) -> Result<()> {
        let last = Arc::new(self);
        let server = web::Data::from(last.clone());
        let app = move || {
            let app = App::new().app_data(server.clone());
            app.route("/healthz", web::get().to(async || HttpResponse::Ok().json(json!({"status": "ok"}))))
                .route("/readyz", web::get().to(ready))
                .default_service(web::to(handle))
        };
        let serving = async { HttpServer::new(app).workers(2).listen(listener)?.run().await };
        let served = std::thread::scope(|scope| {
            let Self { jobs, engine, endpoints, .. } = &*last;
            let ((working, stop_work), (_keeping, stop_keeping)) = (mpsc::channel(), mpsc::channel());
            let work = || jobs.work(engine, endpoints, |key_hash| last.caller(key_hash));
            let worker = scope.spawn(move || repeat(Duration::from_millis(300), stop_work, work));
            scope.spawn(|| repeat(Duration::from_secs(3), stop_keeping, || jobs.keep(engine).map(|()| false)));
            let served = actix_web::rt::System::new().block_on(serving);
            drop(working);
            drop(worker.join());
            served
        });
        // The ledger blocks as it closes, which an async thread may not do. So the workers must let go of it first.
        while Arc::strong_count(&last) > 1 {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        served.context(Code::Internal, "serving")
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

fn hashed(key: &str) -> String {
    digest(&[key.as_bytes()])
}

/// Runs a chore until `stop` is dropped: again at once if it found work, and else after a pause.
fn repeat(pause: Duration, stop: mpsc::Receiver<()>, chore: impl Fn() -> Result<bool>) {
    let mut wait = Duration::ZERO;
    while stop.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout) {
        let worked = chore().inspect_err(|error| tracing::error!(error = error.message, "jobs cannot be worked on"));
        wait = worked.map_or(pause.max(Duration::from_secs(3)), |worked| if worked { Duration::ZERO } else { pause });
    }
}

fn method(endpoint: &Endpoint) -> &'static str {
    if endpoint.route.post { "POST" } else { "GET" }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    web::block(work).await.context(Code::Internal, "the request failed")?
}

async fn ready(server: Shared) -> HttpResponse {
    let answers = move || {
        let down = |what| move |_| Code::Unreachable.error(format!("{what} does not answer"));
        server.engine.ledger.head(&server.tenant).map_err(down("the ledger"))?;
        server.engine.qdrant.iter().try_for_each(|qdrant| qdrant.ping()).map_err(down("the Qdrant server"))
    };
    blocking(answers).await.map_or_else(problem::response, |()| HttpResponse::Ok().json(json!({"status": "ready"})))
}

/// The caller, and the hash of their key.
async fn authenticate(server: &Shared, request: &HttpRequest) -> Result<(Caller, String)> {
    let header = request.headers().get("Authorization").and_then(|header| header.to_str().ok());
    let key =
        header.and_then(|header| header.split_once(' ')).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let key =
        key.ok_or_else(|| Code::Unauthorized.error("send a key, as the header `Authorization: Bearer KEY`"))?.1.trim();
    let (server, key_hash) = (server.clone(), hashed(key));
    blocking(move || Ok((server.caller(&key_hash)?, key_hash))).await
}

async fn read(body: web::Payload, limit: usize) -> Result<web::Bytes> {
    let body = tokio::time::timeout(BODY_TIME, body.to_bytes_limited(limit))
        .await
        .context(Code::InvalidRequest, "reading the body")?;
    let body = body.map_err(|_| Code::TooLarge.error(format!("the body is over the limit of {} MiB", limit >> 20)))?;
    body.context(Code::InvalidRequest, "reading the body")
}

async fn visit(server: Shared, request: &HttpRequest, body: web::Payload) -> Result<HttpResponse> {
    // Nobody is known yet, so a slow body must not take a place.
    let (body, place) = (read(body, MAX_FORM_BYTES).await?, server.place()?);
    let header = |name| request.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let cross_site = header("Sec-Fetch-Site").is_some_and(|site| site != "same-origin" && site != "none");
    let (post, uri, cookies) =
        (request.method() == "POST", request.uri().clone(), header("Cookie").unwrap_or_default());
    let page = blocking(move || {
        let (_place, path, query) = (place, uri.path(), uri.query().unwrap_or_default());
        let visit = Visit {
            post,
            path,
            query,
            body: &body,
            cookies: &cookies,
            cross_site,
            caller: &|key| server.caller(&hashed(key)),
        };
        server
            .site
            .as_ref()
            .map(|site| site.answer(&visit))
            .ok_or_else(|| Code::NotFound.error("there are no pages here"))
    })
    .await?;
    let mut response = HttpResponse::build(page.status.try_into().context(Code::Internal, "a page's status")?);
    for header in page.headers {
        response.insert_header(header);
    }
    Ok(response.body(page.body))
}

async fn handle(server: Shared, request: HttpRequest, body: web::Payload) -> HttpResponse {
    if server.site.is_some() && (request.path() == "/" || request.path().starts_with(site::PREFIX)) {
        return visit(server, &request, body).await.unwrap_or_else(problem::response);
    }
    let (start, route) = (Instant::now(), server.route(&request));
    let labels = route.as_ref().map_or(("", "other"), |(endpoint, _)| (method(endpoint), endpoint.route.path));
    let response = respond(&server, &request, route, body).await.unwrap_or_else(|error| {
        if error.code.status() >= 500 {
            tracing::error!(route = labels.1, error = error.message);
        }
        problem::response(error)
    });
    server.metrics.observe((labels.0, labels.1, response.status().as_u16()), start.elapsed());
    tracing::info!(
        method = labels.0,
        route = labels.1,
        status = response.status().as_u16(),
        ms = start.elapsed().as_millis() as u64
    );
    response
}

async fn respond(
    server: &Shared,
    request: &HttpRequest,
    route: Result<(Endpoint, String)>,
    body: web::Payload,
) -> Result<HttpResponse> {
    let (caller, key_hash) = authenticate(server, request).await?;
    server.rates.admit(&caller)?;
    match (request.method().as_str(), request.path()) {
        ("GET", "/openapi.json") => return Ok(HttpResponse::Ok().json(describe(&server.endpoints))),
        ("GET", "/metrics") => {
            let text = server.metrics.render(server.max_requests - server.room.available_permits());
            let server = server.clone();
            let of_tenant = blocking(move || metrics::of_tenant(&server.engine.knowledge(caller))).await?;
            return Ok(HttpResponse::Ok().content_type("text/plain; version=0.0.4").body(text + &of_tenant));
        }
        _ => {}
    }
    let (endpoint, parameter) = route?;
    caller.require(endpoint.route.permission)?;
    let place = server.place()?;
    let body = read(body, MAX_BODY_BYTES).await?;
    let (server, query) = (server.clone(), format!("{parameter}&{}", request.query_string()));
    let headers = |name| {
        let offered = request.headers().get_all(name).filter(|_| endpoint.route.repeat != Repeat::NotOffered);
        offered.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let wishes: Vec<String> = headers("Prefer").collect();
    let background =
        wishes.iter().flat_map(|it| it.split(',')).any(|wish| wish.trim().eq_ignore_ascii_case("respond-async"));
    let idempotency_key = headers("Idempotency-Key").next();
    let ((status, reply), job) = blocking(move || {
        // The place stays taken while the work runs, even if the client has gone.
        let (_place, knowledge) = (place, server.engine.knowledge(caller));
        if !background && idempotency_key.is_none() {
            return Ok(((200, (endpoint.call)(&knowledge, &query, &body)?), None));
        }
        server.jobs.accept(
            &knowledge,
            jobs::Request { endpoint, query: &query, body: &body, key_hash, idempotency_key, background },
        )
    })
    .await?;
    let mut response = HttpResponse::build(status.try_into().context(Code::Internal, "a job's status")?);
    if let Some(id) = job {
        response
            .insert_header(("Location", format!("/v1/jobs/{id}")))
            .insert_header(("Preference-Applied", "respond-async"));
    }
    Ok(response.content_type(if status < 400 { "application/json" } else { "application/problem+json" }).body(reply))
}

//! Answers each kind of request: an operation, a page, health, metrics or the API description.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use actix_web::{HttpRequest, HttpResponse, web};
use factwarden_core::{Code, Error, Result, caller::Caller, error::Context, work::Work};
use futures_util::StreamExt;
use serde_json::json;

use crate::{
    Application, Repeat, jobs,
    metrics::RouteLabels,
    openapi::describe,
    problem,
    room::{Body, Lane},
    site::{Page, PageRequest},
    state::{State, hash_key},
};

/// This leaves room for the largest file in Base64.
const MAX_BODY_BYTES: usize = factwarden_core::document::MAX_FILE_BYTES / 2 * 3;
const MAX_FORM_BYTES: usize = 2 << 20;
const BODY_TIME: Duration = Duration::from_secs(120);
/// When a stopping server is out of time, a commit that has already begun gets this long to end.
pub const LAST_COMMIT: Duration = Duration::from_secs(2);
/// A request that matches no route is counted under these, so that no client can add labels to the metrics.
const UNKNOWN_ROUTE: RouteLabels = RouteLabels { method: "", path: "other" };

type Shared = web::Data<State>;

struct Authenticated {
    caller: Caller,
    key_hash: String,
}

pub async fn health() -> HttpResponse {
    HttpResponse::Ok().json(json!({"status": "ok"}))
}

pub async fn ready(state: Shared) -> HttpResponse {
    let answers = move || {
        let Application { ledger, qdrant, tenant, is_indexed, .. } = &state.application;
        let down = |what| move |_| Code::Unreachable.error(format!("{what} does not answer"));
        ledger.head(tenant).map_err(down("the ledger"))?;
        qdrant.iter().try_for_each(|qdrant| qdrant.ping()).map_err(down("the Qdrant server"))?;
        let building = || Code::Unreachable.error("the index is being brought up to date");
        is_indexed.load(Ordering::SeqCst).then_some(()).ok_or_else(building)
    };
    blocking(answers).await.map_or_else(problem::response, |()| HttpResponse::Ok().json(json!({"status": "ready"})))
}

pub async fn metrics(state: Shared, request: HttpRequest) -> HttpResponse {
    let response = async {
        let (tenant, state) = (authenticate(&state, &request).await?.caller.tenant, state.clone());
        let render = move || state.metrics.render(state.room.requests_in_flight(), &state.application.ledger, &tenant);
        Ok(HttpResponse::Ok().content_type(prometheus::TEXT_FORMAT).body(blocking(render).await?))
    };
    observed(&state, RouteLabels { method: "GET", path: "/metrics" }, response).await
}

pub async fn openapi(state: Shared, request: HttpRequest) -> HttpResponse {
    let response = async {
        authenticate(&state, &request).await?;
        Ok(HttpResponse::Ok().json(describe(&state.application.endpoints)))
    };
    observed(&state, RouteLabels { method: "GET", path: "/openapi.json" }, response).await
}

pub async fn not_found(state: Shared, request: HttpRequest) -> HttpResponse {
    refuse(&state, &request, Code::NotFound.error("there is no such route here; /openapi.json lists them")).await
}

pub async fn wrong_method(state: Shared, request: HttpRequest, method: String) -> HttpResponse {
    refuse(&state, &request, Code::MethodNotAllowed.error(format!("this route takes {method}"))).await
}

/// The key is checked first, so that only authenticated callers learn which routes exist.
async fn refuse(state: &Shared, request: &HttpRequest, error: Error) -> HttpResponse {
    observed(state, UNKNOWN_ROUTE, async { authenticate(state, request).await.and(Err(error)) }).await
}

/// Runs the endpoint at position `number` in the application's list.
pub async fn operation(state: Shared, request: HttpRequest, body: web::Payload, number: usize) -> HttpResponse {
    let route = state.application.endpoints[number].route;
    let labels = RouteLabels { method: route.method.name(), path: route.path };
    observed(&state, labels, run_operation(&state, &request, body, number)).await
}

async fn run_operation(
    state: &Shared,
    request: &HttpRequest,
    body: web::Payload,
    number: usize,
) -> Result<HttpResponse> {
    let route = state.application.endpoints[number].route;
    let Authenticated { caller, key_hash } = authenticate(state, request).await?;
    caller.require(route.permission)?;
    let slot = state.room.take_slot(Some(caller.tenant.clone()), Lane::of(&route))?;
    let body = read(body, state.room.empty_body(Some(caller.tenant.clone())), MAX_BODY_BYTES).await?;
    let id = request.match_info().get("id").map(|id| format!("id={id}")).unwrap_or_default();
    let mut query = format!("{id}&{}", request.query_string());
    for (header, field) in route.headers {
        let value = request.headers().get(*header).map(|value| String::from_utf8_lossy(value.as_bytes()));
        query.extend(value.map(|value| format!("&{field}={}", value.replace('&', "%26").replace('+', "%2B"))));
    }
    let job_headers = |name| {
        let values = request.headers().get_all(name).filter(|_| route.repeat != Repeat::NotOffered);
        values.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let background = job_headers("Prefer")
        .any(|header| header.split(',').any(|preference| preference.trim().eq_ignore_ascii_case("respond-async")));
    let idempotency_key = job_headers("Idempotency-Key").next();
    let late = route.late_reply.map(|json| jobs::Reply::done(json.to_owned()));
    let reply = perform(state, late, move |state, work| {
        // The slot stays taken while the work runs, even if the client has gone.
        let (_slot, endpoint) = (slot, &state.application.endpoints[number]);
        if !background && idempotency_key.is_none() {
            return (endpoint.call)(caller, &query, body.bytes()).map(jobs::Reply::done);
        }
        let request =
            jobs::Request { caller, query: &query, body: body.bytes(), key_hash, idempotency_key, background };
        state.jobs.accept(endpoint, request, work)
    })
    .await?;
    let mut response = HttpResponse::build(reply.status.try_into().context(Code::Internal, "a job's status")?);
    if let Some(id) = reply.queued {
        response
            .insert_header(("Location", format!("/v1/jobs/{id}")))
            .insert_header(("Preference-Applied", "respond-async"));
    }
    let content_type = if reply.status < 400 { "application/json" } else { "application/problem+json" };
    Ok(response.content_type(content_type).body(reply.json))
}

pub async fn page(state: Shared, request: HttpRequest, body: web::Payload) -> HttpResponse {
    let page = render_page(state.clone(), &request, body).await.or_else(|error| match &state.application.site {
        Some(site) => Ok(site.refusal(&error)),
        None => Err(error),
    });
    page.and_then(page_response).unwrap_or_else(problem::response)
}

async fn render_page(state: Shared, request: &HttpRequest, body: web::Payload) -> Result<Page> {
    // The caller is not authenticated yet, so the body is read first: a slow upload must not hold a slot.
    let body = read(body, state.room.empty_body(None), MAX_FORM_BYTES).await?;
    let header = |name| request.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let cross_site = header("Sec-Fetch-Site").is_some_and(|site| site != "same-origin" && site != "none");
    let (post, uri, cookies) =
        (request.method() == "POST", request.uri().clone(), header("Cookie").unwrap_or_default());
    let slot = state.room.take_slot(None, if post { Lane::Changes } else { Lane::Reads })?;
    perform(&state, None, move |state, _| {
        let _slot = slot;
        let request = PageRequest {
            post,
            path: uri.path(),
            query: uri.query().unwrap_or_default(),
            body: body.bytes(),
            cookies: &cookies,
            cross_site,
            keys: state,
        };
        let site = state.application.site.as_ref().ok_or_else(|| Code::NotFound.error("there are no pages here"))?;
        Ok(site.answer(&request))
    })
    .await
}

fn page_response(page: Page) -> Result<HttpResponse> {
    let mut response = HttpResponse::build(page.status.try_into().context(Code::Internal, "a page's status")?);
    for header in page.headers {
        response.insert_header(header);
    }
    Ok(response.body(page.body))
}

/// Turns an error into a problem body, and logs and counts the request.
async fn observed(
    state: &State,
    route: RouteLabels,
    response: impl Future<Output = Result<HttpResponse>>,
) -> HttpResponse {
    let start = Instant::now();
    let response = response.await.unwrap_or_else(|error| {
        if error.code.status() >= 500 {
            tracing::error!(route = route.path, error = error.message, causes = ?error.causes());
        }
        problem::response(error)
    });
    let (status, elapsed) = (response.status().as_u16(), start.elapsed());
    state.metrics.observe(route, status, elapsed);
    tracing::info!(method = route.method, route = route.path, status, ms = elapsed.as_millis() as u64);
    response
}

/// Checks the request's key, and counts the request against that key's rate.
async fn authenticate(state: &Shared, request: &HttpRequest) -> Result<Authenticated> {
    let header = request.headers().get("Authorization").and_then(|header| header.to_str().ok());
    let bearer =
        header.and_then(|header| header.split_once(' ')).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let (_, key) =
        bearer.ok_or_else(|| Code::Unauthorized.error("send a key, as the header `Authorization: Bearer KEY`"))?;
    let (state, key_hash) = (state.clone(), hash_key(key.trim()));
    blocking(move || {
        let caller = state.caller(&key_hash)?;
        state.rates.admit(&caller)?;
        Ok(Authenticated { caller, key_hash })
    })
    .await
}

async fn read(mut payload: web::Payload, mut body: Body, limit: usize) -> Result<Body> {
    let reading = async {
        while let Some(chunk) = payload.next().await {
            let chunk = chunk.context(Code::InvalidRequest, "reading the body")?;
            if body.bytes().len() + chunk.len() > limit {
                return Err(Code::TooLarge.error(format!("the body is over the limit of {} MiB", limit >> 20)));
            }
            body.push(&chunk)?;
        }
        Ok(body)
    };
    tokio::time::timeout(BODY_TIME, reading).await.context(Code::InvalidRequest, "reading the body")?
}

/// actix drops a handler whose client has gone, and this tells the handler's work.
struct Awaited(Option<Arc<Work>>);

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.iter().for_each(|work| work.abandon());
    }
}

/// Runs a request's work on a blocking thread. A stopping server answers the client even if that thread is stuck.
/// If there is a `late` reply, slow work gets that and goes on alone.
async fn perform<T: Send + 'static>(
    state: &Shared,
    mut late: Option<T>,
    call: impl FnOnce(&State, &Work) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (work, shared, start) = (state.work(), state.clone(), Instant::now());
    let mut awaited = Awaited(Some(work.clone()));
    let mut done = pin!(blocking(move || work.run(|| call(&shared, &work))));
    loop {
        match tokio::time::timeout(LAST_COMMIT / 8, &mut done).await {
            Ok(result) => return result,
            Err(_) => state.shutdown.require_time(LAST_COMMIT)?,
        }
        if let Some(reply) = late.take_if(|_| start.elapsed() >= state.hook_time) {
            awaited.0.take();
            return Ok(reply);
        }
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    web::block(work).await.map_err(|_| Code::Internal.error("the request failed; the server's log says why"))?
}

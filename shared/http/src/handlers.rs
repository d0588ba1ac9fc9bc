//! Answers each kind of request: an operation, a page, health, metrics or the API description.

use std::time::{Duration, Instant};

use actix_web::{HttpRequest, HttpResponse, web};
use factwarden_core::{Code, Error, Result, caller::Caller, error::Context};
use serde_json::json;

use crate::{
    Application, Repeat, jobs,
    metrics::RouteLabels,
    openapi::describe,
    problem,
    site::{Page, PageRequest},
    state::{State, hash_key},
};

/// This leaves room for the largest file in Base64.
const MAX_BODY_BYTES: usize = factwarden_core::document::MAX_FILE_BYTES / 2 * 3;
const MAX_FORM_BYTES: usize = 2 << 20;
const BODY_TIME: Duration = Duration::from_secs(120);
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
        let Application { ledger, qdrant, tenant, .. } = &state.application;
        let down = |what| move |_| Code::Unreachable.error(format!("{what} does not answer"));
        ledger.head(tenant).map_err(down("the ledger"))?;
        qdrant.iter().try_for_each(|qdrant| qdrant.ping()).map_err(down("the Qdrant server"))
    };
    blocking(answers).await.map_or_else(problem::response, |()| HttpResponse::Ok().json(json!({"status": "ready"})))
}

pub async fn metrics(state: Shared, request: HttpRequest) -> HttpResponse {
    let response = async {
        let (tenant, state) = (authenticate(&state, &request).await?.caller.tenant, state.clone());
        let render = move || state.metrics.render(state.requests_in_flight(), &state.application.ledger, &tenant);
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

pub async fn wrong_method(state: Shared, request: HttpRequest, method: &'static str) -> HttpResponse {
    refuse(&state, &request, Code::MethodNotAllowed.error(format!("this route takes {method}"))).await
}

/// The key is checked first, so that only authenticated callers learn which routes exist.
async fn refuse(state: &Shared, request: &HttpRequest, error: Error) -> HttpResponse {
    observed(state, UNKNOWN_ROUTE, async { authenticate(state, request).await.and(Err(error)) }).await
}

/// Runs the endpoint at position `number` in the application's list.
pub async fn operation(state: Shared, request: HttpRequest, body: web::Payload, number: usize) -> HttpResponse {
    let route = state.application.endpoints[number].route;
    let labels = RouteLabels { method: route.method(), path: route.path };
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
    let slot = state.take_slot()?;
    let body = read(body, MAX_BODY_BYTES).await?;
    let id = request.match_info().get("id").map(|id| format!("id={id}")).unwrap_or_default();
    let (state, query) = (state.clone(), format!("{id}&{}", request.query_string()));
    let job_headers = |name| {
        let values = request.headers().get_all(name).filter(|_| route.repeat != Repeat::NotOffered);
        values.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let background = job_headers("Prefer")
        .any(|header| header.split(',').any(|preference| preference.trim().eq_ignore_ascii_case("respond-async")));
    let idempotency_key = job_headers("Idempotency-Key").next();
    let reply = blocking(move || {
        // The slot stays taken while the work runs, even if the client has gone.
        let (_slot, endpoint) = (slot, &state.application.endpoints[number]);
        if !background && idempotency_key.is_none() {
            return (endpoint.call)(caller, &query, &body).map(jobs::Reply::done);
        }
        let request = jobs::Request { caller, query: &query, body: &body, key_hash, idempotency_key, background };
        state.jobs.accept(endpoint, request)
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
    let (body, slot) = (read(body, MAX_FORM_BYTES).await?, state.take_slot()?);
    let header = |name| request.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let cross_site = header("Sec-Fetch-Site").is_some_and(|site| site != "same-origin" && site != "none");
    let (post, uri, cookies) =
        (request.method() == "POST", request.uri().clone(), header("Cookie").unwrap_or_default());
    blocking(move || {
        let _slot = slot;
        let request = PageRequest {
            post,
            path: uri.path(),
            query: uri.query().unwrap_or_default(),
            body: &body,
            cookies: &cookies,
            cross_site,
            keys: &**state,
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

async fn read(body: web::Payload, limit: usize) -> Result<web::Bytes> {
    let body = tokio::time::timeout(BODY_TIME, body.to_bytes_limited(limit))
        .await
        .context(Code::InvalidRequest, "reading the body")?;
    let body = body.map_err(|_| Code::TooLarge.error(format!("the body is over the limit of {} MiB", limit >> 20)))?;
    body.map_err(|error| Code::InvalidRequest.error(format!("reading the body: {error}")))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    web::block(work).await.context(Code::Internal, "the request failed")?
}

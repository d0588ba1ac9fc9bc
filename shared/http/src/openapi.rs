//! The OpenAPI description, generated from the operations.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use utoipa::{
    IntoParams, PartialSchema, ToSchema,
    openapi::{RefOr, Schema},
};

use crate::{Description, Endpoint, Method, Nothing, Problem, Repeat, Route, jobs::JobView};

/// Returns a reference to a type's schema, and adds that schema and its dependencies to `schemas`.
fn schema<T: ToSchema>(schemas: &mut Vec<(String, RefOr<Schema>)>) -> Value {
    T::schemas(schemas);
    if T::name() == "Vec" {
        return json!(<T as PartialSchema>::schema());
    }
    schemas.push((T::name().into_owned(), <T as PartialSchema>::schema()));
    json!({"$ref": format!("#/components/schemas/{}", T::name())})
}

pub fn description<Query: IntoParams, Body: ToSchema, Reply: ToSchema>(route: &Route) -> Description {
    let mut schemas = Vec::new();
    let mut operation = json!({
        "summary": route.summary,
        "description": format!("Needs a key that may {}.", route.permission),
        "parameters": Query::into_params(|| None),
        "responses": {
            "200": {"description": "Done.", "content": {"application/json": {"schema": schema::<Reply>(&mut schemas)}}},
            "default": {"description": "An error.", "content": {"application/problem+json": {"schema": schema::<Problem>(&mut schemas)}}},
        },
    });
    if Body::name() != Nothing::name() {
        operation["requestBody"] =
            json!({"required": true, "content": {"application/json": {"schema": schema::<Body>(&mut schemas)}}});
    }
    if operation["parameters"].as_array().is_some_and(|all| all.iter().any(|one| one["name"] == "file"))
        && Body::name() != "Vec"
    {
        operation["requestBody"]["content"]["application/octet-stream"] = json!({});
    }
    for parameter in operation["parameters"].as_array_mut().into_iter().flatten() {
        if let Some((header, _)) = route.headers.iter().find(|(_, field)| parameter["name"] == *field) {
            (parameter["name"], parameter["in"]) = (json!(header), json!("header"));
        }
    }
    if route.method == Method::Put {
        operation["requestBody"]["content"] = json!({"application/octet-stream": {}});
    }
    if route.repeat != Repeat::NotOffered {
        let header = |name, what, schema| json!({"name": name, "in": "header", "description": what, "schema": schema});
        operation["parameters"].as_array_mut().into_iter().for_each(|all| {
            all.push(header(
                "Idempotency-Key",
                "A retry with the same key gets the first reply.",
                json!({"type": "string", "minLength": 1, "maxLength": 255}),
            ));
            all.push(header("Prefer", "`respond-async` makes it a job.", json!({"type": "string"})));
        });
        operation["responses"]["202"] = json!({"description": "Queued.", "content": {"application/json": {"schema": schema::<JobView>(&mut schemas)}}});
    }
    Description { operation, schemas }
}

pub fn describe(endpoints: &[Endpoint]) -> Value {
    let plain = |summary: &str, security: Value| json!({"get": {"summary": summary, "security": security, "responses": {"200": {"description": "Done."}}}});
    let mut paths = json!({
        "/healthz": plain("The process is up.", json!([])),
        "/readyz": plain("The models are loaded, the index is built, and the ledger and the Qdrant server answer.", json!([])),
        "/metrics": plain("Requests, and the state of the key's tenant, for Prometheus.", json!([{"key": []}])),
        "/openapi.json": plain("This description.", json!([{"key": []}])),
    });
    let mut schemas = BTreeMap::new();
    for endpoint in endpoints {
        let description = (endpoint.describe)(&endpoint.route);
        paths[endpoint.route.path][endpoint.route.method.name().to_lowercase()] = description.operation;
        schemas.extend(description.schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "factwarden", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}, "schemas": schemas},
    })
}

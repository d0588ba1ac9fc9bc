//! An operation as the server sees it: a route, and a function from a request's bytes to a JSON reply.

use factwarden_core::{Code, Result, caller::Caller, error::Context};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use utoipa::{
    IntoParams, ToSchema,
    openapi::{RefOr, Schema},
};

use crate::Route;

/// Takes the caller, the query string and the body, and returns JSON. It may block.
pub type Handler = dyn Fn(Caller, &str, &[u8]) -> Result<String> + Send + Sync;

pub struct Endpoint {
    pub route: Route,
    pub call: Box<Handler>,
    /// Checks that a query string and a body can be read, without running the operation.
    pub validate: fn(&str, &[u8]) -> Result<()>,
    pub describe: fn(&Route) -> Description,
}

/// An operation's part of the OpenAPI description, and the schemas that it refers to.
pub struct Description {
    pub(crate) operation: Value,
    pub(crate) schemas: Vec<(String, RefOr<Schema>)>,
}

/// No query, or no body.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Nothing {}

pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    Ok(actix_web::web::Query::<T>::from_query(query).context(Code::InvalidRequest, "the query")?.into_inner())
}

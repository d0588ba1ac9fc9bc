//! One thing that a caller can ask for: its route, its permission, its types and what it does.

use std::sync::Arc;

use factwarden_context::{Engine, RequestContext};
use factwarden_core::{Code, Result, caller::Caller, error::Context};
use factwarden_http::{Endpoint, Route, description, parse_query};
use serde::{Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

pub trait Operation {
    type Query: Serialize + DeserializeOwned + IntoParams;
    type Body: Serialize + DeserializeOwned + ToSchema;
    type Reply: Serialize + DeserializeOwned + ToSchema;
    const ROUTE: Route;

    fn run(context: &RequestContext<'_>, query: Self::Query, body: Self::Body) -> Result<Self::Reply>;

    /// Reads the body of an HTTP request.
    fn body(_: &Self::Query, bytes: &[u8]) -> Result<Self::Body> {
        factwarden_formats::check_json(bytes)?;
        serde_json::from_slice(if bytes.is_empty() { b"{}" } else { bytes })
            .context(Code::InvalidRequest, "the JSON body")
    }

    /// Checks the caller's permission, and then runs the operation.
    fn call(context: &RequestContext<'_>, query: Self::Query, body: Self::Body) -> Result<Self::Reply> {
        context.caller.require(Self::ROUTE.permission)?;
        Self::run(context, query, body)
    }
}

/// Wraps an operation as an endpoint for the HTTP server.
pub fn endpoint<O: Operation>(engine: &Arc<Engine>) -> Endpoint {
    let engine = engine.clone();
    let call = move |caller: Caller, query: &str, body: &[u8]| {
        let _running = engine.activity.begin();
        let (query, body) = read::<O>(query, body)?;
        let reply = O::call(&engine.context(caller), query, body)?;
        serde_json::to_string(&reply).context(Code::Internal, "writing the reply")
    };
    Endpoint {
        route: O::ROUTE,
        call: Box::new(call),
        validate: |query, body| read::<O>(query, body).map(drop),
        describe: description::<O::Query, O::Body, O::Reply>,
    }
}

fn read<O: Operation>(query: &str, body: &[u8]) -> Result<(O::Query, O::Body)> {
    let query = parse_query(query)?;
    O::body(&query, body).map(|body| (query, body))
}

/// Declares operations, each as `Name(query: Query, body: Body) -> Reply, route, |context| expression;`
macro_rules! operations {
    ($($name:ident($query:tt: $Query:ty, $body:tt: $Body:ty) -> $Reply:ty, $route:expr, |$context:ident| $run:expr;)*) => {
        $(
            pub struct $name;

            impl $crate::operation::Operation for $name {
                type Query = $Query;
                type Body = $Body;
                type Reply = $Reply;
                const ROUTE: factwarden_http::Route = $route;

                fn run(
                    $context: &factwarden_context::RequestContext<'_>,
                    $query: $Query,
                    $body: $Body,
                ) -> factwarden_core::Result<$Reply> {
                    $run
                }
            }
        )*

        pub(crate) fn endpoints(engine: &std::sync::Arc<factwarden_context::Engine>) -> Vec<factwarden_http::Endpoint> {
            vec![$($crate::operation::endpoint::<$name>(engine)),*]
        }
    };
}

pub(crate) use operations;

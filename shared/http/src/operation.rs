//! One thing that a caller can ask for: its route, its permission, its types and what it does.

use factwarden_answer::Knowledge;
use factwarden_core::{Code, Result, caller::Permission, error::Context};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

use crate::openapi::{Description, description};

#[derive(Debug, Clone, Copy)]
pub struct Route {
    pub post: bool,
    /// A part in braces is a field of the query.
    pub path: &'static str,
    pub permission: Permission,
    pub summary: &'static str,
    pub repeat: Repeat,
}

/// Whether a route takes an `Idempotency-Key` and `Prefer: respond-async`, and what follows an attempt that was cut short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    NotOffered,
    /// It is run again.
    Harmless,
    /// A second run could do more than the first, so the caller is told to look.
    Never,
}

impl Route {
    pub const fn get(path: &'static str, permission: Permission, summary: &'static str) -> Self {
        Self { post: false, path, permission, summary, repeat: Repeat::NotOffered }
    }

    pub const fn post(path: &'static str, permission: Permission, summary: &'static str) -> Self {
        Self { post: true, path, permission, summary, repeat: Repeat::NotOffered }
    }

    pub const fn job(self, repeat: Repeat) -> Self {
        Self { repeat, ..self }
    }
}

/// No query, or no body.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Nothing {}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    pub reason: String,
}

pub trait Operation {
    type Query: Serialize + DeserializeOwned + IntoParams;
    type Body: Serialize + DeserializeOwned + ToSchema;
    type Reply: Serialize + DeserializeOwned + ToSchema;
    const ROUTE: Route;

    fn run(knowledge: &Knowledge<'_>, query: Self::Query, body: Self::Body) -> Result<Self::Reply>;

    fn body(_: &Self::Query, bytes: &[u8]) -> Result<Self::Body> {
        serde_json::from_slice(if bytes.is_empty() { b"{}" } else { bytes })
            .context(Code::InvalidRequest, "the JSON body")
    }

    /// Runs it, if the caller may.
    fn call(knowledge: &Knowledge<'_>, query: Self::Query, body: Self::Body) -> Result<Self::Reply> {
        knowledge.caller.require(Self::ROUTE.permission)?;
        Self::run(knowledge, query, body)
    }
}

/// Declares operations: `Name(query: Query, body: Body) -> Reply, route, |knowledge| expression;`
#[macro_export]
macro_rules! operations {
    ($($name:ident($query:tt: $Query:ty, $body:tt: $Body:ty) -> $Reply:ty, $route:expr, |$knowledge:ident| $run:expr;)*) => {
        $(
            pub struct $name;

            impl $crate::Operation for $name {
                type Query = $Query;
                type Body = $Body;
                type Reply = $Reply;
                const ROUTE: $crate::Route = $route;

                fn run($knowledge: &factwarden_answer::Knowledge<'_>, $query: $Query, $body: $Body) -> factwarden_core::Result<$Reply> {
                    $run
                }
            }
        )*

        pub fn endpoints() -> Vec<$crate::Endpoint> {
            vec![$($crate::Endpoint::of::<$name>()),*]
        }
    };
}

/// An operation on a query string and the bytes of a body.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub route: Route,
    pub(crate) call: fn(&Knowledge<'_>, &str, &[u8]) -> Result<String>,
    /// Reads the request, and does nothing.
    pub(crate) check: fn(&str, &[u8]) -> Result<()>,
    pub(crate) describe: fn() -> Description,
}

impl Endpoint {
    pub fn of<O: Operation>() -> Self {
        let call = |knowledge: &Knowledge<'_>, query: &str, body: &[u8]| {
            let (query, body) = read::<O>(query, body)?;
            serde_json::to_string(&O::call(knowledge, query, body)?).context(Code::Internal, "writing the reply")
        };
        Self {
            route: O::ROUTE,
            call,
            check: |query, body| read::<O>(query, body).map(drop),
            describe: description::<O>,
        }
    }
}

fn read<O: Operation>(query: &str, body: &[u8]) -> Result<(O::Query, O::Body)> {
    let query =
        actix_web::web::Query::<O::Query>::from_query(query).context(Code::InvalidRequest, "the query")?.into_inner();
    O::body(&query, body).map(|body| (query, body))
}

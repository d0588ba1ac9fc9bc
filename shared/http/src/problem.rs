//! Errors as RFC 9457 problem bodies.

use actix_web::{HttpResponse, http::StatusCode};
use factwarden_core::{Code, Error};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    kind: String,
    title: String,
    status: u16,
    /// What went wrong and, where possible, what to do about it.
    detail: String,
    /// Stable: programs should look at this.
    code: Code,
}

fn status(code: Code) -> StatusCode {
    StatusCode::from_u16(code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl From<Error> for Problem {
    fn from(Error { code, message, .. }: Error) -> Self {
        let title = status(code).canonical_reason().unwrap_or_default().to_owned();
        Self { kind: "about:blank".to_owned(), title, status: code.status(), detail: message, code }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        problem.code.error(problem.detail)
    }
}

pub(crate) fn response(error: Error) -> HttpResponse {
    let mut response = HttpResponse::build(status(error.code));
    match error.code {
        Code::Unauthorized => response.insert_header(("WWW-Authenticate", "Bearer")),
        Code::Busy => response.insert_header(("Retry-After", "1")),
        _ => &mut response,
    };
    response.content_type("application/problem+json").json(Problem::from(error))
}

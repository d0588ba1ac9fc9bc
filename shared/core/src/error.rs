//! The one error type, and the table that gives each kind its stable code and HTTP status.

use std::{error::Error as StdError, fmt::Display, sync::Arc};

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    InvalidSetting,
    InvalidDocument,
    TooLarge,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Conflict,
    Busy,
    DataInUse,
    ModelUnavailable,
    Unreachable,
    Storage,
    Internal,
}

impl Code {
    pub fn status(self) -> u16 {
        match self {
            Self::InvalidRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::InvalidDocument => 422,
            Self::Busy => 429,
            Self::InvalidSetting | Self::Storage | Self::Internal => 500,
            Self::DataInUse | Self::ModelUnavailable | Self::Unreachable => 503,
        }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), cause: None }
    }
}

/// The message is for the user. It names the cause and, where there is one, what to do about it.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// The library's error that led to this one. It is kept for the log.
    #[source]
    cause: Option<Arc<dyn StdError + Send + Sync>>,
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code && self.message == other.message
    }
}

impl Error {
    /// Prefixes the message with where the error happened, such as a file, line or document.
    pub fn at(self, location: impl Display) -> Self {
        Self { message: format!("{location}: {}", self.message), ..self }
    }

    /// The messages of the errors that led to this one, the nearest first.
    pub fn causes(&self) -> Vec<String> {
        std::iter::successors(self.source(), |&cause| cause.source()).map(ToString::to_string).collect()
    }
}

/// Turns a library's error into ours, and keeps it as the cause.
pub trait Context<T> {
    fn context(self, code: Code, what: impl Display) -> Result<T>;
}

impl<T, E: Into<Box<dyn StdError + Send + Sync>>> Context<T> for std::result::Result<T, E> {
    fn context(self, code: Code, what: impl Display) -> Result<T> {
        self.map_err(|cause| {
            let cause = cause.into();
            Error { code, message: format!("{what}: {cause}"), cause: Some(cause.into()) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Code, Context};

    #[test]
    fn an_error_keeps_its_chain_of_causes() {
        let first = Err::<(), _>(std::io::Error::other("disk full")).context(Code::Storage, "writing");
        let error = first.context(Code::Internal, "the request failed").unwrap_err().at("fares.md");
        assert_eq!(error.message, "fares.md: the request failed: writing: disk full");
        assert_eq!(error.causes(), ["writing: disk full", "disk full"]);
    }
}

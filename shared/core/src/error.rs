//! The one error type, and the table that gives each kind its stable code and HTTP status.

use std::fmt::Display;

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
        Error { code: self, message: message.into() }
    }
}

/// The message names the cause and, where there is one, the mend.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

impl Error {
    /// Says where it happened: a file, a line, a document.
    pub fn at(self, place: impl Display) -> Self {
        self.code.error(format!("{place}: {}", self.message))
    }
}

/// Turns a library's error into ours.
pub trait Context<T> {
    fn context(self, code: Code, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, code: Code, what: impl Display) -> Result<T> {
        self.map_err(|cause| code.error(format!("{what}: {cause}")))
    }
}

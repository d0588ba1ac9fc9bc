//! Where an operation is served, and who may call it.

use factwarden_core::caller::Permission;

#[derive(Debug, Clone, Copy)]
pub struct Route {
    pub method: Method,
    /// A part in braces is a field of the query.
    pub path: &'static str,
    pub permission: Permission,
    pub summary: &'static str,
    pub repeat: Repeat,
    /// Headers that stand for fields of the query, each with its field. Their values are percent-encoded.
    pub headers: &'static [(&'static str, &'static str)],
    /// The JSON to answer with if the work takes over `server.hook_seconds`. The work then goes on.
    pub late_reply: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    Put,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
        }
    }
}

/// Whether a route takes an `Idempotency-Key` and `Prefer: respond-async`, and what follows an attempt that was cut short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    NotOffered,
    /// An interrupted request is safe to run again.
    Harmless,
    /// A second run could have further effects, so the caller is told to check the decisions instead.
    Never,
}

impl Route {
    pub const fn get(path: &'static str, permission: Permission, summary: &'static str) -> Self {
        Self {
            method: Method::Get,
            path,
            permission,
            summary,
            repeat: Repeat::NotOffered,
            headers: &[],
            late_reply: None,
        }
    }

    pub const fn post(path: &'static str, permission: Permission, summary: &'static str) -> Self {
        Self { method: Method::Post, ..Self::get(path, permission, summary) }
    }

    pub const fn job(self, repeat: Repeat) -> Self {
        Self { repeat, ..self }
    }
}

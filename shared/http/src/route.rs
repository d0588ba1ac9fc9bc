//! Where an operation is served, and who may call it.

use factwarden_core::caller::Permission;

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
    /// An interrupted request is safe to run again.
    Harmless,
    /// A second run could have further effects, so the caller is told to check the decisions instead.
    Never,
}

impl Route {
    pub const fn get(path: &'static str, permission: Permission, summary: &'static str) -> Self {
        Self { post: false, path, permission, summary, repeat: Repeat::NotOffered }
    }

    pub const fn post(path: &'static str, permission: Permission, summary: &'static str) -> Self {
        Self { post: true, path, permission, summary, repeat: Repeat::NotOffered }
    }

    pub fn method(&self) -> &'static str {
        if self.post { "POST" } else { "GET" }
    }

    pub const fn job(self, repeat: Repeat) -> Self {
        Self { repeat, ..self }
    }
}

//! Web pages that are served beside the API. A site receives plain requests, and signs its users in by itself.

use factwarden_core::{Error, Result, caller::Caller};

/// A site answers `/`, and everything under this.
pub const PREFIX: &str = "/console";

pub struct PageRequest<'a> {
    pub post: bool,
    pub path: &'a str,
    pub query: &'a str,
    pub body: &'a [u8],
    pub cookies: &'a str,
    /// The browser says that another origin's page sent it.
    pub cross_site: bool,
    pub keys: &'a dyn Keys,
}

/// Lets a site remember who signed in, without storing their API key. `secret` is the session's own, and is not stored.
pub trait Keys {
    fn reference(&self, key: &str, secret: &str) -> String;
    /// Fails if the key is wrong, or was revoked.
    fn referenced(&self, reference: &str, secret: &str) -> Result<Caller>;
}

pub struct Page {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

pub trait Site: Send + Sync {
    fn answer(&self, visit: &PageRequest<'_>) -> Page;
    /// The page for a request that the server refused before the site saw it.
    fn refusal(&self, error: &Error) -> Page;
}

//! Web pages that are served beside the API. A site receives plain requests, and signs its users in by itself.

use factwarden_core::{Result, caller::Caller};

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
    /// Looks up the caller that an API key belongs to.
    pub caller: &'a dyn Fn(&str) -> Result<Caller>,
}

pub struct Page {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

pub trait Site: Send + Sync {
    fn answer(&self, visit: &PageRequest<'_>) -> Page;
}

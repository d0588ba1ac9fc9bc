//! What every page has at hand: who is signed in, and what they sent.

use factwarden_context::RequestContext;
use factwarden_core::caller::Permission;

use crate::{fields::Fields, page::Frame, session::Session};

pub struct PageContext<'a> {
    pub request: RequestContext<'a>,
    pub session: Session<'a>,
    /// The fields of the form or, if none was sent, of the query.
    pub fields: Fields,
    pub query: Fields,
}

impl PageContext<'_> {
    pub fn frame(&self, section: &'static str, title: impl ToString) -> Frame {
        let caller = &self.request.caller;
        Frame {
            title: title.to_string(),
            section,
            user: Some(format!("{} · {}", caller.name, caller.tenant)),
            admin: caller.role.may(Permission::Administer),
            token: self.session.token.clone(),
            notes: self.session.take_notes(),
        }
    }
}

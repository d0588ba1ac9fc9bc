//! Stores the console's sessions, so that they survive a restart and hold in every process.

use factwarden_core::Result;
use jiff::Timestamp;

use super::{
    Ledger,
    sql::{Columns, sql},
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredSession {
    /// The hash of the session's cookie.
    pub hash: String,
    /// Identifies the key that signed in, without giving it away.
    pub key_reference: String,
    /// The hash of the form that was sent last. It is empty once a page has been shown since.
    pub form_hash: String,
    /// Where that form leads. It is empty while the form is being carried out.
    pub location: String,
    /// What the next page is to show, in the console's own format.
    pub notes: String,
}

impl Ledger {
    /// Stores a new session, and forgets those that have expired.
    pub fn start_session(&self, session: &StoredSession, expires_at: Timestamp) -> Result<()> {
        self.together([
            sql!("DELETE FROM sessions WHERE expires_at <= $1", Timestamp::now()),
            sql!(
                "INSERT INTO sessions (hash, key_reference, expires_at, form_hash, location, notes) VALUES ($1, $2, $3, '', '', $4)",
                session.hash,
                session.key_reference,
                expires_at,
                session.notes,
            ),
        ])
    }

    /// Returns `None` if the session is unknown or has expired.
    pub fn session(&self, hash: &String) -> Result<Option<StoredSession>> {
        let rows =
            self.fetch(sql!("SELECT * FROM sessions WHERE hash = $1 AND expires_at > $2", hash, Timestamp::now()))?;
        let Some(row) = rows.first() else { return Ok(None) };
        Ok(Some(StoredSession {
            hash: hash.clone(),
            key_reference: row.column("key_reference")?,
            form_hash: row.column("form_hash")?,
            location: row.column("location")?,
            notes: row.column("notes")?,
        }))
    }

    /// Marks a form as being carried out. Returns false if it is the one that the session sent last.
    pub fn claim_form(&self, hash: &String, form_hash: &String) -> Result<bool> {
        let claim = sql!(
            "UPDATE sessions SET form_hash = $2, location = '' WHERE hash = $1 AND form_hash <> $2 RETURNING hash",
            hash,
            form_hash
        );
        Ok(!self.fetch(claim)?.is_empty())
    }

    pub fn update_session(&self, session: &StoredSession) -> Result<()> {
        let StoredSession { hash, form_hash, location, notes, .. } = session;
        let update = sql!(
            "UPDATE sessions SET form_hash = $2, location = $3, notes = $4 WHERE hash = $1",
            hash,
            form_hash,
            location,
            notes
        );
        self.fetch(update).map(drop)
    }

    pub fn end_session(&self, hash: &String) -> Result<()> {
        self.fetch(sql!("DELETE FROM sessions WHERE hash = $1", hash)).map(drop)
    }
}

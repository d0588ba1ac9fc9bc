//! SQL statements with bound values, and typed columns. Only integers, text and bytes are used, because those behave
//! the same in SQLite and PostgreSQL.

use std::{error::Error, str::FromStr};

use factwarden_core::{
    Code, Result,
    error::Context,
    ids::{
        ActionId, BatchId, ConflictId, DecisionId, DocumentId, JobId, KeyName, QuestionId, ReceiptId, Source, Tenant,
        VersionId,
    },
};
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{Any, AssertSqlSafe, Row, Transaction, any::AnyRow};

use super::Ledger;

pub const FAILED: &str = "the ledger failed";

pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

pub trait Bind {
    const NULL: Value = Value::Text(None);
    fn value(&self) -> Value;
}

macro_rules! bind_as_text {
    ($($kind:ty),*) => {$(
        impl Bind for $kind {
            fn value(&self) -> Value {
                Value::Text(Some(self.to_string()))
            }
        }
    )*};
}
bind_as_text!(
    String, ActionId, ReceiptId, BatchId, ConflictId, DecisionId, DocumentId, JobId, KeyName, QuestionId, Source,
    Tenant, VersionId
);

macro_rules! bind_as_integer {
    ($($kind:ty: $convert:expr),*) => {$(
        impl Bind for $kind {
            const NULL: Value = Value::Integer(None);
            fn value(&self) -> Value {
                Value::Integer(Some($convert(*self)))
            }
        }
    )*};
}
bind_as_integer!(i64: std::convert::identity, u64: |count| i64::try_from(count).unwrap_or(i64::MAX), bool: i64::from, Timestamp: Timestamp::as_microsecond);

impl Bind for Vec<u8> {
    fn value(&self) -> Value {
        Value::Bytes(self.clone())
    }
}

impl<T: Bind> Bind for &T {
    fn value(&self) -> Value {
        T::value(self)
    }
}

impl<T: Bind> Bind for Option<T> {
    fn value(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::value)
    }
}

/// A SQL statement. Its text always comes from this crate, and all outside data is bound as values.
pub struct Sql {
    pub text: String,
    pub values: Vec<Value>,
}

macro_rules! sql {
    ($text:literal $(, $value:expr)* $(,)?) => {
        $crate::ledger::sql::Sql { text: $text.to_owned(), values: vec![$($crate::ledger::sql::Bind::value(&$value)),*] }
    };
}
pub(crate) use sql;

impl Sql {
    pub fn then(mut self, text: &'static str) -> Self {
        self.text = format!("{} {text}", self.text);
        self
    }

    /// Appends `text` and a placeholder, if there is a value.
    pub fn with(mut self, text: &'static str, value: Option<&impl Bind>) -> Self {
        if let Some(value) = value {
            self.values.push(value.value());
            self.text = format!("{} {text} ${}", self.text, self.values.len());
        }
        self
    }

    /// Appends a list in brackets, which must not be empty.
    pub fn list(mut self, values: &[impl Bind]) -> Self {
        let placeholders: Vec<String> = (1..=values.len()).map(|at| format!("${}", self.values.len() + at)).collect();
        self.values.extend(values.iter().map(Bind::value));
        self.text = format!("{} ({})", self.text, placeholders.join(", "));
        self
    }

    pub fn query(self) -> sqlx::query::Query<'static, Any, sqlx::any::AnyArguments> {
        self.values.into_iter().fold(sqlx::query(AssertSqlSafe(self.text)), |query, value| match value {
            Value::Integer(integer) => query.bind(integer),
            Value::Text(text) => query.bind(text),
            Value::Bytes(bytes) => query.bind(bytes),
        })
    }
}

impl Ledger {
    pub(super) fn fetch(&self, sql: Sql) -> Result<Vec<AnyRow>> {
        self.runtime.block_on(sql.query().fetch_all(&self.pool)).context(Code::Storage, FAILED)
    }

    /// Runs a query that gives one row, and returns its column `number`.
    pub(super) fn number(&self, sql: Sql) -> Result<u64> {
        self.fetch(sql)?.first().map_or(Ok(0), |row| row.count("number"))
    }

    /// Begins a write transaction. SQLite takes its write lock at once, so that it need not upgrade a read lock later.
    pub(super) async fn begin(&self) -> sqlx::Result<Transaction<'static, Any>> {
        self.pool.begin_with(if self.postgres { "BEGIN" } else { "BEGIN IMMEDIATE" }).await
    }

    pub(super) fn together(&self, statements: impl IntoIterator<Item = Sql>) -> Result<()> {
        let all = async {
            let mut transaction = self.begin().await?;
            for statement in statements {
                statement.query().execute(&mut *transaction).await?;
            }
            transaction.commit().await
        };
        self.runtime.block_on(all).context(Code::Storage, FAILED)
    }
}

/// Serialises a value for a text column. JSON escapes the NUL character, which PostgreSQL's text cannot hold.
pub fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).context(Code::Internal, "writing JSON")
}

pub trait Columns {
    fn column<T: for<'r> sqlx::Decode<'r, Any> + sqlx::Type<Any>>(&self, name: &str) -> Result<T>;

    fn count(&self, name: &str) -> Result<u64> {
        self.column::<i64>(name)?.try_into().context(Code::Storage, name)
    }

    fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.count(name)? != 0)
    }

    fn time(&self, name: &str) -> Result<Option<Timestamp>> {
        self.column::<Option<i64>>(name)?.map(Timestamp::from_microsecond).transpose().context(Code::Storage, name)
    }

    fn parsed<T: FromStr<Err: Error + Send + Sync + 'static>>(&self, name: &str) -> Result<T> {
        self.column::<String>(name)?.parse().context(Code::Storage, format_args!("the ledger's column {name}"))
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_str(&self.column::<String>(name)?)
            .context(Code::Storage, format_args!("the ledger's column {name}"))
    }
}

impl Columns for AnyRow {
    fn column<T: for<'r> sqlx::Decode<'r, Any> + sqlx::Type<Any>>(&self, name: &str) -> Result<T> {
        self.try_get(name).context(Code::Storage, FAILED)
    }
}

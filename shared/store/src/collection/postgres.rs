//! A user's collection in a PostgreSQL table with pgvector.

use std::{sync::Arc, time::Duration};

use factwarden_core::{Code, Error, Result, error::Context, ids::digest};
use futures_util::TryStreamExt;
use serde_json::Value;
use sqlx::{AssertSqlSafe, PgPool, postgres::PgPoolOptions};
use tokio::runtime::Runtime;

use super::{
    Collection, CollectionPoint, Dense, Shape,
    point::leaving,
    table::{Column, Row, Table, quoted},
};

const SAMPLE: usize = 512;
const LANGCHAIN_TABLE: &str = "langchain_pg_embedding";

/// A row's id, its other columns as JSON, and its vector if that was asked for.
type Selected = (String, String, Option<String>);

pub struct Postgres {
    pool: PgPool,
    runtime: Runtime,
}

fn explain(error: sqlx::Error) -> Error {
    let (code, what) = match &error {
        // These classes are a value that does not fit its column, and a broken constraint.
        sqlx::Error::Database(it) if it.code().is_some_and(|code| code.starts_with("22") || code.starts_with("23")) => {
            (Code::InvalidDocument, "the table cannot hold it")
        }
        sqlx::Error::Database(_) => (Code::Storage, "the PostgreSQL of collection.url refused a request"),
        _ => (Code::Unreachable, "the PostgreSQL of collection.url did not answer"),
    };
    code.error(format!("{what}: {error}"))
}

impl Postgres {
    /// Returns `None` if the address is not PostgreSQL's. It connects on first use.
    pub fn new(url: &str) -> Result<Option<Self>> {
        if !url.starts_with("postgres") || !url.contains("://") {
            return Ok(None);
        }
        let runtime = crate::runtime()?;
        let options = PgPoolOptions::new().max_connections(4).acquire_timeout(Duration::from_secs(10));
        let pool = runtime.block_on(async { options.connect_lazy(url) });
        Ok(Some(Self { pool: pool.context(Code::InvalidSetting, "collection.url")?, runtime }))
    }

    fn run<T>(&self, request: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        self.runtime.block_on(request).map_err(explain)
    }

    /// The list is empty if there is no such table.
    fn columns(&self, table: &str) -> Result<Vec<Column>> {
        let query = sqlx::query_as(
            "SELECT attname::text, format_type(atttypid, atttypmod),
                 EXISTS (SELECT 1 FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND conkey = ARRAY[attnum])
             FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
             ORDER BY attnum",
        );
        let rows = self.run(query.bind(table).fetch_all(&self.pool))?.into_iter();
        Ok(rows.map(|(name, kind, is_key)| Column { name, kind, is_key }).collect())
    }

    /// `name` is a LangChain collection, a table, or the name that LlamaIndex was given for one.
    fn table(&self, name: &str) -> Result<Table> {
        let shared = self.columns(LANGCHAIN_TABLE)?;
        if !shared.is_empty() {
            let query = sqlx::query_scalar("SELECT uuid::text FROM langchain_pg_collection WHERE name = $1").bind(name);
            if let Some(uuid) = self.run(query.fetch_optional(&self.pool))? {
                return Table::new(LANGCHAIN_TABLE.to_owned(), shared, Some(uuid));
            }
        }
        let (schema, table) =
            name.split_once('.').map_or((String::new(), name), |(schema, it)| (quoted(schema) + ".", it));
        for table in [table.to_owned(), format!("data_{}", table.to_lowercase())] {
            let table = format!("{schema}{}", quoted(&table));
            let columns = self.columns(&table)?;
            if !columns.is_empty() {
                return Table::new(table, columns, None);
            }
        }
        Err(Code::NotFound
            .error(format!("the PostgreSQL of collection.url has no table or LangChain collection {name}")))
    }
}

pub struct PostgresCollection {
    postgres: Arc<Postgres>,
    table: Table,
}

impl PostgresCollection {
    pub fn open(postgres: Arc<Postgres>, name: &str) -> Result<Self> {
        Ok(Self { table: postgres.table(name)?, postgres })
    }

    /// The SQL expressions of a [`Selected`], for the table as `t`.
    fn selection(&self, with_vector: bool) -> String {
        let of_row = |column: &Column| format!("t.{}", quoted(&column.name));
        let others: Vec<String> = self.table.columns.iter().filter(|it| !it.is_vector()).map(of_row).collect();
        let vector = self.table.vector().filter(|_| with_vector).map_or("NULL".to_owned(), of_row);
        let (id, others) = (of_row(self.table.id()), others.join(", "));
        format!("{id}::text, (SELECT to_jsonb(r.*) FROM (SELECT {others}) r)::text, {vector}::text")
    }

    fn select(&self, with_vector: bool, rest: &str) -> AssertSqlSafe<String> {
        let (selection, table) = (self.selection(with_vector), &self.table);
        AssertSqlSafe(format!("SELECT {selection} FROM {} t WHERE {} {rest}", table.name, table.own_rows()))
    }

    fn in_order(&self) -> String {
        format!("ORDER BY t.{}", quoted(&self.table.id().name))
    }

    /// The SQL condition for the rows whose ids are bound as `$1`.
    fn with_ids(&self) -> String {
        let id = self.table.id();
        format!("AND t.{} = ANY($1::text[]::{}[])", quoted(&id.name), id.kind)
    }

    fn deletion(&self) -> AssertSqlSafe<String> {
        AssertSqlSafe(format!("DELETE FROM {} t WHERE {} {}", self.table.name, self.table.own_rows(), self.with_ids()))
    }

    fn point(&self, (id, row, vector): Selected) -> Result<CollectionPoint> {
        let row: Row = serde_json::from_str(&row).context(Code::Storage, "reading a row")?;
        let vector =
            serde_json::from_str(vector.as_deref().unwrap_or("[]")).context(Code::Storage, "reading a vector")?;
        Ok(CollectionPoint::new(&id, self.table.payload(row), (self.vector_name(), vector), None))
    }

    fn without_vector(&self, selected: Selected) -> Result<(String, Value)> {
        self.point(selected).map(|point| (point.id(), point.payload()))
    }

    fn vector_name(&self) -> &str {
        self.table.vector().map_or("", |column| &column.name)
    }

    /// Does the whole replacement in one transaction. A row whose id stays is updated in place, so that the rows which
    /// refer to it stay too. LlamaIndex's ids have no unique index, so `ON CONFLICT` would not do.
    fn write(&self, old: &[String], points: &[CollectionPoint], commit: bool) -> Result<Vec<Selected>> {
        let (name, id, returned) = (&self.table.name, &self.table.id().name, self.selection(false));
        self.postgres.run(async {
            let (mut transaction, mut written) = (self.postgres.pool.begin().await?, Vec::new());
            sqlx::query(self.deletion()).bind(leaving(old, points)).execute(&mut *transaction).await?;
            for point in points {
                let vector = point.dense(self.vector_name()).filter(|vector| !vector.is_empty());
                let row = self.table.row(point.id(), point.payload(), vector);
                let others = row.keys().filter(|column| *column != id).map(|column| quoted(column));
                let (others, id) = (others.collect::<Vec<_>>().join(", "), quoted(id));
                let new = format!("jsonb_populate_record(NULL::{name}, $2::jsonb)");
                let update = format!(
                    "UPDATE {name} t SET ({others}) = (SELECT {others} FROM {new}) WHERE {} {} RETURNING {returned}",
                    self.table.own_rows(),
                    self.with_ids()
                );
                let insert = format!(
                    "INSERT INTO {name} AS t ({id}, {others}) OVERRIDING SYSTEM VALUE
                     SELECT {id}, {others} FROM {new} RETURNING {returned}"
                );
                let row = Value::from(row).to_string();
                for statement in [update, insert] {
                    let query = sqlx::query_as(AssertSqlSafe(statement)).bind(vec![point.id()]).bind(&row);
                    if let Some(stored) = query.fetch_optional(&mut *transaction).await? {
                        written.push(stored);
                        break;
                    }
                }
            }
            if commit { transaction.commit().await } else { transaction.rollback().await }.map(|()| written)
        })
    }
}

impl Collection for PostgresCollection {
    fn shape(&self) -> Result<Shape> {
        let (table, postgres) = (&self.table, &self.postgres);
        let number = |what: &str, rest: &str| {
            let query = AssertSqlSafe(format!("SELECT {what} FROM {} t WHERE {} {rest}", table.name, table.own_rows()));
            let found = postgres.run(sqlx::query_scalar::<_, i64>(query).fetch_optional(&postgres.pool))?;
            Ok::<_, Error>(found.unwrap_or_default().unsigned_abs())
        };
        let dense = |column: &Column| {
            // LangChain's column has no declared size unless it was given one.
            let (declared, name) = (column.kind.split(['(', ')']).nth(1), quoted(&column.name));
            let stored =
                || number(&format!("cardinality({name}::real[])::bigint"), &format!("AND {name} IS NOT NULL LIMIT 1"));
            let size = declared.and_then(|size| size.parse().ok()).map_or_else(stored, Ok)?;
            Ok(Dense { name: column.name.clone(), size: size as usize, cosine: false })
        };
        let id = table.id();
        let unsupported = match id.kind.as_str() {
            _ if table.columns.iter().any(|column| column.name == "content_tsv") => {
                Some("LangChain's hybrid search".to_owned())
            }
            "uuid" | "text" | "character varying" | "bigint" => None,
            kind => Some(format!("an id of the type {kind}, and not uuid, text or bigint")),
        };
        Ok(Shape {
            points: number("COUNT(*)", "")?,
            dense: table.columns.iter().filter(|column| column.is_vector()).map(dense).collect::<Result<_>>()?,
            sparse: Vec::new(),
            unsupported,
        })
    }

    fn sample(&self) -> Result<Vec<(String, Value)>> {
        let query = sqlx::query_as(self.select(false, &format!("{} LIMIT {SAMPLE}", self.in_order())));
        self.postgres
            .run(query.fetch_all(&self.postgres.pool))?
            .into_iter()
            .map(|row| self.without_vector(row))
            .collect()
    }

    fn scroll(&self, visit: &mut dyn FnMut(String, Value) -> Result<()>) -> Result<()> {
        self.postgres.runtime.block_on(async {
            let mut rows = sqlx::query_as(self.select(false, &self.in_order())).fetch(&self.postgres.pool);
            while let Some(row) = rows.try_next().await.map_err(explain)? {
                self.without_vector(row).and_then(|(id, payload)| visit(id, payload))?;
            }
            Ok(())
        })
    }

    fn get(&self, ids: &[String], with_vectors: bool) -> Result<Vec<CollectionPoint>> {
        let query = sqlx::query_as(self.select(with_vectors, &self.with_ids())).bind(ids);
        self.postgres.run(query.fetch_all(&self.postgres.pool))?.into_iter().map(|row| self.point(row)).collect()
    }

    /// A numeric id is far above what a sequence gives out, and still exact in JavaScript.
    fn new_id(&self, parts: &[&[u8]]) -> String {
        match u64::from_str_radix(&format!("1{:.13}", digest(parts)), 16) {
            Ok(number) if self.table.id().kind == "bigint" => number.to_string(),
            _ => crate::uuid(parts),
        }
    }

    fn accepts(&self, old: &[String], points: &[CollectionPoint]) -> Result<()> {
        self.write(old, points, false).map(drop)
    }

    fn replace(&self, old: &[String], points: &[CollectionPoint]) -> Result<Vec<(String, Value)>> {
        self.write(old, points, true)?.into_iter().map(|row| self.without_vector(row)).collect()
    }

    fn delete(&self, ids: &[String]) -> Result<()> {
        self.postgres.run(sqlx::query(self.deletion()).bind(ids).execute(&self.postgres.pool)).map(drop)
    }
}

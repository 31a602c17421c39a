//! Filtered lists, paged by key so that a page costs the same wherever it is.

use std::{
    collections::BTreeMap,
    fmt,
    marker::PhantomData,
    num::ParseIntError,
    str::FromStr,
    sync::{Mutex, PoisonError},
};

use docket_domain::{Id, Text};
use futures::{Stream, StreamExt, TryStreamExt};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::de::DeserializeOwned;
use sqlx::{PgPool, Postgres, QueryBuilder, types::Json};

use crate::StoreError;

const MAX_COUNTED: usize = 200;
/// For listings that only grow: a position, and how many rows they have up to it.
static COUNTED: Mutex<BTreeMap<String, (i64, i64)>> = Mutex::new(BTreeMap::new());

/// A query whose rows are JSON documents. All SQL in it is fixed text; users' values are parameters.
#[derive(Clone)]
pub struct Listing<T> {
    source: &'static str,
    document: &'static str,
    key: &'static str,
    sort: Option<&'static str>,
    descending: bool,
    only_growing: bool,
    conditions: Vec<(&'static str, Parameter)>,
    rows: PhantomData<fn() -> T>,
}

#[derive(Clone, Debug)]
pub enum Parameter {
    Text(Text),
    Texts(Vec<String>),
    Number(i64),
    Numbers(Vec<i32>),
    Flag(bool),
    Time(Timestamp),
}

macro_rules! parameters {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Parameter {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
parameters!(Text => Text, Id => Text, i64 => Number, Vec<i32> => Numbers, bool => Flag, Timestamp => Time);

impl From<&[Id]> for Parameter {
    fn from(ids: &[Id]) -> Self {
        Self::Texts(ids.iter().map(Id::to_string).collect())
    }
}

/// A row's place in a listing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cursor {
    sort: i64,
    key: i64,
}

pub struct Page<T> {
    pub rows: Vec<(Cursor, T)>,
    pub has_more: bool,
}

impl<T: DeserializeOwned + Send + Unpin + 'static> Listing<T> {
    /// `key` is a unique bigint, and the order unless another is chosen.
    pub fn new(source: &'static str, document: &'static str, key: &'static str) -> Self {
        Self {
            source,
            document,
            key,
            sort: None,
            descending: false,
            only_growing: false,
            conditions: vec![],
            rows: PhantomData,
        }
    }

    /// Adds `condition` if there is a value for its `$?`.
    pub fn filter(mut self, condition: &'static str, value: Option<impl Into<Parameter>>) -> Self {
        self.conditions.extend(value.map(|value| (condition, value.into())));
        self
    }

    /// `sort` is a bigint.
    pub fn sorted_by(self, sort: &'static str, descending: bool) -> Self {
        Self { sort: Some(sort), descending, ..self }
    }

    pub fn reversed(self) -> Self {
        Self { descending: !self.descending, ..self }
    }

    /// Promises that the key is a position in the log, and that a row, once listed, stays so. Each is then counted once.
    pub fn only_growing(self) -> Self {
        Self { only_growing: true, ..self }
    }

    pub async fn count(&self, pool: &PgPool) -> Result<i64, StoreError> {
        let mut query = self.select("count(*)");
        if !self.only_growing {
            return Ok(query.build_query_scalar().fetch_one(pool).await?);
        }
        let (log, head): (uuid::Uuid, i64) =
            sqlx::query_as("SELECT log_id, position FROM log_head").fetch_one(pool).await?;
        if self.source == crate::audit::EVENTS && self.conditions.is_empty() {
            return Ok(head);
        }
        let name = format!("{log} {} {:?}", self.source, self.conditions);
        let counts = || COUNTED.lock().unwrap_or_else(PoisonError::into_inner);
        let (position, known) =
            counts().get(&name).copied().filter(|(position, _)| *position <= head).unwrap_or_default();
        query.push(format!(" AND {} BETWEEN {} AND {head}", self.key, position + 1));
        let total = known + query.build_query_scalar::<i64>().fetch_one(pool).await?;
        let mut counts = counts();
        if counts.len() >= MAX_COUNTED {
            counts.clear();
        }
        counts.insert(name, (head, total));
        Ok(total)
    }

    /// The number of rows for each value of the text `group`, most first.
    pub async fn count_by(&self, pool: &PgPool, group: &'static str) -> Result<Vec<(Option<String>, i64)>, StoreError> {
        let mut query = self.select(&format!("{group}, count(*)"));
        Ok(query.push(" GROUP BY 1 ORDER BY 2 DESC, 1").build_query_as().fetch_all(pool).await?)
    }

    pub async fn page(&self, pool: &PgPool, after: Option<Cursor>, size: usize) -> Result<Page<T>, StoreError> {
        let mut rows = self.fetch(pool, after, Some(size as i64 + 1)).await?;
        let has_more = rows.len() > size;
        rows.truncate(size);
        Ok(Page { rows, has_more })
    }

    /// Every row, a page at a time.
    pub fn stream<'a>(&'a self, pool: &'a PgPool) -> impl Stream<Item = Result<T, StoreError>> + 'a {
        let pages = futures::stream::try_unfold(None, async move |after| {
            let rows = self.fetch(pool, after, Some(1000)).await?;
            Ok::<_, StoreError>(rows.last().map(|(last, _)| Some(*last)).map(|last| (rows, last)))
        });
        pages.map_ok(|rows| futures::stream::iter(rows).map(|(_, row)| Ok(row))).try_flatten()
    }

    /// For listings that their filter keeps short.
    pub async fn all(&self, pool: &PgPool) -> Result<Vec<T>, StoreError> {
        Ok(self.fetch(pool, None, None).await?.into_iter().map(|(_, row)| row).collect())
    }

    async fn fetch(
        &self,
        pool: &PgPool,
        after: Option<Cursor>,
        limit: Option<i64>,
    ) -> Result<Vec<(Cursor, T)>, StoreError> {
        let Self { document, key, sort, .. } = self;
        let (beyond, direction) = if self.descending { ("<", "DESC") } else { (">", "ASC") };
        let mut query = self.select(&format!("{}, {key}, {document}", sort.unwrap_or("0::bigint")));
        if let Some(after) = after {
            match sort {
                Some(sort) => query.push(format!(" AND ({sort}, {key}) {beyond} (")).push_bind(after.sort).push(", "),
                None => query.push(format!(" AND {key} {beyond} (")),
            };
            query.push_bind(after.key).push(")");
        }
        let first = sort.map(|_| format!("1 {direction}, ")).unwrap_or_default();
        query.push(format!(" ORDER BY {first}2 {direction} LIMIT ")).push_bind(limit);
        let rows: Vec<(i64, i64, Json<T>)> = query.build_query_as().fetch_all(pool).await?;
        Ok(rows.into_iter().map(|(sort, key, row)| (Cursor { sort, key }, row.0)).collect())
    }

    fn select(&self, columns: &str) -> QueryBuilder<'static, Postgres> {
        let mut query = QueryBuilder::new(format!("SELECT {columns} FROM {} WHERE true", self.source));
        for (condition, value) in &self.conditions {
            let mut parts = condition.split("$?");
            query.push(" AND (").push(parts.next().unwrap_or_default());
            for part in parts {
                match value.clone() {
                    Parameter::Text(text) => query.push_bind(text.to_string()),
                    Parameter::Texts(texts) => query.push_bind(texts),
                    Parameter::Number(number) => query.push_bind(number),
                    Parameter::Numbers(numbers) => query.push_bind(numbers),
                    Parameter::Flag(flag) => query.push_bind(flag),
                    Parameter::Time(time) => query.push_bind(time.to_sqlx()),
                };
                query.push(part);
            }
            query.push(")");
        }
        query
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.sort, self.key)
    }
}

impl FromStr for Cursor {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let (sort, key) = text.split_once('_').unwrap_or_default();
        Ok(Self { sort: sort.parse()?, key: key.parse()? })
    }
}

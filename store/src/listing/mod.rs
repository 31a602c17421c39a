//! Filtered lists, paged by key so that a page costs the same wherever it is.

mod counting;

use std::{fmt, marker::PhantomData, num::ParseIntError, str::FromStr};

pub use counting::QuickCount;
use docket_domain::{FacilityId, Id, PersonId, ProviderId, RoleId, Scope, Text, WorkItemId, directory::Reader};
use futures::{Stream, StreamExt, TryStreamExt};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::de::DeserializeOwned;
use sqlx::{PgPool, Postgres, QueryBuilder, Row, types::Json};

use crate::{
    Session, StoreError,
    bounded::{self, MAX_READ_BYTES},
    database::Migration,
    event_counts::{EventSelection, Range},
};

/// A query whose rows are JSON documents. All SQL in it is fixed text; users' values are parameters.
#[derive(Clone)]
pub struct Listing<T> {
    scopes: &'static [Scope],
    is_reader: Option<&'static str>,
    source: &'static str,
    document: &'static str,
    key: &'static str,
    sort: Option<Sort>,
    descending: bool,
    counted_like: Option<EventSelection>,
    conditions: Vec<(&'static str, Parameter)>,
    rows: PhantomData<fn() -> T>,
}

#[derive(Clone, Copy)]
enum Sort {
    Number(&'static str),
    Time(&'static str),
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
parameters!(Text => Text, Id => Text, PersonId => Text, WorkItemId => Text, FacilityId => Text, ProviderId => Text, RoleId => Text, i64 => Number, Vec<i32> => Numbers, bool => Flag, Timestamp => Time);

impl Parameter {
    pub fn text(value: impl ToString) -> Self {
        Self::Text(value.to_string().into())
    }

    pub fn texts(values: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::Texts(values.into_iter().map(|value| value.to_string()).collect())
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
    /// How many bytes were read for each.
    pub sizes: Vec<usize>,
}

impl<T: DeserializeOwned + Send + Unpin + 'static> Listing<T> {
    /// It is for askers with one of the `scopes`. `key` is a unique bigint, and the order unless another is chosen.
    pub fn new(scopes: &'static [Scope], source: &'static str, document: &'static str, key: &'static str) -> Self {
        Self {
            scopes,
            is_reader: None,
            source,
            document,
            key,
            sort: None,
            descending: false,
            counted_like: None,
            conditions: vec![],
            rows: PhantomData,
        }
    }

    /// Adds `condition` if there is a value for its `$?`.
    pub fn filter(mut self, condition: &'static str, value: Option<impl Into<Parameter>>) -> Self {
        if let Some(value) = value {
            self.conditions.push((condition, value.into()));
            self.counted_like = None;
        }
        self
    }

    /// The same rows, as another JSON expression gives them.
    pub fn showing<U>(self, document: &'static str) -> Listing<U> {
        let Self { scopes, is_reader, source, key, sort, descending, counted_like, conditions, .. } = self;
        Listing {
            scopes,
            is_reader,
            source,
            key,
            sort,
            descending,
            counted_like,
            conditions,
            document,
            rows: PhantomData,
        }
    }

    /// `sort` is a bigint.
    pub fn sorted_by(self, sort: &'static str, descending: bool) -> Self {
        Self { sort: Some(Sort::Number(sort)), descending, ..self }
    }

    pub fn sorted_by_time(self, time: &'static str, descending: bool) -> Self {
        Self { sort: Some(Sort::Time(time)), descending, ..self }
    }

    pub fn reversed(self) -> Self {
        Self { descending: !self.descending, ..self }
    }

    /// Promises that it has a row for each of these events, whose position is the row's key, so that the log's sums can
    /// count it. Any further condition takes that back.
    pub fn counted_like(self, events: EventSelection) -> Self {
        Self { counted_like: Some(events), ..self }
    }

    /// Each asker gets only the rows for which `is_reader` holds. Its `$?` lists the readers that the asker is.
    pub fn only_for_readers(self, is_reader: &'static str) -> Self {
        Self { is_reader: Some(is_reader), ..self }
    }

    /// The listing as the session's asker may have it. Every query goes through here.
    fn admitted<'s>(&self, session: &'s Session) -> Result<(Self, &'s PgPool), StoreError> {
        let database = session.database_for(self.scopes)?;
        let counted_like = self.counted_like.clone().filter(|_| database.has(Migration::EventCounts));
        let listing = Self { conditions: self.conditions.clone(), counted_like, ..*self };
        let readers = self.is_reader.map(|_| Parameter::texts(Reader::of(session.asker())));
        Ok((listing.filter(self.is_reader.unwrap_or_default(), readers), database.pool()))
    }

    /// A page of very large rows ends early.
    pub async fn page(&self, session: &Session, after: Option<Cursor>, size: usize) -> Result<Page<T>, StoreError> {
        let mut page = self.fetch(session, after, Some(size as i64 + 1), MAX_READ_BYTES).await?;
        page.has_more |= page.rows.len() > size;
        page.rows.truncate(size);
        Ok(page)
    }

    /// Every row, a page at a time.
    pub fn stream<'a>(&'a self, session: &'a Session) -> impl Stream<Item = Result<T, StoreError>> + 'a {
        let pages = futures::stream::try_unfold(None, async move |after| {
            let rows = self.fetch(session, after, Some(1000), MAX_READ_BYTES).await?.rows;
            Ok::<_, StoreError>(rows.last().map(|(last, _)| Some(*last)).map(|last| (rows, last)))
        });
        pages.map_ok(|rows| futures::stream::iter(rows).map(|(_, row)| Ok(row))).try_flatten()
    }

    /// For listings that their filter keeps short.
    pub async fn all(&self, session: &Session) -> Result<Vec<T>, StoreError> {
        Ok(self.fetch(session, None, None, usize::MAX).await?.rows.into_iter().map(|(_, row)| row).collect())
    }

    /// The same where a client chooses the filter, with each row's size. It fails rather than read very much.
    pub async fn all_if_modest(
        &self,
        session: &Session,
    ) -> Result<impl Iterator<Item = (T, usize)> + use<T>, StoreError> {
        let Page { rows, has_more, sizes } = self.fetch(session, None, None, 2 * MAX_READ_BYTES).await?;
        if has_more { Err(StoreError::TooLarge) } else { Ok(rows.into_iter().map(|(_, row)| row).zip(sizes)) }
    }

    async fn fetch(
        &self,
        session: &Session,
        after: Option<Cursor>,
        limit: Option<i64>,
        max_bytes: usize,
    ) -> Result<Page<T>, StoreError> {
        let ((listing, pool), Self { document, key, sort, .. }) = (self.admitted(session)?, self);
        let direction = if self.descending { "DESC" } else { "ASC" };
        let (number, first) = match sort {
            None => ("0::bigint".into(), String::new()),
            Some(Sort::Number(number)) => (number.to_string(), format!("{number} {direction}, ")),
            Some(Sort::Time(time)) => {
                (format!("(extract(epoch FROM {time}) * 1000000)::bigint"), format!("{time} {direction}, "))
            }
        };
        let columns = format!("{number} AS sort_number, {key} AS row_key, {document}");
        let mut query = QueryBuilder::default();
        let unindexed = listing.counted_like.as_ref().filter(|events| sort.is_none() && events.lacks_index());
        if let Some(events) = unindexed {
            let mut ranges = events.ranges(pool).await?;
            if self.descending {
                ranges.reverse();
            }
            query = for_each(query, "found.*", ranges.iter());
        }
        let mut query = listing.push_select(query, &columns);
        listing.push_after(&mut query, after);
        if unindexed.is_some() {
            query.push(format!(" AND {key} BETWEEN range.first AND range.last ORDER BY 2 {direction} LIMIT "));
            query.push_bind(limit).push(format!(") AS found ORDER BY range.place, 2 {direction} LIMIT "));
        } else {
            query.push(format!(" ORDER BY {first}2 {direction} LIMIT "));
        }
        query.push_bind(limit);
        let bounded::Fetched { rows, has_more, .. } = bounded::fetch(pool, query.build(), max_bytes).await?;
        let sizes = rows.iter().map(bounded::size_of_row).collect();
        let rows = rows
            .into_iter()
            .map(|row| Ok((Cursor { sort: row.try_get(0)?, key: row.try_get(1)? }, row.try_get::<Json<T>, _>(2)?.0)));
        Ok(Page { rows: rows.collect::<sqlx::Result<_>>()?, has_more, sizes })
    }

    fn push_after(&self, query: &mut QueryBuilder<'static, Postgres>, after: Option<Cursor>) {
        let (key, beyond) = (self.key, if self.descending { "<" } else { ">" });
        if let Some(after) = after {
            match self.sort {
                Some(Sort::Number(number)) => {
                    query.push(format!(" AND ({number}, {key}) {beyond} (")).push_bind(after.sort).push(", ")
                }
                Some(Sort::Time(time)) => {
                    // Only a made-up cursor lies outside the calendar.
                    let nearest = if after.sort < 0 { Timestamp::UNIX_EPOCH } else { Timestamp::MAX };
                    let at = Timestamp::from_microsecond(after.sort).unwrap_or(nearest).to_sqlx();
                    query.push(format!(" AND ({time}, {key}) {beyond} (")).push_bind(at).push(", ")
                }
                None => query.push(format!(" AND {key} {beyond} (")),
            };
            query.push_bind(after.key).push(")");
        }
    }

    fn push_select(
        &self,
        mut query: QueryBuilder<'static, Postgres>,
        columns: &str,
    ) -> QueryBuilder<'static, Postgres> {
        query.push(format!("SELECT {columns}"));
        self.push_from(query)
    }

    fn push_from(&self, mut query: QueryBuilder<'static, Postgres>) -> QueryBuilder<'static, Postgres> {
        query.push(format!(" FROM {} WHERE true", self.source));
        for (condition, value) in &self.conditions {
            push_with(query.push(" AND ("), condition, value).push(")");
        }
        query
    }
}

/// Binds `value` to each `$?`.
fn push_with<'q>(
    query: &'q mut QueryBuilder<'static, Postgres>,
    text: &str,
    value: &Parameter,
) -> &'q mut QueryBuilder<'static, Postgres> {
    let mut parts = text.split("$?");
    query.push(parts.next().unwrap_or_default());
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
    query
}

/// Adds the start of a query that runs a subquery for each `range`, in turn.
fn for_each<'r>(
    mut query: QueryBuilder<'static, Postgres>,
    columns: &str,
    ranges: impl Iterator<Item = &'r Range>,
) -> QueryBuilder<'static, Postgres> {
    let (firsts, lasts): (Vec<_>, Vec<_>) = ranges.map(|range| (range.first, range.last)).unzip();
    query.push(format!("SELECT {columns} FROM unnest("));
    query.push_bind(firsts).push(", ").push_bind(lasts);
    query.push(") WITH ORDINALITY AS range (first, last, place), LATERAL (");
    query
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

//! Several inserts, updates and deletes as one statement, encoded beforehand. On a busy machine each round trip waits for
//! a core at both ends, which took longer than PostgreSQL's own work.

use std::borrow::Cow;

use sqlx::{
    Arguments, Encode, PgConnection, Postgres, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgArguments, PgTypeInfo},
};

use crate::StoreError;

/// A value of one of PostgreSQL's own types, as it is sent. It is never null.
#[derive(Clone)]
pub(crate) struct Encoded(PgTypeInfo, Vec<u8>);

impl Encoded {
    pub fn new<'q, T: Encode<'q, Postgres> + Type<Postgres>>(value: T) -> Result<Self, StoreError> {
        let mut buffer = PgArgumentBuffer::default();
        buffer.reserve(value.size_hint());
        let _ = value.encode(&mut buffer).map_err(sqlx::Error::Encode)?;
        Ok(Self(T::type_info(), std::mem::take(&mut *buffer)))
    }
}

impl Type<Postgres> for Encoded {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_name("unknown")
    }
}

impl Encode<'_, Postgres> for Encoded {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        buffer.extend_from_slice(&self.1);
        Ok(IsNull::No)
    }

    fn produces(&self) -> Option<PgTypeInfo> {
        Some(self.0.clone())
    }
}

/// One insert, update or delete. It has no `WITH`, and no `$` but for its parameters.
pub(crate) struct Part<'p> {
    sql: Cow<'static, str>,
    parameters: Cow<'p, [Encoded]>,
}

impl<'p> Part<'p> {
    pub fn new(sql: &'static str) -> Self {
        Self::with(sql, &[])
    }

    pub fn with(sql: impl Into<Cow<'static, str>>, parameters: &'p [Encoded]) -> Self {
        Self { sql: sql.into(), parameters: parameters.into() }
    }

    pub fn bind<'q>(mut self, value: impl Encode<'q, Postgres> + Type<Postgres>) -> Result<Self, StoreError> {
        self.parameters.to_mut().push(Encoded::new(value)?);
        Ok(self)
    }

    /// An array.
    pub fn bind_all<'q, T>(self, values: impl Iterator<Item = T>) -> Result<Self, StoreError>
    where
        Vec<T>: Encode<'q, Postgres> + Type<Postgres>,
    {
        self.bind(Vec::from_iter(values))
    }
}

/// Its parts run in no certain order and do not see each other's rows, so no two may change the same row.
pub(crate) struct Statement {
    sql: String,
    arguments: PgArguments,
}

pub(crate) fn arguments<'e>(values: impl Iterator<Item = &'e Encoded> + Clone) -> Result<PgArguments, StoreError> {
    let mut arguments = PgArguments::default();
    arguments.reserve(values.clone().count(), values.clone().map(|value| 4 + value.1.len()).sum());
    for value in values {
        arguments.add(value).map_err(sqlx::Error::Encode)?;
    }
    Ok(arguments)
}

impl Statement {
    pub fn new(parts: &[Part<'_>]) -> Result<Self, StoreError> {
        let (mut sql, mut earlier) = (String::new(), 0);
        for (place, part) in parts.iter().enumerate() {
            sql += &format!("{} part_{place} AS (", if place == 0 { "WITH" } else { "," });
            let mut pieces = part.sql.split('$');
            sql.extend(pieces.next());
            for piece in pieces {
                let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
                let number: usize = piece[..piece.len() - rest.len()].parse().unwrap_or_default();
                sql += &format!("${}{rest}", earlier + number);
            }
            sql += ")";
            earlier += part.parameters.len();
        }
        Ok(Self { sql, arguments: arguments(parts.iter().flat_map(|part| part.parameters.iter()))? })
    }

    pub async fn execute(self, connection: &mut PgConnection) -> Result<(), StoreError> {
        if !self.sql.is_empty() {
            sqlx::query_with(&(self.sql + " SELECT"), self.arguments).execute(connection).await?;
        }
        Ok(())
    }
}

//! What the tests start from.

use std::str::FromStr;

use cqrs_es::{
    Aggregate,
    test::{AggregateTestExecutor, TestFramework},
};
use jiff::Timestamp;

use crate::ValueError;

pub fn id<T: FromStr<Err = ValueError>>(text: &str) -> T {
    text.parse().unwrap()
}

pub fn at(minute: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + 60 * minute).unwrap()
}

pub fn given<A: Aggregate<Services = ()>>(events: impl IntoIterator<Item = A::Event>) -> AggregateTestExecutor<A> {
    TestFramework::with(()).given(events.into_iter().collect())
}

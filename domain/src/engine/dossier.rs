use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use cqrs_es::DomainEvent;
use jiff::{SignedDuration, Timestamp};

use super::{Deadline, DeadlineKind, Lookup, Subject, versions};
use crate::{
    Refusal, Text,
    aggregate::{Decider, cqrs_aggregate},
    approvals::{self, Article, Person, Role, Step},
    exceptions::{self, Assessment, RuleFailures, TicketException},
    jobs::Job,
    operations::{Diagnostic, Dormancy, ScheduledMessage},
    proposals::{Call, Proposal, Stray},
    rules::{RuleBook, Rules},
    work_items::WorkItem,
};

const MAX_FACTS_BEHIND: usize = 1000;
const REVIEW_DELAY: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct Stream<A> {
    length: i64,
    /// Shared, so that copying a state copies only the aggregates that then change.
    state: Arc<A>,
}

type Streams<A> = BTreeMap<<A as Decider>::Key, Stream<A>>;

/// An aggregate that has a place in the log.
pub trait Stored: Decider {
    #[doc(hidden)]
    fn streams(subject_state: &SubjectState) -> &Streams<Self>;
    fn wrap(key: Self::Key, event: Self::Event) -> Event;
    /// The aggregate's id, if the event is of this type.
    fn key_of(event: &Event) -> Option<&Self::Key>;
}

pub trait AggregateVisitor {
    type Output;
    fn visit<A: cqrs_es::Aggregate + 'static>(self) -> Self::Output;
}

#[derive(Debug, thiserror::Error)]
pub enum UnreadableEvent {
    #[error("aggregate type {0} is unknown to this version of Docket")]
    AggregateType(String),
    #[error("event version {0} is unknown to this version of Docket")]
    Version(String),
    #[error("{0:?} is not an id of its aggregate type")]
    AggregateId(String),
    #[error("its payload cannot be read: {0}")]
    Payload(#[from] serde_json::Error),
}

macro_rules! aggregates {
    ($($name:ident in $field:ident),* $(,)?) => {
        /// An event of any aggregate, with the aggregate's id.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Event {
            $($name(<$name as Decider>::Key, <$name as Decider>::Event),)*
        }

        /// The aggregates of one subject.
        #[derive(Clone, Debug, Default)]
        pub struct SubjectState {
            $($field: Streams<$name>,)*
            pub(crate) assessment: Assessment,
            /// Set while its assessment is put off.
            review_at: Option<Timestamp>,
        }

        $(
            cqrs_aggregate!($name);

            impl Stored for $name {
                fn streams(subject_state: &SubjectState) -> &Streams<Self> {
                    &subject_state.$field
                }

                fn wrap(key: Self::Key, event: <Self as Decider>::Event) -> Event {
                    Event::$name(key, event)
                }

                fn key_of(event: &Event) -> Option<&Self::Key> {
                    if let Event::$name(key, _) = event { Some(key) } else { None }
                }
            }
        )*

        impl SubjectState {
            /// Returns the event's sequence number in its aggregate.
            pub fn apply(&mut self, event: &Event) -> i64 {
                match event {
                    $(Event::$name(key, event) => {
                        let stream = self.$field.entry(key.clone()).or_default();
                        Arc::make_mut(&mut stream.state).evolve(event);
                        stream.length += 1;
                        stream.length
                    })*
                }
            }

            /// How many events it was folded from, as a measure of its size.
            pub fn event_count(&self) -> i64 {
                0 $(+ self.$field.values().map(|stream| stream.length).sum::<i64>())*
            }
        }

        impl Event {
            pub fn aggregate_type(&self) -> &'static str {
                match self { $(Self::$name(..) => stringify!($name),)* }
            }

            pub fn aggregate_id(&self) -> String {
                match self { $(Self::$name(key, _) => key.to_string(),)* }
            }

            pub fn event_type(&self) -> String {
                match self { $(Self::$name(_, event) => event.event_type(),)* }
            }

            pub fn event_version(&self) -> String {
                match self { $(Self::$name(_, event) => event.event_version(),)* }
            }

            pub fn payload(&self) -> Result<String, serde_json::Error> {
                match self { $(Self::$name(_, event) => serde_json::to_string(event),)* }
            }

            pub fn decode(aggregate_type: &str, id: &str, version: &str, payload: &str) -> Result<Self, UnreadableEvent> {
                let bad_id = || UnreadableEvent::AggregateId(id.into());
                match aggregate_type {
                    $(stringify!($name) => {
                        Ok(Self::$name(id.parse().map_err(|_| bad_id())?, versions::read(aggregate_type, version, payload)?))
                    })*
                    _ => Err(UnreadableEvent::AggregateType(aggregate_type.into())),
                }
            }

            pub fn all_types() -> Vec<String> {
                std::iter::empty()$(.chain(<$name as Decider>::Event::all_types()))*.collect()
            }

            /// Calls the visitor with the aggregate of that name.
            pub fn with_aggregate<V: AggregateVisitor>(aggregate_type: &str, visitor: V) -> Result<V::Output, UnreadableEvent> {
                match aggregate_type {
                    $(stringify!($name) => Ok(visitor.visit::<$name>()),)*
                    _ => Err(UnreadableEvent::AggregateType(aggregate_type.into())),
                }
            }
        }
    };
}

aggregates! {
    WorkItem in work_items,
    TicketException in exceptions,
    RuleFailures in rule_failures,
    Article in articles,
    Step in steps,
    Role in roles,
    Person in people,
    Proposal in proposals,
    Call in calls,
    Stray in strays,
    Job in jobs,
    RuleBook in rule_books,
    ScheduledMessage in scheduled_messages,
    Diagnostic in diagnostics,
    Dormancy in dormancies,
}

impl SubjectState {
    pub fn get<A: Stored>(&self, key: &A::Key) -> Option<&Arc<A>> {
        A::streams(self).get(key).map(|stream| &stream.state)
    }

    /// How many events an aggregate has.
    pub(crate) fn version<A: Stored>(&self, key: &A::Key) -> i64 {
        A::streams(self).get(key).map_or(0, |stream| stream.length)
    }

    /// In the order of their ids.
    pub fn all<'a, A: Stored + 'a>(&'a self) -> impl DoubleEndedIterator<Item = (&'a A::Key, &'a Arc<A>)> {
        A::streams(self).iter().map(|(key, stream)| (key, &stream.state))
    }

    /// The aggregate of a kind of which a subject has at most one.
    pub fn only<'a, A: Stored + 'a>(&'a self) -> Option<&'a Arc<A>> {
        self.all::<A>().next().map(|(_, state)| state)
    }

    /// Whether it was imported, and no live input has concerned it since.
    pub fn is_dormant(&self) -> bool {
        self.only::<Dormancy>().is_some_and(|dormancy| dormancy.dormant)
    }

    pub(crate) fn assess(&mut self, subject: &Subject, rules: &Rules, version: u32) {
        if let (Some(id), Some((_, item))) = (subject.work_item_id(), self.work_items.first_key_value()) {
            self.assessment.catch_up(id, &item.state, rules, version);
            self.review_at = None;
        }
    }

    /// A late fact makes a work item's assessment start over. A very long one's is put off, and then covers many.
    pub(crate) fn is_costly_to_assess(&self, version: u32) -> bool {
        self.only::<WorkItem>().is_some_and(|item| self.assessment.facts_behind(item, version) > MAX_FACTS_BEHIND)
    }

    pub(super) fn put_off_assessment(&mut self, now: Timestamp) -> Vec<Deadline> {
        let due_at = *self.review_at.get_or_insert(now + REVIEW_DELAY);
        let review = Deadline { kind: DeadlineKind::Review, name: Text::default(), due_at };
        approvals::deadlines(self).filter(|_| !self.is_dormant()).chain([review]).collect()
    }

    /// `rules` are those of the book.
    pub fn deadlines(&mut self, subject: &Subject, rules: &Rules, rule_book: &RuleBook) -> Vec<Deadline> {
        self.assess(subject, rules, rule_book.version);
        let scheduled = self.all::<ScheduledMessage>().filter_map(|(token, message)| message.deadline(token));
        let mut deadlines = exceptions::deadlines(self, rule_book);
        // Nobody has been told of a dormant step, so its time must not run out.
        deadlines.extend(approvals::deadlines(self).filter(|_| !self.is_dormant()).chain(scheduled));
        deadlines
    }

    pub fn lookups(&self) -> BTreeSet<Lookup> {
        let tickets = self.all::<TicketException>().filter_map(|(_, exception)| exception.ticket.id().cloned());
        let correlation_keys =
            self.all::<Proposal>().flat_map(|(_, proposal)| proposal.correlation_keys.iter().cloned());
        tickets
            .map(Lookup::Ticket)
            .chain(approvals::lookups(self))
            .chain(correlation_keys.map(Lookup::Proposal))
            .collect()
    }
}

use async_graphql::{Context, Enum, ID, Json, Object, SimpleObject};
use docket_domain::{
    IdOrigin,
    kernel::{Event, Subject},
    proposals,
};
use docket_projections::proposals::{AllocationView, CallView, ProposalView};
use jiff::Timestamp;

use crate::graphql::{
    access::Access,
    errors::Answered,
    loaders::AsOf,
    paging::list_cost,
    scalars::{shown_id, shown_json, shown_text},
};

pub(super) struct Proposal(pub ProposalView, pub AsOf);

impl From<ProposalView> for Proposal {
    fn from(view: ProposalView) -> Self {
        Self(view, None)
    }
}

/// A request for time on an instrument. Of one that Docket only follows, some fields may not be known yet.
#[Object]
impl Proposal {
    /// Docket's own keys start at 1,000,000,000.
    async fn pk(&self) -> i32 {
        self.0.pk.0
    }

    /// Whether it belongs to a UserOffice that Docket follows.
    async fn followed(&self) -> bool {
        self.0.pk.origin() == IdOrigin::AnotherSystem
    }

    /// The number that people know it by.
    async fn short_code(&self) -> Option<&str> {
        self.0.short_code.as_deref()
    }

    /// Its call.
    async fn call_id(&self) -> Option<i32> {
        self.0.call_id.map(|id| id.0)
    }

    /// As its people wrote it.
    async fn title(&self) -> Option<&str> {
        self.0.title.as_deref()
    }

    /// As its people wrote it.
    #[graphql(name = "abstract")]
    async fn summary(&self) -> Option<&str> {
        self.0.r#abstract.as_deref()
    }

    /// A workflow status such as DRAFT, or DELETED. SUBMITTED or UNKNOWN if a followed backend has named none.
    async fn status(&self) -> String {
        self.0.status.to_string()
    }

    /// Whether it has been submitted, and not sent back to DRAFT.
    async fn submitted(&self) -> bool {
        self.0.submitted
    }

    /// The principal investigator.
    async fn proposer(&self) -> Option<Participant> {
        self.0.proposer.as_ref().map(Participant::from)
    }

    /// The co-proposers.
    async fn members(&self) -> Vec<Participant> {
        self.0.members.iter().map(Participant::from).collect()
    }

    /// The latest answer to each question.
    async fn answers(&self) -> Vec<TopicAnswer> {
        let shown = |reply: &proposals::Reply| TopicAnswer {
            question_id: ID::from(&reply.question_id),
            question: reply.question.to_string(),
            data_type: reply.data_type.to_string(),
            answer: shown_json(&reply.answer),
        };
        self.0.answers.iter().map(shown).collect()
    }

    /// Those assigned to it, with their time.
    async fn instruments(&self) -> Vec<Instrument> {
        let shown = |one: &proposals::Instrument| Instrument {
            id: format!("{}/{}", self.0.pk, one.id).into(),
            instrument_id: one.id,
            short_code: shown_text(&one.short_code),
            allocated_seconds: one.allocated_seconds,
        };
        self.0.instruments.iter().map(shown).collect()
    }

    /// The management's decision.
    async fn decision(&self) -> Option<ManagementDecision> {
        self.0.decision.map(Into::into)
    }

    /// What the management said with it.
    async fn decision_comment(&self) -> Option<&str> {
        self.0.decision_comment.as_deref()
    }

    /// The approval article that its latest submission opened.
    async fn article_id(&self) -> Option<i32> {
        self.0.article_id.map(|id| id.0)
    }

    /// What has happened to it, in the order in which it occurred.
    #[graphql(complexity = "500 + list_cost(child_complexity)")]
    async fn history(&self, context: &Context<'_>) -> Answered<Vec<ProposalStep>> {
        let found = context.session().histories(&[Subject::of(&self.0.pk)], self.1).await?;
        let shown = |(_, event): &(_, Event)| {
            Some(ProposalStep { at: event.of::<proposals::Proposal>()?.1.at, sentence: event.sentence() })
        };
        let mut steps: Vec<_> = found.iter().flat_map(|history| &history.events).filter_map(shown).collect();
        steps.sort_by_key(|step| step.at);
        Ok(steps)
    }

    /// The time that the scheduler has booked for it, earliest first.
    async fn bookings(&self) -> Vec<Booking> {
        let shown = |slot: &proposals::Slot| Booking {
            id: slot.id,
            proposal_booking_id: slot.booking_id,
            booking_type: shown_text(&slot.booking_type),
            starts_at: slot.starts_at,
            ends_at: slot.ends_at,
            status: slot.status.into(),
            local_contact_id: shown_id(&slot.local_contact_id),
            instrument_id: slot.instrument_id,
        };
        let mut bookings: Vec<_> = self.0.slots.iter().map(shown).collect();
        bookings.sort_by_key(|booking| booking.starts_at);
        bookings
    }
}

/// Something that happened to a proposal.
#[derive(SimpleObject)]
struct ProposalStep {
    /// When.
    at: Timestamp,
    /// What, in plain words.
    sentence: String,
}

/// One of a proposal's people.
#[derive(SimpleObject)]
struct Participant {
    /// As in tokens.
    id: ID,
    /// May be empty.
    first_name: String,
    /// May be empty.
    last_name: String,
    /// May be empty.
    email: String,
}

impl From<&proposals::Participant> for Participant {
    fn from(proposals::Participant { id, first_name, last_name, email }: &proposals::Participant) -> Self {
        Self {
            id: id.into(),
            first_name: first_name.to_string(),
            last_name: last_name.to_string(),
            email: email.to_string(),
        }
    }
}

/// The answer to one question.
#[derive(SimpleObject)]
struct TopicAnswer {
    /// The question's natural key.
    question_id: ID,
    /// Its text.
    question: String,
    /// Such as TEXT_INPUT or BOOLEAN.
    data_type: String,
    /// Any JSON.
    answer: Json<serde_json::Value>,
}

/// An instrument and a proposal's time on it.
#[derive(SimpleObject)]
struct Instrument {
    /// Unique among all proposals' instruments: "pk/instrumentId".
    id: ID,
    /// As the scheduler knows it.
    instrument_id: i32,
    /// Its name, if it has been told.
    short_code: Option<String>,
    /// The time.
    allocated_seconds: i32,
}

/// A slot that the scheduler has booked.
#[derive(SimpleObject)]
struct Booking {
    /// The slot's id in the scheduler.
    id: i32,
    /// The scheduler's id for all of the proposal's slots on one instrument.
    proposal_booking_id: Option<i32>,
    /// Such as USER_OPERATIONS.
    booking_type: Option<String>,
    /// Its beginning.
    starts_at: Timestamp,
    /// Its end.
    ends_at: Timestamp,
    /// Where it stands.
    status: BookingStatus,
    /// The facility's person for it.
    local_contact_id: Option<ID>,
    /// Null from a scheduler of 2022.
    instrument_id: Option<i32>,
}

/// A period in which proposals are taken.
#[derive(SimpleObject)]
pub(super) struct Call {
    /// Docket's own ids start at 1,000,000,000.
    id: i32,
    /// Such as 2026-1.
    short_code: String,
    /// For people.
    title: Option<String>,
    /// For people.
    description: Option<String>,
    /// From when proposals are taken.
    opens_at: Timestamp,
    /// Until when.
    closes_at: Timestamp,
    /// From when the time is used.
    cycle_starts_at: Option<Timestamp>,
    /// Until when.
    cycle_ends_at: Option<Timestamp>,
    /// The unit in which people think of its time.
    time_unit: TimeUnit,
}

impl From<CallView> for Call {
    fn from(CallView { id, details }: CallView) -> Self {
        let proposals::CallDetails { opens_at, closes_at, cycle_starts_at, cycle_ends_at, .. } = details;
        let (title, description, time_unit) =
            (shown_text(&details.title), shown_text(&details.description), details.time_unit.into());
        Self {
            id: id.0,
            short_code: details.short_code.to_string(),
            title,
            description,
            opens_at,
            closes_at,
            cycle_starts_at,
            cycle_ends_at,
            time_unit,
        }
    }
}

/// The time of one call on one instrument. Deleted and rejected proposals have none allocated.
#[derive(SimpleObject)]
pub(super) struct Allocation {
    /// Null for proposals whose call is not known.
    call_id: Option<i32>,
    /// The call's short code, if Docket has it.
    call_code: Option<String>,
    /// Null for bookings whose instrument is not known.
    instrument_id: Option<i32>,
    /// The instrument's short code, if a proposal of the call gives it.
    instrument_code: Option<String>,
    /// How many have time allocated or booked.
    proposals: i64,
    /// In all.
    allocated_seconds: i64,
    /// In all.
    booked_seconds: i64,
    /// The sum of what each proposal has booked beyond its own allocation.
    overbooked_seconds: i64,
    /// The keys of those proposals.
    overbooked_proposals: Vec<i32>,
}

impl From<AllocationView> for Allocation {
    fn from(view: AllocationView) -> Self {
        let AllocationView {
            call_id,
            instrument_id,
            proposals,
            allocated_seconds,
            booked_seconds,
            overbooked_seconds,
            ..
        } = view;
        let (call_id, overbooked_proposals) =
            (call_id.map(|id| id.0), view.overbooked_proposals.iter().map(|pk| pk.0).collect());
        Self {
            call_id,
            call_code: shown_text(&view.call_code),
            instrument_id,
            instrument_code: shown_text(&view.instrument_code),
            proposals,
            allocated_seconds,
            booked_seconds,
            overbooked_seconds,
            overbooked_proposals,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "proposals::ManagementDecision")]
pub(super) enum ManagementDecision {
    Accepted,
    Reserved,
    Rejected,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "proposals::SlotStatus")]
enum BookingStatus {
    Draft,
    Active,
    Completed,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "proposals::TimeUnit")]
pub(super) enum TimeUnit {
    Day,
    Hour,
    Week,
}

use async_graphql::{Context, ID, InputObject, Json, Object};
use docket_domain::{
    ProposalPk,
    Scope::{Admin, Submit},
    proposals::{
        CallDetails, CallId, Change, ChangeProposal, CreateCall, CreateProposal, Instrument, Participant, Particulars,
        Reply, RescheduleCall,
    },
};
use docket_projections::proposals;
use jiff::Timestamp;

use super::types::{Call, ManagementDecision, Proposal, TimeUnit};
use crate::graphql::{
    access::{Access, Needs},
    errors::{Answered, Failure},
    scalars::{self, optional_text, required_text, time},
};

#[derive(Default)]
pub(in crate::graphql) struct ProposalMutations;

#[Object]
impl ProposalMutations {
    /// Announces a call. For user officers.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn create_call(&self, context: &Context<'_>, input: CreateCallInput) -> Answered<Call> {
        let details = CallDetails {
            short_code: scalars::id(&input.short_code)?,
            title: optional_text(input.title),
            description: optional_text(input.description),
            opens_at: time(input.opens_at.unwrap_or_else(docket_store::now))?,
            closes_at: time(input.closes_at)?,
            cycle_starts_at: input.cycle_starts_at.map(time).transpose()?,
            cycle_ends_at: input.cycle_ends_at.map(time).transpose()?,
            time_unit: input.time_unit.unwrap_or(TimeUnit::Day).into(),
        };
        call(context, context.request(CreateCall(details)).await?).await
    }

    /// Closes a call earlier or later. For user officers.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn reschedule_call(&self, context: &Context<'_>, id: i32, closes_at: Timestamp) -> Answered<Call> {
        context.request(RescheduleCall { id: id.into(), closes_at: time(closes_at)? }).await?;
        call(context, id.into()).await
    }

    /// Begins a draft in an open call.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn create_proposal(&self, context: &Context<'_>, input: CreateProposalInput) -> Answered<Proposal> {
        let mut particulars = particulars(Some(input.title), Some(input.summary), Some(input.members))?;
        particulars.proposer = input.proposer.map(ParticipantInput::checked).transpose()?;
        proposal(context, context.request(CreateProposal(input.call_id.into(), *particulars)).await?).await
    }

    /// Changes what is given. A submitted proposal is locked unless its status allows editing.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn update_proposal(&self, context: &Context<'_>, input: UpdateProposalInput) -> Answered<Proposal> {
        change(context, input.pk, Change::Updated(particulars(input.title, input.summary, input.members)?)).await
    }

    /// Answers the questions of one topic. It is locked like an update.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn answer_topic(&self, context: &Context<'_>, pk: i32, answers: Vec<TopicAnswerInput>) -> Answered<Proposal> {
        let reply = |given: TopicAnswerInput| {
            Ok(Reply {
                question_id: scalars::id(&given.question_id)?,
                question: given.question.into(),
                data_type: given.data_type.into(),
                answer: given.answer.unwrap_or_default().0.to_string().into(),
            })
        };
        change(context, pk, Change::TopicAnswered { answers: answers.into_iter().map(reply).collect::<Answered<_>>()? })
            .await
    }

    /// Submits it while its call is open. If an approval rule for object type 2 matches, that opens an article.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn submit_proposal(&self, context: &Context<'_>, pk: i32) -> Answered<Proposal> {
        change(context, pk, Change::Submitted {}).await
    }

    /// Deletes a draft; a user officer can delete any proposal. Its history is kept.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn delete_proposal(&self, context: &Context<'_>, pk: i32) -> Answered<Proposal> {
        change(context, pk, Change::Deleted {}).await
    }

    /// Gives it an instrument and time, in place of any earlier one. For user officers.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn assign_instrument(&self, context: &Context<'_>, input: AssignInstrumentInput) -> Answered<Proposal> {
        let AssignInstrumentInput { pk, instrument_id: id, short_code, allocated_seconds } = input;
        if allocated_seconds < 0 {
            return Err(Failure::invalid("allocatedSeconds cannot be negative"));
        }
        change(
            context,
            pk,
            Change::InstrumentAssigned(Instrument { id, short_code: optional_text(short_code), allocated_seconds }),
        )
        .await
    }

    /// Moves it to any status, whatever the workflow. DRAFT undoes its submission. For user officers.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn set_proposal_status(&self, context: &Context<'_>, pk: i32, status: String) -> Answered<Proposal> {
        change(context, pk, Change::StatusChanged { status: scalars::id(&status)?, by_user: true, cleared: vec![] })
            .await
    }

    /// Decides a submitted proposal. If it has an article, accepting needs that to be authorized. For user officers.
    #[graphql(guard = "Needs([Submit, Admin])")]
    async fn submit_management_decision(
        &self,
        context: &Context<'_>,
        pk: i32,
        decision: ManagementDecision,
        comment: Option<String>,
    ) -> Answered<Proposal> {
        change(context, pk, Change::Decided { decision: Some(decision.into()), comment: optional_text(comment) }).await
    }
}

fn particulars(
    title: Option<String>,
    summary: Option<String>,
    members: Option<Vec<ParticipantInput>>,
) -> Answered<Box<Particulars>> {
    Ok(Box::new(Particulars {
        title: title.map(|title| required_text("title", title)).transpose()?,
        r#abstract: summary.map(Into::into),
        members: members.map(|members| members.into_iter().map(ParticipantInput::checked).collect()).transpose()?,
        ..Particulars::default()
    }))
}

async fn call(context: &Context<'_>, id: CallId) -> Answered<Call> {
    Ok(context.written(proposals::calls(Some(id))).await?.into())
}

async fn proposal(context: &Context<'_>, pk: ProposalPk) -> Answered<Proposal> {
    Ok(context.written(proposals::with_pk(pk)).await?.into())
}

async fn change(context: &Context<'_>, pk: i32, change: Change) -> Answered<Proposal> {
    context.request(ChangeProposal(pk.into(), change)).await?;
    proposal(context, pk.into()).await
}

#[derive(InputObject)]
struct CreateCallInput {
    /// Such as 2026-1.
    short_code: String,
    /// For people.
    title: Option<String>,
    /// For people.
    description: Option<String>,
    /// Now unless given.
    opens_at: Option<Timestamp>,
    /// Until when proposals are taken.
    closes_at: Timestamp,
    /// From when the time is used.
    cycle_starts_at: Option<Timestamp>,
    /// Until when.
    cycle_ends_at: Option<Timestamp>,
    /// DAY unless given.
    time_unit: Option<TimeUnit>,
}

#[derive(InputObject)]
struct CreateProposalInput {
    /// An open call.
    call_id: i32,
    /// Not empty.
    title: String,
    /// What it is about.
    #[graphql(name = "abstract", default)]
    summary: String,
    /// The caller, by their contact details, unless given. Only a user officer can name someone else.
    proposer: Option<ParticipantInput>,
    /// The co-proposers, who can read and change it too.
    #[graphql(default)]
    members: Vec<ParticipantInput>,
}

#[derive(InputObject)]
struct UpdateProposalInput {
    /// The proposal.
    pk: i32,
    /// Not empty.
    title: Option<String>,
    /// What it is about.
    #[graphql(name = "abstract")]
    summary: Option<String>,
    /// All of the co-proposers.
    members: Option<Vec<ParticipantInput>>,
}

#[derive(InputObject)]
struct ParticipantInput {
    /// As in tokens.
    id: ID,
    /// For UserOffice's listeners.
    first_name: String,
    /// For UserOffice's listeners.
    last_name: String,
    /// For UserOffice's listeners.
    email: String,
}

impl ParticipantInput {
    fn checked(self) -> Answered<Participant> {
        let Self { id, first_name, last_name, email } = self;
        Ok(Participant {
            id: scalars::id(&id)?,
            first_name: first_name.into(),
            last_name: last_name.into(),
            email: email.into(),
        })
    }
}

#[derive(InputObject)]
struct TopicAnswerInput {
    /// The question's natural key. Approval rules see the answer as `article.KEY`.
    question_id: ID,
    /// Its text.
    question: String,
    /// Such as TEXT_INPUT or BOOLEAN.
    data_type: String,
    /// Any JSON.
    answer: Option<Json<serde_json::Value>>,
}

#[derive(InputObject)]
struct AssignInstrumentInput {
    /// The proposal.
    pk: i32,
    /// As the scheduler knows it.
    instrument_id: i32,
    /// The instrument's name.
    short_code: Option<String>,
    /// A day is 86,400.
    allocated_seconds: i32,
}

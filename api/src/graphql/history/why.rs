use async_graphql::{ComplexObject, Context, Enum, SimpleObject};
use base64::{Engine, engine::general_purpose::STANDARD};
use docket_domain::exceptions;
use docket_store::{Cause, StoreError, audit};
use jiff::Timestamp;

use super::Event;
use crate::graphql::{errors::Answered, rules::RuleBook};

/// How an event came about.
#[derive(SimpleObject)]
#[graphql(complex)]
pub(super) struct Why {
    /// The event, its cause, that one's cause, and so on.
    chain: Vec<Event>,
    /// What the last of them came from; null if that was a person's request.
    message: Option<Message>,
    /// Who made that request.
    requested_by: Option<String>,
    /// The version of the rules under which the event was recorded.
    rule_version: u32,
}

#[ComplexObject]
impl Why {
    /// The rules of that version.
    async fn rules(&self, context: &Context<'_>) -> Answered<RuleBook> {
        RuleBook::find(context, Some(self.rule_version)).await
    }
}

impl TryFrom<audit::Why> for Why {
    type Error = StoreError;

    fn try_from(audit::Why { chain, message }: audit::Why) -> Result<Self, StoreError> {
        let request =
            chain.last().map(|root| &root.metadata).filter(|root| matches!(root.cause(), Some(Cause::Request(_))));
        Ok(Self {
            requested_by: request.map(|root| root.actor.clone()),
            rule_version: chain.first().and_then(|event| event.metadata.rule_version.parse().ok()).unwrap_or(1),
            chain: chain.into_iter().map(Event::try_from).collect::<Result<_, _>>()?,
            message: message.map(|(original, unaltered)| Message {
                queue: original.queue.to_string(),
                exchange: original.exchange.to_string(),
                received_at: original.received_at,
                properties: original.properties,
                body_base64: STANDARD.encode(&original.body),
                body: String::from_utf8(original.body).ok(),
                unaltered,
            }),
        })
    }
}

/// A message as it arrived.
#[derive(SimpleObject)]
struct Message {
    /// Where it arrived.
    queue: String,
    /// Where it was published.
    exchange: String,
    /// When it arrived.
    received_at: Timestamp,
    /// The AMQP properties, as JSON text.
    properties: String,
    /// The body as text; null if it is not UTF-8.
    body: Option<String>,
    /// The body, byte for byte.
    body_base64: String,
    /// Whether the body has the digest that the log holds for it.
    unaltered: bool,
}

/// Why a rule raised no exception.
#[derive(SimpleObject)]
pub(super) struct WhyNot {
    /// For programs.
    reason: WhyNotReason,
    /// For people.
    sentence: String,
    /// The version of the rules that was asked.
    rule_version: u32,
    /// The name of the contract that applies.
    contract: Option<String>,
    /// The time that the rule allows under it.
    target: Option<String>,
    /// The stretches of time in which the rule's condition held.
    periods: Vec<ConditionPeriod>,
    /// The fields that the rule reads.
    fields: Vec<RuleField>,
}

impl WhyNot {
    pub fn new(found: exceptions::WhyNot, rule_version: u32) -> Self {
        let period = |exceptions::Period { from, until, due_at }| ConditionPeriod { from, until, due_at };
        Self {
            reason: found.verdict.into(),
            sentence: found.sentence,
            rule_version,
            contract: found.contract.as_ref().map(|terms| terms.name.to_string()),
            target: found.contract.and_then(|terms| Some(terms.target?.to_string())),
            periods: found.periods.into_iter().map(period).collect(),
            fields: found.fields.into_iter().map(|(name, value)| RuleField { name, value }).collect(),
        }
    }
}

#[derive(SimpleObject)]
struct ConditionPeriod {
    /// Its beginning.
    from: Timestamp,
    /// Null while it lasts.
    until: Option<Timestamp>,
    /// When the exception was, or would have been, due; null while a hold stops the clock.
    due_at: Option<Timestamp>,
}

#[derive(SimpleObject)]
struct RuleField {
    /// As rules write it after `item.`.
    name: String,
    /// The latest value; null if it has none.
    value: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "exceptions::Verdict")]
enum WhyNotReason {
    WasRaised,
    NoSuchRule,
    RuleInactive,
    /// The work item's contract switches it off.
    OffByContract,
    NotCreated,
    /// Evaluating it ended in an error, such as a division by zero.
    RuleFailed,
    ConditionNeverHeld,
    AnsweredInTime,
    NotDueYet,
    /// Or the rule's own pause holds.
    OnHold,
    AwaitingBacklog,
    BeforeTheRule,
}

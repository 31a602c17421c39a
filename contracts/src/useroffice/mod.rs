//! UserOffice and its scheduler, of 2022 and today: bare JSON, named by the AMQP property `type`.

mod decode;
mod encode;

use docket_domain::calendar::Zone;
use serde::Deserialize;

use crate::Declaration;

const FANOUT_2022: &str = "useroffice.fanout";
const FANOUT_CURRENT: &str = "user_office_backend.fanout";

/// The configuration's `[user_office]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserOffice {
    format: Format,
    /// Where broadcasts go; by default, where that format's backend sends them.
    exchange: Option<String>,
    /// Docket's own queue, and the exchanges that it is bound to.
    pub own_queue: String,
    pub follow: Vec<String>,
    /// UserOffice's queues that Docket consumes.
    pub queues: Vec<String>,
    /// The scheduler's, for times that have none.
    time_zone: Zone,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
enum Format {
    #[serde(rename = "2022")]
    Of2022,
    #[serde(rename = "current")]
    Current,
}

impl Default for UserOffice {
    fn default() -> Self {
        Self {
            format: Format::Of2022,
            exchange: None,
            own_queue: "docket.useroffice".into(),
            follow: [FANOUT_2022, FANOUT_CURRENT, "user_office_scheduler_backend.fanout"].map(Into::into).into(),
            queues: vec!["SCHEDULED_EVENTS".into()],
            time_zone: Zone::utc(),
        }
    }
}

/// A queue as duo-message-broker declares it. Its senders declare it too, so any difference would break them.
pub fn queue_topology(queue: &str) -> Vec<Declaration> {
    let (exchange, dead_letters) = (format!("DLX__{queue}"), format!("DL__{queue}"));
    vec![
        Declaration::fanout(&exchange),
        Declaration::durable_queue(&dead_letters, []),
        Declaration::binding(&dead_letters, &exchange),
        Declaration::durable_queue(queue, [("x-dead-letter-exchange", exchange.into())]),
    ]
}

//! The configuration's `[jobs.QUEUE]`.

use std::{collections::BTreeMap, num::NonZeroU32, time::Duration};

use docket_domain::{Id, calendar::Allowance, jobs::RetryPolicy};
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::pattern_name;
use crate::{Declaration, Secret, ServiceUrl};

/// What is known of the platform's queues, so that naming a handler is enough.
const DEAD_LETTER_QUEUES: [(&str, &str); 3] =
    [("intt_ctt_queue", "intt_ctt_dlq"), ("intt_vital_queue", "intt_vital_dlq"), ("intt_tass_queue", "intt_tass_dlq")];
const DELAYS: [(&str, &str, &str); 1] =
    [("intt_tass_queue", "intt_tass_tm_category_delay_queue", "taas-enrich-tm-category")];
const DEFAULT_DELAY: SignedDuration = SignedDuration::from_millis(120_000);

/// A queue's section, or a pattern's within it, which takes from the queue's whatever it does not set.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    handler: Option<Secret>,
    token: Option<Secret>,
    username: Option<String>,
    password: Option<Secret>,
    timeout: Option<Allowance>,
    concurrency: Option<NonZeroU32>,
    attempts: Option<NonZeroU32>,
    back_off: Option<Allowance>,
    idempotent: Option<bool>,

    owner: Option<String>,
    dead_letter_queue: Option<String>,
    delay_queue: Option<String>,
    delay: Option<Allowance>,
    delayed_patterns: Option<Vec<String>>,
    arguments: Map<String, Value>,
    patterns: BTreeMap<String, Section>,
}

#[derive(Debug, thiserror::Error)]
#[error("[jobs.{queue}]: {problem}")]
pub struct JobsError {
    queue: String,
    problem: String,
}

/// The queues that have a handler.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Section>")]
pub struct JobQueues(Vec<JobQueue>);

#[derive(Clone)]
pub struct JobQueue {
    pub name: Id,
    pub owner: Option<String>,
    pub handler: Option<Handler>,
    pub patterns: BTreeMap<Id, Handler>,
    pub dead_letter_queue: Option<Id>,
    pub delay_queue: Option<Id>,
    pub delayed_patterns: Vec<Id>,
    delay: SignedDuration,
    arguments: Map<String, Value>,
}

#[derive(Clone)]
pub struct Handler {
    pub url: Url,
    pub login: Option<Login>,
    pub timeout: Duration,
    pub concurrency: usize,
    pub retry_policy: RetryPolicy,
}

#[derive(Clone)]
pub enum Login {
    Bearer(Secret),
    Basic(String, Secret),
}

impl JobQueues {
    pub fn iter(&self) -> std::slice::Iter<'_, JobQueue> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&JobQueue> {
        self.iter().find(|queue| *queue.name == *name)
    }
}

impl TryFrom<BTreeMap<String, Section>> for JobQueues {
    type Error = JobsError;

    fn try_from(sections: BTreeMap<String, Section>) -> Result<Self, JobsError> {
        let (mut queues, mut names) = (vec![], std::collections::BTreeSet::new());
        for (name, section) in sections {
            let failure = |problem| JobsError { queue: name.clone(), problem };
            let queue = section.queue(&name).map_err(failure)?;
            for used in [&queue.name].into_iter().chain(&queue.dead_letter_queue).chain(&queue.delay_queue) {
                if !names.insert(used.clone()) {
                    return Err(failure(format!("the queue {used} is already used for something else")));
                }
            }
            queues.extend(Some(queue).filter(|queue| queue.handler.is_some() || !queue.patterns.is_empty()));
        }
        Ok(Self(queues))
    }
}

fn pattern_named(written: &str) -> Result<Id, String> {
    pattern_name(written).map_err(|error| format!("a pattern: {error}"))
}

impl Section {
    fn queue(&self, name: &str) -> Result<JobQueue, String> {
        let id = |name: &str| name.parse::<Id>().map_err(|error| format!("a queue's name: {error}"));
        // An empty name switches the default off.
        let named = |given: &Option<String>, usual| {
            given.as_deref().or(usual).filter(|name| !name.is_empty()).map(id).transpose()
        };
        let usual_delay = DELAYS.iter().find(|(queue, ..)| *queue == name);
        let usual_dead_letters = DEAD_LETTER_QUEUES.iter().find(|(queue, _)| *queue == name);
        let dead_letter_queue = named(&self.dead_letter_queue, usual_dead_letters.map(|known| known.1))?;
        let delayed = self
            .delayed_patterns
            .clone()
            .unwrap_or_else(|| usual_delay.map(|known| known.2.into()).into_iter().collect());
        let pattern = |(pattern, own): (&String, &Self)| {
            let for_queues = [&own.owner, &own.dead_letter_queue, &own.delay_queue].iter().any(|key| key.is_some());
            if for_queues
                || own.delay.is_some()
                || own.delayed_patterns.is_some()
                || own.patterns.len() + own.arguments.len() > 0
            {
                return Err(format!("the pattern {pattern} has a key that belongs to its queue"));
            }
            let handler = own.handler(self, &dead_letter_queue)?;
            Ok((pattern_named(pattern)?, handler.ok_or_else(|| format!("the pattern {pattern} has no handler"))?))
        };
        Ok(JobQueue {
            name: id(name)?,
            owner: self.owner.clone(),
            handler: self.handler(self, &dead_letter_queue)?,
            patterns: self.patterns.iter().map(pattern).collect::<Result<_, String>>()?,
            delay_queue: named(&self.delay_queue, usual_delay.map(|known| known.1))?,
            delayed_patterns: delayed.iter().map(|pattern| pattern_named(pattern)).collect::<Result<_, _>>()?,
            delay: self.delay.map_or(DEFAULT_DELAY, |delay| delay.length),
            arguments: self.arguments.clone(),
            dead_letter_queue,
        })
    }

    fn login(&self) -> Result<Option<Login>, String> {
        match (self.token.clone(), self.username.clone(), self.password.clone()) {
            (None, None, None) => Ok(None),
            (Some(token), None, None) => Ok(Some(Login::Bearer(token))),
            (None, Some(name), Some(password)) => Ok(Some(Login::Basic(name, password))),
            _ => Err("give either token, or username and password".into()),
        }
    }

    fn handler(&self, queue: &Self, dead_letter_queue: &Option<Id>) -> Result<Option<Handler>, String> {
        let parsed = |section: &Self| {
            let url = |written: &Secret| {
                Url::parse(written.expose()).ok().filter(|url| ["http", "https"].contains(&url.scheme()))
            };
            section
                .handler
                .as_ref()
                .map(|written| url(written).ok_or("handler is not a URL like https://host/path"))
                .transpose()
        };
        let queue_url = parsed(queue)?;
        let Some(url) = parsed(self)?.or(queue_url.clone()) else { return Ok(None) };
        // The queue's credentials are not handed to another server.
        let same_server = queue_url.is_none_or(|queue_url| queue_url.origin() == url.origin());
        let login = self.login()?.or(queue.login()?.filter(|_| same_server));
        if login.is_some() || url.password().is_some() {
            ServiceUrl::try_from(url.to_string())
                .map_err(|problem| format!("a handler with credentials: {problem}"))?;
        }
        let length = |own: Option<Allowance>, inherited, seconds| {
            own.or(inherited).map_or(SignedDuration::from_secs(seconds), |given| given.length)
        };
        let timeout = length(self.timeout, queue.timeout, 30).unsigned_abs();
        if timeout.is_zero() {
            return Err("timeout must be longer than zero".into());
        }
        let retry_policy = RetryPolicy {
            attempts: self.attempts.or(queue.attempts).map_or(3, NonZeroU32::get),
            idempotent: self.idempotent.or(queue.idempotent).unwrap_or(false),
            back_off: length(self.back_off, queue.back_off, 1),
            dead_letter_queue: dead_letter_queue.clone(),
        };
        let concurrency = self.concurrency.or(queue.concurrency).map_or(8, NonZeroU32::get) as usize;
        Ok(Some(Handler { url, login, timeout, concurrency, retry_policy }))
    }
}

impl JobQueue {
    pub fn topology(&self) -> Vec<Declaration> {
        let arguments = self.arguments.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let dead_letters = self.dead_letter_queue.as_ref().map(|name| Declaration::durable_queue(name, []));
        [Declaration::durable_queue(&self.name, arguments)]
            .into_iter()
            .chain(dead_letters)
            .chain(self.delay_declaration())
            .collect()
    }

    pub(super) fn delay_declaration(&self) -> Option<Declaration> {
        let arguments = [
            ("x-dead-letter-exchange", json!("")),
            ("x-dead-letter-routing-key", json!(self.name)),
            ("x-message-ttl", json!(self.delay.as_millis() as i64)),
        ];
        Some(Declaration::durable_queue(self.delay_queue.as_ref()?, arguments))
    }
}

//! Runs requests against the schema, within their limits.

use std::{
    sync::{Arc, Mutex, PoisonError, atomic::Ordering::Relaxed},
    time::Duration,
};

use async_graphql::{Name, PathSegment, Request, Response, Schema, SchemaBuilder, Value, dataloader::DataLoader};
use docket_domain::Asker;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::sync::{Semaphore, mpsc};

use super::{
    Mutation, Query,
    access::Unchanged,
    budget::{Budget, HEAVY_AT_ONCE, HEAVY_SENDING, Metering, Permit, Timeout},
    document,
    errors::refusal,
    loaders,
    subscriptions::Subscription,
};
use crate::Services;

/// Introspection needs 15.
const MAX_DEPTH: usize = 20;
/// Each field costs 1, times the size of the pages and lists that it is in.
const MAX_COST: usize = 250_000;
const MAX_DIRECTIVES: usize = 10;

fn builder() -> SchemaBuilder<Query, Mutation, Subscription> {
    Schema::build(Query::default(), Mutation::default(), Subscription::default())
        .limit_depth(MAX_DEPTH)
        .limit_complexity(MAX_COST)
        .limit_directives(MAX_DIRECTIVES)
}

pub fn schema_text() -> String {
    builder().finish().sdl()
}

/// The one way in, for HTTP, WebSockets and the console alike.
#[derive(Clone)]
pub(crate) struct Api {
    pub services: Arc<Services>,
    schema: Schema<Query, Mutation, Subscription>,
    heavy_answers: Arc<Semaphore>,
}

impl Api {
    pub fn new(services: Arc<Services>) -> Self {
        let schema = builder().data(services.clone()).extension(Metering).finish();
        Self { schema, services, heavy_answers: Semaphore::new(HEAVY_AT_ONCE).into() }
    }

    fn equip(&self, mut request: Request, asker: Asker) -> Result<(Request, Arc<Budget>), Box<Response>> {
        let per_object =
            document::check(&mut request).map_err(|refused| with_codes(Response::from_errors(vec![refused])))?;
        let session = self.services.store.session(&asker);
        // Its own, so that one request that loads too much fails no other.
        let loader = DataLoader::new(loaders::Related(session.clone()), tokio::spawn);
        let budget = Budget::new(self.heavy_answers.clone(), per_object);
        Ok((request.data(session).data(loader).data(budget.clone()), budget))
    }

    pub async fn execute(&self, request: Request, asker: Asker) -> Result<(Response, Permit), Timeout> {
        let (request, budget) = match self.equip(request, asker) {
            Ok(equipped) => equipped,
            Err(refusal) => return Ok((*refusal, None)),
        };
        let unchanged = Arc::new(Unchanged::default());
        let mut response = self.schema.execute(request.data(unchanged.clone())).await;
        if let count @ 1.. = unchanged.0.load(Relaxed) {
            response = response.extension("unchanged", count.into());
        }
        let code = response.errors.first().and_then(|error| error.extensions.as_ref()?.get("code"));
        if code == Some(&"TIMEOUT".into()) { Err(Timeout) } else { Ok((with_codes(response), budget.take_permit())) }
    }

    pub fn subscribe(&self, request: Request, asker: Asker) -> BoxStream<'static, Response> {
        let (request, budget) = match self.equip(request, asker) {
            Ok(equipped) => equipped,
            Err(refusal) => return stream::iter([*refusal]).boxed(),
        };
        let mut responses = self.schema.execute_stream_with_session_data(request, Arc::default());
        let (sender, mut receiver) = mpsc::channel(1);
        // In a task, so that a slow reader stops it only between responses, when it holds no connection or lock.
        tokio::spawn(async move {
            let forward = async {
                while let Some(response) = responses.next().await
                    && hand_over(with_codes(response), budget.take_permit(), &sender).await
                {}
            };
            tokio::select! { () = forward => {} () = sender.closed() => {} }
        });
        stream::poll_fn(move |context| receiver.poll_recv(context))
            .map(|slot: Slot| swap(&slot, Response::default()))
            .boxed()
    }
}

/// A response that can be taken back until its reader comes for it.
type Slot = Arc<Mutex<Response>>;

fn swap(slot: &Slot, response: Response) -> Response {
    std::mem::replace(&mut slot.lock().unwrap_or_else(PoisonError::into_inner), response)
}

/// Waits until the reader has it. Returns whether the operation goes on.
async fn hand_over(response: Response, permit: Permit, sender: &mpsc::Sender<Slot>) -> bool {
    // To the client, such an error ends the operation.
    let is_refusal = response.data == Value::Null && response.errors.iter().all(|error| error.path.is_empty());
    let slot = Slot::new(response.into());
    sender.send(slot.clone()).await.ok();
    let timeout = if permit.is_some() { HEAVY_SENDING } else { Duration::MAX };
    let is_taken = tokio::time::timeout(timeout, sender.reserve()).await.is_ok();
    if !is_taken {
        swap(&slot, refusal("TIMEOUT", format!("a large answer was not read within {HEAVY_SENDING:?}")));
    }
    is_taken && !is_refusal
}

/// async-graphql leaves out a field that failed, where the specification has null.
fn put_null(value: &mut Value, path: &[PathSegment]) {
    match (value, path) {
        (Value::Object(fields), [PathSegment::Field(name), rest @ ..]) => {
            put_null(fields.entry(Name::new(name)).or_default(), rest)
        }
        (Value::List(list), [PathSegment::Index(index), rest @ ..]) => {
            list.get_mut(*index).into_iter().for_each(|item| put_null(item, rest))
        }
        _ => {}
    }
}

/// What async-graphql refuses by itself has no code.
fn with_codes(mut response: Response) -> Response {
    response.errors.iter().for_each(|error| put_null(&mut response.data, &error.path));
    for error in response.errors.iter_mut().filter(|error| error.extensions.is_none()) {
        let (code, limit) = match error.message.as_str() {
            "Query is nested too deep." => ("QUERY_TOO_DEEP", Some(MAX_DEPTH)),
            "Query is too complex." => ("QUERY_TOO_COSTLY", Some(MAX_COST)),
            _ => ("BAD_REQUEST", None),
        };
        error.message.extend(limit.map(|limit| format!(" The limit is {limit}.")));
        error.extensions.get_or_insert_default().set("code", code);
    }
    response
}

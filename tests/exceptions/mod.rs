mod dispatching;
mod messages;
mod scheduler;
mod zendesk;

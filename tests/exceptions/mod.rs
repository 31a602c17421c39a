mod dispatching;
mod messages;
mod scheduler;
mod zendesk;
mod zendesk_stand_in;

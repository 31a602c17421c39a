mod buses;
mod deciding;
mod notifications;
mod removal;

mod buses;
mod deciding;
mod discretion;
mod letter_case;
mod notifications;
mod people_import;
mod policies;
mod removal;

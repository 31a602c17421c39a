mod bad_input;
mod chaos;
mod fuzzing;
mod limits;
mod operating;
mod outages;

//! Tries rule books on the past, with the same decisions that run live.

mod comparison;
mod report;
mod simulation;

pub use comparison::Backtest;
pub use report::*;
pub use simulation::{Simulated, Simulation};

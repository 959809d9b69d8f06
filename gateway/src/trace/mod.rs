//! Readings of the trace, for the console and the command line.

mod line;
mod steps;
mod suggest;

pub use line::Line;
pub use steps::{Step, steps};
pub use suggest::Suggestion;

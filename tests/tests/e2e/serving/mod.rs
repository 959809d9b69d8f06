//! The gateway as a service: how it is reached, watched, shared and stopped.

mod https;
mod sharing;
mod stopping;
mod watching;

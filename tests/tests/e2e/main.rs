//! End-to-end tests: the real program and real Chromium, judged by what the sites received.
#![cfg(test)]

mod acting;
mod channels;
mod chat;
mod console;
mod egress;
mod gate;
mod interfaces;
mod lifecycle;
mod secrets;

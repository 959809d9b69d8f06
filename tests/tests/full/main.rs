//! The slow runs against outside applications and clients.
#![cfg(test)]

mod accessibility;
mod chat;
mod checkout;
mod clients;
mod console;
mod install;
mod kubernetes;
mod limits;
mod logins;
mod miniwob;
mod nodes;
mod openapi;
mod partition;
mod wordpress;

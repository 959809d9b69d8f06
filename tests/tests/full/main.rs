//! The slow runs against outside applications and clients.
#![cfg(test)]

mod accessibility;
mod chat;
mod checkout;
mod clients;
mod console;
mod install;
mod logins;
mod miniwob;
mod openapi;
mod wordpress;

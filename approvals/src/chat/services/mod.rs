//! One adapter for each service.

mod discord;
mod discord_gateway;
mod slack;
mod telegram;
mod webhook;

pub(super) use discord::Discord;
pub(super) use slack::Slack;
pub(super) use telegram::Telegram;
pub(super) use webhook::Webhook;

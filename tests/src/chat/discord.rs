//! Discord: 2,000 characters a message, and a gateway that replays missed events only to a resumed session.

use axum::response::Response;
use serde_json::{Value, json};

use super::{
    Flaw, Message, Record, list,
    server::{Call, reply, socket_url},
    text, width,
};

pub const TOKEN: &str = "local.discord.token";
const SESSION: &str = "local-session";
/// Of the first click. `READY` comes before it.
const FIRST_SEQUENCE: usize = 2;

/// The status, the JSON error code and the message.
type Fault = (u16, u32, &'static str);

pub fn answer(record: &mut Record, call: &Call) -> Response {
    match route(record, call) {
        Ok(body) => reply(200, body),
        Err((status, code, message)) => reply(status, json!({ "code": code, "message": message })),
    }
}

pub fn hello() -> Value {
    json!({ "op": 10, "d": { "heartbeat_interval": 2000 } })
}

pub fn click(record: &Record, number: usize) -> Value {
    let (user, custom_id) = &record.clicks[number];
    let interaction = json!({
        "id": number.to_string(),
        "application_id": "4242",
        "type": 3,
        "token": "interaction-token",
        "member": { "user": { "id": user, "username": "owner" } },
        "data": { "component_type": 2, "custom_id": custom_id },
    });
    json!({ "op": 0, "t": "INTERACTION_CREATE", "s": FIRST_SEQUENCE + number, "d": interaction })
}

pub fn hear(record: &mut Record, frame: &Value) {
    let data = &frame["d"];
    let answer = match frame["op"].as_u64() {
        Some(1) if record.ignores_heartbeats => return,
        Some(1) => {
            record.heartbeats += 1;
            json!({ "op": 11 })
        }
        Some(2) if data["token"] == TOKEN && data["intents"] == 0 && data["properties"].is_object() => {
            (record.is_listening, record.clicks_sent) = (true, record.clicks.len());
            let ready = json!({ "session_id": SESSION, "resume_gateway_url": socket_url(record) });
            json!({ "op": 0, "t": "READY", "s": FIRST_SEQUENCE + record.clicks.len() - 1, "d": ready })
        }
        Some(6) if data["token"] == TOKEN && data["session_id"] == SESSION => {
            (record.is_listening, record.ignores_heartbeats) = (true, false);
            record.clicks_sent = data["seq"].as_u64().unwrap() as usize + 1 - FIRST_SEQUENCE;
            record.resumes += 1;
            json!({ "op": 0, "t": "RESUMED", "s": null, "d": null })
        }
        _ => return record.violations.push(format!("an invalid payload: {frame}")),
    };
    record.frames.push(answer);
}

fn route(record: &mut Record, call: &Call) -> Result<Value, Fault> {
    let (body, flaw) = (&call.body, record.flaw);
    require(record, "the user agent names a bot", call.header("user-agent").starts_with("DiscordBot ("))?;
    if call.header("authorization") != format!("Bot {TOKEN}") || flaw == Some(Flaw::RevokedToken) {
        return Err((401, 0, "401: Unauthorized"));
    }
    match call.name.split('/').map(str::trim).collect::<Vec<_>>().as_slice() {
        [_, "channels", ..] if flaw == Some(Flaw::NotInChannel) => Err((403, 50001, "Missing Access")),
        ["GET", "applications", "@me"] => {
            let endpoint = (flaw == Some(Flaw::ClicksDiverted)).then_some("https://elsewhere.test/");
            Ok(json!({ "name": "Chaperone", "interactions_endpoint_url": endpoint }))
        }
        ["GET", "gateway", "bot"] => {
            Ok(json!({ "url": socket_url(record), "session_start_limit": { "remaining": 999 } }))
        }
        ["POST", "channels", _, "typing"] => Ok(Value::Null),
        ["POST", "interactions", id, "interaction-token", "callback"] => {
            require(record, "a click is answered with type 4, 6 or 7", [4, 6, 7].iter().any(|it| body["type"] == *it))?;
            record.acknowledged.insert(id.parse().unwrap());
            Ok(Value::Null)
        }
        ["POST", "webhooks", "4242", "interaction-token"] => {
            require(record, "a note is ephemeral", body["flags"] == 64)?;
            record.notes.push(text(&body["content"]));
            Ok(json!({}))
        }
        ["POST", "channels", channel, "messages"] => {
            let screenshot = (!list(&body["attachments"]).is_empty()).then(|| call.bytes.clone());
            if screenshot.is_some() && flaw == Some(Flaw::NoUploads) {
                return Err((403, 50013, "Missing Permissions"));
            }
            require(
                record,
                "a short nonce and a small file",
                width(&text(&body["nonce"])) <= 25 && call.bytes.len() <= 10 << 20,
            )?;
            let message = Message { screenshot, ..render(record, channel, body)? };
            let repeated =
                record.nonces.iter().position(|nonce| body["enforce_nonce"] == true && *nonce == body["nonce"]);
            if repeated.is_none() {
                record.nonces.push(body["nonce"].clone());
                record.messages.push(message);
            }
            Ok(json!({ "id": repeated.unwrap_or(record.messages.len() - 1).to_string() }))
        }
        ["PATCH", "channels", channel, "messages", id] => {
            let message = render(record, channel, body)?;
            let is_it = |old: &&mut Message| !old.is_deleted && old.place == message.place;
            let old = record.messages.get_mut(id.parse::<usize>().unwrap()).filter(is_it);
            let old = old.ok_or((404, 10008, "Unknown Message"))?;
            // What an edit leaves out stays as it was.
            let buttons = if body["components"].is_null() { old.buttons.clone() } else { message.buttons.clone() };
            *old = Message {
                screenshot: old.screenshot.take().filter(|_| body["attachments"].is_null()),
                buttons,
                ..message
            };
            Ok(json!({ "id": id }))
        }
        _ => Err((404, 0, "404: Not Found")),
    }
}

fn render(record: &mut Record, channel: &str, body: &Value) -> Result<Message, Fault> {
    let (content, rows) = (text(&body["content"]), list(&body["components"]));
    require(record, "at most 2000 characters", width(&content) <= 2000)?;
    require(record, "1 to 5 buttons a row", rows.iter().all(|row| (1..=5).contains(&list(&row["components"]).len())))?;
    require(record, "mentions ping nobody", body["allowed_mentions"] == json!({ "parse": [] }))?;
    let buttons = rows.iter().flat_map(|row| list(&row["components"]));
    let buttons: Vec<_> = buttons.map(|button| (text(&button["label"]), text(&button["custom_id"]))).collect();
    require(record, "short buttons", buttons.iter().all(|(label, id)| width(label) <= 80 && width(id) <= 100))?;
    Ok(Message {
        place: channel.into(),
        live_text: content.split("```").step_by(2).collect(),
        text: content,
        buttons,
        has_previews: body["flags"].as_u64().unwrap_or(0) & 4 == 0,
        ..Message::default()
    })
}

fn require(record: &mut Record, rule: &str, holds: bool) -> Result<(), Fault> {
    if record.obeys(rule, holds) { Ok(()) } else { Err((400, 50035, "Invalid Form Body")) }
}

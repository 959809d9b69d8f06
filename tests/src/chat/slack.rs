//! Slack: failures come with status 200, and blocks have limits of their own.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{
    Flaw, Message, Record, list,
    server::{Call, reply, socket_url},
    text, width,
};

pub const TOKEN: &str = "xoxb-local-bot-token";
pub const APP_TOKEN: &str = "xapp-local-app-token";

pub fn answer(record: &mut Record, call: &Call) -> Response {
    if let Some(number) = call.name.strip_prefix("POST /upload/") {
        record.files[number.parse::<usize>().unwrap()].clone_from(&call.bytes);
        return "OK".into_response();
    }
    let body = match method(record, call) {
        Ok(mut body) => {
            body["ok"] = true.into();
            body
        }
        Err(error) => json!({ "ok": false, "error": error }),
    };
    let scopes = if record.flaw == Some(Flaw::NoUploads) { "chat:write" } else { "chat:write,files:write" };
    ([("x-oauth-scopes", scopes)], reply(200, body)).into_response()
}

pub fn hello() -> Value {
    json!({ "type": "hello", "num_connections": 1 })
}

pub fn click(record: &Record, number: usize) -> Value {
    let (user, value) = &record.clicks[number];
    let payload = json!({
        "type": "block_actions",
        "user": { "id": user, "username": "owner" },
        "channel": { "id": "C0APPROVALS" },
        "actions": [{ "type": "button", "value": value }],
    });
    json!({ "type": "interactive", "envelope_id": number.to_string(), "payload": payload })
}

pub fn hear(record: &mut Record, frame: &Value) {
    record.acknowledged.insert(text(&frame["envelope_id"]).parse().unwrap());
}

fn method(record: &mut Record, call: &Call) -> Result<Value, &'static str> {
    let (name, body) = (call.name.trim_start_matches("POST /"), &call.body);
    let token = if name == "apps.connections.open" { APP_TOKEN } else { TOKEN };
    match (name, record.flaw) {
        _ if call.header("authorization") != format!("Bearer {token}") => Err("invalid_auth"),
        (_, Some(Flaw::RevokedToken)) => Err("token_revoked"),
        ("apps.connections.open", Some(Flaw::ClicksDiverted)) => Err("not_allowed_token_type"),
        ("chat.postMessage" | "chat.postEphemeral", Some(Flaw::NotInChannel)) => Err("not_in_channel"),
        ("files.getUploadURLExternal", Some(Flaw::NoUploads)) => Err("missing_scope"),
        ("auth.test", _) => Ok(json!({ "user": "chaperone" })),
        ("apps.connections.open", _) => Ok(json!({ "url": socket_url(record) + "?ticket=local-ticket" })),
        ("files.getUploadURLExternal", _) => {
            let is_form = call.header("content-type").ends_with("urlencoded");
            if !record.obeys("an upload is a form with a name and a length", is_form && body["length"].is_string()) {
                return Err("invalid_arguments");
            }
            record.files.push(Vec::new());
            let number = record.files.len() - 1;
            Ok(json!({ "upload_url": format!("{}/upload/{number}", record.url), "file_id": format!("F{number:08}") }))
        }
        ("files.completeUploadExternal", _) => Ok(json!({ "files": body["files"] })),
        ("chat.postEphemeral", _) => {
            record.notes.push(text(&body["text"]));
            Ok(json!({}))
        }
        ("chat.postMessage", _) => {
            let message = render(record, body)?;
            // An upload is processed in the background, and the first message to use it comes too early.
            if message.screenshot.is_some() && !std::mem::replace(&mut record.is_file_ready, true) {
                return Err("invalid_blocks");
            }
            let has_previews = body["unfurl_links"] != false || body["unfurl_media"] != false;
            record.messages.push(Message { has_previews, ..message });
            Ok(json!({ "channel": body["channel"], "ts": format!("1.{}", record.messages.len() - 1) }))
        }
        ("chat.update", _) => {
            let (message, number) =
                (render(record, body)?, text(&body["ts"]).replace("1.", "").parse::<usize>().unwrap());
            let is_it = |old: &&mut Message| !old.is_deleted && old.place == message.place;
            let old = record.messages.get_mut(number).filter(is_it).ok_or("message_not_found")?;
            *old = Message { has_previews: old.has_previews, ..message };
            Ok(json!({}))
        }
        _ => Err("unknown_method"),
    }
}

fn render(record: &mut Record, body: &Value) -> Result<Message, &'static str> {
    let mut message = Message { place: text(&body["channel"]), live_text: text(&body["text"]), ..Message::default() };
    let mut is_valid = record.obeys("at most 50 blocks", list(&body["blocks"]).len() <= 50);
    for block in list(&body["blocks"]) {
        is_valid &= draw(record, block, &mut message);
    }
    if is_valid { Ok(message) } else { Err("invalid_blocks") }
}

/// Adds a block or an element to the message, and returns whether it is valid.
fn draw(record: &mut Record, part: &Value, message: &mut Message) -> bool {
    let (kind, elements) = (text(&part["type"]), list(&part["elements"]));
    let within = |value: &Value, most| value.as_str().is_some_and(|it| (1..=most).contains(&width(it)));
    let is_valid = match kind.as_str() {
        "header" => within(&part["text"]["text"], 150) && draw(record, &part["text"], message),
        "text" | "plain_text" | "mrkdwn" => {
            let line = text(&part["text"]) + "\n";
            message.text += &line;
            // Plain text turns `:name:` into emoji unless told not to.
            if kind == "mrkdwn" || (kind == "plain_text" && part["emoji"] != false) {
                message.live_text += &line;
            }
            within(&part["text"], 3000)
        }
        "button" => {
            message.buttons.push((text(&part["text"]["text"]), text(&part["value"])));
            within(&part["text"]["text"], 75) && within(&part["value"], 2000) && within(&part["action_id"], 255)
        }
        "image" => {
            let number = text(&part["slack_file"]["id"]).replace('F', "").parse::<usize>().ok();
            message.screenshot = number.and_then(|number| record.files.get(number).cloned());
            message.screenshot.is_some() && within(&part["alt_text"], 2000)
        }
        "context" | "actions" | "rich_text" | "rich_text_section" | "rich_text_preformatted" => {
            (1..=if kind == "context" { 10 } else { 25 }).contains(&elements.len())
                && elements.iter().all(|element| draw(record, element, message))
        }
        _ => false,
    };
    record.obeys(&format!("a valid {kind}"), is_valid)
}

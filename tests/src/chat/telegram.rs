//! Telegram: the token is in the path, entities count UTF-16 units, and updates repeat until they are confirmed.

use axum::response::Response;
use serde_json::{Value, json};

use super::{
    Flaw, Message, Record, list,
    server::{Call, reply},
    text, width,
};

pub const TOKEN: &str = "4242:local-telegram-token";
/// Photos and texts share one series of ids.
const FIRST_PHOTO: usize = 5000;

type Fault = (u16, String);

pub fn answer(record: &mut Record, call: &Call) -> Response {
    match method(record, call) {
        Ok(result) => reply(200, json!({ "ok": true, "result": result })),
        Err((code, description)) => reply(code, json!({ "ok": false, "error_code": code, "description": description })),
    }
}

/// Confirms the updates before the poll's offset, and says whether the poll has nothing to return yet.
pub fn holds_poll(record: &mut Record, call: &Call) -> bool {
    record.clicks_sent = record.clicks_sent.max(call.body["offset"].as_u64().unwrap_or(0) as usize);
    record.is_listening = !record.is_down && !matches!(record.flaw, Some(Flaw::RevokedToken | Flaw::ClicksDiverted));
    record.is_listening && record.clicks_sent >= record.clicks.len()
}

fn method(record: &mut Record, call: &Call) -> Result<Value, Fault> {
    let body = &call.body;
    // A proxy in front of the API may well quote the path.
    let unauthorized = || (401, format!("Unauthorized: {}", call.name));
    match (call.name.strip_prefix(&format!("POST /bot{TOKEN}/")).ok_or_else(unauthorized)?, record.flaw) {
        (_, Some(Flaw::RevokedToken)) => Err(unauthorized()),
        ("getUpdates", Some(Flaw::ClicksDiverted)) => Err((409, "Conflict: a webhook is active".into())),
        ("getWebhookInfo", Some(Flaw::ClicksDiverted)) => Ok(json!({ "url": "https://elsewhere.test/" })),
        ("sendChatAction" | "sendPhoto" | "sendMessage", Some(Flaw::NotInChannel)) => Err(bad("chat not found")),
        ("sendPhoto", Some(Flaw::NoUploads)) => Err(bad("not enough rights to send photos to the chat")),
        ("getMe", _) => Ok(json!({ "id": 4242, "is_bot": true, "username": "chaperone_bot" })),
        ("getWebhookInfo", _) => Ok(json!({ "url": "" })),
        ("sendChatAction", _) => Ok(true.into()),
        ("getUpdates", _) => {
            Ok((record.clicks_sent..record.clicks.len()).map(|number| update(record, number)).collect())
        }
        ("answerCallbackQuery", _) => {
            require(record, "MESSAGE_TOO_LONG", width(&text(&body["text"])) <= 200)?;
            record.acknowledged.insert(text(&body["callback_query_id"]).parse().unwrap());
            record.notes.push(text(&body["text"]));
            Ok(true.into())
        }
        ("sendPhoto", _) => {
            let photo = image::load_from_memory(&call.bytes).map_err(|_| bad("IMAGE_PROCESS_FAILED"))?;
            let (short, long) = (photo.width().min(photo.height()), photo.width().max(photo.height()));
            require(record, "PHOTO_INVALID_DIMENSIONS", short + long <= 10_000 && long <= 20 * short)?;
            require(record, "file is too big", call.bytes.len() <= 10_000_000)?;
            record.files.push(call.bytes.clone());
            Ok(json!({ "message_id": FIRST_PHOTO + record.files.len() - 1 }))
        }
        ("sendMessage", _) => {
            let photo = body["reply_parameters"]["message_id"].as_u64();
            let screenshot = photo.map(|id| record.files[id as usize - FIRST_PHOTO].clone());
            let message = Message { screenshot, ..render(record, body)? };
            record.messages.push(message);
            Ok(json!({ "message_id": record.messages.len() - 1 }))
        }
        ("editMessageText", _) => {
            let (message, number) = (render(record, body)?, body["message_id"].as_u64().unwrap() as usize);
            let is_it = |old: &&mut Message| !old.is_deleted && old.place == message.place;
            let old = record.messages.get_mut(number).filter(is_it).ok_or_else(|| bad("message to edit not found"))?;
            if (&old.text, &old.buttons) == (&message.text, &message.buttons) {
                return Err(bad("message is not modified"));
            }
            *old = Message { screenshot: old.screenshot.take(), ..message };
            Ok(json!({ "message_id": number }))
        }
        _ => Err((404, "Not Found".into())),
    }
}

fn update(record: &Record, number: usize) -> Value {
    let (user, data) = &record.clicks[number];
    let from = json!({ "id": user.parse::<u64>().unwrap(), "username": "owner" });
    json!({ "update_id": number, "callback_query": { "id": number.to_string(), "from": from, "data": data } })
}

fn render(record: &mut Record, body: &Value) -> Result<Message, Fault> {
    let (whole, entities) = (text(&body["text"]), list(&body["entities"]));
    require(record, "message is too long", (1..=4096).contains(&width(&whole)))?;
    let mut live: Vec<u16> = whole.encode_utf16().collect();
    // Entities beyond the hundredth are ignored, as are all of them under a parse mode.
    for entity in entities.iter().take(if body["parse_mode"].is_null() { 100 } else { 0 }) {
        let [offset, length] = ["offset", "length"].map(|name| entity[name].as_u64().unwrap() as usize);
        let span = live.get_mut(offset..offset + length).filter(|span| String::from_utf16(span).is_ok());
        require(record, "can't parse entities", span.is_some())?;
        span.into_iter().filter(|_| entity["type"] == "code").for_each(|span| span.fill(b' '.into()));
    }
    let buttons = list(&body["reply_markup"]["inline_keyboard"]).iter().flat_map(list);
    let buttons: Vec<_> = buttons.map(|button| (text(&button["text"]), text(&button["callback_data"]))).collect();
    require(record, "BUTTON_DATA_INVALID", buttons.iter().all(|(_, data)| (1..=64).contains(&data.len())))?;
    Ok(Message {
        place: text(&body["chat_id"]),
        text: whole,
        live_text: String::from_utf16_lossy(&live),
        buttons,
        has_previews: body["link_preview_options"]["is_disabled"] != true,
        ..Message::default()
    })
}

fn require(record: &mut Record, description: &str, holds: bool) -> Result<(), Fault> {
    if record.obeys(description, holds) { Ok(()) } else { Err(bad(description)) }
}

fn bad(description: &str) -> Fault {
    (400, format!("Bad Request: {description}"))
}

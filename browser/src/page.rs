//! Calls into the page script, which runs in an isolated world where pages can neither see nor change it.

use std::{sync::LazyLock, time::Duration};

use chaperone_policy::{
    gate::acting_words,
    secrets::{MASK, PASSWORD_FIELD, PAYMENT_FIELD},
};
use chromiumoxide_cdp::cdp::{
    browser_protocol::dom::{BackendNodeId, GetFrameOwnerParams, ResolveNodeParams},
    js_protocol::runtime::{CallArgument, CallFunctionOnParams, ExecutionContextId},
};
use futures_util::future::join_all;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json, value::RawValue};

use crate::{
    Browser, Error, Result,
    devtools::{
        connection::parse,
        events::{Evaluated, RemoteObject},
        state::Context,
    },
    look::SEAMS,
};

pub(crate) const WORLD: &str = "chaperone";
pub(crate) const BINDING: &str = "chaperoneTell";
/// How long a frame that the command is not about may hold it up.
pub(crate) const FRAME_PATIENCE: Duration = Duration::from_secs(2);

macro_rules! page_files {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../page/", $name, ".js"))),*) };
}

pub(crate) static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let files = page_files!(
        "tree" "census" "events" "schedule" "revision" "closed-roots" "frames" "roles" "affordances" "names"
        "field-kinds" "secrets" "pieces" "refs" "locate" "sight" "scrolling" "concealment" "legibility" "prose" "outline"
        "ahead" "pointer" "fields" "choices" "changes" "evidence" "ink" "read" "databases" "main"
    );
    let settings = json!({
        "mask": MASK,
        "seams": SEAMS,
        "passwordField": PASSWORD_FIELD,
        "paymentField": PAYMENT_FIELD,
        "actingWords": acting_words(),
    });
    in_ascii(&format!("((SETTINGS) => {{ 'use strict';\n{files}}})({settings})"))
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reply {
    value: Option<Box<RawValue>>,
    refusal: Option<Refusal>,
    /// The ref of the element that the call searched for.
    pub found: Option<u64>,
    highest_ref: u64,
}

#[derive(Deserialize)]
struct Refusal {
    code: String,
    message: String,
}

impl Browser {
    /// Calls a method of the page script that hands out no refs.
    pub(crate) async fn ask<T: DeserializeOwned>(&self, frame: &str, method: &str, request: Value) -> Result<T> {
        self.call_page(frame, json!({ "method": method, "request": request }), false).await?.into_value()
    }

    /// Calls a method that may hand out refs. Only one call that does may be under way, as it is within a command.
    pub(crate) async fn ask_naming<T: DeserializeOwned>(&self, frame: &str, method: &str, request: Value) -> Result<T> {
        self.call_page(frame, json!({ "method": method, "request": request }), true).await?.into_value()
    }

    /// Calls an entry point of the page script, and waits for nothing.
    pub(crate) fn tell(&self, frame: &str, entry: &str) {
        if let Some(world) = self.state.lock().frames.get(frame).and_then(|frame| frame.world.as_ref()) {
            self.devtools.send(&world.session, entry_call(world, entry, Vec::new()));
        }
    }

    /// The frame's isolated world, once no navigation stands in the way.
    pub(crate) async fn world(&self, id: &str) -> Result<Context> {
        self.until(|state| {
            let Some(frame) = state.frames.get(id) else { return Some(Err(Error::PageChanged)) };
            if state.tab(&frame.tab).is_some_and(|tab| tab.is_crashed) {
                return Some(Err(Error::TabCrashed));
            }
            frame.world.clone().filter(|_| !state.is_navigating(&frame.tab)).map(Ok)
        })
        .await?
    }

    /// Every call reports new secrets, so any will do. Returns whether the active tab could be asked and all answered.
    pub(crate) async fn collect_secrets(&self) -> bool {
        let frames: Vec<_> = {
            let state = self.state.lock();
            let answers =
                |tab: &str| !state.is_navigating(tab) && state.tab(tab).is_some_and(|tab| tab.dialog.is_none());
            state
                .frames
                .iter()
                .filter(|(_, it)| it.world.is_some() && answers(&it.tab))
                .map(|(id, _)| id.clone())
                .collect()
        };
        let calls = frames.iter().map(|frame| self.ask::<IgnoredAny>(frame, "lookForSecrets", Value::Null));
        let have_answered = tokio::time::timeout(FRAME_PATIENCE, join_all(calls)).await.is_ok();
        have_answered && self.active_tab().is_ok_and(|tab| frames.contains(&tab))
    }

    /// Tells a frame's script which of its elements hold its child frames.
    pub(crate) async fn adopt_child_frames(&self, parent: &str) -> Result<()> {
        let world = self.world(parent).await?;
        let children: Vec<_> = {
            let state = self.state.lock();
            let new = state.frames.iter().filter(|(_, it)| {
                it.parent.as_deref() == Some(parent) && it.adopted_by.as_ref() != Some(&world.unique_id)
            });
            new.map(|(id, _)| id.clone()).collect()
        };
        let adopt = async |child: &String| {
            let owner = self.devtools.call(&world.session, GetFrameOwnerParams::new(child.clone())).await?;
            self.hand_node(&world, owner.backend_node_id, "adoptFrame", json!(child)).await?;
            self.state
                .lock()
                .frames
                .entry(child.clone())
                .and_modify(|it| it.adopted_by = Some(world.unique_id.clone()));
            Result::<()>::Ok(())
        };
        // One that fails has gone meanwhile.
        join_all(children.iter().map(adopt)).await;
        Ok(())
    }

    /// Passes a node that only DevTools can name to an entry point of the page script.
    pub(crate) async fn hand_node(
        &self,
        world: &Context,
        node: BackendNodeId,
        entry: &str,
        extra: Value,
    ) -> Result<()> {
        #[derive(Deserialize)]
        struct Resolved {
            object: RemoteObject,
        }
        let resolve =
            ResolveNodeParams::builder().backend_node_id(node).execution_context_id(ExecutionContextId::new(world.id));
        let resolved: Resolved = self.devtools.call_as(&world.session, resolve.build()).await?;
        let node = CallArgument { object_id: resolved.object.object_id.map(Into::into), ..CallArgument::default() };
        self.invoke(world, entry_call(world, entry, vec![node, by_value(extra)])).await.map(drop)
    }

    /// Sends the call at once.
    pub(crate) fn invoke(
        &self,
        world: &Context,
        call: CallFunctionOnParams,
    ) -> impl Future<Output = Result<RemoteObject>> + use<> {
        let reply = self.devtools.call_as(&world.session, call);
        async {
            let Evaluated { result, exception_details } = reply.await?;
            exception_details.map_or(Ok(result), |exception| Err(Error::Script(exception.message())))
        }
    }

    pub(crate) async fn call_page(&self, frame: &str, mut call: Value, is_naming: bool) -> Result<Reply> {
        let world = self.world(frame).await?;
        if let Value::Object(call) = &mut call {
            let state = self.state.lock();
            let (next, known) = state.refs.numbering(&world.unique_id);
            call.insert("typable".into(), json!(state.typable_secrets()));
            call.extend(is_naming.then(|| ("numbering".into(), json!({ "next": next, "known": known }))));
        }
        let call =
            CallFunctionOnParams { await_promise: Some(true), ..entry_call(&world, "call", vec![by_value(call)]) };
        let text = self.invoke(&world, call).await?.value;
        let reply: Reply = parse(text.as_ref().and_then(Value::as_str).unwrap_or_default())?;
        if is_naming {
            self.state.lock().refs.record(frame, &world.unique_id, reply.highest_ref);
        }
        Ok(reply)
    }
}

impl Reply {
    pub fn into_value<T: DeserializeOwned>(self) -> Result<T> {
        match self.refusal {
            Some(refusal) => Err(refusal.into()),
            None => parse(self.value.as_deref().map_or("null", RawValue::get)),
        }
    }
}

pub(crate) fn entry_call(world: &Context, entry: &str, arguments: Vec<CallArgument>) -> CallFunctionOnParams {
    CallFunctionOnParams {
        arguments: Some(arguments),
        unique_context_id: Some(world.unique_id.clone()),
        ..CallFunctionOnParams::new(format!("chaperone.{entry}"))
    }
}

pub(crate) fn by_value(value: Value) -> CallArgument {
    CallArgument { value: Some(value), ..CallArgument::default() }
}

/// One other character makes Chromium hold the script in two bytes a character, which every new document pays for.
fn in_ascii(script: &str) -> String {
    let mut ascii = String::with_capacity(script.len());
    for unit in script.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x80) => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        match code.as_str() {
            "stale_ref" => Self::StaleRef(message),
            "not_found" => Self::NotFound(format!("{message}; take a snapshot, or `wait` for it")),
            "bad_selector" => Self::BadArgument(message),
            "not_actionable" => Self::NotActionable(message),
            "too_large" => Self::TooLarge(message),
            "covered" => Self::Covered(message),
            "secret_field" if message == "password" => Self::PasswordField,
            "secret_field" => Self::PaymentField,
            _ => Self::Script(message),
        }
    }
}

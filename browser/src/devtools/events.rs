//! The parts of events that matter here. Chromium adds enum values every month, so they are read as plain strings.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

/// Declares structs whose fields may all be absent.
macro_rules! tolerant {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Debug, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(crate) struct $name { $(pub $field: $type),* }
    )*};
}

tolerant! {
    TargetEvent { session_id: String, target_info: TargetInfo }
    TargetInfo { target_id: String, browser_context_id: Option<String>, r#type: String, opener_id: Option<String>, parent_frame_id: Option<String>, url: String, title: String }
    FrameEvent { frame_id: String, parent_frame_id: String, reason: String, disposition: String, navigation_type: String, url: String, name: String, frame: FrameInfo }
    FrameInfo { id: String, parent_id: Option<String>, loader_id: String, url: String, url_fragment: String, unreachable_url: Option<String> }
    ContextEvent { context: ContextInfo, execution_context_unique_id: String }
    ContextInfo { id: i64, unique_id: String, name: String, aux_data: ContextPlace }
    ContextPlace { frame_id: String, is_default: bool }
    BindingCalled { payload: String, execution_context_id: i64 }
    DialogOpening { r#type: String, message: String, default_prompt: String }
    FileChooserOpened { backend_node_id: Option<i64>, mode: String }
    DragIntercepted { data: Value }
    ConsoleEvent { r#type: String, args: Vec<RemoteObject>, exception_details: Option<Exception> }
    Evaluated { result: RemoteObject, exception_details: Option<Exception> }
    Exception { text: String, exception: RemoteObject }
    RemoteObject { r#type: String, value: Option<Value>, description: Option<String>, object_id: Option<String>, preview: Option<Preview>, deep_serialized_value: Value }
    Preview { subtype: String, properties: Vec<PreviewProperty> }
    PreviewProperty { name: String, value: String }
    NetworkEvent { request_id: String, loader_id: String, frame_id: String, r#type: String, url: String, request: RequestInfo, response: ResponseInfo, redirect_response: Option<ResponseInfo>, error_text: String }
    RequestInfo { url: String, method: String, headers: HashMap<String, String>, has_post_data: bool, post_data_entries: Vec<PostData> }
    PostData { bytes: String }
    ResponseInfo { status: u16, opcode: u8, payload_data: String }
    RequestPaused { request_id: String, request: RequestInfo, frame_id: String, resource_type: String, network_id: Option<String>, redirected_request_id: Option<String> }
    AuthRequired { request_id: String, auth_challenge: AuthChallenge }
    AuthChallenge { source: String }
    DownloadEvent { guid: String, frame_id: String, suggested_filename: String, state: String, received_bytes: f64 }
}

impl RemoteObject {
    /// As a console shows it.
    pub fn text(&self) -> String {
        match (&self.value, &self.preview) {
            (Some(Value::String(text)), _) => text.clone(),
            (Some(value), _) => value.to_string(),
            (None, Some(preview)) if preview.subtype != "error" => {
                let pair = |property: &PreviewProperty| {
                    // A preview cuts long strings in the middle, and half a secret would not be recognised.
                    let is_hidden =
                        property.value.contains('…') || chaperone_policy::secrets::is_secret_field(&property.name);
                    format!("{}: {}", property.name, if is_hidden { "…" } else { &property.value })
                };
                format!("{{{}}}", preview.properties.iter().map(pair).collect::<Vec<_>>().join(", "))
            }
            _ => self.description.clone().unwrap_or_else(|| self.r#type.clone()),
        }
    }
}

impl Exception {
    pub fn message(&self) -> String {
        if self.exception.r#type.is_empty() { self.text.clone() } else { self.exception.text() }
    }
}

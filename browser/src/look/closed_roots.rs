//! Shows the page script the closed shadow roots, which only DevTools can see.

use chromiumoxide_cdp::cdp::{
    browser_protocol::dom,
    js_protocol::runtime::{
        CallFunctionOnParams, ReleaseObjectGroupParams, SerializationOptions, SerializationOptionsSerialization,
    },
};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    Browser, Result,
    page::{by_value, entry_call},
};

const DEEPEST_NESTING: usize = 8;

impl Browser {
    /// Returns whether any new root was found.
    pub(crate) async fn find_closed_roots(&self, frame: &str) -> Result<bool> {
        let world = self.world(frame).await?;
        // DevTools' own search goes through closed roots. The DOM domain slows every change, so it is on only for this.
        let search = {
            // Or a picture that is being taken could turn it off in between.
            let _alone = self.state.lock();
            self.devtools.send(&world.session, dom::EnableParams::default());
            let search = self.devtools.call(&world.session, dom::PerformSearchParams::new("<slot>"));
            self.devtools.send(&world.session, dom::DisableParams::default());
            search
        };
        let slot_count = search.await?.result_count;
        let mut found_any = false;
        for _ in 0..DEEPEST_NESTING {
            let call = CallFunctionOnParams {
                object_group: Some("suspects".into()),
                serialization_options: Some(SerializationOptions {
                    max_depth: Some(2),
                    additional_parameters: Some(json!({ "includeShadowTree": "all", "maxNodeDepth": 0 })),
                    ..SerializationOptions::new(SerializationOptionsSerialization::Deep)
                }),
                ..entry_call(&world, "suspectHosts", vec![by_value(json!(slot_count))])
            };
            let suspects = self.invoke(&world, call).await?.deep_serialized_value;
            self.devtools.send(&world.session, ReleaseObjectGroupParams::new("suspects"));
            let root_of = |suspect: &Value| suspect.pointer("/value/shadowRoot/value/backendNodeId")?.as_i64();
            let roots: Vec<_> =
                suspects.get("value").and_then(Value::as_array).into_iter().flatten().filter_map(root_of).collect();
            if roots.is_empty() {
                break;
            }
            found_any = true;
            try_join_all(
                roots
                    .into_iter()
                    .map(|root| self.hand_node(&world, dom::BackendNodeId::new(root), "adoptClosedRoot", Value::Null)),
            )
            .await?;
        }
        Ok(found_any)
    }
}

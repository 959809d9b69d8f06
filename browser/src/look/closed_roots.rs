//! Shows the page script the closed shadow roots, which only DevTools can see.

use chromiumoxide_cdp::cdp::{
    browser_protocol::dom,
    js_protocol::runtime::{
        CallFunctionOnParams, ReleaseObjectGroupParams, SerializationOptions, SerializationOptionsSerialization,
    },
};
use futures_util::future::{join, try_join, try_join_all};
use serde_json::{Value, json};

use super::revision::Revision;
use crate::{
    Browser, Result,
    devtools::state::Context,
    page::{by_value, entry_call},
};

struct Probe {
    known_slots: i64,
    has_found: bool,
}

const DEEPEST_NESTING: usize = 8;

impl Browser {
    /// Answers `read` with the page script knowing of the frame's child frames and closed roots.
    pub(crate) async fn read_whole<T, F: Future<Output = Result<T>>>(
        &self,
        frame: &str,
        revision: Option<&Revision>,
        read: impl Fn() -> F,
    ) -> Result<T> {
        self.adopt_child_frames(frame).await?;
        if revision.is_some() {
            self.readings.roots.at(revision.cloned(), frame.into(), self.find_closed_roots(frame)).await?;
            return read().await;
        }
        // A new root is rare, so the reading is sent on the heels of the search.
        let (has_news, answer) = join(self.find_closed_roots(frame), read()).await;
        if has_news? { read().await } else { answer }
    }

    /// Returns whether the page script may know more roots than it did.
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
        let (search, mut probe) = try_join(search, self.probe_suspects(&world, false)).await?;
        let strays_before = self.state.lock().frames.get(frame).map_or(0, |it| it.stray_slots);
        let (mut has_news, mut has_probed_all) = (false, false);
        for _ in 0..DEEPEST_NESTING {
            let strays = search.result_count - probe.known_slots;
            let hides_slots = strays > 0 && strays != strays_before;
            if !probe.has_found && (has_probed_all || !hides_slots) {
                let mut state = self.state.lock();
                let searched = state.frames.get_mut(frame).filter(|it| it.world.as_ref() == Some(&world));
                searched.into_iter().for_each(|it| it.stray_slots = strays);
                break;
            }
            (has_news, has_probed_all) = (true, hides_slots);
            probe = self.probe_suspects(&world, hides_slots).await?;
        }
        Ok(has_news)
    }

    async fn probe_suspects(&self, world: &Context, is_any_suspect: bool) -> Result<Probe> {
        let call = CallFunctionOnParams {
            object_group: Some("suspects".into()),
            serialization_options: Some(SerializationOptions {
                max_depth: Some(2),
                additional_parameters: Some(json!({ "includeShadowTree": "all", "maxNodeDepth": 0 })),
                ..SerializationOptions::new(SerializationOptionsSerialization::Deep)
            }),
            ..entry_call(world, "suspectHosts", vec![by_value(json!(is_any_suspect))])
        };
        let probing = self.invoke(world, call);
        self.devtools.send(&world.session, ReleaseObjectGroupParams::new("suspects"));
        let list = probing.await?.deep_serialized_value;
        let known_slots = list.pointer("/value/0/value").and_then(Value::as_i64).unwrap_or_default();
        let root_of = |suspect: &Value| suspect.pointer("/value/shadowRoot/value/backendNodeId")?.as_i64();
        let roots: Vec<_> =
            list.get("value").and_then(Value::as_array).into_iter().flatten().filter_map(root_of).collect();
        let adopt = |root| self.hand_node(world, dom::BackendNodeId::new(root), "adoptClosedRoot", Value::Null);
        Ok(Probe { known_slots, has_found: !try_join_all(roots.into_iter().map(adopt)).await?.is_empty() })
    }
}

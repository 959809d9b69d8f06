//! The mouse.

use std::time::{Duration, Instant};

use chaperone_policy::attribution::{Control, Input};
use chromiumoxide_cdp::cdp::browser_protocol::input::{
    DispatchDragEventParams, DispatchDragEventType, DispatchMouseEventParams,
    DispatchMouseEventType::{self, MouseMoved, MousePressed, MouseReleased},
    DragData, MouseButton, SetInterceptDragsParams,
};
use futures_util::future::try_join_all;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{Browser, Element, Error, Result, look::Point};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Aim {
    #[serde(flatten)]
    point: Point,
    scrolled: bool,
    /// Where the mouse should pass first, straight above the point.
    approach_y: Option<f64>,
    /// The point is on a row that shows the element once it is hovered.
    reveals: bool,
    control: Control,
}

/// How long a control gets to stop moving, or a cover to fade.
const PATIENCE: Duration = Duration::from_millis(700);
const RETRY: Duration = Duration::from_millis(30);
const DRAG_STEPS: u8 = 8;
/// How many pixels a pressed mouse moves before it counts as dragging.
const DRAG_THRESHOLD: f64 = 8.0;
/// A sortable list makes room only once the mouse has passed the middle of an item.
const DRAG_OVERSHOOT: f64 = 3.0;

impl Browser {
    pub async fn click(&self, element: &Element, count: u8) -> Result<Control> {
        let started = Instant::now();
        loop {
            let Aim { point, control, .. } = self.aim(element, "press").await?;
            let session = self.begin_input(Input::Activation(control.clone()))?;
            self.expect_landing(&element.frame);
            let presses =
                (1..=count).flat_map(|nth| [mouse(MousePressed, point, nth), mouse(MouseReleased, point, nth)]);
            let events = [mouse(MouseMoved, point, 0)].into_iter().chain(presses);
            match self.deliver(self.dispatch(&session, events)).await {
                // The click closed its own tab or frame.
                Err(Error::PageChanged) => return Ok(control),
                other => other?,
            }
            match self.press_landed(element).await {
                Some(true) => return Ok(control),
                Some(false) if started.elapsed() < PATIENCE => tokio::time::sleep(RETRY).await,
                Some(false) => return Err(Error::NotActionable("it keeps moving away, so nothing was clicked".into())),
                None => return Err(Error::Mismatch("the click did not reach its frame; take a snapshot".into())),
            }
        }
    }

    /// Scrolls to the element, and fails as a click would, without clicking.
    pub async fn check_clickable(&self, element: &Element) -> Result<Control> {
        let Aim { control, .. } = self.aim(element, "press").await?;
        self.ask::<IgnoredAny>(&element.frame, "pressLanded", Value::Null).await?;
        Ok(control)
    }

    pub async fn hover(&self, element: &Element) -> Result<Control> {
        let Aim { point, control, .. } = self.aim(element, "hover").await?;
        self.dispatch(&self.begin_input(Input::Gentle)?, [mouse(MouseMoved, point, 0)]).await?;
        Ok(control)
    }

    /// Drags with the mouse, which serves pages that follow it and those that use HTML's drag and drop.
    pub async fn drag(&self, from: &Element, to: &Element) -> Result<Control> {
        // Before scrolling, after which the selector may match another row.
        self.number_of(from).await?;
        let goal = self.aim(to, "drop").await?.point;
        let Aim { point: start, scrolled, control, .. } = self.aim(from, "hover").await?;
        let session = self.begin_input(Input::Gentle)?;
        self.state.lock().drag = None;
        self.devtools.call(&session, SetInterceptDragsParams::new(true)).await?;
        self.dispatch(&session, [mouse(MouseMoved, start, 0), mouse(MousePressed, start, 1)]).await?;
        let goal = if scrolled {
            // The drag must have begun before the page scrolls, or it would pick up whatever came under the mouse.
            self.glide(&session, start, Point { x: start.x + DRAG_THRESHOLD, ..start }).await?;
            self.aim(to, "drop").await.map(|aim| aim.point)
        } else {
            Ok(goal)
        };
        // With nowhere to go, let go where it began.
        let path_end = goal.as_ref().map_or(start, |goal| start.past(*goal, DRAG_OVERSHOOT));
        let outcome = goal.map(|_| control.clone());
        self.glide(&session, start, path_end).await?;
        self.begin_input(Input::Activation(Control { role: "dragged".into(), searches: false, ..control }))?;
        let carried = self.state.lock().drag.take();
        if let Some(data) = carried.and_then(|data| serde_json::from_value::<DragData>(data).ok()) {
            for kind in [DispatchDragEventType::DragEnter, DispatchDragEventType::DragOver, DispatchDragEventType::Drop]
            {
                self.devtools
                    .call(&session, DispatchDragEventParams::new(kind, path_end.x, path_end.y, data.clone()))
                    .await?;
            }
        }
        self.dispatch(&session, [mouse(MouseReleased, path_end, 1)]).await?;
        outcome
    }

    /// Moves the pressed mouse step by step, as pages that follow it expect.
    async fn glide(&self, session: &str, start: Point, end: Point) -> Result<()> {
        for step in 1..=DRAG_STEPS {
            let moved = mouse(MouseMoved, start.towards(end, f64::from(step) / f64::from(DRAG_STEPS)), 0);
            let pressed = DispatchMouseEventParams { button: Some(MouseButton::Left), buttons: Some(1), ..moved };
            self.dispatch(session, [pressed]).await?;
        }
        Ok(())
    }

    /// Scrolls `within`, or the main content. Returns the position before, the position now and the greatest.
    pub async fn scroll(&self, within: Option<&Element>, left: i32, top: i32) -> Result<(i64, i64, i64)> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Scrolled {
            Here { from: i64, to: i64, end: i64 },
            Elsewhere { frame: String },
        }
        let request = json!({ "ref": null, "left": left, "top": top });
        let frame = within.map_or_else(|| self.chosen_frame(), |element| Ok(element.frame.clone()))?;
        self.adopt_child_frames(&frame).await?;
        let mut scrolled = match within {
            Some(element) => {
                self.begin_gentle_input(element).await?;
                self.ask_about(element, "scrollArea", request.clone()).await?
            }
            None => {
                self.begin_input(Input::Gentle)?;
                self.ask(&frame, "scrollArea", request.clone()).await?
            }
        };
        loop {
            match scrolled {
                Scrolled::Here { from, to, end } => return Ok((from, to, end)),
                Scrolled::Elsewhere { frame } => {
                    self.adopt_child_frames(&frame).await?;
                    scrolled = self.ask(&frame, "scrollArea", request.clone()).await?;
                }
            }
        }
    }

    pub async fn scroll_into_view(&self, element: &Element) -> Result<Control> {
        self.begin_gentle_input(element).await?;
        self.ask_about(element, "bringIntoView", json!({})).await
    }

    /// Turns a point in a frame into one in the tab. With `hit_test`, nothing may cover the frame there.
    pub(crate) async fn point_in_tab(&self, frame: &str, mut point: Point, hit_test: bool) -> Result<Point> {
        let mut frame = frame.to_owned();
        while let Some(parent) = self.parent_frame(&frame) {
            self.adopt_child_frames(&parent).await?;
            let request = json!({ "frame": frame, "x": point.x, "y": point.y, "hitTest": hit_test });
            point = self.ask(&parent, "pointFromFrame", request).await?;
            frame = parent;
        }
        Ok(point)
    }

    fn parent_frame(&self, frame: &str) -> Option<String> {
        self.state.lock().frames.get(frame)?.parent.clone()
    }

    async fn aim(&self, element: &Element, purpose: &str) -> Result<Aim> {
        let started = Instant::now();
        loop {
            let is_last_try = started.elapsed() > PATIENCE;
            match self.aim_once(element, purpose).await {
                Ok(aim) if aim.reveals && !is_last_try => {
                    self.dispatch(&self.begin_input(Input::Gentle)?, [mouse(MouseMoved, aim.point, 0)]).await?;
                }
                Ok(aim) if aim.reveals => return Err(Error::NotActionable("the element stays off screen".into())),
                Ok(aim) => {
                    if let Some(y) = aim.approach_y {
                        let passing = mouse(MouseMoved, Point { y, ..aim.point }, 0);
                        self.dispatch(&self.begin_input(Input::Gentle)?, [passing]).await?;
                    }
                    return Ok(aim);
                }
                Err(Error::Covered(_) | Error::NotActionable(_)) if !is_last_try => tokio::time::sleep(RETRY).await,
                Err(error) => return Err(error),
            }
        }
    }

    async fn aim_once(&self, element: &Element, purpose: &str) -> Result<Aim> {
        let mut aim: Aim = self.ask_about(element, "aim", json!({ "purpose": purpose })).await?;
        if self.parent_frame(&element.frame).is_some() {
            let local = aim.point;
            self.point_in_tab(&element.frame, local, true).await?;
            // The browser routes a press to a cross-site frame by what was last drawn, so scrolling must be drawn first.
            let tab = self.active_tab()?;
            for _ in 0..2 {
                self.ask::<IgnoredAny>(&tab, "drawn", Value::Null).await?;
            }
            aim.point = self.point_in_tab(&element.frame, local, true).await?;
            aim.approach_y = aim.approach_y.map(|y| y + aim.point.y - local.y);
            // The frame's parents may have scrolled.
            aim.scrolled = true;
        }
        Ok(aim)
    }

    /// A press that began a navigation or took its page away has landed.
    async fn press_landed(&self, element: &Element) -> Option<bool> {
        let world = self.state.lock().frames.get(&element.frame).and_then(|frame| frame.world.clone());
        if self.element_by_ref(element.number()?).is_err() {
            return Some(true);
        }
        let is_known = self.until(|state| {
            let is_open = state.frames.get(&element.frame).is_some_and(|it| it.world == world && !it.has_input_landed);
            (!is_open || state.is_navigating(&element.frame) || state.is_navigating(&state.active)).then_some(())
        });
        tokio::select! {
            biased;
            _ = is_known => Some(true),
            landed = self.ask(&element.frame, "pressLanded", Value::Null) => landed.unwrap_or(Some(true)),
        }
    }

    /// All are sent before any is awaited: alone, a move would wait for the next frame.
    async fn dispatch(&self, session: &str, events: impl IntoIterator<Item = DispatchMouseEventParams>) -> Result<()> {
        let sent: Vec<_> = events.into_iter().map(|event| self.devtools.call(session, event)).collect();
        try_join_all(sent).await.map(drop)
    }
}

fn mouse(kind: DispatchMouseEventType, Point { x, y }: Point, click_count: u8) -> DispatchMouseEventParams {
    DispatchMouseEventParams {
        button: (click_count > 0).then_some(MouseButton::Left),
        buttons: Some((kind == MousePressed).into()),
        click_count: Some(click_count.into()),
        ..DispatchMouseEventParams::new(kind, x, y)
    }
}

//! Gives files to a file input, or to the chooser that a button opens.

use std::{path::PathBuf, time::Duration};

use chaperone_policy::attribution::{Control, Input};
use chromiumoxide_cdp::cdp::browser_protocol::dom::{BackendNodeId, SetFileInputFilesParams};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Browser, Element, Error, Happening, Result,
    page::{by_value, entry_call},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileInput {
    r#ref: u64,
    control: Control,
    is_multiple: bool,
}

impl Browser {
    pub async fn upload(&self, element: &Element, files: &[PathBuf]) -> Result<Control> {
        let mut command =
            SetFileInputFilesParams::new(files.iter().map(|file| file.to_string_lossy().into()).collect());
        let input: Option<FileInput> = self.ask_about(element, "fileInput", json!({})).await?;
        let (session, control, is_multiple) = if let Some(input) = input {
            let world = self.world(&element.frame).await?;
            let node = self.invoke(&world, entry_call(&world, "elementOf", vec![by_value(json!(input.r#ref))])).await?;
            command.object_id = node.object_id.map(Into::into);
            (world.session, input.control, input.is_multiple)
        } else {
            self.state.lock().file_chooser = None;
            let control = self.click(element, 1).await?;
            self.within(Duration::from_secs(1), |state| state.file_chooser.is_some()).await;
            let mut state = self.state.lock();
            state.happenings.retain(|happening| *happening != Happening::FileChooser);
            let no_chooser =
                || Error::NotActionable("it is no file input, and clicking it opened no file chooser".into());
            let chooser = state.file_chooser.take().ok_or_else(no_chooser)?;
            command.backend_node_id = Some(BackendNodeId::new(chooser.node));
            (chooser.session, control, chooser.is_multiple)
        };
        if files.len() > 1 && !is_multiple {
            return Err(Error::BadArgument("this input takes one file".into()));
        }
        // Whatever its label says, a control that takes files is not an ordinary one.
        self.begin_input(Input::Activation(Control {
            role: "upload".into(),
            name: format!("Upload: {}", control.name),
            ..Control::default()
        }))?;
        self.devtools.call(&session, command).await?;
        Ok(control)
    }
}

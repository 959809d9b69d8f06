//! `chaperone init`.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::Path,
};

use anyhow::{Context, bail};
use chaperone_config::{SCHEMA_FILE, STARTER, schema};
use serde_json::json;

use super::say;
use crate::command::words;

pub fn run(file: Option<&Path>) -> anyhow::Result<()> {
    let file = std::path::absolute(file.unwrap_or(Path::new("chaperone.yaml")))?;
    let schema_file = file.with_file_name(SCHEMA_FILE);
    if !create(&file, STARTER)? {
        bail!("{} exists already, and was left as it is; choose another file with --config", file.display());
    }
    let schema_note = if create(&schema_file, &format!("{:#}\n", schema()))? {
        format!("and its schema for editors, {SCHEMA_FILE}")
    } else {
        format!("and kept {SCHEMA_FILE}; `chaperone schema` prints the current one")
    };
    say(format!("Wrote {}, {schema_note}.\n", file.display()));
    say(instructions(&std::env::current_exe()?.to_string_lossy(), &file.to_string_lossy()));
    Ok(())
}

/// `false` if the file is there already.
fn create(file: &Path, text: &str) -> anyhow::Result<bool> {
    let unwritable = || format!("cannot write {}", file.display());
    file.parent().map(fs::create_dir_all).transpose().with_context(unwritable)?;
    match File::create_new(file).and_then(|mut created| created.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        written => written.map(|()| true).with_context(unwritable),
    }
}

/// With whole paths, since a desktop client has neither the shell's PATH nor its folder.
fn instructions(program: &str, file: &str) -> String {
    let line = |action| words::join([program, action, "--config", file]);
    let (mcp, doctor, serve) = (line("mcp"), line("doctor"), line("serve"));
    let args = ["mcp", "--config", file];
    let usual = json!({ "mcpServers": { "browser": { "command": program, "args": args } } });
    let vs_code = json!({ "servers": { "browser": { "type": "stdio", "command": program, "args": args } } });
    format!(
        "Check this machine, then start the gateway, which shows how you sign in:\n  {doctor}\n  {serve}\n\n\
         Claude Code:\n  claude mcp add browser -- {mcp}\n\n\
         Codex:\n  codex mcp add browser -- {mcp}\n\n\
         Claude Desktop (claude_desktop_config.json), Cursor (.cursor/mcp.json), Gemini CLI (.gemini/settings.json):\n  \
         {usual}\n\n\
         VS Code (.vscode/mcp.json):\n  {vs_code}"
    )
}

//! The MCP tools. Each is a thin spelling of a command line.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::command::words;

struct Definition {
    name: &'static str,
    command: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
}

/// A name, its JSON type, and how it is written on the command line.
struct Parameter(&'static str, &'static str, Spelling);

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Required,
    Optional,
    /// `--name`, with the value unless it is a boolean.
    Flag,
    RequiredFlag,
}
use Spelling::*;

const TARGET: Parameter = Parameter("target", "string", Required);

const DEFINITIONS: [Definition; 6] = [
    Definition {
        name: "browser_navigate",
        command: "open",
        description: "Open a URL. login: start signed in; the command `logins` lists them.",
        parameters: &[Parameter("url", "string", Required), Parameter("login", "string", Flag)],
    },
    Definition {
        name: "browser_snapshot",
        command: "snapshot",
        description: "List the page's text and controls, with refs. interactive: controls only. find: only lines with this text. \
                      delta: only changes. page: a later part of a long page.",
        parameters: &[
            Parameter("interactive", "boolean", Flag),
            Parameter("find", "string", Flag),
            Parameter("delta", "boolean", Flag),
            Parameter("page", "integer", Flag),
            Parameter("all", "boolean", Flag),
            Parameter("target", "string", Optional),
        ],
    },
    Definition {
        name: "browser_click",
        command: "click",
        description: "Click a target: a ref such as @e3, or a CSS selector. For anything final use browser_submit.",
        parameters: &[TARGET],
    },
    Definition {
        name: "browser_fill",
        command: "fill",
        description: "Replace a field's text.",
        parameters: &[TARGET, Parameter("value", "string", Required)],
    },
    Definition {
        name: "browser_submit",
        command: "submit",
        description: "The way to buy, book, send, publish, cancel or delete: asks the owner, clicks the target once approved, and \
                      returns the resulting page. Say what it does in action; total must be the page's own.",
        parameters: &[
            TARGET,
            Parameter("action", "string", RequiredFlag),
            Parameter("item", "string", Flag),
            Parameter("when", "string", Flag),
            Parameter("terms", "string", Flag),
            Parameter("total", "string", Flag),
        ],
    },
    Definition {
        name: "browser_screenshot",
        command: "screenshot",
        description: "Picture the viewport, the full page or a target.",
        parameters: &[Parameter("full", "boolean", Flag), Parameter("target", "string", Optional)],
    },
];

const EXEC: &str = "browser_exec";

pub fn all() -> Vec<Tool> {
    let typed = |kind: &str| json!({ "type": kind });
    let tool = |name: &'static str, description: &'static str, mut properties: JsonObject, required: Vec<&str>| {
        properties.insert("session".into(), typed("string"));
        let schema = rmcp::model::object(json!({ "type": "object", "properties": properties, "required": required }));
        let only_reads = matches!(name, "browser_snapshot" | "browser_screenshot");
        let tool = Tool::new(name, description, schema);
        if only_reads { tool.with_annotations(ToolAnnotations::new().read_only(true)) } else { tool }
    };
    let spelled = DEFINITIONS.iter().map(|Definition { name, description, parameters, .. }| {
        let required = parameters.iter().filter(|it| matches!(it.2, Required | RequiredFlag)).map(|it| it.0).collect();
        tool(name, description, parameters.iter().map(|it| (it.0.into(), typed(it.1))).collect(), required)
    });
    let exec = tool(
        EXEC,
        "Run any browser command in cmd, or several in commands: `select @e4 Label`, `check @e5`, `press Enter`, `get text @e2`, \
         `wait --approval ID`, `tab`, `back`, `upload @e1 FILE`, `close`. `help` lists all. timeout is in seconds.",
        rmcp::model::object(
            json!({ "cmd": typed("string"), "commands": { "type": "array", "items": typed("string") }, "timeout": typed("number") }),
        ),
        Vec::new(),
    );
    spelled.chain([exec]).collect()
}

/// The command lines that a call stands for, or what is wrong with its arguments. `None` for an unknown tool.
pub fn command_lines(tool: &str, mut arguments: JsonObject) -> Option<Result<Vec<String>, String>> {
    arguments.retain(|name, value| !value.is_null() && name != "session" && name != "timeout");
    let lines = match DEFINITIONS.iter().find(|definition| definition.name == tool) {
        Some(definition) => definition.line(&mut arguments).map(|line| vec![line]),
        None if tool == EXEC => exec_lines(&mut arguments),
        None => return None,
    };
    Some(match arguments.keys().next() {
        Some(unknown) if lines.is_ok() => Err(format!("{tool} has no argument {unknown:?}")),
        _ => lines,
    })
}

fn exec_lines(arguments: &mut JsonObject) -> Result<Vec<String>, String> {
    let lines = match (arguments.remove("cmd"), arguments.remove("commands")) {
        (Some(cmd), None) => serde_json::from_value(json!([cmd])).ok(),
        (None, Some(commands)) => serde_json::from_value(commands).ok(),
        _ => None,
    };
    lines
        .filter(|lines: &Vec<_>| (1..=1000).contains(&lines.len()))
        .ok_or_else(|| "give either `cmd`, a string, or `commands`, up to 1000 of them".into())
}

impl Definition {
    fn line(&self, arguments: &mut JsonObject) -> Result<String, String> {
        let (mut flags, mut positional) = (vec![self.command.to_owned()], Vec::new());
        for Parameter(name, kind, spelling) in self.parameters {
            let text = match arguments.remove(*name) {
                None if matches!(spelling, Required | RequiredFlag) => {
                    return Err(format!("{} needs the argument `{name}`", self.name));
                }
                None | Some(Value::Bool(false)) => continue,
                Some(Value::Bool(true)) if *kind == "boolean" => None,
                Some(Value::String(text)) if *kind != "boolean" => Some(text),
                Some(Value::Number(number)) if *kind != "boolean" => Some(number.to_string()),
                Some(_) => return Err(format!("`{name}` must be a {kind}")),
            };
            match (spelling, text) {
                (Required | Optional, text) => positional.extend(text),
                (_, Some(text)) => flags.push(format!("--{name}={text}")),
                (_, None) => flags.push(format!("--{name}")),
            }
        }
        flags.extend(positional.iter().any(|word| word.starts_with('-')).then(|| "--".into()));
        Ok(words::join(flags.iter().chain(&positional)))
    }
}

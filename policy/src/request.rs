//! A browser request, with its body read into fields.

use std::sync::LazyLock;

use graphql_parser::query::{Definition, OperationDefinition, Selection};
use regex::Regex;
use serde_json::Value;
use url::Url;

use crate::{Host, Purpose, text::pattern};

#[derive(Debug, Clone)]
pub struct Request {
    /// Upper case. `WS` stands for a WebSocket message.
    pub method: String,
    pub url: Url,
    pub host: Host,
    pub kind: Kind,
    /// The body's fields; nested JSON keys are joined with dots.
    pub fields: Vec<(String, String)>,
    /// Names of the files that a multipart body carries.
    pub files: Vec<String>,
    /// A body that has no fields.
    pub text: Option<String>,
    method_override: Option<String>,
    pub(crate) graphql: Option<GraphQl>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A tab's own document.
    Page,
    Frame,
    /// `fetch`, XHR, a beacon or a socket message.
    Script,
    /// An image, style, font, script file or media.
    Asset,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum GraphQl {
    QueriesOnly,
    /// The names of the mutations and of their top-level fields.
    Mutations(Vec<String>),
}

impl Request {
    /// `None` unless the URL is a web URL with a host.
    pub fn new(method: &str, url: Url, kind: Kind) -> Option<Self> {
        let host = Host::of(&url).filter(|_| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))?;
        let graphql = url.query_pairs().find(|(name, _)| name == "query").and_then(|(_, query)| read_graphql(&query));
        Some(Self {
            method: method.to_ascii_uppercase(),
            host,
            kind,
            fields: Vec::new(),
            files: Vec::new(),
            text: None,
            method_override: None,
            // A query in the URL says nothing about a body, but a mutation there is a write.
            graphql: graphql.filter(|document| *document != GraphQl::QueriesOnly),
            url,
        })
    }

    /// Reads the body. `header` looks up a request header by its lower-case name.
    pub fn with_body<'a>(mut self, body: &[u8], header: impl Fn(&str) -> Option<&'a str>) -> Self {
        let content_type = header("content-type").unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        // Beacons and sockets send JSON under any content type, and socket protocols put a number before it.
        let has_few_values = body.iter().filter(|byte| b",[".contains(byte)).count() <= MOST_FIELDS;
        let json = has_few_values.then(|| serde_json::from_str(text.trim_start_matches(|c: char| c.is_ascii_digit())));
        if let Some(Ok(json @ (Value::Object(_) | Value::Array(_)))) = json {
            self.graphql = self.graphql.or_else(|| graphql_envelope(&json));
            flatten("", &json, &mut self.fields);
        } else if let Some((_, boundary)) = content_type.split_once("boundary=") {
            self.read_multipart(&text, boundary.trim_matches('"'));
        } else if content_type.starts_with("application/x-www-form-urlencoded") || FORM_SHAPED.is_match(&text) {
            self.fields = url::form_urlencoded::parse(body).into_owned().take(MOST_FIELDS).collect();
        } else if !body.is_empty() {
            if content_type.starts_with("application/graphql") {
                self.graphql = self.graphql.or_else(|| read_graphql(&text));
            }
            self.text = Some(text.into_owned());
        }
        let field = self.parameters().find(|(name, _)| name == "_method").map(|(_, method)| method);
        let method = header("x-http-method-override").map(str::to_owned).or(field);
        self.method_override = method.map(|method| method.to_ascii_uppercase());
        self
    }

    pub fn is_write(&self) -> bool {
        match &self.graphql {
            Some(GraphQl::Mutations(_)) => true,
            Some(GraphQl::QueriesOnly) => false,
            None => !self.has_safe_method(),
        }
    }

    /// Whether it loads a page or a frame, as a link or a form does.
    pub fn is_navigation(&self) -> bool {
        matches!(self.kind, Kind::Page | Kind::Frame)
    }

    pub fn purpose(&self) -> Purpose {
        let only_reads = self.has_safe_method() && !self.is_write();
        if only_reads && matches!(self.kind, Kind::Script | Kind::Asset) { Purpose::Resource } else { Purpose::Visit }
    }

    /// Method, host and path: what "the same endpoint" means.
    pub fn endpoint(&self) -> String {
        let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{} {}{port}{}", self.method, self.host, self.url.path())
    }

    /// The URL's parameters, then the body's fields.
    pub fn parameters(&self) -> impl Iterator<Item = (String, String)> {
        self.url.query_pairs().into_owned().chain(self.fields.iter().cloned())
    }

    /// The method that the server will act on, which frameworks let a POST override.
    pub(crate) fn intended_method(&self) -> &str {
        self.method_override.as_deref().filter(|_| self.method == "POST").unwrap_or(&self.method)
    }

    fn has_safe_method(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD" | "OPTIONS")
    }

    /// Chromium leaves out the bytes of files from disk, so this is lenient where a multipart library would refuse.
    fn read_multipart(&mut self, body: &str, boundary: &str) {
        for part in body.split(&format!("--{boundary}")) {
            let (head, value) = part.split_once("\r\n\r\n").unwrap_or((part, ""));
            let Some(found) = DISPOSITION.captures(head) else { continue };
            let group = |index| found.get(index).map(|group| group.as_str().to_owned());
            match group(2) {
                Some(file) if file.is_empty() => {}
                Some(file) => self.files.push(file),
                None => self.fields.push((group(1).unwrap_or_default(), value.trim_end_matches("\r\n").to_owned())),
            }
        }
    }
}

/// These keep a hostile body from costing many times its size. JSON with more values is read as text.
const MOST_FIELDS: usize = 200_000;
const LONGEST_PATH: usize = 200;

static DISPOSITION: LazyLock<Regex> = LazyLock::new(|| pattern(r#"; name="([^"]*)"(?:; filename="([^"]*)")?"#));
static FORM_SHAPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)^[\w.%\[\]-]+=[[:graph:]]*$"));

pub(crate) fn decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn flatten(path: &str, value: &Value, fields: &mut Vec<(String, String)>) {
    let (_, path_end) = path.split_at(path.ceil_char_boundary(path.len().saturating_sub(LONGEST_PATH)));
    let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path_end}.{key}") };
    match value {
        Value::Object(map) => map.iter().for_each(|(key, value)| flatten(&below(key), value, fields)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, value)| flatten(&below(&index.to_string()), value, fields));
        }
        Value::String(text) => fields.push((path.to_owned(), text.clone())),
        other => fields.push((path.to_owned(), other.to_string())),
    }
}

/// Only the standard envelope counts: an agent can type a GraphQL query into any field that is named `query`.
fn graphql_envelope(json: &Value) -> Option<GraphQl> {
    let mut merged = None;
    for operation in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
        let is_standard = |key: &String| ["query", "variables", "operationName", "extensions"].contains(&key.as_str());
        let envelope = operation.as_object().filter(|object| object.keys().all(is_standard))?;
        merged = match (merged, read_graphql(envelope.get("query")?.as_str()?)?) {
            (Some(GraphQl::Mutations(earlier)), GraphQl::Mutations(more)) => {
                Some(GraphQl::Mutations([earlier, more].concat()))
            }
            (Some(earlier), GraphQl::QueriesOnly) => Some(earlier),
            (_, document) => Some(document),
        };
    }
    merged
}

fn read_graphql(source: &str) -> Option<GraphQl> {
    let mut mutations = None;
    for definition in graphql_parser::parse_query::<&str>(source).ok()?.definitions {
        let (name, selections) = match definition {
            Definition::Operation(OperationDefinition::Mutation(it)) => (it.name, it.selection_set.items),
            Definition::Operation(OperationDefinition::Subscription(_)) => return None,
            _ => continue,
        };
        let fields = selections.into_iter().filter_map(|selection| match selection {
            Selection::Field(field) => Some(field.name),
            _ => None,
        });
        mutations.get_or_insert_with(Vec::new).extend(name.into_iter().chain(fields).map(str::to_owned));
    }
    Some(mutations.map_or(GraphQl::QueriesOnly, GraphQl::Mutations))
}

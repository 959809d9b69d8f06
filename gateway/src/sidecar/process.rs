//! One running MCP server.

use std::{os::unix::fs::PermissionsExt, process::Stdio, sync::Arc, time::Duration};

use chaperone_config::mcp::{CDP_URL, Server, ServerName};
use chaperone_policy::secrets::Redactor;
use parking_lot::Mutex;
use rmcp::{
    RoleClient, ServiceError, ServiceExt,
    model::{CallToolRequestParams, CallToolResult, JsonObject, Tool},
    service::RunningService,
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, Command},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{diagnosis, janitor::Janitor};
use crate::{
    devtools::Address,
    failure::{Failure, Result},
    gateway::{Gateway, dialable},
    machine::launch_options,
};

pub struct Sidecar {
    pub tools: Vec<Tool>,
    name: ServerName,
    service: RunningService<RoleClient, ()>,
    address: Option<Arc<Address>>,
    keeps_processes: bool,
    stopped: CancellationToken,
    // Dropped before the child, whose id is not reused until it has been waited for.
    janitor: Janitor,
    child: Mutex<Option<Child>>,
    folder: TempDir,
}

/// Long enough for `npx` to fetch a package.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const CALL_TIMEOUT: Duration = Duration::from_secs(300);
const MOST_WORDS_KEPT: u64 = 64 << 10;
/// Nothing else is inherited: the gateway's environment holds tokens.
const INHERITED: [&str; 5] = ["PATH", "HOME", "LANG", "LC_ALL", "TZ"];

impl Sidecar {
    pub async fn start(
        name: &ServerName,
        server: &Server,
        address: Option<Arc<Address>>,
        gateway: &Gateway,
    ) -> Result<Self> {
        let failed = |why: String| {
            Failure::failed("sidecar_unavailable", format!("the MCP server `{name}` did not start: {why}"))
        };
        let mut builder = tempfile::Builder::new();
        let prefix = launch_options(&gateway.config).scratch_prefix;
        let folder = builder.prefix(&prefix).permissions(PermissionsExt::from_mode(0o700)).tempdir();
        let folder = folder.map_err(|error| failed(format!("it has no temporary folder ({error})")))?;
        let cdp_url = address
            .as_ref()
            .zip(local_url(gateway))
            .map(|(address, gateway)| address.url(&gateway))
            .unwrap_or_default();
        let mut command = Command::new(&server.command);
        command.args(server.args.iter().map(|argument| argument.replace(CDP_URL, &cdp_url)));
        command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        // Not the workspace, where the agent could leave it code to load.
        command.current_dir(folder.path()).envs(["TMPDIR", "XDG_RUNTIME_DIR"].map(|name| (name, folder.path())));
        command.envs(server.env.iter().map(|(name, value)| (name, value.replace(CDP_URL, &cdp_url))));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let unrunnable =
            |error| failed(format!("{} cannot be run ({error}); check `command`", server.command.display()));
        let (mut child, mut janitor) = Janitor::spawn(command).map_err(unrunnable)?;
        let ((output, input), errors) = child
            .stdout
            .take()
            .zip(child.stdin.take())
            .zip(child.stderr.take())
            .ok_or_else(|| failed("it has no pipes".into()))?;
        let words = tokio::spawn(first_words(errors));
        let greeting = async {
            let service = ().serve((output, input)).await.ok()?;
            Some((service.list_all_tools().await.ok()?, service))
        };
        let Ok(Some((tools, service))) = timeout(START_TIMEOUT, greeting).await else {
            // One that has closed its pipes may still be saying why.
            let _ = timeout(Duration::from_secs(1), child.wait()).await;
            drop(janitor);
            let said = timeout(Duration::from_secs(5), words).await.ok().and_then(Result::ok).unwrap_or_default();
            let mut redactor = Redactor::default();
            learn_secrets(server, &mut redactor);
            redactor.learn(cdp_url.rsplit('/').next().unwrap_or_default());
            let cause =
                diagnosis::of(&said).unwrap_or("It did not answer as an MCP server; check `command` and `args`.");
            return Err(failed(format!("{cause} It said: {:?}", redactor.line(&said, 500))));
        };
        janitor.spare_present();
        let (name, keeps_processes, child) = (name.clone(), server.keeps_processes, Mutex::new(Some(child)));
        Ok(Self {
            tools,
            name,
            service,
            address,
            keeps_processes,
            stopped: CancellationToken::new(),
            janitor,
            child,
            folder,
        })
    }

    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<CallToolResult> {
        let call = self.service.call_tool(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let result = self.stopped.run_until_cancelled(timeout(CALL_TIMEOUT, call)).await;
        if !self.keeps_processes {
            tokio::task::block_in_place(|| self.janitor.reap_leftovers());
        }
        let why = match result {
            Some(Ok(Ok(result))) => return Ok(result),
            Some(Ok(Err(ServiceError::McpError(error)))) => {
                return Err(Failure::failed(
                    "sidecar_failed",
                    format!("the MCP server `{}` said: {:?}", self.name, error.message),
                ));
            }
            Some(Err(_)) => "gave no answer in five minutes",
            _ => "stopped during the call",
        };
        self.stop();
        Err(Failure::failed(
            "sidecar_failed",
            format!("the MCP server `{}` {why}; the next call starts it again", self.name),
        ))
    }

    pub fn is_usable(&self) -> bool {
        !self.stopped.is_cancelled()
            && !self.service.is_transport_closed()
            && !self.address.as_ref().is_some_and(|it| it.is_revoked())
    }

    /// Leaves no process and no file of it.
    pub fn stop(&self) {
        self.stopped.cancel();
        let mut child = self.child.lock();
        tokio::task::block_in_place(|| self.janitor.reap_all());
        *child = None;
        let _ = std::fs::remove_dir_all(self.folder.path());
    }
}

/// Teaches `redactor` the credentials that the owner has given a server.
pub fn learn_secrets(server: &Server, redactor: &mut Redactor) {
    let is_secret = |name: &str| {
        ["TOKEN", "KEY", "SECRET", "PASS", "CREDENTIAL", "AUTH"].iter().any(|word| name.to_uppercase().contains(word))
    };
    server.env.iter().filter(|(name, _)| is_secret(name)).for_each(|(_, value)| redactor.learn(value));
}

fn local_url(gateway: &Gateway) -> Option<Url> {
    format!("http://{}", dialable(gateway.address)).parse().ok()
}

/// Reads to the end, so that the server never blocks on a full pipe.
async fn first_words(mut errors: impl AsyncRead + Unpin) -> String {
    let mut words = Vec::new();
    let _ = (&mut errors).take(MOST_WORDS_KEPT).read_to_end(&mut words).await;
    let _ = tokio::io::copy(&mut errors, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&words).into_owned()
}

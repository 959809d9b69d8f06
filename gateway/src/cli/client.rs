//! Calls a running gateway, or starts one. On bare hyper, since setting `reqwest` up takes longer than most commands.

use std::{
    fs::File,
    io,
    net::SocketAddr,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail};
use chaperone_config::Config;
use http_body_util::{BodyExt, Full};
use hyper::{
    Method, Request,
    body::Bytes,
    client::conn::http1::{self, SendRequest},
    header,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{net::TcpStream, process::Command};

use super::Options;
use crate::{
    credentials::{agent_token, create_private_folder},
    gateway::dialable,
};

pub struct Client {
    config: Config,
    token: SecretString,
    starts_gateway: bool,
    /// The last connection, kept for the next call of an agent.
    idle: Mutex<Option<SendRequest<Full<Bytes>>>>,
}

const START_TIMEOUT: Duration = Duration::from_secs(30);

impl Client {
    pub fn for_agent(options: &Options) -> anyhow::Result<Self> {
        let config = options.config()?;
        Ok(Self {
            token: agent_token(&config, &options.agent(&config)?)?,
            config,
            starts_gateway: true,
            idle: Mutex::default(),
        })
    }

    pub fn for_owner(config: &Config) -> anyhow::Result<Self> {
        Ok(Self {
            config: config.clone(),
            token: super::owner::token(config)?,
            starts_gateway: false,
            idle: Mutex::default(),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.send(Method::GET, path, Vec::new()).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> anyhow::Result<T> {
        self.send(Method::POST, path, serde_json::to_vec(body)?).await
    }

    pub async fn get_bytes(&self, path: &str) -> anyhow::Result<Bytes> {
        self.exchange(Method::GET, path, Vec::new()).await
    }

    pub async fn is_running(&self) -> bool {
        TcpStream::connect(self.address()).await.is_ok()
    }

    async fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: Vec<u8>) -> anyhow::Result<T> {
        serde_json::from_slice(&self.exchange(method, path, body).await?).with_context(|| self.foreign())
    }

    fn foreign(&self) -> String {
        format!("what listens at {} is not a Chaperone gateway; change `listen`", self.address())
    }

    async fn connect(&self) -> anyhow::Result<SendRequest<Full<Bytes>>> {
        let (address, idle) = (self.address(), self.idle.lock().take());
        if let Some(mut sender) = idle
            && sender.ready().await.is_ok()
        {
            return Ok(sender);
        }
        let stream = match TcpStream::connect(address).await {
            Err(error) if self.starts_gateway && error.kind() == io::ErrorKind::ConnectionRefused => {
                self.start_gateway().await?
            }
            connected => connected
                .with_context(|| format!("no gateway answers at {address}; start one with `chaperone serve`"))?,
        };
        stream.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(sender)
    }

    async fn exchange(&self, method: Method, path: &str, body: Vec<u8>) -> anyhow::Result<Bytes> {
        let (address, mut sender) = (self.address(), self.connect().await?);
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::HOST, address.to_string())
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token.expose_secret()))
            .body(Full::new(Bytes::from(body)))?;
        let response =
            sender.send_request(request).await.with_context(|| format!("the gateway at {address} did not answer"))?;
        let (status, bytes) = (response.status(), response.into_body().collect().await?.to_bytes());
        // The owner's commands wait at prompts, where they would not notice that it had closed.
        *self.idle.lock() = self.starts_gateway.then_some(sender);
        let foreign = || self.foreign();
        if status.is_success() {
            return Ok(bytes);
        }
        let error: Value = serde_json::from_slice(&bytes).with_context(foreign)?;
        match error.get("detail").and_then(Value::as_str).with_context(foreign)? {
            _ if status == 401 => bail!(
                "the gateway at {address} does not know this token; check it, and that --config is the gateway's own"
            ),
            detail => bail!("{detail}"),
        }
    }

    fn address(&self) -> SocketAddr {
        dialable(self.config.listen)
    }

    /// The gateway outlives this process, so that the next command finds its session.
    async fn start_gateway(&self) -> anyhow::Result<TcpStream> {
        let (folder, address) = (&self.config.data_dir, self.address());
        let log = folder.join("gateway.log");
        let log_file = create_private_folder(folder).and_then(|()| File::create(&log)).with_context(|| {
            format!(
                "no gateway answers at {address}, and none can be started here, as {} cannot be written",
                folder.display()
            )
        })?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["serve", "--background"])
            .args(self.config.path.iter().flat_map(|path| ["--config".as_ref(), path.as_os_str()]));
        command.process_group(0).current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(log_file);
        let mut gateway = command.spawn()?;
        let started = Instant::now();
        while started.elapsed() < START_TIMEOUT {
            // Another client's gateway may have won the port, which serves just as well.
            let has_exited = gateway.try_wait()?.is_some();
            match TcpStream::connect(self.address()).await {
                Ok(stream) => return Ok(stream),
                Err(_) if has_exited && started.elapsed() > Duration::from_millis(500) => break,
                Err(_) => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
        Err(anyhow!(
            "the gateway did not start: {}",
            std::fs::read_to_string(log)?.trim().trim_start_matches("chaperone: ")
        ))
    }
}

/// A name or an id that the user gave, as one segment of a path.
pub fn segment(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

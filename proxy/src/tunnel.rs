//! Opaque tunnels. A WebSocket's has a valve on what the browser sends.

use std::{sync::Arc, time::Instant};

use hyper::{Request, body::Incoming};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{Destination, Gatekeeper, Socket, server::Hangup};

const UP_BUFFER: usize = 16 << 10;
const DOWN_BUFFER: usize = 128 << 10;

pub(crate) async fn run(
    request: Request<Incoming>,
    mut site: TcpStream,
    to: Destination,
    gatekeeper: Arc<impl Gatekeeper>,
) -> Result<(), Hangup> {
    let mut browser = TokioIo::new(hyper::upgrade::on(request).await?);
    if !to.is_socket {
        io::copy_bidirectional_with_sizes(&mut browser, &mut site, UP_BUFFER, DOWN_BUFFER).await?;
        return Ok(());
    }
    let socket = Socket { to, opened: Instant::now() };
    let (mut from_browser, mut to_browser) = io::split(browser);
    let (mut from_site, mut to_site) = site.split();
    let up = async {
        let mut piece = Vec::with_capacity(UP_BUFFER);
        while from_browser.read_buf(&mut piece).await? > 0 && gatekeeper.may_send(&socket).await {
            to_site.write_all(&piece).await?;
            piece.clear();
        }
        io::Result::Ok(())
    };
    tokio::select! {
        sent = up => sent?,
        received = io::copy(&mut from_site, &mut to_browser) => drop(received?),
    }
    Ok(())
}

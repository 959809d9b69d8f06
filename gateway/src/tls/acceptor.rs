//! Takes a connection. With a certificate, only programs on this machine may go without TLS: the command line and the
//! sidecars, whose bytes cross no network and which know the gateway by no name that a certificate could have.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use axum::{Extension, Router};
use axum_server::{accept::Accept, tls_rustls::RustlsAcceptor};
use futures_util::future::BoxFuture;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};
use tokio_util::either::Either;

use super::Tls;

#[derive(Clone)]
pub struct Acceptor {
    /// With the routes as they are served over it.
    tls: Option<(RustlsAcceptor, Router)>,
}

/// Among a request's extensions if it came over TLS.
#[derive(Clone, Copy)]
pub struct OverTls;

const FIRST_BYTE_PATIENCE: Duration = Duration::from_secs(10);
const HANDSHAKE_RECORD: u8 = 0x16;
const USE_HTTPS: &[u8] =
    b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 32\r\n\r\nThis gateway serves only HTTPS.\n";

impl Acceptor {
    pub fn new(tls: Option<&Tls>, routes: &Router) -> Self {
        Self { tls: tls.map(|tls| (RustlsAcceptor::new(tls.config.clone()), routes.clone().layer(Extension(OverTls)))) }
    }
}

impl Accept<TcpStream, Router> for Acceptor {
    type Stream = Either<TcpStream, <RustlsAcceptor as Accept<TcpStream, ()>>::Stream>;
    type Service = Router;
    type Future = BoxFuture<'static, io::Result<(Self::Stream, Router)>>;

    fn accept(&self, mut stream: TcpStream, plain: Router) -> Self::Future {
        let tls = self.tls.clone();
        Box::pin(async move {
            stream.set_nodelay(true)?;
            let Some((acceptor, secure)) = tls else { return Ok((Either::Left(stream), plain)) };
            let mut first = [0];
            timeout(FIRST_BYTE_PATIENCE, stream.peek(&mut first)).await??;
            if first == [HANDSHAKE_RECORD] {
                return Ok((Either::Right(acceptor.accept(stream, ()).await?.0), secure));
            }
            let from = stream.peer_addr()?.ip().to_canonical();
            if [stream.local_addr()?.ip().to_canonical(), Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
                .contains(&from)
            {
                return Ok((Either::Left(stream), plain));
            }
            stream.write_all(USE_HTTPS).await?;
            // Closing with the request unread would reset the connection, and the answer with it.
            let _ = timeout(Duration::from_secs(1), tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
            Err(io::ErrorKind::InvalidData.into())
        })
    }
}

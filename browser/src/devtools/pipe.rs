//! DevTools messages over a pipe, each ended by a zero byte. Unlike a debugging port, no other process can reach it.

use std::{io, os::unix::net::UnixStream};

use futures_util::{StreamExt, stream};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::mpsc,
};

use super::connection::Link;

const LARGEST_MESSAGE: usize = 256 << 20;

pub(crate) fn open(socket: UnixStream) -> io::Result<Link> {
    socket.set_nonblocking(true)?;
    let (reader, mut writer) = tokio::net::UnixStream::from_std(socket)?.into_split();
    let (outgoing, mut queue) = mpsc::unbounded_channel::<String>();
    tokio::spawn(async move {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, 256).await > 0 {
            let bytes = batch.drain(..).fold(String::new(), |bytes, message| bytes + &message + "\0");
            writer.write_all(bytes.as_bytes()).await?;
        }
        io::Result::Ok(())
    });
    let incoming = stream::unfold(BufReader::with_capacity(64 << 10, reader), async |mut reader| {
        let mut message = Vec::new();
        while read_part(&mut reader, &mut message).await? {
            tracing::warn!("a page made a request or a message of over 256 MiB; it goes nowhere");
            while read_part(&mut reader, &mut message).await? {}
        }
        message.pop().filter(|end| *end == 0)?;
        let text =
            String::from_utf8(message).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned());
        Some((text, reader))
    });
    Ok(Link { outgoing, incoming: incoming.boxed() })
}

/// Reads into `part` to the end of a message, or to the limit. Returns whether it met the limit.
async fn read_part(reader: &mut (impl AsyncBufRead + Unpin), part: &mut Vec<u8>) -> Option<bool> {
    part.clear();
    let length = reader.take(LARGEST_MESSAGE as u64).read_until(0, part).await.ok()?;
    Some(length == LARGEST_MESSAGE && part.last() != Some(&0))
}

//! Moves bytes between a [`Client`] and one tokio stream. This is the file to copy.
//!
//! Until the client reports `Event::Closed`, repeat:
//!
//! 1. take its events, [`fill`](Driver::fill), and store its records if it is durable, until there
//!    is no event and no record left: filling can cause both;
//! 2. [`wait`](Driver::wait), in a `select!` with whatever else you wait for.

use std::io;
use std::time::Duration;

use bytes::BytesMut;
use mqtt_machine::{Client, Instant};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::time::{sleep, timeout};

use crate::trace::Trace;

const BUFFER_BYTES: usize = 64 << 10;
/// How long a closing stream may stand still.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) struct Driver<S> {
    reader: ReadHalf<S>,
    writer: WriteHalf<S>,
    input: Vec<u8>,
    /// Unwritten bytes live here and in no future, so cancelling one never cuts a packet.
    output: BytesMut,
    is_flushed: bool,
    is_broken: bool,
    trace: Option<Trace>,
}

impl<S: AsyncRead + AsyncWrite> Driver<S> {
    pub(crate) fn open(stream: S, client: &mut Client, trace: Option<Trace>) -> Self {
        client.handle_open(Instant::now());
        let (reader, writer) = tokio::io::split(stream);
        let (input, output) = (vec![0; BUFFER_BYTES], BytesMut::new());
        Self { reader, writer, input, output, is_flushed: true, is_broken: false, trace }
    }

    /// Takes packets until the buffer is full. The rest wait in the client, whose queue then fills
    /// and holds the application back.
    pub(crate) fn fill(&mut self, client: &mut Client) {
        while (self.output.len() < BUFFER_BYTES || !client.is_connected())
            && let Some(packet) = client.poll_transmit(Instant::now())
        {
            self.trace.iter().for_each(|trace| trace.sent(&packet));
            packet.write(&mut self.output);
            self.is_flushed = false;
        }
    }

    /// Reads, writes and keeps time all at once, until one of them has news. It is cancel-safe.
    ///
    /// Returns the number of bytes read. An error means that the stream has ended: call
    /// `handle_close` and drop the driver.
    pub(crate) async fn wait(&mut self, client: &mut Client) -> io::Result<usize> {
        let write = async {
            self.writer.write_all_buf(&mut self.output).await?;
            self.writer.flush().await // TLS has a buffer of its own
        };
        tokio::select! {
            read = self.reader.read(&mut self.input), if client.wants_input() => {
                let bytes = &self.input[..read?];
                if bytes.is_empty() {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                self.trace.iter_mut().for_each(|trace| trace.received(bytes));
                client.handle_input(Instant::now(), bytes);
                return Ok(bytes.len());
            }
            written = write, if !self.is_flushed && !self.is_broken => {
                // After a failure reading goes on to the end, as the server may have said why.
                (self.is_flushed, self.is_broken) = (written.is_ok(), written.is_err());
            }
            () = timer(client) => {}
        }
        Ok(0)
    }

    /// Writes the last packets and ends the stream.
    pub(crate) async fn close(mut self) -> io::Result<()> {
        while !self.output.is_empty() {
            if timeout(LINGER, self.writer.write_buf(&mut self.output)).await?? == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
        }
        timeout(LINGER, self.writer.flush()).await??;
        // Closing with input unread resets the connection, which can destroy what was just sent.
        let until_the_end = async {
            self.writer.shutdown().await?;
            tokio::io::copy(&mut self.reader, &mut tokio::io::sink()).await
        };
        let _ = timeout(LINGER, until_the_end).await;
        Ok(())
    }
}

/// Sleeps until the client's next deadline, and tells it.
pub(crate) async fn timer(client: &mut Client) {
    match client.poll_timeout() {
        Some(deadline) => sleep(deadline.duration_since(Instant::now())).await,
        None => std::future::pending().await,
    }
    client.handle_timeout(Instant::now());
}

//! Accepting connections, for gRPC and HTTP alike.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::Sleep;

/// For TLS.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// An error such as too many open files comes again at once, for as long as a connection waits.
const PAUSE: Duration = Duration::from_millis(100);
const WARN_EVERY: Duration = Duration::from_secs(60);

pub struct Listener {
    tcp: TcpListener,
    pause: Option<Pin<Box<Sleep>>>,
    warned: Option<Instant>,
}

impl Listener {
    pub fn new(tcp: TcpListener) -> Self {
        Self { tcp, pause: None, warned: None }
    }

    fn poll_accept(&mut self, context: &mut Context) -> Poll<(TcpStream, SocketAddr)> {
        loop {
            if let Some(pause) = &mut self.pause {
                ready!(pause.as_mut().poll(context));
                self.pause = None;
            }
            match ready!(self.tcp.poll_accept(context)) {
                Ok((stream, address)) => {
                    _ = stream.set_nodelay(true);
                    return Poll::Ready((stream, address));
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    self.warn(&error);
                    self.pause = Some(Box::pin(tokio::time::sleep(PAUSE)));
                }
            }
        }
    }

    fn warn(&mut self, error: &io::Error) {
        if self.warned.is_some_and(|warned| warned.elapsed() < WARN_EVERY) {
            return;
        }
        self.warned = Some(Instant::now());
        let advice = match (Errno::from_io_error(error), getrlimit(Resource::Nofile).current) {
            (Some(Errno::MFILE), Some(limit)) => format!(
                ". Each worker takes a file descriptor, and this process may have {limit}: raise \
                 that with `ulimit -n`, or start fewer workers with more threads"
            ),
            _ => String::new(),
        };
        tracing::warn!("cannot accept a connection: {error}{advice}");
    }
}

impl tokio_stream::Stream for Listener {
    type Item = io::Result<TcpStream>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        self.poll_accept(context).map(|(stream, _)| Some(Ok(stream)))
    }
}

impl axum::serve::Listener for Listener {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        std::future::poll_fn(|context| self.poll_accept(context)).await
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}

//! A stateful stand-in for the parts of the Compute Engine API that managed instance groups use.
//!
//! Each module uses only those listed below it:
//! - `in_process`: the server's routes, called without a socket.
//! - `server`: HTTP, injected faults, the request log and the `/sim/` routes.
//! - `yandex`: Yandex Cloud's instance groups and tokens. No I/O.
//! - `api`: Compute Engine's objects, rules and replies. No I/O.
//! - `fleet`: the VMs of one group over time. No I/O, and no knowledge of HTTP.
//! - `clock`: simulated time.

mod api;
mod clock;
mod fleet;
mod in_process;
mod server;
mod yandex;

use std::io;
use std::net::Ipv4Addr;
use std::thread::{self, JoinHandle};

use tokio::net::TcpSocket;
use tokio::sync::oneshot;

use crate::clock::Clock;
pub use crate::in_process::{InProcess, Reply};
use crate::server::Archive;

/// Deep enough for a thousand clients that connect at once.
const BACKLOG: u32 = 4096;

/// How to run a [`Simulator`].
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The loopback port, or 0 for any free one.
    pub port: u16,
    /// Every simulated duration is divided by this. From 0.001 to 100,000.
    pub speed: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { port: 0, speed: 1.0 }
    }
}

/// A running simulator. Dropping it closes its port and every connection.
#[derive(Debug)]
pub struct Simulator {
    url: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Simulator {
    /// Starts serving on a thread of its own, so the caller may block while a client runs.
    ///
    /// If `MIG_SIM_LOG_DIR` names a folder, the whole request log is in a new file there once the simulator has stopped.
    ///
    /// # Errors
    /// If the speed is out of range, the port cannot be bound or that file cannot be made.
    pub async fn start(options: Options) -> io::Result<Self> {
        let clock = Clock::start(options.speed).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, options.port).into())?;
        let url = format!("http://{}", socket.local_addr()?);

        let archive = Archive::from_environment()?;

        let (report, listening) = oneshot::channel();
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("mig-sim".into())
            .spawn(move || run(socket, clock, archive, report, stopped))?;
        let simulator = Self { url, running: Some((stop, thread)) };
        listening.await.map_err(io::Error::other)??;
        Ok(simulator)
    }

    /// `http://127.0.0.1:PORT`, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic on that thread has been printed already, and a destructor must not raise another.
            let _ = thread.join();
        }
    }
}

/// Reports whether the socket listens, then serves until the other end of `stopped` is dropped.
fn run(
    socket: TcpSocket,
    clock: Clock,
    archive: Option<Archive>,
    report: oneshot::Sender<io::Result<()>>,
    stopped: oneshot::Receiver<()>,
) {
    let started = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let listener = runtime.block_on(async { socket.listen(BACKLOG) })?;
        Ok((runtime, listener))
    });
    match started {
        Ok((runtime, listener)) => {
            let _ = report.send(Ok(()));
            runtime.spawn(server::serve(listener, clock, archive));
            let _ = runtime.block_on(stopped);
        }
        Err(error) => drop(report.send(Err(error))),
    }
}

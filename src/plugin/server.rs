//! Starts the gRPC server, and stops it on a signal or when the engine is gone.

use std::io::{self, Write};
use std::net::Ipv4Addr;

use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use super::proto::resource_provider_server::ResourceProviderServer;
use super::service::Provider;
use super::{Host, Package, engine};

/// The engine's own limit.
const LARGEST_MESSAGE: usize = 400 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("could not start to serve on a loopback port")]
    Start(#[from] io::Error),
    #[error("the gRPC server failed")]
    Transport(#[from] tonic::transport::Error),
}

/// Serves until a signal or, if an engine started us, until that engine is gone. Without one it waits for Attach.
pub async fn serve(package: Package, engine_address: Option<&str>) -> Result<(), ServeError> {
    engine::forward_traces();
    let stopped = stop_signal()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    writeln!(io::stdout(), "{}", listener.local_addr()?.port())?;

    let provider = Provider::new(package, Host::of_process(engine_address));
    let service = ResourceProviderServer::new(provider).max_decoding_message_size(LARGEST_MESSAGE);
    let server = Server::builder().serve_with_incoming(service, TcpIncoming::from(listener).with_nodelay(Some(true)));
    tokio::select! {
        failed = server => failed?,
        () = stopped => {}
        () = end_of_input(), if engine_address.is_some() && input_is_pipe() => {}
    }
    Ok(())
}

/// The engine holds our standard input open for as long as it lives.
async fn end_of_input() {
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await.ok();
}

/// Anything else, such as `/dev/null`, ends at once and says nothing of the engine.
#[cfg(unix)]
fn input_is_pipe() -> bool {
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileTypeExt;
    let metadata = io::stdin().as_fd().try_clone_to_owned().and_then(|input| std::fs::File::from(input).metadata());
    metadata.is_ok_and(|metadata| metadata.file_type().is_fifo() || metadata.file_type().is_socket())
}

#[cfg(not(unix))]
fn input_is_pipe() -> bool {
    true
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async {
        tokio::signal::ctrl_c().await.ok();
    })
}

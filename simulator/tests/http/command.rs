//! Starting and stopping, as a library and as a command.

use std::io::ErrorKind;
use std::process::Stdio;

use mig_sim::{Options, Simulator};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::support::*;

#[tokio::test]
async fn dropping_the_simulator_closes_its_connections() {
    let simulator = Simulator::start(Options::default()).await.unwrap();
    let mut connection = TcpStream::connect(simulator.url().trim_start_matches("http://")).await.unwrap();
    connection.write_all(b"GET /sim/settings HTTP/1.1\r\nhost: simulator\r\n\r\n").await.unwrap();
    connection.readable().await.unwrap();
    drop(simulator);
    let mut received = String::new();
    connection.read_to_string(&mut received).await.unwrap();
    assert!(received.starts_with("HTTP/1.1 200 OK"), "{received}");
}

#[tokio::test]
async fn a_speed_out_of_range_or_a_port_in_use_is_an_error() {
    for speed in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(Simulator::start(Options { port: 0, speed }).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    let first = Simulator::start(Options::default()).await.unwrap();
    let port = first.url().rsplit(':').next().unwrap().parse().unwrap();
    assert_eq!(Simulator::start(Options { port, speed: 1.0 }).await.unwrap_err().kind(), ErrorKind::AddrInUse);
}

#[cfg(unix)]
#[tokio::test]
async fn the_command_prints_its_address_and_exits_cleanly_on_a_signal() {
    for signal in ["INT", "TERM"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mig-sim"));
        let mut child = command.args(["--speed", "50"]).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
        assert!(url.starts_with("http://127.0.0.1:"), "{url}");
        send(client().get(format!("{url}/sim/settings"))).await.ok();

        let kill = format!("kill -s {signal} {}", child.id().unwrap());
        Command::new("sh").args(["-c", &kill]).status().await.unwrap();
        assert_eq!(child.wait().await.unwrap().code(), Some(0));
    }
}

//! Starting and stopping, as a library and as a command.

use std::io::ErrorKind;
use std::process::Stdio;

use mig_sim::{Options, Simulator};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::support::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_mig-sim");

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
        let (child, url) = launch(Command::new(PROGRAM).args(["--speed", "50"])).await;
        assert!(url.starts_with("http://127.0.0.1:"), "{url}");
        send(client().get(format!("{url}/sim/settings"))).await.ok();
        stop(child, signal).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_log_folder_gets_every_request_even_those_that_were_cleared() {
    let folder = tempfile::tempdir().unwrap();
    let (child, url) = launch(Command::new(PROGRAM).env("MIG_SIM_LOG_DIR", folder.path())).await;
    let list = || client().get(format!("{url}/compute/v1/projects/p/zones")).bearer_auth("token");
    send(list()).await.ok();
    client().delete(format!("{url}/sim/requests")).send().await.unwrap().error_for_status().unwrap();
    send(client().post(format!("{url}/sim/faults")).json(&json!({"fault": {"kind": "garbage"}}))).await.ok();
    list().send().await.unwrap();
    stop(child, "TERM").await;

    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let log: Value =
        std::fs::read_to_string(file).unwrap().lines().map(|line| line.parse::<Value>().unwrap()).collect();
    assert_eq!(column(&log, "/corrupted"), [false, true]);
    assert_eq!(log[0]["reply"]["kind"], "compute#zoneList");
}

/// The process, and the address that it prints.
async fn launch(command: &mut Command) -> (Child, String) {
    let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    (child, url)
}

async fn stop(mut child: Child, signal: &str) {
    let kill = format!("kill -s {signal} {}", child.id().unwrap());
    Command::new("sh").args(["-c", &kill]).status().await.unwrap();
    assert_eq!(child.wait().await.unwrap().code(), Some(0));
}

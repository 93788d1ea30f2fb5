//! The real `rollout` command, in the simulation's world.

use std::time::Duration;

use mig::commands::rollout::steer;
use mig::commands::session::Session;
use mig::google::{Address, Client};
use mig::http::Transport;
use mig::resources::configuration::Configuration;
use mig::runtime::{Reporter, explain};
use serde_json::json;

use crate::trace::{Entry, OPERATOR};
use crate::world::World;

pub fn session(transport: Transport) -> Session {
    let given =
        json!({ "accessToken": "token-of-the-operator", "computeCustomEndpoint": "http://127.0.0.1:1/compute/beta/" });
    let config = Configuration::read(&given.into(), &|_| None).ok().unwrap().google().unwrap();
    let client = Client::new(config, transport, || jiff::Timestamp::UNIX_EPOCH);
    Session::with(client, None, Reporter::new(|_, _| {}), Duration::MAX)
}

pub async fn run(world: &World, verb: &'static str) {
    let session = session(world.transport(OPERATOR));
    let request = serde_json::from_value(json!(verb)).unwrap();
    let outcome = steer(&session, &Address::parse(&world.group, None).unwrap(), request, None).await;
    let outcome = outcome.map_err(|error| explain(&error));
    world.note(Entry::Answered { verb, outcome, group: world.live_group().await }).await;
}

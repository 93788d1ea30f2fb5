//! What the provider takes from its surroundings.

use std::sync::Arc;

use super::engine::Engine;
use super::proto::LogRequest;
use crate::http::Transport;
use crate::lifecycle::Environment;
use crate::runtime::Clock;

pub struct Host {
    pub(super) engine: Engine,
    pub(super) transport: Transport,
    pub(super) environment: Environment,
    pub(super) clock: Clock,
}

impl Host {
    /// The network, the process's environment, and the engine at this address.
    pub(super) fn of_process(engine_address: Option<&str>) -> Self {
        Self {
            engine: engine_address.map(Engine::at).unwrap_or_default(),
            transport: Transport::default(),
            environment: Arc::new(|name| std::env::var(name).ok()),
            clock: jiff::Timestamp::now,
        }
    }

    /// For a provider that runs inside another program. `log` takes what an engine would be told.
    pub fn embedded(
        transport: Transport,
        environment: Environment,
        clock: Clock,
        log: impl Fn(LogRequest) + Send + Sync + 'static,
    ) -> Self {
        Self { engine: Engine::Embedded(Arc::new(log)), transport, environment, clock }
    }
}

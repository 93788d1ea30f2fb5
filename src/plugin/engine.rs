//! Sends the engine messages for the user, and traces for `--debug`.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tonic::transport::{Channel, Endpoint};
use tracing::field::{Field, Visit};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::Package;
use super::proto::engine_client::EngineClient;
use super::proto::{LogRequest, LogSeverity};
use crate::runtime::{Level, Reporter};

/// An engine that has stopped listening must not hold up a reply.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

tokio::task_local! {
    /// That of the call being served, so that a trace gets its resource and loses its secrets.
    static REPORTER: Reporter;
}

#[derive(Clone, Default)]
pub enum Engine {
    /// It has not said where it listens, so messages go nowhere.
    #[default]
    Absent,
    Remote(EngineClient<Channel>),
    Embedded(Arc<dyn Fn(LogRequest) + Send + Sync>),
}

impl Engine {
    pub fn at(address: &str) -> Self {
        let endpoint = Endpoint::from_shared(format!("http://{address}"));
        endpoint.map_or(Self::Absent, |endpoint| Self::Remote(EngineClient::new(endpoint.connect_lazy())))
    }

    /// Runs `work` with a reporter for `urn`, and returns once the engine has what was reported.
    pub async fn reporting<T, Work: Future<Output = T>>(
        self,
        package: Package,
        urn: &str,
        work: impl FnOnce(Reporter) -> Work,
    ) -> T {
        let (sender, receiver) = mpsc::unbounded_channel();
        let forwarder = tokio::spawn(self.forward(urn.to_owned(), receiver));
        let messages = sender.downgrade();
        let reporter = Reporter::new(move |level, text| {
            if let Some(messages) = messages.upgrade() {
                messages.send((level, package.reword(&text))).ok();
            }
        });
        let outcome = REPORTER.scope(reporter.clone(), work(reporter)).await;
        drop(sender);
        tokio::time::timeout(FLUSH_TIMEOUT, forwarder).await.ok();
        outcome
    }

    async fn forward(mut self, urn: String, mut messages: mpsc::UnboundedReceiver<(Level, String)>) {
        while let Some((level, message)) = messages.recv().await {
            let severity = match level {
                Level::Debug => LogSeverity::Debug,
                Level::Status | Level::Info => LogSeverity::Info,
                Level::Warning => LogSeverity::Warning,
            };
            let request =
                LogRequest { severity: severity.into(), message, urn: urn.clone(), ephemeral: level == Level::Status };
            match &mut self {
                Self::Absent => return,
                // A message that cannot be shown is no reason to fail the step.
                Self::Remote(client) => drop(client.log(request).await),
                Self::Embedded(log) => log(request),
            }
        }
    }
}

/// Sends this crate's traces to the engine. Those of libraries may hold headers, so they stay off.
pub fn forward_traces() {
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::DEBUG);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(own).with(Traces)).ok();
}

struct Traces;

impl<S: tracing::Subscriber> Layer<S> for Traces {
    fn on_event(&self, event: &tracing::Event<'_>, _context: Context<'_, S>) {
        let mut line = Line(String::new());
        event.record(&mut line);
        REPORTER.try_with(|reporter| reporter.say(Level::Debug, &line.0)).ok();
    }
}

struct Line(String);

impl Visit for Line {
    /// Without quoting, which would disguise a secret from the reporter.
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "message" => write!(self.0, "{value:?}"),
            name => write!(self.0, " {name}={value:?}"),
        }
        .ok();
    }
}

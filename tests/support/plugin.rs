//! The provider, with an engine that records what it is told. On a real clock it is the built binary.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use mig::plugin::Host;
use mig::plugin::proto::engine_server::{Engine, EngineServer};
use mig::plugin::proto::{ConfigureRequest, InvokeRequest, LogRequest, LogSeverity, ProviderHandshakeRequest};
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Endpoint, Server};
use tonic::{Request, Response, Status};

use super::{Client, Cloud, Connection, Deployment, PROJECT, PROVIDER, REGION, ZONE, bag, clock, json_of, with};

pub struct Plugin {
    process: Option<Process>,
    connection: Connection,
    log: Log,
}

pub struct Process {
    pub child: Child,
    pub port: u16,
    pub engine_address: String,
    pub home: TempDir,
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<LogRequest>>>);

#[tonic::async_trait]
impl Engine for Log {
    async fn log(&self, request: Request<LogRequest>) -> Result<Response<()>, Status> {
        self.0.lock().unwrap().push(request.into_inner());
        Ok(Response::new(()))
    }
}

impl Plugin {
    pub async fn start(cloud: &Cloud) -> Self {
        Self::start_with(cloud, json!({}), &[]).await
    }

    /// `config` is laid over the usual configuration.
    pub async fn start_with(cloud: &Cloud, config: Json, environment: &[(&str, &str)]) -> Self {
        let plugin = if clock::is_virtual() {
            Self::embed(cloud, environment)
        } else {
            let plugin = Self::launch(cloud, environment, |engine| vec![engine.to_owned()]).await;
            let handshake = ProviderHandshakeRequest { engine_address: plugin.process().engine_address.clone() };
            plugin.client().handshake(handshake).await.unwrap();
            plugin
        };
        plugin.configure(cloud, config).await.unwrap();
        plugin
    }

    fn embed(cloud: &Cloud, environment: &[(&str, &str)]) -> Self {
        let own = environment.iter().map(|(name, value)| (*name, (*value).to_owned()));
        let variables: HashMap<_, _> =
            cloud.containment().into_iter().chain(own).map(|(name, value)| (name.to_owned(), value)).collect();
        let environment = Arc::new(move |name: &str| variables.get(name).cloned());
        let log = Log::default();
        let entries = log.0.clone();
        let host = Host::embedded(cloud.transport(), environment, clock::now, move |entry| {
            entries.lock().unwrap().push(entry)
        });
        Self { process: None, connection: Connection::embedded(host), log }
    }

    /// Only starts the process, with the arguments that are made from the engine's address.
    pub async fn launch(cloud: &Cloud, environment: &[(&str, &str)], arguments: fn(&str) -> Vec<String>) -> Self {
        assert!(!clock::is_virtual(), "a process needs a test on the real clock");
        let log = Log::default();
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
        let engine_address = incoming.local_addr().unwrap().to_string();
        tokio::spawn(Server::builder().serve_with_incoming(EngineServer::new(log.clone()), incoming));

        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new(PROVIDER);
        command.args(arguments(&engine_address)).current_dir(home.path());
        command.env_clear().env("HOME", home.path()).envs(cloud.containment()).envs(environment.iter().copied());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();

        let first_line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
        let port = first_line.parse().unwrap();
        // As the real engine does, take the large trailers in which partial state travels.
        let endpoint =
            Endpoint::from_shared(format!("http://127.0.0.1:{port}")).unwrap().http2_max_header_list_size(16 << 20);
        let connection = Connection::Socket(endpoint.connect().await.unwrap());
        Self { process: Some(Process { child, port, engine_address, home }), connection, log }
    }

    pub fn process(&self) -> &Process {
        self.process.as_ref().expect("the test runs on the real clock")
    }

    pub fn child(&mut self) -> &mut Child {
        &mut self.process.as_mut().expect("the test runs on the real clock").child
    }

    pub async fn kill(&mut self) {
        match &self.connection {
            Connection::Socket(_) => self.child().kill().await.unwrap(),
            Connection::Embedded(_, killed) => killed.cancel(),
        }
    }

    pub async fn configure(&self, cloud: &Cloud, config: Json) -> Result<(), Status> {
        let usual = json!({
            "project": PROJECT, "region": REGION, "zone": ZONE, "pollInterval": "10ms",
            "accessToken": "token-of-the-provider", "computeCustomEndpoint": cloud.endpoint(),
        });
        let config = with(&usual, config);
        let needs_network =
            |key: &String| ["credentials", "impersonate", "yandex"].iter().any(|start| key.starts_with(start));
        let has_fixed_token =
            !config["accessToken"].is_null() && !config.as_object().unwrap().keys().any(needs_network);
        assert!(has_fixed_token || self.process.is_some(), "other credentials need a test on the real clock");
        self.client().configure(ConfigureRequest { args: bag(&config) }).await.map(drop)
    }

    pub fn client(&self) -> Client {
        self.connection.client()
    }

    /// A resource that is not deployed yet.
    pub fn resource(&self, token: &str, name: &str) -> Deployment {
        Deployment::new(self.client(), token, name)
    }

    /// A resource called `web`, deployed.
    pub async fn deploy(&self, token: &str, inputs: &Json) -> Deployment {
        let mut deployment = self.resource(token, "web");
        deployment.up(inputs).await.unwrap();
        deployment
    }

    pub async fn invoke(&self, function: &str, arguments: Json) -> Result<Json, String> {
        self.invoke_token(&format!("mig:compute/{function}:{function}"), arguments).await
    }

    pub async fn invoke_token(&self, token: &str, arguments: Json) -> Result<Json, String> {
        let request = InvokeRequest { tok: token.into(), args: bag(&arguments) };
        let reply = self.client().invoke(request).await.map_err(|status| status.message().to_owned())?.into_inner();
        match reply.failures.as_slice() {
            [] => Ok(json_of(reply.r#return)),
            failures => Err(failures.iter().map(|failure| failure.reason.as_str()).collect::<Vec<_>>().join("\n")),
        }
    }

    /// Everything that the engine has been told since the last call.
    pub fn take_log(&self) -> Vec<LogRequest> {
        std::mem::take(&mut self.log.0.lock().unwrap())
    }

    /// Of that, what the user sees under Diagnostics.
    pub fn take_diagnostics(&self) -> String {
        let shown =
            self.take_log().into_iter().filter(|entry| !entry.ephemeral && entry.severity() != LogSeverity::Debug);
        shown.map(|entry| entry.message).collect::<Vec<_>>().join("\n")
    }

    /// Of that, the status lines.
    pub fn take_statuses(&self) -> Vec<String> {
        self.take_log().into_iter().filter(|entry| entry.ephemeral).map(|entry| entry.message).collect()
    }
}

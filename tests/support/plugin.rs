//! The built provider as a child process, with an engine that records what it is told.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use mig::plugin::proto::engine_server::{Engine, EngineServer};
use mig::plugin::proto::resource_provider_client::ResourceProviderClient;
use mig::plugin::proto::{ConfigureRequest, InvokeRequest, LogRequest, LogSeverity, ProviderHandshakeRequest};
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};
use tonic::{Request, Response, Status};

use super::{Cloud, Deployment, PROJECT, PROVIDER, REGION, ZONE, bag, json_of, with};

pub struct Plugin {
    pub process: Child,
    pub port: u16,
    pub engine_address: String,
    pub home: TempDir,
    client: ResourceProviderClient<Channel>,
    log: Log,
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
        let plugin = Self::launch(cloud, environment, |engine| vec![engine.to_owned()]).await;
        let handshake = ProviderHandshakeRequest { engine_address: plugin.engine_address.clone() };
        plugin.client().handshake(handshake).await.unwrap();
        plugin.configure(cloud, config).await.unwrap();
        plugin
    }

    /// Only starts the process, with the arguments that are made from the engine's address.
    pub async fn launch(cloud: &Cloud, environment: &[(&str, &str)], arguments: fn(&str) -> Vec<String>) -> Self {
        let log = Log::default();
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
        let engine_address = incoming.local_addr().unwrap().to_string();
        tokio::spawn(Server::builder().serve_with_incoming(EngineServer::new(log.clone()), incoming));

        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new(PROVIDER);
        command.args(arguments(&engine_address)).current_dir(home.path());
        command.env_clear().env("HOME", home.path()).envs(cloud.containment()).envs(environment.iter().copied());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();

        let first_line = BufReader::new(process.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
        let port = first_line.parse().unwrap();
        // As the real engine does, take the large trailers in which partial state travels.
        let endpoint =
            Endpoint::from_shared(format!("http://127.0.0.1:{port}")).unwrap().http2_max_header_list_size(16 << 20);
        let client =
            ResourceProviderClient::new(endpoint.connect().await.unwrap()).max_decoding_message_size(400 << 20);
        Self { process, port, engine_address, home, client, log }
    }

    pub async fn configure(&self, cloud: &Cloud, config: Json) -> Result<(), Status> {
        let usual = json!({
            "project": PROJECT, "region": REGION, "zone": ZONE, "pollInterval": "10ms",
            "accessToken": "token-of-the-provider", "computeCustomEndpoint": cloud.endpoint(),
        });
        self.client().configure(ConfigureRequest { args: bag(&with(&usual, config)) }).await.map(drop)
    }

    pub fn client(&self) -> ResourceProviderClient<Channel> {
        self.client.clone()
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

//! One method for each RPC.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use prost_types::Struct;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::configure::{self, Configured};
use super::engine::Engine;
use super::proto::check_request::autonaming_options::Mode;
use super::proto::resource_provider_server::ResourceProvider;
use super::proto::*;
use super::retries::{Arguments, FailedUpdates};
use super::wire::{from_struct, to_struct};
use super::{Host, Package};
use super::{list, replies, takeover};
use crate::google::Api;
use crate::http::Transport;
use crate::lifecycle::{Context, Environment, Existing, Failure, Lifecycle, Naming, NamingMode};
use crate::property::{self, Findings};
use crate::runtime::{Clock, Reporter, Task, lock};
use crate::value::{Pattern, Secrets, Value};

const READ_TIMEOUT: Duration = Duration::from_secs(5 * 60);

type Reply<T> = Result<Response<T>, Status>;

pub struct Provider {
    package: Package,
    transport: Transport,
    environment: Environment,
    clock: Clock,
    session: Mutex<Session>,
    /// The URNs whose next Diff should give no notice: it is a repeat, or a refresh's. Each plan begins with a Check.
    quiet: Mutex<HashSet<String>>,
    /// The warnings about a takeover that have been given.
    said: Mutex<HashSet<String>>,
}

/// A provider that is attached to outlives its engine, and gets all of this anew from the next.
#[derive(Clone, Default)]
struct Session {
    engine: Engine,
    configured: Option<Configured>,
    cancellation: CancellationToken,
    failed_updates: Arc<Mutex<FailedUpdates>>,
}

impl Provider {
    pub fn new(package: Package, host: Host) -> Self {
        let Host { engine, transport, environment, clock } = host;
        Self {
            package,
            transport,
            environment,
            clock,
            session: Mutex::new(Session { engine, ..Session::default() }),
            quiet: Mutex::default(),
            said: Mutex::default(),
        }
    }

    /// A URN is `urn:pulumi:STACK::PROJECT::PARENT_TYPE$TYPE::NAME`.
    fn resource_of(&self, urn: &str) -> Result<Box<dyn Lifecycle>, Status> {
        self.package.lifecycle(urn.split("::").nth(2).and_then(|types| types.rsplit('$').next()).unwrap_or_default())
    }

    /// The engine does not say that it has such a limit, but we have its environment.
    fn has_small_trailers(&self) -> bool {
        (self.environment)(replies::SMALL_TRAILERS).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Serves one call for `urn` within `limit`.
    async fn serve<T, Work>(&self, urn: &str, limit: Duration, work: impl FnOnce(Context) -> Work) -> Reply<T>
    where
        Work: Future<Output = Result<T, Failure>>,
    {
        let Session { engine, configured, cancellation, .. } = lock(&self.session).clone();
        let Configured { client, memory, defaults, secrets } =
            configured.ok_or_else(|| Status::failed_precondition("the provider has not been configured"))?;
        let logical_name = urn.splitn(4, "::").last().unwrap_or_default().to_owned();
        let served = engine.reporting(self.package, urn, async move |reporter: Reporter| {
            for text in secrets.iter() {
                reporter.conceal(text);
            }
            let api = Api::new(client, Task::new(reporter.clone(), cancellation, limit));
            work(Context {
                api,
                defaults,
                logical_name,
                environment: self.environment.clone(),
                memory,
                urn: urn.to_owned(),
            })
            .await
            .map_err(|failure| replies::status(self.package, &failure, &reporter, self.has_small_trailers()))
        });
        served.await.map(Response::new)
    }

    /// The engine compares our own old configuration before Configure. After it, `olds` are those of another provider,
    /// and it asks once for each resource that comes from there.
    async fn warn_of_takeover(&self, olds: &Value, news: &Value) {
        let Session { engine, configured, .. } = lock(&self.session).clone();
        // As `gcp`, we read the very configuration that pulumi-gcp did.
        if configured.is_none() || self.package == Package::Gcp {
            return;
        }
        let mut warnings = takeover::warnings(olds.clone(), news.clone(), &*self.environment);
        warnings.retain(|warning| lock(&self.said).insert(warning.clone()));
        engine
            .reporting(self.package, "", async |reporter| warnings.iter().for_each(|warning| reporter.warn(warning)))
            .await;
    }
}

#[tonic::async_trait]
impl ResourceProvider for Provider {
    async fn handshake(&self, request: Request<ProviderHandshakeRequest>) -> Reply<ProviderHandshakeResponse> {
        lock(&self.session).engine = Engine::at(&request.get_ref().engine_address);
        Ok(Response::new(ProviderHandshakeResponse {
            accept_secrets: true,
            accept_resources: true,
            supports_autonaming_configuration: true,
        }))
    }

    async fn attach(&self, request: Request<PluginAttach>) -> Reply<()> {
        lock(&self.session).engine = Engine::at(&request.get_ref().address);
        Ok(Response::new(()))
    }

    async fn get_plugin_info(&self, _: Request<()>) -> Reply<PluginInfo> {
        Ok(Response::new(PluginInfo { version: self.package.version().into() }))
    }

    async fn get_schema(&self, _: Request<GetSchemaRequest>) -> Reply<GetSchemaResponse> {
        Ok(Response::new(GetSchemaResponse { schema: self.package.schema() }))
    }

    async fn cancel(&self, _: Request<()>) -> Reply<()> {
        lock(&self.session).cancellation.cancel();
        Ok(Response::new(()))
    }

    async fn check_config(&self, request: Request<CheckRequest>) -> Reply<CheckResponse> {
        let checked = configure::check_config(from_struct(request.into_inner().news));
        Ok(Response::new(replies::checked(self.package, &checked, &Reporter::new(|_, _| {}))))
    }

    async fn diff_config(&self, request: Request<DiffRequest>) -> Reply<DiffResponse> {
        let DiffRequest { olds, old_inputs, news, .. } = request.into_inner();
        let olds = from_struct(old_inputs.or(olds));
        let news = from_struct(news);
        self.warn_of_takeover(&olds, &news).await;
        Ok(Response::new(replies::difference(&configure::diff_config(olds, news))))
    }

    async fn configure(&self, request: Request<ConfigureRequest>) -> Reply<ConfigureResponse> {
        let given = from_struct(request.into_inner().args);
        let configured = configure::configure(given, &self.environment, self.transport.clone(), self.clock)?;
        let mut session = lock(&self.session);
        session.configured = Some(configured);
        session.failed_updates = Arc::default();
        if session.cancellation.is_cancelled() {
            session.cancellation = CancellationToken::new();
        }
        Ok(Response::new(ConfigureResponse {
            accept_secrets: true,
            accept_resources: true,
            supports_preview: true,
            supports_autonaming_configuration: true,
        }))
    }

    async fn check(&self, request: Request<CheckRequest>) -> Reply<CheckResponse> {
        let CheckRequest { urn, olds, news, random_seed, autonaming } = request.into_inner();
        let resource = self.resource_of(&urn)?;
        if olds.as_ref().is_some_and(|olds| !olds.fields.is_empty()) {
            lock(&self.quiet).remove(&urn);
        }
        let mode = match autonaming.map(|options| (options.mode(), options.proposed_name)) {
            Some((Mode::Disable, _)) => NamingMode::Disabled,
            Some((Mode::Enforce, name)) => NamingMode::Enforced(name),
            Some((Mode::Propose, name)) if !name.is_empty() => NamingMode::Proposed(name),
            _ => NamingMode::Random,
        };
        let naming = Naming { seed: random_seed, mode };
        self.serve(&urn, READ_TIMEOUT, async |context| {
            let checked = resource.check(&context, from_struct(olds), from_struct(news), &naming);
            Ok(replies::checked(self.package, &checked, context.reporter()))
        })
        .await
    }

    async fn diff(&self, request: Request<DiffRequest>) -> Reply<DiffResponse> {
        let DiffRequest { id, urn, olds, news, ignore_changes, old_inputs } = request.into_inner();
        let resource = self.resource_of(&urn)?;
        let ignored = patterns(&ignore_changes);
        self.serve(&urn, READ_TIMEOUT, async |context| {
            let difference =
                resource.diff(&context, existing(id, olds, old_inputs), from_struct(news), &ignored).await?;
            if let Some(notice) = &difference.notice
                && lock(&self.quiet).insert(urn.clone())
            {
                context.reporter().say_once(notice.level, &notice.text);
            }
            Ok(replies::difference(&difference))
        })
        .await
    }

    async fn create(&self, request: Request<CreateRequest>) -> Reply<CreateResponse> {
        let CreateRequest { urn, properties, timeout, preview } = request.into_inner();
        let resource = self.resource_of(&urn)?;
        let inputs = from_struct(properties);
        self.serve(&urn, limit(timeout, resource.time_limit(&inputs)), async |context| {
            if preview {
                let outputs = resource.preview_create(&context, inputs).await?;
                return Ok(CreateResponse { id: String::new(), properties: Some(to_struct(&outputs)) });
            }
            let saved = resource.create(&context, inputs).await?;
            Ok(CreateResponse { id: saved.id, properties: Some(to_struct(&saved.outputs)) })
        })
        .await
    }

    async fn read(&self, request: Request<ReadRequest>) -> Reply<ReadResponse> {
        let ReadRequest { id, urn, properties, inputs, timeout } = request.into_inner();
        let resource = self.resource_of(&urn)?;
        lock(&self.quiet).insert(urn.clone());
        self.serve(&urn, limit(timeout, READ_TIMEOUT), async |context| {
            let found = resource.read(&context, existing(id, properties, inputs)).await?;
            Ok(found.map_or_else(ReadResponse::default, |found| ReadResponse {
                id: found.saved.id,
                properties: Some(to_struct(&found.saved.outputs)),
                inputs: Some(to_struct(&found.inputs)),
            }))
        })
        .await
    }

    async fn update(&self, request: Request<UpdateRequest>) -> Reply<UpdateResponse> {
        let UpdateRequest { id, urn, olds, news, timeout, ignore_changes, preview, old_inputs } = request.into_inner();
        let resource = self.resource_of(&urn)?;
        let ignored = patterns(&ignore_changes);
        let mut existing = existing(id, olds, old_inputs);
        let news = from_struct(news);
        let limit = limit(timeout, resource.time_limit(&news));
        let reply = |outputs: &Value| UpdateResponse { properties: Some(to_struct(outputs)) };
        if preview {
            let predict =
                async |context: Context| Ok(reply(&resource.preview_update(&context, existing, news, &ignored).await?));
            return self.serve(&urn, limit, predict).await;
        }

        let failed_updates = lock(&self.session).failed_updates.clone();
        let arguments = Arguments { outputs: existing.outputs.clone(), news: news.clone() };
        lock(&failed_updates).recall(&urn, &arguments, &mut existing)?;
        self.serve(&urn, limit, async |context| {
            let mut outcome = resource.update(&context, existing, news, &ignored).await;
            match &mut outcome {
                Ok(_) => lock(&failed_updates).forget(&urn),
                Err(failure) => {
                    lock(&failed_updates).add_earlier_error(&urn, &arguments, failure);
                    let status = replies::status(self.package, failure, context.reporter(), self.has_small_trailers());
                    lock(&failed_updates).remember(&urn, arguments, failure, &status);
                }
            }
            Ok(reply(&outcome?.outputs))
        })
        .await
    }

    async fn delete(&self, request: Request<DeleteRequest>) -> Reply<()> {
        let DeleteRequest { id, urn, properties, timeout, old_inputs } = request.into_inner();
        let resource = self.resource_of(&urn)?;
        self.serve(&urn, limit(timeout, resource.time_limit(&Value::Null)), async |context| {
            resource.delete(&context, existing(id, properties, old_inputs)).await
        })
        .await
    }

    type ListStream = BoxStream<'static, Result<ListResponse, Status>>;

    async fn list(&self, request: Request<ListRequest>) -> Reply<Self::ListStream> {
        let resource = self.package.resource(&request.get_ref().token)?;
        self.serve("", READ_TIMEOUT, async |context| {
            let replies = list::list(&context, resource, request.into_inner()).await?;
            Ok(stream::iter(replies).map(Ok).boxed())
        })
        .await
    }

    async fn invoke(&self, request: Request<InvokeRequest>) -> Reply<InvokeResponse> {
        let InvokeRequest { tok, args } = request.into_inner();
        let function = self.package.function(&tok)?;
        self.serve("", READ_TIMEOUT, async |context| {
            let given = from_struct(args);
            let (plain, secrets) = Secrets::split(given.clone());
            for text in secrets.texts(&plain) {
                context.reporter().conceal(text);
            }
            let mut findings = Findings::default();
            let arguments = property::check(&function.signature().arguments, &plain, &mut findings);
            if !findings.errors.is_empty() || arguments.has_unknown() {
                let failures = replies::failures(self.package, &findings.errors, &given, context.reporter());
                return Ok(InvokeResponse { r#return: Some(Struct::default()), failures });
            }
            let result = secrets.widened().mark(function.call(&context, &arguments).await?);
            Ok(InvokeResponse { r#return: Some(to_struct(&result)), failures: Vec::new() })
        })
        .await
    }
}

fn existing(id: String, outputs: Option<Struct>, inputs: Option<Struct>) -> Existing {
    Existing { id, outputs: from_struct(outputs), inputs: from_struct(inputs) }
}

/// The engine skips a path that is malformed, and passes it on all the same.
fn patterns(paths: &[String]) -> Vec<Pattern> {
    paths.iter().filter_map(|path| Pattern::parse(path)).collect()
}

fn limit(seconds: f64, default: Duration) -> Duration {
    Duration::try_from_secs_f64(seconds).ok().filter(|limit| !limit.is_zero()).unwrap_or(default)
}

//! One resource, driven over gRPC in the order and with the bookkeeping of the Pulumi engine.

use std::collections::BTreeMap;

use mig::plugin::proto::check_request::AutonamingOptions;
use mig::plugin::proto::diff_response::DiffChanges;
use mig::plugin::proto::*;
use prost::Message;
use serde_json::{Value as Json, json};
use tonic::Status;

use super::{Client, bag, json_of};

/// A resource's entry in the stack's state.
#[derive(Clone, Debug)]
pub struct Saved {
    pub id: String,
    pub inputs: Json,
    pub outputs: Json,
    /// Its last step ended in a partial-state error, so the engine updates it whatever Diff says.
    pub has_init_errors: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub changes: bool,
    /// The kind of change for each path, such as `UPDATE` or `ADD_REPLACE`.
    pub paths: BTreeMap<String, String>,
    pub replaces: bool,
    pub deletes_first: bool,
}

impl Plan {
    /// As `path KIND`, in order.
    pub fn lines(&self) -> Vec<String> {
        self.paths.iter().map(|(path, kind)| format!("{path} {kind}")).collect()
    }
}

#[derive(Clone)]
pub struct Deployment {
    pub client: Client,
    pub urn: String,
    pub saved: Option<Saved>,
    /// Replaced objects that state keeps until their deletion succeeds.
    pub replaced: Vec<Saved>,
    pub ignore_changes: Vec<String>,
    /// `customTimeouts`, in seconds.
    pub timeout: f64,
    pub autonaming: Option<AutonamingOptions>,
}

impl Deployment {
    pub fn new(client: Client, token: &str, name: &str) -> Self {
        let urn = format!("urn:pulumi:dev::tests::{token}::{name}");
        Self {
            client,
            urn,
            saved: None,
            replaced: Vec::new(),
            ignore_changes: Vec::new(),
            timeout: 30.0,
            autonaming: None,
        }
    }

    pub fn id(&self) -> &str {
        &self.saved.as_ref().expect("the resource is in state").id
    }

    pub fn outputs(&self) -> &Json {
        &self.saved.as_ref().expect("the resource is in state").outputs
    }

    pub fn inputs(&self) -> &Json {
        &self.saved.as_ref().expect("the resource is in state").inputs
    }

    /// The checked inputs, or the failures with a line for each.
    pub async fn check(&self, program: &Json) -> Result<Json, String> {
        self.check_against(self.saved.as_ref().map_or(&json!({}), |saved| &saved.inputs), program).await
    }

    async fn check_against(&self, olds: &Json, program: &Json) -> Result<Json, String> {
        let reply = self.send_check(olds, program).await?;
        let reasons: Vec<_> = reply.failures.into_iter().map(|failure| failure.reason).collect();
        if reasons.is_empty() { Ok(json_of(reply.inputs)) } else { Err(reasons.join("\n")) }
    }

    /// Creates the resource whatever Check says.
    pub async fn create_regardless(&mut self, program: &Json) -> Result<(), String> {
        let inputs = json_of(self.send_check(&json!({}), program).await?.inputs);
        self.create(inputs, false).await
    }

    async fn send_check(&self, olds: &Json, program: &Json) -> Result<CheckResponse, String> {
        let request = CheckRequest {
            urn: self.urn.clone(),
            olds: bag(olds),
            news: bag(program),
            random_seed: std::iter::repeat_with(|| fastrand::u8(..)).take(32).collect(),
            autonaming: self.autonaming.clone(),
        };
        Ok(self.client.clone().check(request).await.map_err(message)?.into_inner())
    }

    /// Check and Diff of a resource that is in state.
    pub async fn plan(&self, program: &Json) -> Result<Plan, String> {
        self.diff(&self.check(program).await?).await
    }

    pub async fn assert_no_changes(&self, program: &Json) {
        assert_eq!(self.plan(program).await.unwrap(), Plan::default(), "for {program}\nwith {:?}", self.saved);
    }

    async fn diff(&self, news: &Json) -> Result<Plan, String> {
        let request = DiffRequest {
            id: self.id().into(),
            urn: self.urn.clone(),
            olds: bag(self.outputs()),
            old_inputs: bag(self.inputs()),
            news: bag(news),
            ignore_changes: self.ignore_changes.clone(),
        };
        let reply = self.client.clone().diff(request).await.map_err(message)?.into_inner();
        let kinds = reply.detailed_diff.iter().map(|(path, diff)| (path.clone(), diff.kind().as_str_name().to_owned()));
        let plan = Plan {
            changes: reply.changes() == DiffChanges::DiffSome,
            paths: kinds.collect(),
            replaces: !reply.replaces.is_empty(),
            deletes_first: reply.delete_before_replace,
        };
        let mut roots: Vec<_> = plan.paths.keys().map(|path| path.split(['.', '[']).next().unwrap()).collect();
        roots.sort_unstable();
        roots.dedup();
        assert_eq!(roots, reply.diffs, "the engine wants `diffs` to be the first keys of the detailed diff");
        Ok(plan)
    }

    /// `pulumi preview`: the outputs that the provider predicts.
    pub async fn preview(&self, program: &Json) -> Result<Json, String> {
        let mut scratch = self.clone();
        scratch.run(program, true).await?;
        Ok(scratch.outputs().clone())
    }

    /// `pulumi up --skip-preview`.
    pub async fn up(&mut self, program: &Json) -> Result<(), String> {
        self.run(program, false).await?;
        self.delete_replaced().await
    }

    /// As `up`, with an error hook that has a failed Update tried once more. The engine sends the same request again.
    pub async fn up_with_retry(&mut self, program: &Json, before_retry: impl AsyncFnOnce(&str)) -> Result<(), String> {
        let original = self.saved.clone();
        let inputs = self.check(program).await?;
        let Err(error) = self.up(program).await else { return Ok(()) };
        before_retry(&error).await;
        self.saved = original;
        self.update(inputs, false).await
    }

    async fn delete_replaced(&mut self) -> Result<(), String> {
        while let Some(old) = self.replaced.last() {
            self.delete(old).await?;
            self.replaced.pop();
        }
        Ok(())
    }

    async fn run(&mut self, program: &Json, preview: bool) -> Result<(), String> {
        let inputs = self.check(program).await?;
        let Some(saved) = self.saved.clone() else { return self.create(inputs, preview).await };
        let plan = self.diff(&inputs).await?;
        if plan.replaces {
            let inputs = self.check_against(&json!({}), program).await?;
            if plan.deletes_first && !preview {
                self.destroy().await?;
            }
            let old = self.saved.take();
            let created = self.create(inputs, preview).await;
            match self.saved {
                Some(_) => self.replaced.extend(old),
                None => self.saved = old,
            }
            created?;
        } else if plan.changes || saved.has_init_errors {
            self.update(inputs, preview).await?;
        } else {
            self.saved = Some(Saved { inputs, ..saved });
        }
        Ok(())
    }

    async fn create(&mut self, inputs: Json, preview: bool) -> Result<(), String> {
        let request = CreateRequest { urn: self.urn.clone(), properties: bag(&inputs), timeout: self.timeout, preview };
        let reply = self.client.create(request).await.map_err(|status| self.keep_partial(status, inputs.clone()))?;
        let CreateResponse { id, properties } = reply.into_inner();
        self.saved = Some(Saved { id, inputs, outputs: json_of(properties), has_init_errors: false });
        Ok(())
    }

    async fn update(&mut self, inputs: Json, preview: bool) -> Result<(), String> {
        let Saved { id, inputs: old_inputs, outputs, .. } = self.saved.clone().unwrap();
        let request = UpdateRequest {
            id: id.clone(),
            urn: self.urn.clone(),
            olds: bag(&outputs),
            old_inputs: bag(&old_inputs),
            news: bag(&inputs),
            timeout: self.timeout,
            ignore_changes: self.ignore_changes.clone(),
            preview,
        };
        let reply = self.client.update(request).await.map_err(|status| self.keep_partial(status, old_inputs))?;
        self.saved =
            Some(Saved { id, inputs, outputs: json_of(reply.into_inner().properties), has_init_errors: false });
        Ok(())
    }

    fn keep_partial(&mut self, status: Status, inputs: Json) -> String {
        let Some(detail) = tonic_types::Status::decode(status.details()).unwrap().details.pop() else {
            return message(status);
        };
        assert_eq!(detail.type_url, "type.googleapis.com/pulumirpc.ErrorResourceInitFailed");
        let ErrorResourceInitFailed { id, properties, reasons } = Message::decode(&*detail.value).unwrap();
        self.saved = Some(Saved { id, inputs, outputs: json_of(properties), has_init_errors: true });
        reasons.join("\n")
    }

    /// `pulumi refresh`: the drift that it shows.
    pub async fn refresh(&mut self) -> Result<Plan, String> {
        let Saved { id, inputs, outputs, .. } = self.saved.clone().unwrap();
        self.saved = self.read(&id, &outputs, &inputs).await?;
        if self.saved.is_some() { self.diff(&inputs).await } else { Ok(Plan::default()) }
    }

    /// `pulumi import`: the inputs that become the generated code.
    pub async fn import(&mut self, id: &str) -> Result<Json, String> {
        let mut saved = self.read(id, &Json::Null, &Json::Null).await?.ok_or("it does not exist")?;
        let generated = saved.inputs.clone();
        saved.inputs = self.check_against(&generated, &generated).await?;
        self.saved = Some(saved);
        Ok(generated)
    }

    async fn read(&mut self, id: &str, outputs: &Json, inputs: &Json) -> Result<Option<Saved>, String> {
        let request = ReadRequest {
            id: id.into(),
            urn: self.urn.clone(),
            properties: bag(outputs),
            inputs: bag(inputs),
            timeout: self.timeout,
        };
        let ReadResponse { id, properties, inputs } = self.client.read(request).await.map_err(message)?.into_inner();
        assert_eq!(id.is_empty(), properties.is_none(), "gone means neither an id nor properties");
        Ok((!id.is_empty()).then(|| Saved {
            id,
            inputs: json_of(inputs),
            outputs: json_of(properties),
            has_init_errors: false,
        }))
    }

    pub async fn destroy(&mut self) -> Result<(), String> {
        self.delete_replaced().await?;
        self.delete(self.saved.as_ref().expect("the resource is in state")).await?;
        self.saved = None;
        Ok(())
    }

    async fn delete(&self, saved: &Saved) -> Result<(), String> {
        let request = DeleteRequest {
            id: saved.id.clone(),
            urn: self.urn.clone(),
            properties: bag(&saved.outputs),
            old_inputs: bag(&saved.inputs),
            timeout: self.timeout,
        };
        self.client.clone().delete(request).await.map(drop).map_err(message)
    }
}

fn message(status: Status) -> String {
    status.message().to_owned()
}

//! How a command reaches Google: with the provider's configuration, taken from the environment.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::tell;
use crate::google::{self, Api, Client};
use crate::http::{EndpointError, Transport};
use crate::lifecycle::Failure;
use crate::property::Finding;
use crate::resources::configuration::Configuration;
use crate::runtime::{Reporter, Task};
use crate::value::Value;

/// For how long a request is tried again before the command gives up.
const RETRIES: Duration = Duration::from_secs(30);

pub struct Session {
    pub api: Api,
    pub cancellation: CancellationToken,
    project: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no project is named. Pass --project, or set GOOGLE_PROJECT")]
    NoProject,
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("; "))]
    Configuration(Vec<Finding>),
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    /// In words that hold no credential.
    #[error("{0}")]
    Google(String),
}

impl Session {
    /// Warnings and progress go to standard error.
    pub fn open(project: Option<&str>, limit: Duration) -> Result<Self, Error> {
        let given = Value::object(project.map(|project| ("project", project.into())));
        let environment = |name: &str| std::env::var(name).ok();
        let configuration = Configuration::read(&given, &environment).map_err(Error::Configuration)?;
        let client = Client::new(configuration.google()?, Transport::default(), jiff::Timestamp::now);
        let project = configuration.values.get("project").as_str().map(str::to_owned);
        Ok(Self::with(client, project, Reporter::new(|_, text| tell(&text)), limit))
    }

    pub fn with(client: Client, project: Option<String>, reporter: Reporter, limit: Duration) -> Self {
        let cancellation = CancellationToken::new();
        let task = Task::new(reporter, cancellation.clone(), limit).retrying_for(RETRIES);
        Self { api: Api::new(Arc::new(client), task), cancellation, project }
    }

    pub fn project(&self) -> Result<&str, Error> {
        self.project.as_deref().ok_or(Error::NoProject)
    }

    pub fn reporter(&self) -> &Reporter {
        &self.api.task.reporter
    }

    /// `action` completes "could not …".
    pub fn failure(&self, action: String, cause: google::Error) -> Error {
        Error::Google(self.reporter().safe(&Failure::new(action, cause).message()))
    }
}

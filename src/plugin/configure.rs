//! CheckConfig, DiffConfig and Configure.

use std::collections::BTreeSet;
use std::sync::Arc;

use tonic::Status;

use super::replies;
use crate::google::Client;
use crate::http::Transport;
use crate::lifecycle::{Checked, Difference, Environment, Memory};
use crate::property::{Change, ChangeKind, Finding};
use crate::resources::configuration::{Configuration, decoded, secret_keys, table};
use crate::runtime::{Clock, explain};
use crate::value::{Path, Secrets, Value};
use crate::yandex;

#[derive(Clone)]
pub struct Configured {
    pub client: Arc<Client>,
    pub memory: Memory,
    pub defaults: Arc<Value>,
    /// The texts of secret settings, which a request may carry and a reply echo. Each client masks its credentials.
    pub secrets: Arc<[String]>,
}

/// Echoes the configuration, which is what state keeps. Nothing from the environment may get into it.
pub fn check_config(given: Value) -> Checked {
    let (plain, mut secrets) = Secrets::split(given);
    // The engine drops a mark that we put on an object as a whole, and keeps those on its members.
    secrets.extend(secret_keys().flat_map(|key| match plain.get(key) {
        Value::Object(members) => members.keys().map(|member| Path::from(key).key(member)).collect(),
        _ => vec![Path::from(key)],
    }));
    let errors = Configuration::errors_in(&plain);
    Checked { inputs: secrets.mark(plain), errors }
}

/// Never a replacement, which would replace every resource of the provider.
pub fn diff_config(olds: Value, news: Value) -> Difference {
    let table = table();
    let [olds, news] = [olds, news].map(|given| {
        let mut settings = decoded(&table, &Secrets::split(given.clone()).0);
        // After a refresh the engine loads another version of the plugin only if we report a change.
        settings.set("version", given.get("version").clone());
        settings
    });
    let keys: BTreeSet<_> = olds.members().keys().chain(news.members().keys()).collect();
    let change = |key: &String| {
        let kind = match (olds.get(key), news.get(key)) {
            (old, new) if old == new => return None,
            (Value::Null, _) => ChangeKind::Add,
            (_, Value::Null) => ChangeKind::Delete,
            _ => ChangeKind::Update,
        };
        Some(Change { path: Path::default().key(key), kind, replaces: false })
    };
    Difference {
        changes: keys.into_iter().filter_map(change).collect(),
        unfinished: false,
        delete_first: false,
        notice: None,
    }
}

pub fn configure(
    given: Value,
    environment: &Environment,
    transport: Transport,
    clock: Clock,
) -> Result<Configured, Status> {
    let invalid = |problem: String| replies::invalid(&format!("the provider's configuration is not valid: {problem}"));
    let (plain, marks) = Secrets::split(given);
    let configuration = Configuration::read(&plain, &**environment)
        .map_err(|errors| invalid(errors.iter().map(Finding::to_string).collect::<Vec<_>>().join("; ")))?;
    let google = configuration.google().map_err(|error| invalid(explain(&error)))?;
    let yandex = configuration.yandex().map_err(|error| invalid(explain(&error)))?;
    let mut others = decoded(&table(), &plain);
    for key in secret_keys() {
        others.set(key, Value::Null);
    }
    let secrets = marks.texts(&others).into_iter().map(str::to_owned).collect();
    let memory = Memory::default();
    memory.insert(yandex::Client::new(yandex));
    Ok(Configured {
        client: Arc::new(Client::new(google, transport, clock)),
        memory,
        defaults: Arc::new(configuration.defaults()),
        secrets,
    })
}

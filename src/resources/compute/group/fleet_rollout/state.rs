//! What the stack's state says of a fleet. For each group it holds what the group's own state would, were the group
//! released by itself: above all its last good configuration.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::member::kept_by_group;
use crate::lifecycle::{Error, Existing, RECORD, RECORD_VERSION, Saved};
use crate::release::Status;
use crate::resources::compute::group::release::history::History;
use crate::resources::compute::group::release::publication::Publication;
use crate::value::{Secrets, Value};

const IN_THE_ID: [&str; 4] = ["name", "project", "region", "zone"];

#[derive(Default)]
pub struct FleetState {
    pub id: String,
    /// As last attempted, with their secrets.
    pub inputs: Value,
    pub groups: Vec<GroupState>,
    pub status: FleetStatus,
    pub history: History,
    pub blame: Option<Blame>,
    /// Diff reports a change until an update succeeds.
    pub is_unfinished: bool,
}

#[derive(Clone)]
pub struct GroupState {
    /// The one that `existing` is about.
    pub publication: Publication,
    pub existing: Existing,
}

/// The output `rolloutStatus`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FleetStatus {
    #[serde(flatten)]
    pub status: Status,
    pub wave: usize,
    pub wave_count: usize,
}

/// The latest release that a gate has blamed. The group where it failed refuses it, and this does once that has left.
#[derive(Clone, Serialize, Deserialize)]
pub struct Blame {
    pub group: String,
    /// The id that it had in each group.
    pub releases: Vec<String>,
}

fn plain(value: &Value) -> Value {
    Secrets::split(value.clone()).0
}

impl GroupState {
    /// For a group of which the fleet knows only what it has published.
    pub fn new(publication: Publication) -> Self {
        let Publication { group, unique_id, earlier_inputs, secrets, .. } = &publication;
        let existing = Existing {
            id: group.id(),
            outputs: Value::object([("name", group.name.as_str().into()), ("uniqueId", unique_id.as_str().into())]),
            inputs: secrets.iter().cloned().collect::<Secrets>().mark(earlier_inputs.clone()),
        };
        Self { publication, existing }
    }

    pub fn is_new(&self) -> bool {
        self.existing.outputs.get("versions").is_null()
    }

    fn read(stored: &Value) -> Option<Self> {
        let publication = Publication::parse(&plain(stored.get("release")))?;
        let [outputs, inputs] = ["outputs", "inputs"].map(|name| stored.get(name).clone());
        Some(Self { existing: Existing { id: publication.group.id(), outputs, inputs }, publication })
    }

    fn into_stored(mut self) -> Value {
        // The fleet cannot know which of these are secret.
        for name in kept_by_group(&self.publication).filter(|name| !IN_THE_ID.contains(name)) {
            self.existing.outputs.set(name, Value::Null);
        }
        let text = self.publication.to_text();
        let release = if self.publication.secrets.is_empty() { text } else { Value::Secret(Box::new(text)) };
        Value::object([("release", release), ("outputs", self.existing.outputs), ("inputs", self.existing.inputs)])
    }
}

impl FleetState {
    pub fn open(existing: &Existing) -> Result<Self, Error> {
        let outputs = &existing.outputs;
        let record = outputs.get(RECORD);
        if let Some(version) = record.get("version").as_integer().filter(|version| *version > RECORD_VERSION) {
            return Err(Error::NewerState(version));
        }
        let damaged = || Error::DamagedState(serde::de::Error::custom("a group's entry has no release"));
        let groups = record.get("groups").items().iter().map(|stored| GroupState::read(stored).ok_or_else(damaged));
        let json = |value: &Value| value.to_json().unwrap_or_default();
        Ok(Self {
            id: existing.id.clone(),
            inputs: Value::object(["waves", "rollout"].map(|name| (name, outputs.get(name).clone()))),
            groups: groups.collect::<Result<_, _>>()?,
            status: serde_json::from_value(json(outputs.get("rolloutStatus"))).unwrap_or_default(),
            history: History::in_outputs(outputs),
            blame: serde_json::from_value(json(record.get("blame"))).map_err(Error::DamagedState)?,
            is_unfinished: record.get("unfinished").is_true(),
        })
    }

    pub fn save(self) -> Saved {
        let record = Value::object([
            ("version", RECORD_VERSION.into()),
            ("groups", self.groups.into_iter().map(GroupState::into_stored).collect()),
            ("blame", json!(self.blame).into()),
            ("unfinished", if self.is_unfinished { true.into() } else { Value::Null }),
        ]);
        let mut outputs = self.inputs;
        outputs.set("rolloutStatus", json!(self.status));
        outputs.set("rolloutHistory", self.history.to_output());
        outputs.set(RECORD, record);
        Saved { id: self.id, outputs }
    }
}

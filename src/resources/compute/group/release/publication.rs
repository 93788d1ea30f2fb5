//! The output `release` of a group with `releasedByFleet`: all that a FleetRollout needs in order to release it.

use serde_json::Value as Json;

use super::{RELEASED, journal};
use crate::fleet::{Pool, path_of};
use crate::google::Address;
use crate::lifecycle::{Run, Update};
use crate::release::{digest, release_of};
use crate::resources::listing::GROUPS;
use crate::value::{Path, Pattern, Secrets, Value};

pub const OUTPUT: &str = "release";
const FORMAT: i64 = 1;

/// The trees have no secret wrappers, and only the properties that the group leaves to its fleet.
#[derive(Clone, PartialEq)]
pub struct Publication {
    pub group: Address,
    pub unique_id: String,
    /// Changes when the group is made anew, or has been released by itself. A fleet's state of it is then void.
    pub epoch: String,
    /// Counts the changes of `inputs`. So a fleet whose run was killed sees a change even in a revert.
    pub number: i64,
    /// What the program asks for.
    pub inputs: Value,
    /// Carrying that out took a release when it was published.
    pub is_release: bool,
    /// The inputs that were last carried out, and the outputs that they left.
    pub earlier_inputs: Value,
    pub earlier_outputs: Value,
    /// The group's `ignoreChanges`.
    pub ignored: Vec<Pattern>,
    pub secrets: Vec<Path>,
}

impl Publication {
    /// That of a group which has all that the program asks for.
    pub fn up_to_date(run: &Run, inputs: Value) -> Self {
        let outputs = run.outputs().only(RELEASED);
        let unique_id = run.object()["id"].as_str().unwrap_or_default().to_owned();
        let mut publication = Self {
            group: run.address().clone(),
            epoch: digest(&format!("{unique_id}{}", run.object()["versions"][0]["name"])),
            unique_id,
            number: 0,
            earlier_inputs: inputs.clone(),
            inputs,
            is_release: false,
            earlier_outputs: outputs,
            ignored: Vec::new(),
            secrets: Vec::new(),
        };
        publication.set_secrets(run.secrets());
        publication
    }

    /// Keeps those of the group's `secrets` that it holds.
    pub fn set_secrets(&mut self, secrets: &Secrets) {
        let secrets = secrets.widened();
        let is_held = |path: &&Path| {
            [&self.inputs, &self.earlier_inputs, &self.earlier_outputs].iter().any(|tree| !tree.find(path).is_null())
        };
        self.secrets =
            secrets.paths().filter(|path| secrets.around(path) == Some(path)).filter(is_held).cloned().collect();
    }

    /// `None` if `text` is no publication.
    pub fn parse(text: &Value) -> Option<Self> {
        let tree = Value::from(serde_json::from_str::<Json>(text.as_str()?).ok()?);
        let text = |name| tree.get(name).as_str();
        let keys = |keys: &Value| {
            keys.items().iter().filter_map(Value::as_str).fold(Path::default(), |path, key| path.key(key))
        };
        let group = Address::parse(text("group")?, None).filter(|group| group.collection == GROUPS)?;
        (tree.get("format").as_integer() == Some(FORMAT) && group.scope.location().is_some()).then_some(Self {
            group,
            unique_id: text("uniqueId")?.into(),
            epoch: text("epoch")?.into(),
            number: tree.get("number").as_integer().unwrap_or_default(),
            inputs: tree.get("inputs").clone(),
            is_release: tree.get("isRelease").is_true(),
            earlier_inputs: tree.get("earlierInputs").or(tree.get("inputs")).clone(),
            earlier_outputs: tree.get("earlierOutputs").clone(),
            ignored: tree.get("ignored").items().iter().filter_map(|path| Pattern::parse(path.as_str()?)).collect(),
            secrets: tree.get("secrets").items().iter().map(keys).collect(),
        })
    }

    /// Unknown if any input is. It has no secret wrapper.
    pub fn to_text(&self) -> Value {
        let tree = Value::object([
            ("format", FORMAT.into()),
            ("group", self.group.id().into()),
            ("uniqueId", self.unique_id.as_str().into()),
            ("epoch", self.epoch.as_str().into()),
            ("number", self.number.into()),
            ("inputs", self.inputs.clone()),
            ("isRelease", self.is_release.into()),
            (
                "earlierInputs",
                if self.earlier_inputs == self.inputs { Value::Null } else { self.earlier_inputs.clone() },
            ),
            ("earlierOutputs", self.earlier_outputs.clone()),
            (
                "ignored",
                self.ignored.iter().map(|path| Value::from(path.to_string())).collect::<Value>().unless_empty(),
            ),
            (
                "secrets",
                self.secrets
                    .iter()
                    .map(|path| path.keys().map(Value::from).collect::<Value>())
                    .collect::<Value>()
                    .unless_empty(),
            ),
        ]);
        tree.to_json().map_or(Value::Unknown, |json| json.to_string().into())
    }

    /// The top-level properties that are the fleet's.
    pub fn properties(&self) -> Vec<&'static str> {
        let sizes = Pool::ALL.into_iter().map(Pool::property).filter(|name| !self.inputs.get(name).is_null());
        RELEASED.iter().copied().chain(sizes).collect()
    }

    /// Whether the group, as the run last read it, still awaits the release. A release that completes renames the version.
    pub fn is_pending(&self, run: &Run) -> bool {
        let earlier = self.earlier_outputs.get("versions").item(0).get("name");
        let is_renamed = match run.outputs().get("versions").items() {
            [only] => only.get("name") != earlier && only.get("name").as_str().and_then(release_of).is_some(),
            _ => false,
        };
        journal::of(run.object()).is_some() || (self.is_release && !is_renamed)
    }

    /// Gives an update, whose state has not followed the group, the last good configuration to start from.
    pub fn rebase(&self, update: &mut Update) {
        let applied = if self.is_pending(&update.run) { &self.earlier_inputs } else { &self.inputs };
        update.rebase(&self.properties(), applied);

        // If a later release has been completed since, only the journal knows what is good.
        let good = self.earlier_outputs.get("versions").item(0);
        let is_last_good = journal::of(update.run.object()).is_some_and(|open| {
            let template = good.get("instanceTemplate").as_str().map(path_of);
            open.last_good.templates.first().map(String::as_str) == template
                && open.last_good.version == good.get("name").as_str().unwrap_or_default()
        });
        if is_last_good {
            update.run.state.set_checkpoint(&self.earlier_outputs, RELEASED);
        }
    }
}

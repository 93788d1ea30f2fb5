//! What the stack's state says of a resource, and the private record that we keep among its outputs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Context, Definition, Error, Steered};
use crate::google::{Address, Receipt};
use crate::property::{
    Comparison, Place, Property, forget_googles_choices, forget_googles_entries, normalize, secret_keys, secret_paths,
};
use crate::value::{Path, Pattern, Secrets, Value};

pub const RECORD: &str = "__mig";
pub const RECORD_VERSION: i64 = 1;
/// The trees in the record that have the shape, and the secrets, of the resource.
const IN_RECORD: [&str; 2] = ["__mig.unfinished.applied", "__mig.unfinished.lastGood"];

/// Among inputs, says that the program does not choose the name, so a replacement gets another.
pub(super) const AUTONAMED: &str = "__autonamed";

/// Among inputs, says that the name was generated, and that the program or `ignoreChanges` now repeats it.
pub(super) const ONCE_AUTONAMED: &str = "__onceAutonamed";

/// A resource as the engine has it on file.
#[derive(Clone)]
pub struct Existing {
    pub id: String,
    pub outputs: Value,
    pub inputs: Value,
}

#[derive(Clone, Debug)]
pub struct Saved {
    pub id: String,
    pub outputs: Value,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Record {
    /// We have neither created nor updated it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    #[serde(skip_serializing_if = "Steered::is_empty")]
    pub steered: Steered,
    /// The program has asked for another value of a steered property, which is due when the steering ends.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_withheld_change: bool,
    /// Top-level properties in which a link that was applied by number has since come to name another object.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub drifted: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
    /// The resource's own, which the lifecycle only stores. Format 1 gave it this key.
    #[serde(rename = "rollout", skip_serializing_if = "Json::is_null")]
    pub memo: Json,
}

/// What a create or an update that failed has left behind. Diff reports a change until an update succeeds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Unfinished {
    /// What was applied. The inputs in state usually say so, but after a failed update the engine keeps the old ones.
    applied: Json,
    /// Top-level properties whose outputs may be out of date, because a call may have changed them since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub in_doubt: Vec<String>,
    /// An insert that is not known to have made the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insert: Option<Receipt>,
    /// Where the step's inputs held secrets, each as the keys that lead there. Google may have them although
    /// nothing in state does.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    secret_places: BTreeSet<Vec<String>>,
}

impl Unfinished {
    pub fn remember_secrets(&mut self, secrets: &Secrets) {
        let secrets = secrets.widened();
        // The keys inside a secret are secret too.
        let outermost = secrets.paths().filter_map(|path| secrets.around(path));
        self.secret_places.extend(outermost.map(|path| path.keys().map(str::to_owned).collect()));
    }

    fn secret_paths(&self) -> impl Iterator<Item = Path> {
        self.secret_places.iter().map(|keys| keys.iter().fold(Path::default(), |path, key| path.key(key)))
    }
}

/// Inputs normalized, with their secrets noted aside and hidden from messages.
pub(super) fn open_inputs(
    context: &Context,
    definition: &Definition,
    inputs: Value,
    place: &Place,
) -> (Value, Secrets) {
    let (plain, secrets) = reveal(context, definition, inputs);
    (normalize(&definition.table, &plain, place), secrets)
}

/// Takes the secret wrappers off a tree, and keeps what they held out of all messages.
pub(super) fn reveal(context: &Context, definition: &Definition, tree: Value) -> (Value, Secrets) {
    reveal_hiding(context, definition, tree, |_| true)
}

/// The same for saved outputs. There one secret makes its whole list secret, and the rest of a list that never goes to
/// Google, such as the names of checks, must stay readable in messages. The inputs say which parts are really secret.
fn reveal_outputs(context: &Context, definition: &Definition, outputs: Value) -> (Value, Secrets) {
    let is_client_side = |name: &str| definition.table.iter().any(|row| row.name == name && row.is_client_side());
    reveal_hiding(context, definition, outputs, |path| !is_client_side(outside_record(path).root()))
}

/// For a path into a copy of the resource's properties in the record, that of the property itself.
fn outside_record(path: &Path) -> Path {
    match IN_RECORD.map(Path::from).into_iter().find(|tree| path.starts_with(tree)) {
        Some(tree) => path.segments()[tree.segments().len()..].iter().cloned().collect(),
        None => path.clone(),
    }
}

fn reveal_hiding(
    context: &Context,
    definition: &Definition,
    tree: Value,
    is_hidden: impl Fn(&Path) -> bool,
) -> (Value, Secrets) {
    let (plain, mut secrets) = Secrets::split(tree);
    secrets.extend(secret_paths(&definition.table, &plain));
    // The id shows these anyway, and advice without them would be of no use.
    let is_identity = |path: &Path| definition.is_identity(path.root());
    // An output is secret only because it may repeat secret inputs, and those are hidden anyway.
    let is_output = |path: &Path| definition.table.iter().any(|row| row.name == path.root() && !row.is_input());
    let hidden: Secrets =
        secrets.paths().filter(|path| is_hidden(path) && !is_identity(path) && !is_output(path)).cloned().collect();
    let keys = secret_keys(&definition.table, &plain, &hidden);
    for text in hidden.texts(&plain).into_iter().chain(keys) {
        context.reporter().conceal(text);
    }
    (plain, secrets)
}

/// A resource's state, opened.
pub struct State {
    pub(super) address: Address,
    pub(super) place: Place,
    /// As last saved, in whatever spelling.
    pub(super) outputs: Value,
    /// The engine has lost them, or a failure had no room for them. Nothing is known until the object is read.
    pub(super) lacks_outputs: bool,
    /// The inputs of which the outputs are too old to say anything.
    pub(super) unseen: Vec<&'static str>,
    pub(super) applied: Value,
    /// Earlier outputs that the resource has asked to keep until an update succeeds.
    pub(super) checkpoint: Value,
    pub(super) record: Record,
    pub(super) secrets: Secrets,
}

impl State {
    pub(super) fn new(address: Address) -> Self {
        let place = address.place();
        Self {
            address,
            place,
            outputs: Value::Null,
            lacks_outputs: false,
            unseen: Vec::new(),
            applied: Value::Null,
            checkpoint: Value::Null,
            record: Record::default(),
            secrets: Secrets::default(),
        }
    }

    pub(super) fn open(context: &Context, definition: &Definition, existing: Existing) -> Result<Self, Error> {
        let (mut outputs, output_secrets) = reveal_outputs(context, definition, existing.outputs);
        let (inputs, input_secrets) = reveal(context, definition, existing.inputs);

        // The state arguments of `.get` may hold what a short id leaves out.
        let placing = definition.placing().map(|key| (key, outputs.get(key).or(context.defaults.get(key)).clone()));
        let mut state = Self::new(definition.parse_id(&existing.id, &Value::object(placing))?);

        state.record = Record::read(outputs.get(RECORD))?;
        state.lacks_outputs = outputs.get("name").is_null();
        let applied = state.record.unfinished.as_ref().map(|unfinished| unfinished.applied.clone().into());
        let applied = applied.filter(|_| !state.lacks_outputs);
        state.applied = match applied {
            Some(applied) => normalize(&definition.table, &applied, &state.place),
            None => programs_own(&definition.table, &inputs, &state.place),
        };
        state.doubt_drifted_numbers(&definition.table);
        if !state.lacks_outputs {
            state.unseen = (definition.options.unseen)(&outputs).into();
        }

        state.checkpoint = outputs.at(IN_RECORD[1]).clone();

        state.secrets = output_secrets.paths().chain(input_secrets.paths()).map(outside_record).collect();
        state.secrets.extend(state.record.unfinished.iter().flat_map(Unfinished::secret_paths));
        outputs.set(RECORD, Value::Null);
        definition.set_identity(&mut outputs, &state.address);
        state.outputs = outputs;
        Ok(state)
    }

    pub(super) fn seen(&self, definition: &Definition) -> Value {
        let known = if self.lacks_outputs { &self.applied } else { &self.outputs };
        let mut seen = normalize(&definition.table, known, &self.place);
        for input in &self.unseen {
            seen.set_at(input, seen.at(input).or(self.applied.at(input)).clone());
        }
        seen
    }

    /// Those last applied. An engine that sends no inputs leaves only the outputs to say.
    pub(super) fn settings(&self) -> &Value {
        if self.applied.members().is_empty() { &self.outputs } else { &self.applied }
    }

    /// After an import, all that was found counts as applied. This takes out what Google may have chosen and `wanted`
    /// leaves out, and returns those places.
    pub(super) fn allow_for_import(&mut self, definition: &Definition, wanted: &Value) -> Vec<Path> {
        if self.record.imported {
            forget_googles_entries(&definition.table, &mut self.applied, &self.place);
            forget_googles_choices(&definition.table, &mut self.applied, wanted, &self.place)
        } else {
            Vec::new()
        }
    }

    pub(super) fn comparison<'a>(&'a self, ignored: &'a [Pattern]) -> Comparison<'a> {
        let steered = self.record.steered.keys().map(String::as_str).collect();
        Comparison { place: &self.place, ignored, imported: self.record.imported, steered }
    }

    /// If the step now fails, Diff reports a change until an update succeeds.
    pub(super) fn mark_unfinished(&mut self) {
        self.unfinished();
    }

    /// Calling it marks the step as unfinished.
    pub(super) fn unfinished(&mut self) -> &mut Unfinished {
        self.record.unfinished.get_or_insert_default()
    }

    /// The receipt of an insert that is not known to have made the object.
    pub(super) fn pending_insert(&self) -> Option<Receipt> {
        self.record.unfinished.as_ref()?.insert.clone()
    }

    pub(super) fn set_unique_id(&mut self, id: Option<&str>) {
        self.outputs.set("uniqueId", id.map_or(Value::Null, Value::from));
    }

    /// Forgets the secrets that `wanted` now gives in the open, and learns its own.
    pub(super) fn adopt_secrets(&mut self, wanted: &Value, secrets: &Secrets) {
        let lingering =
            self.secrets.widened().paths().filter(|path| wanted.find(path).is_null()).cloned().collect::<Vec<_>>();
        self.secrets = lingering.into_iter().chain(secrets.paths().cloned()).collect();
    }

    /// `outputs` as the engine should keep them: with the record, and with their secrets wrapped.
    pub(super) fn save(&self, mut outputs: Value) -> Saved {
        let marks = self.secrets.widened();
        let mut record = Value::from(serde_json::to_value(&self.record).unwrap_or_default());
        record.set("version", RECORD_VERSION);
        if let Some(unfinished) = record.get_mut("unfinished") {
            unfinished.set("applied", marks.mark(self.applied.clone()));
            unfinished.set("lastGood", marks.mark(self.checkpoint.clone()));
        }
        // Until the object has been read, its outputs are only a guess, which is not saved.
        if self.lacks_outputs {
            outputs = Value::object([("uniqueId", outputs.get("uniqueId").clone())]);
        }
        outputs = marks.mark(outputs);
        outputs.set(RECORD, record);
        Saved { id: self.address.id(), outputs }
    }
}

impl Saved {
    /// The outputs that prove which object is ours. The rest can be read again.
    pub fn abridged(&self) -> Value {
        let mut record = self.outputs.get(RECORD).clone();
        if let Some(unfinished) = record.get_mut("unfinished") {
            for member in ["applied", "lastGood", "inDoubt"] {
                unfinished.set(member, Value::Null);
            }
        }
        Value::object([("uniqueId", self.outputs.get("uniqueId").clone()), (RECORD, record)])
    }
}

impl Record {
    /// State that pulumi-gcp wrote has none.
    fn read(stored: &Value) -> Result<Self, Error> {
        match stored.get("version").as_integer() {
            _ if stored.is_null() => Ok(Self::default()),
            Some(version) if version > RECORD_VERSION => Err(Error::NewerState(version)),
            _ => serde_json::from_value(stored.to_json().unwrap_or_default()).map_err(Error::DamagedState),
        }
    }
}

/// Saved inputs, normalized, as far as a program is known to have set them.
pub(super) fn programs_own(table: &[Property], inputs: &Value, place: &Place) -> Value {
    let mut own = normalize(table, &as_written(inputs), place);
    // pulumi-gcp's refresh copies live lists into them.
    if inputs.get("__defaults").is_set() {
        forget_googles_entries(table, &mut own, place);
    }
    own
}

/// Inputs without those that pulumi-gcp filled in by itself, which it lists under `__defaults`.
fn as_written(inputs: &Value) -> Value {
    match inputs {
        Value::List(items) => items.iter().map(as_written).collect(),
        Value::Object(members) => {
            let defaulted = |key: &str| inputs.get("__defaults").items().iter().any(|listed| listed.is(key));
            Value::object(
                members.iter().filter(|(key, _)| !defaulted(key)).map(|(key, value)| (key, as_written(value))),
            )
        }
        other => other.clone(),
    }
}

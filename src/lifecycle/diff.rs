//! Diff: what the program asks for against what state last saw. Its answer needs no request, unless a change has been
//! withheld or state is too old to know a property. A resource may read its object when Diff finds a replacement, and
//! may then refuse that.

use super::identity::placing;
use super::naming::looks_generated;
use super::protection::{is_protected, is_turned_off};
use super::replacement::{Move, Predecessor};
use super::state::{AUTONAMED, ONCE_AUTONAMED, State, open_inputs};
use super::steering::look_for_end_of_steering;
use super::unseen::look_at_unseen;
use super::{Context, Error, Existing, Failure, ReplacementOrder, Resource, Run};
use crate::google::Address;
use crate::property::{Change, ChangeKind, Merged, Sides};
use crate::runtime::Level;
use crate::value::{Path, Pattern, Secrets, Value};

pub struct Difference {
    pub changes: Vec<Change>,
    /// An earlier run failed, so an update is due even if no property differs.
    pub unfinished: bool,
    /// The replacement cannot exist beside the old object.
    pub delete_first: bool,
    pub notice: Option<Notice>,
}

/// What the user should know of a difference. It is a warning only if it needs attention.
pub struct Notice {
    pub level: Level,
    pub text: String,
}

impl Notice {
    pub fn info(text: String) -> Self {
        Self { level: Level::Info, text }
    }

    pub fn warning(text: String) -> Self {
        Self { level: Level::Warning, text }
    }
}

/// The normalized trees that Diff compares, as in [`Sides`].
pub struct Views {
    pub wanted: Value,
    pub applied: Value,
    pub seen: Value,
    /// We have neither created nor updated the object.
    pub is_imported: bool,
}

pub struct Replacement<'a> {
    /// Where the old object is.
    pub address: &'a Address,
    /// The old object, as state holds it.
    pub outputs: &'a Value,
    /// The old object and the new one, normalized, and spelled alike wherever they mean the same.
    pub before: &'a Value,
    pub after: &'a Value,
    /// The program's inputs for the old object and for the new one, normalized.
    pub applied: &'a Value,
    pub wanted: &'a Value,
    /// What the resource keeps in state for itself.
    pub memo: &'a serde_json::Value,
    /// The changes that force it. None leads into a secret.
    pub causes: Vec<&'a Path>,
    /// The program fixes a name that gives the new object the old one's id.
    pub keeps_id: bool,
}

impl Replacement<'_> {
    /// The top-level properties that hold the causes.
    pub fn properties(&self) -> Vec<&str> {
        let mut properties: Vec<_> = self.causes.iter().map(|path| path.root()).collect();
        properties.dedup();
        properties
    }
}

pub async fn diff(
    context: &Context,
    resource: &'static dyn Resource,
    existing: Existing,
    news: Value,
    ignored: &[Pattern],
) -> Result<Difference, Failure> {
    let definition = resource.definition();
    let id = existing.id.clone();
    let failure = |cause| definition.failure("plan a change to", &id, cause);
    let mut state = State::open(context, definition, existing).map_err(failure)?;
    let name_is_fixed = fixes_name(context, resource, &news, ignored);
    let (wanted, secrets) = open_inputs(context, definition, news, &state.place);
    state.note_steering(definition, &wanted);
    let left_to_google = state.allow_for_import(definition, &wanted);
    let mut run = Run::new(context, resource, state, wanted);
    if run.state.record.has_withheld_change {
        look_for_end_of_steering(&mut run).await;
    }
    look_at_unseen(&mut run, ignored).await.map_err(failure)?;
    let (Merged { desired, mut changes }, seen) = differences(&run, ignored);
    let reminder = if changes.is_empty() { resource.preview().remind(&mut run).await } else { None };
    let Run { state, wanted, .. } = run;

    // Without an update the outputs would keep, in the open, a value that has become secret.
    let hidden = state.secrets.widened();
    let is_held = |path: &Path| state.outputs.has_like(path.segments()) || seen.has_like(path.segments());
    let exposed = secrets.paths().filter(|path| hidden.around(path).is_none() && is_held(path));
    changes.extend(exposed.map(Path::outside_lists).map(|path| Change {
        path,
        kind: ChangeKind::Update,
        replaces: false,
    }));
    let mut changes = outside_secrets(changes, &secrets.paths().chain(state.secrets.paths()).cloned().collect());
    // Without outputs nothing is known of the object, so an update has to read it first.
    for change in &mut changes {
        change.replaces &= !state.lacks_outputs;
    }

    let unfinished = state.record.unfinished.is_some() || state.lacks_outputs;
    let notice = reminder.or(kept_notice(&left_to_google));
    let mut difference = Difference { changes, unfinished, delete_first: false, notice };
    let causes: Vec<_> =
        difference.changes.iter().filter(|change| change.replaces).map(|change| &change.path).collect();
    let mut forced_by = Vec::new();
    let is_protected = is_protected(definition, &state, &context.defaults);
    if !causes.is_empty() {
        refuse_silent_move(resource, &state, &wanted, &context.defaults).map_err(failure)?;
        let keeps_id =
            name_is_fixed && definition.address(&wanted, &state.outputs).is_ok_and(|address| address == state.address);
        // A value that is not known yet may turn out to be the old one.
        let is_certain = causes.iter().any(|path| !wanted.find(path).has_unknown());
        if is_certain && is_protected && !context.is_refreshing() {
            return Err(failure(Error::WouldReplaceProtected(listed(&causes))));
        }
        let replacement = Replacement {
            address: &state.address,
            outputs: &state.outputs,
            before: &seen,
            after: &desired,
            applied: &state.applied,
            wanted: &wanted,
            memo: state.memo(),
            causes,
            keeps_id,
        };
        difference.notice = resource.preview().announce_replacement(context, &replacement).await.map_err(failure)?;
        forced_by = replacement.properties().into_iter().map(str::to_owned).collect();
        difference.delete_first = deletes_first(definition.options.replacement_order, keeps_id, &difference.changes);
    }
    context.note_predecessor((!difference.changes.is_empty()).then(|| Predecessor {
        address: state.address.clone(),
        outputs: scalars(&state.outputs),
        applied: if state.record.has_withheld_change { Value::Null } else { scalars(&state.applied) },
        ignored: ignored.to_vec(),
        causes: forced_by,
        goes_first: difference.delete_first,
        is_protected,
    }));
    context.note_unprotected(is_turned_off(&wanted).then_some(&state.address));
    Ok(difference)
}

/// Also returns what the program was compared with.
pub(super) fn differences(run: &Run, ignored: &[Pattern]) -> (Merged, Value) {
    let definition = run.definition();
    let state = &run.state;
    let mut views = run.views(&run.wanted, &state.applied, state.seen(definition));
    run.resource.mapping().overlay_delegated(&mut views.seen);
    run.resource.mapping().align(&mut views, &state.place, &run.context.defaults);
    let Views { wanted, applied, seen, .. } = &views;
    let merged = state.comparison(ignored).merge(&definition.table, Sides { wanted, applied, seen, live: seen });
    (merged, views.seen)
}

fn deletes_first(order: ReplacementOrder, keeps_id: bool, changes: &[Change]) -> bool {
    match order {
        ReplacementOrder::Usual => keeps_id,
        ReplacementOrder::CreateFirst => false,
        ReplacementOrder::OnePer(keys) => keeps_id || !changes.iter().any(|change| keys.contains(&change.path.root())),
    }
}

/// Whether a replacement would get the name that `news` hold.
fn fixes_name(context: &Context, resource: &dyn Resource, news: &Value, ignored: &[Pattern]) -> bool {
    let name = news.get("name");
    let is_ignored = ignored.iter().any(|pattern| pattern.covers(&"name".into()));
    // In older state, a generated name that was ignored has lost its mark.
    let has_the_form = |name| looks_generated(name, &context.logical_name, resource.definition().options.longest_name);
    let was_generated = news.get(ONCE_AUTONAMED).is_true() || name.as_str().is_some_and(has_the_form);
    !name.is_null() && news.get(AUTONAMED).is_null() && !(is_ignored && was_generated)
}

/// A replacement is checked afresh, so it takes from the provider whatever the program leaves open.
fn refuse_silent_move(resource: &dyn Resource, state: &State, wanted: &Value, defaults: &Value) -> Result<(), Error> {
    let mut open = placing(resource, wanted).filter(|key| wanted.get(key).is_null());
    let moved = open.find_map(|key| Move::between(key, &state.outputs, defaults.get(key)));
    moved.map_or(Ok(()), |moved| Err(Error::WouldMove(moved)))
}

fn listed(paths: &[impl ToString]) -> String {
    paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn kept_notice(paths: &[Path]) -> Option<Notice> {
    (!paths.is_empty()).then(|| {
        Notice::info(format!("keeps what the import found for {}, which Google may have chosen", listed(paths)))
    })
}

fn scalars(outputs: &Value) -> Value {
    let is_scalar = |value: &Value| !matches!(value, Value::List(_) | Value::Object(_));
    let members = outputs.members().iter().filter(|(_, value)| is_scalar(value));
    Value::object(members.map(|(name, value)| (name, value.clone())))
}

/// One change for each path, and no path that leads into a secret: the keys of a secret map are secret too.
pub fn outside_secrets(changes: Vec<Change>, secrets: &Secrets) -> Vec<Change> {
    let mut shown: Vec<Change> = Vec::new();
    for mut change in changes {
        if let Some(secret) = secrets.around(&change.path).filter(|secret| **secret != change.path) {
            change = Change { path: secret.clone(), kind: ChangeKind::Update, ..change };
        }
        match shown.iter_mut().find(|earlier| earlier.path == change.path) {
            Some(earlier) => earlier.replaces |= change.replaces,
            None => shown.push(change),
        }
    }
    shown
}

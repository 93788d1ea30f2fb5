//! Diff: what the program asks for against what state last saw, offline.

use super::identity::placing;
use super::state::{AUTONAMED, State, open_inputs};
use super::{Context, Error, Existing, Failure, Resource};
use crate::google::last_segment;
use crate::property::{Change, ChangeKind, Merged, Sides};
use crate::value::{Path, Pattern, Secrets, Value};

pub struct Difference {
    pub changes: Vec<Change>,
    /// An earlier run failed, so an update is due even if no property differs.
    pub unfinished: bool,
    /// The replacement cannot exist beside the old object.
    pub delete_first: bool,
    /// A warning that goes with a replacement.
    pub notice: Option<String>,
}

/// The clean trees that Diff compares, as in [`Sides`].
pub struct Views {
    pub wanted: Value,
    pub applied: Value,
    pub seen: Value,
}

pub struct Replacement<'a> {
    /// The old object, as state holds it.
    pub outputs: &'a Value,
    /// The old object and the new one, clean, and spelled alike wherever they mean the same.
    pub before: &'a Value,
    pub after: &'a Value,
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

pub fn diff(
    context: &Context,
    resource: &dyn Resource,
    existing: Existing,
    news: Value,
    ignored: &[Pattern],
) -> Result<Difference, Failure> {
    let definition = resource.definition();
    let id = existing.id.clone();
    let failure = |cause| definition.failure("plan a change to", &id, cause);
    let mut state = State::open(context, definition, existing).map_err(failure)?;
    let name_is_fixed = !news.get("name").is_null() && news.get(AUTONAMED).is_null();
    let (wanted, secrets) = open_inputs(context, definition, news, &state.place);
    state.note_steering(resource, &wanted);

    let mut views = Views { wanted: wanted.clone(), applied: state.applied.clone(), seen: state.seen(definition) };
    resource.align(&mut views, &state.place, &context.defaults);
    let Views { applied, seen, .. } = &views;
    let sides = Sides { wanted: &views.wanted, applied, seen, live: seen };
    let Merged { desired, mut changes } =
        state.compare(ignored, |comparison| comparison.merge(&definition.table, sides));

    // Without an update the outputs would keep, in the open, a value that has become secret.
    let hidden = state.secrets.widened();
    let is_held = |path: &Path| state.outputs.has_like(path.steps()) || seen.has_like(path.steps());
    let exposed = secrets.paths().filter(|path| hidden.around(path).is_none() && is_held(path));
    changes.extend(exposed.map(Path::outside_lists).map(|path| Change {
        path,
        kind: ChangeKind::Update,
        replaces: false,
    }));
    let changes = outside_secrets(changes, &secrets.paths().chain(state.secrets.paths()).cloned().collect());

    let mut difference =
        Difference { changes, unfinished: state.record.unfinished.is_some(), delete_first: false, notice: None };
    let causes: Vec<_> =
        difference.changes.iter().filter(|change| change.replaces).map(|change| &change.path).collect();
    if !causes.is_empty() {
        refuse_silent_move(resource, &state, &wanted, &context.defaults).map_err(failure)?;
        let keeps_id =
            name_is_fixed && definition.address(&wanted, &state.outputs).is_ok_and(|address| address == state.address);
        let replacement = Replacement { outputs: &state.outputs, before: seen, after: &desired, causes, keeps_id };
        difference.notice = resource.replacement_notice(&replacement);
        let changed: Vec<_> = difference.changes.iter().map(|change| change.path.root()).collect();
        difference.delete_first =
            (keeps_id && !resource.outlasts_its_replacement()) || resource.blocks_successor(&changed);
    }
    Ok(difference)
}

/// A replacement is checked afresh, so it takes from the provider whatever the program leaves open.
fn refuse_silent_move(resource: &dyn Resource, state: &State, wanted: &Value, defaults: &Value) -> Result<(), Error> {
    for key in placing(resource, wanted).filter(|key| wanted.get(key).is_null()) {
        let Some(current) = state.outputs.get(key).as_str().filter(|current| !current.is_empty()) else { continue };
        if let Some(configured) = defaults.get(key).as_str().map(last_segment).filter(|other| *other != current) {
            return Err(Error::WouldMove { key, current: current.into(), configured: configured.into() });
        }
    }
    Ok(())
}

/// One change for each path, and no path that leads into a secret: the keys of a secret map are secret too.
fn outside_secrets(changes: Vec<Change>, secrets: &Secrets) -> Vec<Change> {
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

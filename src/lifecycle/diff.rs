//! Diff: what the program asks for against what state last saw, offline.

use super::state::{AUTONAMED, State, open_inputs};
use super::{Context, Definition, Error, Existing, Failure, Resource};
use crate::google::last_segment;
use crate::property::{Change, ChangeKind};
use crate::value::{Path, Pattern, Secrets, Value};

pub struct Difference {
    pub changes: Vec<Change>,
    /// An earlier run failed, so an update is due even if no property differs.
    pub unfinished: bool,
    /// The replacement would have the old object's id.
    pub delete_first: bool,
    /// A warning that goes with a replacement.
    pub notice: Option<String>,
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
    let state = State::open(context, definition, existing).map_err(failure)?;
    let name_is_fixed = !news.get("name").is_null() && news.get(AUTONAMED).is_null();
    let (wanted, secrets) = open_inputs(context, definition, news, &state.place);

    let mut changes = state.merge_offline(definition, &wanted, ignored).changes;
    let replaces = changes.iter().any(|change| change.replaces);
    if replaces {
        refuse_silent_move(definition, &state, &wanted, &context.defaults).map_err(failure)?;
    }
    let keeps_id = definition.address(&wanted, &state.outputs).is_ok_and(|address| address == state.address);

    let delete_first = replaces && name_is_fixed && keeps_id;
    let mut causes: Vec<_> = changes.iter().filter(|change| change.replaces).map(|change| change.path.root()).collect();
    causes.dedup();
    let notice = replaces.then(|| resource.replacement_notice(&state.outputs, &causes, delete_first)).flatten();

    // Without an update the outputs would keep, in the open, a value that has become secret.
    let hidden = state.secrets.widened();
    let exposed = secrets.paths().filter(|path| hidden.around(path).is_none() && state.outputs.has_like(path.steps()));
    changes.extend(exposed.map(Path::outside_lists).map(|path| Change {
        path,
        kind: ChangeKind::Update,
        replaces: false,
    }));

    Ok(Difference {
        changes: outside_secrets(changes, &secrets.paths().chain(state.secrets.paths()).cloned().collect()),
        unfinished: state.record.unfinished.is_some(),
        delete_first,
        notice,
    })
}

/// A replacement is checked afresh, so it takes from the provider whatever the program leaves open.
fn refuse_silent_move(definition: &Definition, state: &State, wanted: &Value, defaults: &Value) -> Result<(), Error> {
    for key in definition.placing().filter(|key| wanted.get(key).is_null()) {
        let current = state.outputs.get(key).as_str().unwrap_or_default();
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

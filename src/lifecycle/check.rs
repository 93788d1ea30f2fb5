//! Check: offline, and every problem at once.

use super::identity::{placing, setting_for};
use super::replacement::Move;
use super::state::{AUTONAMED, ONCE_AUTONAMED, reveal};
use super::{Context, Naming, Resource, protection};
use crate::property::{self, Finding, Findings, with_defaults};
use crate::value::{Secrets, Value};

pub struct Checked {
    pub inputs: Value,
    pub errors: Vec<Finding>,
}

impl Checked {
    /// Gives the warnings, and marks the `secrets` among the `inputs` again.
    pub fn of(context: &Context, inputs: Value, secrets: &Secrets, findings: Findings) -> Self {
        for warning in &findings.warnings {
            context.reporter().warn(&warning.to_string());
        }
        let hiding_keys = |error: Finding| match secrets.around(&error.path) {
            Some(secret) if *secret != error.path => {
                Finding { path: secret.clone(), message: format!("is secret, and a part of it {}", error.message) }
            }
            _ => error,
        };
        Self { inputs: secrets.mark(inputs), errors: findings.errors.into_iter().map(hiding_keys).collect() }
    }
}

/// `olds` are empty for a new resource, and for the replacement of an old one.
pub fn check(context: &Context, resource: &dyn Resource, olds: Value, news: Value, naming: &Naming) -> Checked {
    let definition = resource.definition();
    context.note_refresh(false);
    let (olds, _) = Secrets::split(olds);
    let (mut news, secrets) = reveal(context, definition, news);
    let exists = !olds.members().is_empty();
    // Under `ignoreChanges` the engine copies the old name into the program's inputs.
    let repeats_name = news.get("name").is_set() && news.get("name") == olds.get("name");
    if repeats_name && news.get("namePrefix").is_set() {
        news.set("name", Value::Null);
    }

    let mut findings = Findings::default();
    let mut inputs = property::check(&definition.table, &news, &mut findings);
    for error in findings.errors.iter_mut().filter(|error| (definition.options.is_unsupported)(&error.path)) {
        error.message = "is a property of pulumi-gcp's that mig does not offer. Remove it, or leave this resource \
                         with pulumi-gcp"
            .into();
    }
    resource.complete(&mut inputs);

    if inputs.get("name").is_null() {
        if !naming.repeats(olds.get("name")) {
            inputs.set(AUTONAMED, true);
        }
        let prefix = inputs.get("namePrefix");
        let name = if exists {
            Ok(olds.get("name").clone())
        } else if !prefix.is_null() {
            Ok(naming.prefixed(prefix))
        } else {
            naming.name(&context.logical_name, definition.options.longest_name).map(Value::from)
        };
        match name {
            Ok(name) => inputs.set("name", name),
            Err(problem) => findings.refuse("name", problem),
        }
    } else if repeats_name && olds.get(AUTONAMED).or(olds.get(ONCE_AUTONAMED)).is_true() {
        inputs.set(ONCE_AUTONAMED, true);
    }
    // An existing object stays where its id says, whatever the provider's configuration has become.
    if !exists {
        place_new_object(context, resource, &mut inputs, &mut findings);
        protection::refuse_replacement_by_option(context, &mut findings);
    }
    for path in secrets.paths().filter(|path| !exists && definition.is_identity(path.root())) {
        findings.warn(
            path.clone(),
            "is a secret, but it is part of the resource's id, which Pulumi shows and stores openly",
        );
    }

    let settings = with_defaults(&definition.table, &without_refused(inputs.clone(), &findings.errors), exists);
    resource.validate(&settings, if exists { &Value::Unknown } else { &Value::Null }, &mut findings);

    Checked::of(context, inputs, &secrets, findings)
}

/// Takes from the provider what the program leaves open, unless that would move the object that it replaces.
fn place_new_object(context: &Context, resource: &dyn Resource, inputs: &mut Value, findings: &mut Findings) {
    let open = placing(resource, inputs).filter(|key| inputs.get(key).is_null());
    let defaulted: Vec<_> = open.map(|key| (key, context.defaults.get(key).clone())).collect();
    let predecessor = context.predecessor();
    for (key, configured) in &defaulted {
        if configured.is_null() {
            let setting = setting_for(key);
            findings.refuse(*key, format!("is required: set it here, or run: pulumi config set mig:{setting} VALUE"));
        } else if let Some(moved) = predecessor.as_ref().and_then(|old| Move::between(key, &old.outputs, configured)) {
            findings
                .refuse(*key, format!("must be set to the one that you want, or the replacement would get {moved}"));
        }
        inputs.set(key, configured.clone());
    }
    context.note_defaulted(defaulted);
}

/// Rules pass over an unknown, so one mistake is not reported again as the mistakes that follow from it.
fn without_refused(mut inputs: Value, errors: &[Finding]) -> Value {
    for error in errors {
        if let Some(place) = inputs.find_mut(&error.path) {
            *place = Value::Unknown;
        }
    }
    inputs
}

//! A release that has failed stays refused when the program also replaces its group.

use std::collections::HashMap;
use std::sync::Mutex;

use super::record::Record;
use super::switches::{Switches, VARIABLE};
use crate::lifecycle::{Context, Error, Replacement};
use crate::release::digest;
use crate::resources::compute::template::replaced;
use crate::runtime::lock;
use crate::value::Value;

/// Why the successor is refused, by URN. Only Diff has the old group's state.
#[derive(Default)]
struct Refusals(Mutex<HashMap<String, String>>);

/// Stands for the template and the all-instances config in a group's inputs. `None` if either is unknown.
pub fn key_of(inputs: &Value) -> Option<String> {
    let template = replaced::key(inputs.get("versions").item(0).get("instanceTemplate").as_str()?);
    Some(digest(&format!("{template}{}", inputs.get("allInstancesConfig").to_json()?)))
}

pub fn note_replacement(context: &Context, replacement: &Replacement) {
    let record: Record = serde_json::from_value(replacement.memo.clone()).unwrap_or_default();
    let id = &record.status.release;
    let is_same = record.tried_inputs.is_some() && record.tried_inputs == key_of(replacement.wanted);
    let refusals = context.memory.of::<Refusals>();
    lock(&refusals.0).remove(&context.urn);
    if is_same && record.has_failed(id) && !replacement.wanted.get("rollout").is_null() {
        lock(&refusals.0).insert(context.urn.clone(), record.describe_failure(id));
    }
}

/// For each step of a replacement that could harm the fleet. `group` is the name of the group that the step is about.
pub fn refuse_failed_release(context: &Context, group: &str) -> Result<(), Error> {
    let Some(failure) = lock(&context.memory.of::<Refusals>().0).get(&context.urn).cloned() else { return Ok(()) };
    let switches = Switches::for_names(context, &[group])?;
    if switches.retry || switches.rollback {
        return Ok(());
    }
    Err(Error::Halted(format!(
        "{failure}, and the new group would give it to every VM. Fix it or revert it, or go ahead with {VARIABLE}=retry"
    )))
}

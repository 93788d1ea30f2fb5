//! The templates that this run replaces. In a preview a group cannot read its new template, which does not exist yet,
//! and learns from here what that will be made from.

use std::collections::HashMap;
use std::sync::Mutex;

use super::notice::OF_THE_TEMPLATE;
use crate::google::last_segment;
use crate::lifecycle::{Context, Replacement};
use crate::release::digest;
use crate::runtime::lock;
use crate::value::Value;

/// Digests of the inputs of a template and of its successor. `None` if some are unknown.
#[derive(Clone, Default)]
pub struct Inputs {
    pub own: Option<String>,
    pub successors: Option<String>,
}

#[derive(Default)]
struct Replaced(Mutex<HashMap<String, Inputs>>);

/// Stands for a template, also in state, where its link might give a secret away.
pub fn key(link: &str) -> String {
    digest(last_segment(link))
}

pub(super) fn note(context: &Context, replacement: &Replacement) {
    let inputs = Inputs { own: digest_of(replacement.applied), successors: digest_of(replacement.wanted) };
    lock(&context.memory.of::<Replaced>().0).insert(key(&replacement.address.name), inputs);
}

/// `None` if the template with this key is not being replaced.
pub fn find(context: &Context, key: &str) -> Option<Inputs> {
    lock(&context.memory.of::<Replaced>().0).get(key).cloned()
}

fn digest_of(inputs: &Value) -> Option<String> {
    let reaches_vms = |name: &str| !OF_THE_TEMPLATE.contains(&name) && name != "deletionPolicy";
    let members = inputs.members().iter().filter(|(name, _)| reaches_vms(name));
    Some(digest(&Value::object(members.map(|(name, value)| (name, value.clone()))).to_json()?.to_string()))
}

//! GKE takes one kind of change at a time. A table of steps says which request changes which inputs, and what that
//! disturbs. Both the calls of an update and its preview come from it.

use serde_json::{Value as Json, json};

use crate::google::{Address, Request};
use crate::lifecycle::Call;
use crate::property::{Place, Property, locate};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    None,
    /// Adds or deletes nodes.
    Resizes,
    /// By a surge upgrade, whatever the pool's strategy.
    RecreatesNodes,
    /// Recreates them by the pool's strategy.
    UpgradesNodes,
    InterruptsControlPlane,
}

type Members = &'static [(&'static str, &'static str)];

pub struct Step {
    /// Each input that it changes, and where the request holds the new value. Both are dotted paths.
    members: Members,
    /// A method of its own. Without one it is a PUT.
    verb: Option<&'static str>,
    pub effect: Effect,
    finish: fn(&mut Json, &Forms),
}

/// An object as the API spells it.
pub struct Forms<'a> {
    /// As Google returned it, with the fields that no row declares.
    pub reply: &'a Json,
    /// As the rows encode it, before and after the update.
    pub live: &'a Json,
    pub desired: &'a Json,
}

/// A step that an update needs.
pub struct Due {
    pub step: &'static Step,
    /// Those of its inputs that change.
    pub inputs: Vec<&'static str>,
}

impl Step {
    pub const fn put(members: Members) -> Self {
        Self { members, verb: None, effect: Effect::None, finish: |_, _| {} }
    }

    pub const fn post(verb: &'static str, members: Members) -> Self {
        Self { verb: Some(verb), ..Self::put(members) }
    }

    pub const fn with(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    /// For a request that needs more than the changed values.
    pub const fn finished_by(self, finish: fn(&mut Json, &Forms)) -> Self {
        Self { finish, ..self }
    }
}

/// The steps from one normalized tree to another, in their table's order. An unknown counts as a change.
pub fn due(steps: &'static [Step], table: &[Property], before: &Value, after: &Value) -> Vec<Due> {
    let place = Place::anywhere();
    let changes = |input: &&str| {
        locate(table, input).is_some_and(|(row, _)| !row.alike(after.at(input), before.at(input), &place))
    };
    let changed = |step: &Step| step.members.iter().map(|(input, _)| *input).filter(changes).collect();
    steps.iter().map(|step| Due { step, inputs: changed(step) }).filter(|due| !due.inputs.is_empty()).collect()
}

impl Due {
    pub fn call(&self, target: &Address, table: &[Property], forms: &Forms) -> Call {
        let (mut body, mut fields) = (json!({}), Vec::new());
        for (input, member) in self.step.members.iter().filter(|(input, _)| self.inputs.contains(input)) {
            let Some((_, keys)) = locate(table, input) else { continue };
            let [reply, live, desired] =
                [forms.reply, forms.live, forms.desired].map(|form| keys.iter().fold(form, |json, key| &json[key]));
            *member.split('.').fold(&mut body, |json, key| &mut json[key]) = laid_over(reply, live, desired);
            fields.extend(keys.first().map(|&field| field.to_owned()));
        }
        (self.step.finish)(&mut body, forms);
        let request = match self.step.verb {
            Some(verb) => Request::custom(target, verb, body),
            None => Request::put(target, body),
        };
        Call { request, fields }
    }
}

/// GKE replaces a block whole, so what does not change is sent as the `reply` has it. An empty block or list clears one.
pub fn laid_over(reply: &Json, live: &Json, desired: &Json) -> Json {
    match (live, desired) {
        (Json::Array(_), Json::Null) => json!([]),
        (Json::Object(_), Json::Null) | (Json::Object(_) | Json::Null, Json::Object(_)) => {
            let mut block = reply.as_object().cloned().unwrap_or_default();
            block.retain(|key, _| live[key].is_null() || !desired[key].is_null());
            for (key, value) in desired.as_object().into_iter().flatten().filter(|(key, value)| live[key] != **value) {
                block.insert(key.clone(), laid_over(&reply[key], &live[key], value));
            }
            block.into()
        }
        _ => desired.clone(),
    }
}

/// The inputs that an update may change, and that none of the `steps` would send. It panics if a step names no input.
#[cfg(test)]
pub fn uncovered(steps: &[Step], table: &[Property]) -> Vec<String> {
    fn updatable(table: &[Property], prefix: &str, covered: &[&str]) -> Vec<String> {
        let rows = table.iter().filter(|row| row.is_updatable()).map(|row| (row, format!("{prefix}{}", row.name)));
        let open = rows.filter(|(_, path)| !covered.contains(&path.as_str()));
        open.flat_map(|(row, path)| match row.kind.members() {
            [] => vec![path],
            members => updatable(members, &format!("{path}."), covered),
        })
        .collect()
    }
    let covered: Vec<_> = steps.iter().flat_map(|step| step.members).map(|(input, _)| *input).collect();
    for input in &covered {
        assert!(locate(table, input).is_some(), "{input} is no input");
    }
    updatable(table, "", &covered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_the_fields_that_no_row_declares_and_gains_no_default() {
        let reply = json!({ "old": 1, "changed": 1, "undeclared": 1, "inner": { "undeclared": 1 } });
        let live = json!({ "old": 1, "changed": 1, "default": false, "inner": { "on": false } });
        let desired = json!({ "changed": 2, "default": false, "inner": { "on": true } });
        let expected = json!({ "changed": 2, "undeclared": 1, "inner": { "undeclared": 1, "on": true } });
        assert_eq!(laid_over(&reply, &live, &desired), expected);
    }

    #[test]
    fn what_is_removed_is_sent_empty() {
        for (live, empty) in [(json!({ "on": true }), json!({})), (json!(["a"]), json!([]))] {
            assert_eq!(laid_over(&live, &live, &Json::Null), empty);
        }
    }
}

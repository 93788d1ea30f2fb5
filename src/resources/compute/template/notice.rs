//! What a preview says of a template that is replaced.

use serde_json::Value as Json;

use super::startup_script;
use crate::fleet::{Action, TemplateChange};
use crate::lifecycle::{Notice, Replacement};
use crate::value::Value;

const MOST_CAUSES: usize = 5;

/// These describe the template, and not its VMs.
pub const OF_THE_TEMPLATE: [&str; 5] = ["description", "name", "namePrefix", "project", "region"];

const FIXED_NAME: &str = "This cannot work while a group uses the template: the new one needs the name, and Google \
    deletes the old one only after the group has moved to the new. Set namePrefix in place of name";

pub fn replacement_notice(replacement: &Replacement) -> Notice {
    let Replacement { before, after, causes, keeps_id, .. } = replacement;
    let mut named: Vec<_> = causes.iter().take(MOST_CAUSES).map(ToString::to_string).collect();
    if causes.len() > MOST_CAUSES {
        named.push(format!("{} more", causes.len() - MOST_CAUSES));
    }

    let mut properties = replacement.properties();
    properties.retain(|name| !OF_THE_TEMPLATE.contains(name));
    let change = TemplateChange::between(&vm_settings(before, &properties), &vm_settings(after, &properties));
    let is_certain = !properties.iter().any(|name| after.get(name).has_unknown());
    let need = match (change.needs, is_certain) {
        (Action::None, _) => "nothing in it changes for a VM".into(),
        (Action::Refresh, true) if change.changes_startup_script => {
            "the least action that makes a VM run the new startup script is RESTART".into()
        }
        (Action::Refresh, false) if change.changes_startup_script || after.get("metadata").is_unknown() => {
            "the least action that makes a VM run a new startup script is RESTART".into()
        }
        (action, true) => format!("the least action that brings it to a VM is {}", action.name()),
        (action, false) => format!("the least action that brings it to a VM may be {}", action.name()),
    };

    let mut lines = vec![format!("replaces the template ({} changed): {need}", named.join(", "))];
    if change.changes_network && is_certain {
        lines.push("Google does not move an existing group to another network or subnetwork; another baseInstanceName gets a new one".into());
    }
    if *keeps_id {
        lines.push(FIXED_NAME.into());
    }
    // Every release replaces a template, so only an obstacle needs attention.
    if lines.len() == 1 { Notice::info(lines.concat()) } else { Notice::warning(lines.join("\n")) }
}

/// Those `properties`, under the names that the API has for the ones that need less than a new VM.
fn vm_settings(template: &Value, properties: &[&str]) -> Json {
    let mut settings = Value::object(properties.iter().map(|name| (*name, template.get(name).clone())));
    startup_script::move_into_metadata(&mut settings);
    comparable(&settings)
}

/// A zero, which means "not set", is left out. An unknown becomes a value that no old template has.
fn comparable(value: &Value) -> Json {
    match value {
        Value::List(items) => items.iter().map(comparable).collect(),
        Value::Object(members) => {
            let set = members.iter().filter(|(_, member)| member.as_integer() != Some(0));
            set.map(|(key, member)| (key, comparable(member))).collect()
        }
        _ => value.to_json().unwrap_or_else(|| Json::Array(vec![Json::Null])),
    }
}

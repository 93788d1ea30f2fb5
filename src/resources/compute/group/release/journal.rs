//! Keeps a release's journal out of what Pulumi sees, and keeps other changes from spoiling it.

use serde_json::{Map as JsonMap, Value as Json};

use super::properties_of;
use crate::google::compute::list_everywhere;
use crate::google::{self, Address, Api, Condition};
use crate::lifecycle::{Error, Run};
use crate::release::{Description, Journal, Membership, Surge};
use crate::resources::compute::group::creation_mark;
use crate::value::{Path, Value};

/// `group` is as the API returns it.
pub fn of(group: &Json) -> Option<Journal> {
    Description::parse(group["description"].as_str()?).journal.map(Journal::with_abort_applied)
}

/// Outputs show neither our lines in the description nor the VMs of a surge, so no update takes them for drift.
pub fn hide(decoded: &mut Value) {
    let Some(Description { text, journal, .. }) = decoded.get("description").as_str().map(Description::parse) else {
        return;
    };
    decoded.set("description", Value::from(Membership::split(creation_mark::split(&text).0).0).unless_empty());
    if let Some((journal, size)) = journal.zip(crate::fleet::count(decoded.get("targetSize"))) {
        decoded.set("targetSize", (size - journal.extra_vms(size)) as i64);
    }
}

/// Makes a patch of the description or the size one that keeps the live `group`'s fleet, journal and surge.
pub fn carry_over(patch: &mut JsonMap<String, Json>, group: &Json) {
    let live = Description::parse(group["description"].as_str().unwrap_or_default());
    if let Some((text, membership)) = patch.get_mut("description").zip(Membership::find(&live.text)) {
        *text = Membership::join(text.as_str().unwrap_or_default(), Some(&membership)).into();
    }
    let Some(mut journal) = live.journal else { return };
    let new_size = patch.get("targetSize").and_then(Json::as_u64).filter(|_| journal.surge.is_some());
    if let Some(size) = new_size.map(|size| size as usize) {
        let added = journal.extra_vms(group["targetSize"].as_u64().unwrap_or_default() as usize);
        journal.surge = (added > 0).then_some(Surge { size, added });
        patch.insert("targetSize".into(), (size + added).into());
    }
    if new_size.is_some() || patch.contains_key("description") {
        let text = patch.get("description").map_or(live.text.as_str(), |text| text.as_str().unwrap_or_default());
        patch.insert("description".into(), Description::compose(text, Some(&journal)).into());
    }
}

/// The properties to which an open release has given a secret, where neither state nor the program accounts for them.
pub fn secret_paths(run: &Run, saved: &Value, outputs: &Value) -> Vec<Path> {
    let secret = properties_of(of(run.object()).map_or(0, |journal| journal.secret));
    let is_known = |name: &&str| saved.get(name) == outputs.get(name) || run.wanted.get(name) == outputs.get(name);
    secret.filter(|name| !is_known(name)).map(Path::from).collect()
}

/// Refuses to delete a template that an open release in its project would roll back to. While the release moves VMs by
/// name, the group does not refer to that template, so Google would not refuse.
pub async fn check_not_last_good(api: &Api, template: &Address) -> Result<(), Error> {
    let groups = match list_everywhere(api, &template.project, "instanceGroupManagers").await {
        Err(error) if error.is(Condition::Forbidden) => {
            api.task.reporter.warn(
                "it is not known whether an open release needs this template for a rollback, as that takes the \
                 permission compute.instanceGroupManagers.list",
            );
            return Ok(());
        }
        groups => groups?,
    };
    let is_template = |path: &String| {
        Address::parse(path, None).is_some_and(|other| other.scope == template.scope && other.name == template.name)
    };
    for group in &groups {
        if let Some(journal) = of(group).filter(|journal| journal.last_good.templates.iter().any(is_template)) {
            let group = google::last_segment(group["selfLink"].as_str().unwrap_or_default());
            return Err(Error::Halted(format!(
                "it is the last good template of group {group}, whose release {} is still open. It stays in state, and \
                 is deleted by the run that completes or reverts that release",
                journal.release
            )));
        }
    }
    Ok(())
}

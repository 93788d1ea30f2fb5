//! A new group has no stages, so replacing a group must not bring in a release that has failed or is still open.

use super::record::Record;
use super::switches::{Switches, VARIABLE};
use super::{is_staged, member};
use crate::fleet::Group;
use crate::google::last_segment;
use crate::lifecycle::{Context, Error, Replacement};
use crate::release::{Description, Phase, digest, release_of};
use crate::resources::compute::template::replaced;
use crate::value::Value;

fn template_of(inputs: &Value) -> Option<&str> {
    inputs.get("versions").item(0).get("instanceTemplate").as_str()
}

/// Stands for the template and the all-instances config in a group's inputs. `None` if either is unknown.
pub fn key_of(inputs: &Value) -> Option<String> {
    Some(digest(&format!("{}{}", replaced::key(template_of(inputs)?), inputs.get("allInstancesConfig").to_json()?)))
}

/// `live` is the old group, if it could be read.
pub fn check_replacement(context: &Context, replacement: &Replacement, live: Option<&Group>) -> Result<(), Error> {
    let Replacement { wanted, address, .. } = replacement;
    if !is_staged(wanted) {
        return Ok(());
    }
    if member::is_member(wanted) {
        member::note_replaced(context, address);
    }
    let record: Record = serde_json::from_value(replacement.memo.clone()).unwrap_or_default();
    let id = &record.status.release;
    let is_tried = record.tried_inputs.is_some() && record.tried_inputs == key_of(wanted);
    let problem = if is_tried && record.has_failed(id) {
        record.describe_failure(id)
    } else if is_tried && !matches!(record.status.phase, Phase::Complete | Phase::RolledBack) {
        format!("release {id} is unfinished")
    } else if let Some(id) = live.and_then(|group| open_release_of(group, wanted)) {
        format!("release {id} is unfinished")
    } else if live.is_some_and(|group| brings_pending_release(group, replacement)) {
        "its fleet has not completed the release that it has published".into()
    } else {
        return check_new_content(context, replacement);
    };
    let switches = Switches::for_group(context, address)?;
    if switches.retry || switches.rollback {
        return Ok(());
    }
    Err(Error::Halted(format!(
        "{problem}, and the group that replaces this one would give it to every VM. Complete, fix or revert the release \
         first, or go ahead with {VARIABLE}=retry"
    )))
}

/// A fleet neither stages nor bakes a new group, so that must not be the way in for a release.
fn check_new_content(context: &Context, replacement: &Replacement) -> Result<(), Error> {
    let Replacement { wanted, before, after, address, .. } = replacement;
    let templates = |inputs: &Value| -> Vec<Value> {
        inputs.get("versions").items().iter().map(|version| version.get("instanceTemplate").clone()).collect()
    };
    let is_same =
        templates(before) == templates(after) && before.get("allInstancesConfig") == after.get("allInstancesConfig");
    if !member::is_member(wanted) || is_same {
        return Ok(());
    }
    let switches = Switches::for_group(context, address)?;
    if switches.skip_bake || switches.retry || switches.rollback {
        return Ok(());
    }
    Err(Error::Halted(format!(
        "this change replaces the group and also changes its template or allInstancesConfig. The new group would get that \
         on every VM, past its fleet's waves and gates. Make the two changes in separate runs, or go ahead with \
         {VARIABLE}=skip-bake"
    )))
}

/// A member's own state does not know whether its release has failed, only that the group still lacks it.
fn brings_pending_release(group: &Group, replacement: &Replacement) -> bool {
    member::published(replacement.outputs).is_some_and(|publication| {
        let good = publication.earlier_outputs.get("versions").item(0).get("name").as_str().unwrap_or_default();
        let is_open = Description::parse(&group.description).journal.is_some();
        let is_pending = is_open || group.versions.iter().any(|version| version.name == good);
        let brings_it = key_of(&publication.inputs) == key_of(replacement.wanted)
            && key_of(&publication.inputs) != key_of(&publication.earlier_inputs);
        is_pending && brings_it
    })
}

/// For a run that was killed, of which state knows nothing: the open release, if it brings the template that is `wanted`.
fn open_release_of(group: &Group, wanted: &Value) -> Option<String> {
    let journal = Description::parse(&group.description).journal?;
    let name = last_segment(template_of(wanted)?).split('?').next()?;
    let is_good = journal.last_good.templates.iter().any(|good| last_segment(good) == name);
    let mut of_release = group.versions.iter().filter(|version| release_of(&version.name) == Some(&journal.release));
    (!is_good && of_release.any(|version| last_segment(&version.template) == name)).then(|| journal.release.clone())
}

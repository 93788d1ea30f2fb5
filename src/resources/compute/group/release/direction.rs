//! Whether a release goes back to earlier content, and which VMs have that already.

use std::collections::BTreeSet;

use super::bits_of;
use super::proposal::Proposal;
use super::reader::{Found, Reader};
use super::switches::{Switches, VARIABLE};
use crate::fleet::{Version, Vm, count};
use crate::lifecycle::{Context, Error};
use crate::release::{Change, Content, Journal, Phase, Release, SameContent, WayBack, digest, release_of};
use crate::resources::compute::group::lists::status_of;
use crate::resources::compute::template::replaced;
use crate::value::Value;

#[derive(Default)]
pub struct Direction {
    pub good: Content,
    pub desired: Content,
    /// `None` for a release that goes forward.
    pub way_back: Option<WayBack>,
    /// The program has the last good content again, after a release that failed or was given up. That is
    /// `WayBack::Restore` only if no VM is behind.
    pub restores: bool,
    /// A preview cannot tell whether it does.
    pub may_restore: bool,
    pub same_content: SameContent,
}

impl Direction {
    /// `templates` are the last good one and the desired one. `id` is the release's, if it is known.
    pub async fn find(
        reader: &Reader<'_>,
        proposal: &Proposal,
        id: Option<&str>,
        templates: [&Found; 2],
        vms: &[Vm],
        switches: Switches,
    ) -> Result<Self, Error> {
        let Proposal { change, record, .. } = proposal;
        let (good, desired) = contents(reader.run.context(), proposal, templates);
        let could_restore = follows_failure(proposal, id)
            && changes_template_alone(change)
            && !repeats_forced_release(reader, change, &good).await?;
        let restores = could_restore && desired.is_same_as(&good);
        let window = count(proposal.wanted.at("rollout.rollbackWindow")).filter(|_| !change.has_fired_trigger());
        let of_history = record.earlier.way_back(&good, &desired, window.unwrap_or_default());

        let mut same_content = SameContent::default();
        let is_going_back = restores || switches.rollback || of_history.is_some();
        if is_going_back && !change.has_fired_trigger() && good.config == desired.config {
            let wanted = if restores { &good.template } else { &desired.template };
            same_content = find_same_content(reader, change, vms, wanted.as_ref(), &good).await?;
            same_content.except_vms = lacking_settings(reader, change, vms, restores);
        }
        // A VM that is behind has never run the last good content, and so gets it only through the gates.
        let is_behind = |vm: &Vm| vm.pool().is_some() && !change.has_open_release(vm) && !same_content.includes(vm);
        let way_back = if restores && !vms.iter().any(is_behind) {
            Some(WayBack::Restore)
        } else if switches.rollback {
            Some(WayBack::Declared)
        } else {
            of_history
        };
        let may_restore = could_restore && desired.template.is_none() && desired.inputs.is_none();
        Ok(Self { good, desired, way_back, restores, may_restore, same_content })
    }

    /// A release that restores takes the open ones off the VMs, which needs the action that brought them.
    pub fn adjust(&self, release: &Release, proposal: &Proposal) -> Release {
        let undo = proposal.change.open.as_ref().filter(|_| self.restores).map(|open| open.undo).unwrap_or_default();
        Release {
            least_action: release.least_action.max(undo),
            most_action: release.most_action.max(undo),
            ..release.clone()
        }
    }

    /// For a return that a gate may stop, or has.
    pub fn advice(&self) -> Option<String> {
        matches!(self.way_back, Some(WayBack::Recognized | WayBack::InWindow)).then(|| {
            format!(
                "It returns to the content of an earlier good release. To take it as a way back, without bakes, checks \
                 or approvals, run with {VARIABLE}=rollback."
            )
        })
    }
}

fn contents(context: &Context, proposal: &Proposal, [base, template]: [&Found; 2]) -> (Content, Content) {
    let Proposal { change, record, .. } = proposal;
    let config = |all_instances: &Value| all_instances.to_json().map(|config| digest(&config.to_string()));
    let of_good = change.good.versions.first().and_then(|good| replaced::find(context, &replaced::key(&good.template)));
    let of_tried = record.tried_template.as_ref().and_then(|key| replaced::find(context, key));

    let has_one_version = change.good.versions.len() == 1;
    let good_template = Content::digest_of(&base.object()["properties"]).filter(|_| has_one_version);
    let remembered = record.last_good.clone().filter(|content| content.template == good_template);
    let good = Content {
        template: good_template,
        inputs: of_good.clone().and_then(|inputs| inputs.own).or(remembered.and_then(|content| content.inputs)),
        config: config(&change.good.all_instances),
    };
    // A link that is unknown leads to the successor of the template that the program had for the group.
    let is_unknown = proposal.template.is_none();
    let desired = Content {
        template: Content::digest_of(&template.object()["properties"]),
        inputs: of_tried.or(of_good).and_then(|inputs| inputs.successors).filter(|_| is_unknown),
        config: config(&change.desired.all_instances),
    };
    (good, desired)
}

/// Whether the release before this one has failed or been given up. Trying the same one again does not count.
fn follows_failure(proposal: &Proposal, id: Option<&str>) -> bool {
    let status = &proposal.record.status;
    match &proposal.change.open {
        Some(open) => open.restores || Some(open.release.as_str()) != id,
        None => status.phase != Phase::Complete && Some(status.release.as_str()) != id,
    }
}

/// Whether the open release has the last good content, as after `--replace` of the template, and has not failed.
/// Replacing the template once more then asks for the same roll, and takes nothing back.
async fn repeats_forced_release(reader: &Reader<'_>, change: &Change, good: &Content) -> Result<bool, Error> {
    let is_going_on = |open: &&Journal| !open.restores && open.cause.is_none() && open.phase != Phase::Held;
    let Some(open) = change.open.as_ref().filter(is_going_on) else { return Ok(false) };
    let is_its = |version: &&Version| release_of(&version.name) == Some(&open.release);
    let Some(version) = change.live.versions.iter().find(is_its).filter(|_| !changes_config(open)) else {
        return Ok(false);
    };
    let template = reader.get(&version.template.as_str().into()).await?;
    Ok(Content::digest_of(&template.object()["properties"]) == good.template)
}

/// The names of the VMs that may never have got the last good all-instances config.
fn lacking_settings(reader: &Reader<'_>, change: &Change, vms: &[Vm], restores: bool) -> BTreeSet<String> {
    let status = status_of(reader.run.object()).unwrap_or_default();
    let lacks_them = |vm: &&Vm| match change.open.as_ref().filter(|open| changes_config(open)) {
        // The group now compares its VMs with the open release's config.
        Some(open) => !open.was_rolled_out && !restores,
        None => status.has_older_settings(vm),
    };
    vms.iter().filter(lacks_them).map(|vm| vm.name().to_owned()).collect()
}

pub fn changes_config(release: &Journal) -> bool {
    release.changed & bits_of(|name| name == "allInstancesConfig") != 0
}

/// Of what a release can bring to a VM, that is. The group's policies may change too.
fn changes_template_alone(change: &Change) -> bool {
    let template = |versions: &[Version]| versions.first().map(|version| version.template.clone());
    template(&change.good.versions) != template(&change.desired.versions)
        && change.good.all_instances == change.desired.all_instances
        && !change.has_fired_trigger()
}

/// `wanted` is the digest of the template that the release brings.
async fn find_same_content(
    reader: &Reader<'_>,
    change: &Change,
    vms: &[Vm],
    wanted: Option<&String>,
    good: &Content,
) -> Result<SameContent, Error> {
    let mut found = SameContent::default();
    let good_paths = change.good.versions.iter().map(|version| version.template.as_str());
    let paths: BTreeSet<_> = vms.iter().map(Vm::template).chain(good_paths).collect();
    for path in paths.into_iter().filter(|_| wanted.is_some()) {
        let template = reader.get(&path.into()).await?;
        if Content::digest_of(&template.object()["properties"]).as_ref() == wanted {
            found.templates.insert(path.to_owned());
        }
    }
    if let Some(open) = &change.open {
        // A release of the same template was meant to change the VMs all the same, as by a newer image.
        let was_forced = !open.restores && good.template.as_ref() == wanted;
        let except = open.open_releases().filter(|_| changes_config(open) || was_forced);
        found.except_releases = except.map(str::to_owned).collect();
        if open.restores {
            found.except_releases.extend(open.superseded.iter().cloned());
        }
    }
    Ok(found)
}

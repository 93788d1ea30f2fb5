//! The properties of a FleetRollout, and its offline rules.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::property::{Findings, Property, Table, Type};
use crate::resources::compute::group::release::publication::Publication;
use crate::resources::compute::group::release::table::{history_row, rollout, status, status_row, validate_rollout};
use crate::value::{Path, Value};

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let wave = vec![
        Property::new("groups", Type::list(Type::Text), "The output `release` of each group in the wave.").required(),
        Property::new(
            "bakeSec",
            Type::COUNT,
            "Seconds for which the wave is watched once all its VMs have the release. By default `rollout.bakeSec`.",
        ),
        Property::new("requireApproval", Type::Bool, "Whether the release stops after the wave until it is approved.")
            .default(false),
    ];
    // The waves of a plan would give each group other stages.
    let settings = rollout().into_iter().filter(|row| row.name != "plan").collect();
    let of_waves = [("wave", "The wave that it reached, from 1."), ("waveCount", "How many waves the fleet has.")]
        .map(|(name, description)| Property::new(name, Type::COUNT, description).output().always());
    vec![
        Property::new("waves", Type::list_of(wave), "The groups, in the order in which they get a release.").required(),
        Property::new("rollout", Type::Object(settings), "The stages and gates through which each group goes."),
        status_row([status(), of_waves.into()].concat()).always(),
        history_row().always(),
    ]
});

/// Each element of each wave's `groups`, with its path and the index of its wave.
pub fn slots(inputs: &Value) -> impl Iterator<Item = (Path, usize, &Value)> {
    inputs.get("waves").items().iter().enumerate().flat_map(|(wave, settings)| {
        let path = Path::from("waves").index(wave).key("groups");
        settings.get("groups").items().iter().enumerate().map(move |(index, text)| (path.index(index), wave, text))
    })
}

pub fn validate(inputs: &Value, findings: &mut Findings) {
    validate_rollout(inputs.get("rollout"), None, inputs.get("waves"), findings);
    let mut seen = HashMap::new();
    for (path, _, text) in slots(inputs).filter(|(_, _, text)| text.as_str().is_some()) {
        match Publication::parse(text) {
            Some(Publication { group, .. }) => {
                if let Some(earlier) = seen.insert(group.id(), path.clone()) {
                    findings.refuse(path, format!("is the group {group}, as is {earlier}; list each group once"));
                }
            }
            None if text.is("") => findings.refuse(path, "is empty; set releasedByFleet on that group"),
            None => findings.refuse(path, "must be the output `release` of a group, and not its id or its name"),
        }
    }
}

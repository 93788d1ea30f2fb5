//! Diff and Read of a fleet. What its groups have left to it, it also watches for drift.

use futures_util::future::try_join_all;

use super::member::{context_for, ignored, resource_of};
use super::messages::Messages;
use super::state::{FleetState, FleetStatus, GroupState};
use super::table::{TABLE, slots};
use crate::lifecycle::{self, Context, Difference, Failure, outside_secrets};
use crate::property::{Change, ChangeKind, Comparison, Place, Sides};
use crate::release::lockstep::{GroupStatus, fleet_status};
use crate::release::{Phase, Status};
use crate::resources::compute::group::release::publication::Publication;
use crate::value::{Path, Pattern, Secrets, Value};

pub async fn difference(
    context: &Context,
    state: FleetState,
    news: Value,
    patterns: &[Pattern],
) -> Result<Difference, Failure> {
    let (wanted, mut secrets) = Secrets::split(news);
    let (seen, hidden) = Secrets::split(state.inputs);
    let comparison = Comparison { place: &Place::anywhere(), ignored: patterns, imported: false, steered: Vec::new() };
    let mut changes =
        comparison.merge(&TABLE, Sides { wanted: &wanted, applied: &seen, seen: &seen, live: &seen }).changes;

    let updated = |path: Path| Change { path, kind: ChangeKind::Update, replaces: false };
    // Without an update the outputs would keep, in the open, a value that has become secret.
    let exposed = secrets.paths().filter(|path| hidden.around(path).is_none() && !seen.find(path).is_null());
    changes.extend(exposed.cloned().map(updated));

    let messages = Messages::new(context.reporter().clone());
    let listed: Vec<_> =
        slots(&wanted).filter_map(|(path, _, text)| Some((path, Publication::parse(text)?.group))).collect();
    let mut unfinished = state.is_unfinished;
    for group in state.groups {
        let Some((path, _)) = listed.iter().find(|(_, address)| *address == group.publication.group) else { continue };
        let GroupState { publication, existing } = group;
        let context = context_for(context, &publication.group, &messages);
        let inputs = existing.inputs.clone();
        let drift =
            lifecycle::diff(&context, resource_of(&publication.group), existing, inputs, &ignored(&publication))
                .await?;
        unfinished |= drift.unfinished;
        changes.extend((!drift.changes.is_empty()).then(|| updated(path.clone())));
    }
    secrets.extend(hidden.paths().cloned());
    Ok(Difference { changes: outside_secrets(changes, &secrets), unfinished, delete_first: false, notice: None })
}

/// Reads each group. One that is gone is forgotten.
pub async fn refresh(context: &Context, mut state: FleetState) -> Result<FleetState, Failure> {
    let messages = Messages::new(context.reporter().clone());
    let reads: Vec<_> =
        std::mem::take(&mut state.groups).into_iter().map(|group| read(context, &messages, group)).collect();
    state.groups = try_join_all(reads).await?.into_iter().flatten().collect();
    messages.finish();

    // A run that was killed, or an operator, may have changed a release since state was saved.
    let inputs = Secrets::split(state.inputs.clone()).0;
    let open_status = |(_, wave, text): (_, usize, &Value)| {
        let address = Publication::parse(text)?.group;
        let group = state.groups.iter().find(|group| group.publication.group == address)?;
        let status: Status = serde_json::from_value(group.existing.outputs.get("rolloutStatus").to_json()?).ok()?;
        let is_open = status.phase != Phase::Complete;
        is_open.then(|| GroupStatus { wave: wave + 1, status, ..GroupStatus::default() })
    };
    let open: Vec<_> = slots(&inputs).filter_map(open_status).collect();
    let has_phase = |phase| open.iter().any(|group| group.status.phase == phase);
    let is_as_saved = has_phase(state.status.status.phase) && !has_phase(Phase::Interrupted);
    if let Some((lead, status)) = fleet_status(&open).filter(|_| !is_as_saved) {
        state.status = FleetStatus { status, wave: open[lead].wave, ..state.status };
    }
    Ok(state)
}

async fn read(context: &Context, messages: &Messages, mut group: GroupState) -> Result<Option<GroupState>, Failure> {
    // Its first update must still find it new, to take its last good configuration from what it has published.
    if group.is_new() {
        return Ok(Some(group));
    }
    let address = &group.publication.group;
    let context = context_for(context, address, messages);
    let found = lifecycle::read(&context, resource_of(address), group.existing.clone()).await?;
    Ok(found.map(|found| {
        group.existing.outputs = found.saved.outputs;
        group
    }))
}

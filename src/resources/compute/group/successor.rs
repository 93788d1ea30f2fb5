//! The group that replaces another. It starts at the old one's live size, and may have to serve before that one goes.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use serde_json::Value as Json;

use super::lists::group_of;
use super::release::member;
use super::{creation_mark, report, rules, steering, successor_bake, waiting};

use crate::fleet::{Group, GroupSettings, Pool, vms};
use crate::google::{Address, Api};
use crate::lifecycle::{
    Context, Error, PREVIEW_TIMEOUT, Predecessor, Run, Steered, create_object, create_object_with, delete_object,
    discard_object,
};
use crate::release::Description;
use crate::report::Operation;
use crate::resources::compute::per_instance_config::is_deleted;
use crate::runtime::{Level, explain, lock, span};
use crate::value::Value;

/// The old group as it is now, or was just before its deletion.
#[derive(Clone)]
struct OldGroup {
    /// By property, without the VMs of a surge.
    sizes: Value,
    /// These come with their per-instance configs, which add them to the new group too.
    named_vms: usize,
    /// If one is active.
    autoscaler: Option<Address>,
    is_deleted: bool,
    group: Group,
}

/// The groups that are being replaced, by id.
#[derive(Default)]
struct OldGroups(Mutex<HashMap<String, OldGroup>>);

/// The ids of this run's successors that must serve before the old group goes.
#[derive(Default)]
struct Proving(Mutex<HashSet<String>>);

fn take_remembered(context: &Context, address: &Address) -> Option<OldGroup> {
    lock(&context.memory.of::<OldGroups>().0).remove(&address.id())
}

fn remember(context: &Context, address: &Address, group: Option<OldGroup>) {
    lock(&context.memory.of::<OldGroups>().0).extend(group.map(|group| (address.id(), group)));
}

/// If the group is to be deleted first, the engine deletes its autoscaler and its configs even earlier. So it is read
/// as soon as Diff finds the replacement.
pub async fn remember_old_group(context: &Context, address: &Address) -> Option<Group> {
    let api = context.api.within(context.api.task.at_most(PREVIEW_TIMEOUT));
    let trace =
        |error: &Error| tracing::debug!(cause = explain(error), "could not read the group that is to be replaced");
    let old = OldGroup::read(&api, address).await.inspect_err(trace).ok()??;
    remember(context, address, Some(old.clone()));
    Some(old.group)
}

impl OldGroup {
    async fn read(api: &Api, address: &Address) -> Result<Option<Self>, Error> {
        let Some(group) = api.get(address).await? else { return Ok(None) };
        let size = |pool: Pool| group[pool.property()].as_u64().unwrap_or_default() as usize;
        let journal = Description::parse(group["description"].as_str().unwrap_or_default()).journal;
        let extra = journal.map_or(0, |journal| journal.extra_vms(size(Pool::Running)));
        let own_size = |pool| size(pool) - if pool == Pool::Running { extra } else { 0 };
        let autoscaler = steering::active_autoscaler(api, address, &group).await?;
        let named_vms = match autoscaler {
            Some(_) => 0,
            None => {
                let configs: Vec<Json> = api.list(&steering::configs_of(address)).await?;
                configs.iter().filter(|config| !is_deleted(config)).count()
            }
        };
        let sizes = Value::object(Pool::ALL.map(|pool| (pool.property(), (own_size(pool) as i64).into())));
        Ok(Some(Self { sizes, named_vms, autoscaler, is_deleted: false, group: group_of(&group)? }))
    }

    async fn find(context: &Context, api: &Api, old: &Predecessor) -> Result<Option<Self>, Error> {
        match take_remembered(context, &old.address).filter(|group| group.is_deleted) {
            Some(deleted) => Ok(Some(deleted)),
            None => Self::read(api, &old.address).await,
        }
    }

    /// Why the new group's size is not simply the old one's or the program's, if it is not.
    fn remark(&self, old: &Predecessor, wanted: &Value) -> Option<String> {
        let asked = wanted.get("targetSize");
        let is_new_value = asked.is_set() && asked != old.applied.get("targetSize");
        match &self.autoscaler {
            Some(Address { name, .. }) if is_new_value && asked != self.sizes.get("targetSize") => Some(format!(
                "targetSize is not applied, as autoscaler {name} controls it. Once that has ended, the next `pulumi up` applies it"
            )),
            _ if self.named_vms > 0 => Some(format!(
                "{} with per-instance configs will come back only with the configs that the program has",
                vms(self.named_vms)
            )),
            _ => None,
        }
    }

    /// The sizes that the program leaves to the live group: those that it omits or ignores, or that an autoscaler sets.
    fn inherited_sizes(&self, old: &Predecessor, wanted: &Value) -> Value {
        let is_inherited = |pool: &Pool| {
            let is_autoscaled = *pool == Pool::Running && self.autoscaler.is_some();
            is_autoscaled || wanted.get(pool.property()).is_null() || old.ignores(pool.property())
        };
        let size = |pool: Pool| {
            let live = GroupSettings(&self.sizes).size(pool).unwrap_or_default();
            let named = if pool == Pool::Running { self.named_vms } else { 0 };
            // The configs may not be the program's, and then nothing would add their VMs again.
            let asked = GroupSettings(wanted).size(pool).unwrap_or_default();
            live.saturating_sub(named).max(asked.min(live))
        };
        let is_possible = |pool: &Pool| *pool == Pool::Running || rules::takes_standby_vms(wanted);
        let pools = Pool::ALL.into_iter().filter(is_inherited).filter(is_possible);
        // A standby pool that is empty needs no mention.
        let pools = pools.filter(|pool| size(*pool) > 0 || !wanted.get(pool.property()).is_null());
        Value::object(pools.map(|pool| (pool.property(), (size(pool) as i64).into())))
    }
}

fn must_serve_first(wanted: &Value) -> bool {
    super::release::is_staged(wanted) || wanted.get("waitForInstances").is_true()
}

pub async fn forecast(context: &Context, wanted: &mut Value) {
    let Some(old) = context.predecessor() else { return };
    let api = context.api.within(context.api.task.at_most(PREVIEW_TIMEOUT));
    let found = match take_remembered(context, &old.address) {
        Some(read_by_diff) => Ok(Some(read_by_diff)),
        None => OldGroup::read(&api, &old.address).await,
    };
    let (live, read_error) = match found {
        Ok(live) => (live, None),
        Err(error) => (None, Some(format!("this is from state, as the group could not be read: {}", explain(&error)))),
    };
    let mut remarks = Vec::from_iter(read_error);
    if let Some(live) = &live {
        remarks.extend(live.remark(&old, wanted));
        for (name, size) in live.inherited_sizes(&old, wanted).members() {
            wanted.set(name, size.clone());
        }
    }
    announce(context, &old, live.as_ref().map_or(&old.outputs, |live| &live.sizes), wanted, remarks);
}

/// `sizes` are those of the old group. `wanted` has those of the new one.
fn announce(context: &Context, old: &Predecessor, sizes: &Value, wanted: &Value, remarks: Vec<String>) {
    let count = GroupSettings(sizes).total_size();
    let is_kept = old.outputs.get("deletionPolicy").is("ABANDON");
    let order = if old.goes_first {
        "before the new group exists"
    } else if must_serve_first(wanted) {
        "once the new group serves"
    } else {
        "once the new group exists"
    };
    let effect = match count {
        _ if is_kept => "the old one is abandoned with its VMs".to_owned(),
        0 => "it has no VMs".to_owned(),
        1 => format!("its VM is deleted {order}"),
        count => format!("its {count} VMs are deleted {order}"),
    };
    let causes = if old.causes.is_empty() { String::new() } else { format!(" ({} changed)", old.causes.join(", ")) };
    let mut lines = vec![format!("replaces the group: {effect}{causes}")];
    if let Some(size) = GroupSettings(wanted).size(Pool::Running) {
        lines.push(format!("the new group starts with {}", vms(size)));
    }
    if wanted.get("rollout").is_set() {
        let bake = successor_bake::length(wanted);
        let watched =
            if bake.is_zero() || old.goes_first { String::new() } else { format!("; it is baked for {}", span(bake)) };
        lines.push(format!("it is made whole, without stages or check URLs, and asks for no approval{watched}"));
        if !wanted.at("rollout.checks").items().is_empty() || wanted.at("rollout.loadBalancerHealth").is_true() {
            lines.push("neither its checks nor a load balancer are asked before the old group goes".into());
        }
    }
    if member::is_member(wanted) {
        lines.push("it is made whole, without its fleet's stages, bakes, gates or approvals".into());
    }
    if old.goes_first
        && count > 0
        && GroupSettings(wanted).size(Pool::Running) != GroupSettings(&old.applied).size(Pool::Running)
    {
        lines.push("if the run stops before the new group exists, the next one does not know this size".into());
    }
    if count > 0 && !is_kept && !old.goes_first && !must_serve_first(wanted) {
        lines.push("to keep the old VMs until the new ones serve, set waitForInstances".into());
    }
    lines.extend(remarks);
    report::amend(context, |line| {
        line.operation = Operation::Replace;
        line.vms.created = GroupSettings(wanted).total_size();
        line.vms.deleted = if is_kept { 0 } else { count };
        line.summary.clone_from(&lines);
    });
    context.reporter().say_once(Level::Warning, &lines.join("\n"));
}

pub async fn create(run: &mut Run) -> Result<(), Error> {
    if run.has_generated_name {
        creation_mark::refuse_second_group(run).await?;
    }
    let outcome = match run.context().predecessor() {
        Some(old) => replace(run, &old).await,
        None => create_object(run).await,
    };
    if outcome.is_err() && !run.object().is_null() {
        run.enter_grace_period();
    }
    // If that fails, state says that the create is unfinished, and the next update removes it.
    outcome.and(creation_mark::remove(run).await)
}

async fn replace(run: &mut Run, old: &Predecessor) -> Result<(), Error> {
    let Some(live) = OldGroup::find(run.context(), run.api(), old).await? else { return create_object(run).await };
    let sizes = live.inherited_sizes(old, &run.wanted);
    let steered: Steered = live
        .autoscaler
        .iter()
        .map(|one| (Pool::Running.property().into(), steering::inherited_controller(one)))
        .collect();
    let mut starting = run.wanted.clone();
    for (name, size) in sizes.members().iter() {
        starting.set(name, size.clone());
    }
    announce(
        run.context(),
        &Predecessor { goes_first: live.is_deleted, ..old.clone() },
        &live.sizes,
        &starting,
        Vec::from_iter(live.remark(old, &run.wanted)),
    );
    let outcome = create_object_with(run, &sizes, steered).await;
    if live.is_deleted || !must_serve_first(&run.wanted) {
        return outcome;
    }
    let outcome = match outcome {
        Ok(()) => prove(run, old).await,
        failure => failure,
    };
    // With partial state the engine would take the new group for the resource, and delete the old one.
    let Err(cause) = outcome else { return Ok(()) };
    let kept = format!("The group that it was to replace, {}, is as it was.", old.address.name);
    let result = match discard_object(run).await {
        Ok(false) => return Err(cause),
        Ok(true) => format!("The new group was deleted again. {kept}"),
        Err(error) => {
            format!("The new group is not in the stack, and may still exist, so delete it: {}. {kept}", explain(&error))
        }
    };
    Err(cause.with_details(vec![result]))
}

async fn prove(run: &mut Run, old: &Predecessor) -> Result<(), Error> {
    waiting::wait_until_serving(run).await?;
    successor_bake::bake(run, &old.address).await?;
    lock(&run.context().memory.of::<Proving>().0).insert(run.address().id());
    Ok(())
}

/// Whether the group replaces one that must stay until the new VMs serve, also those that configs have yet to add.
pub fn must_prove_new_vms(context: &Context, group: &Address) -> bool {
    lock(&context.memory.of::<Proving>().0).contains(&group.id())
}

/// A group that goes before its successor is remembered, so that the successor gets its size.
pub async fn delete(run: &mut Run, settings: Value) -> Result<(), Error> {
    let is_replaced = run.context().predecessor().is_some_and(|old| old.address == *run.address());
    if !is_replaced {
        return delete_object(run, settings).await;
    }

    let old = match take_remembered(run.context(), run.address()) {
        Some(old) => Some(old),
        None => OldGroup::read(run.api(), run.address()).await?,
    };
    delete_object(run, settings).await?;
    remember(run.context(), run.address(), old.map(|old| OldGroup { is_deleted: true, ..old }));
    Ok(())
}

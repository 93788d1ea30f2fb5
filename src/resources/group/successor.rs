//! The group that replaces another. It starts at the old one's live size, and may have to serve before that one goes.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::Value as Json;

use super::{creation_mark, steering, waiting};
use crate::fleet::{Pool, Settings, vms};
use crate::google::{Address, Api};
use crate::lifecycle::{Context, Error, PREVIEW_PATIENCE, Predecessor, Run, Steered};
use crate::release::Description;
use crate::runtime::{Level, explain, lock};
use crate::value::Value;

/// The old group as it is now, or was just before its deletion.
#[derive(Clone)]
struct OldGroup {
    /// By property, without the VMs of a surge.
    sizes: Value,
    /// These come with their per-instance configs, which add them to the new group too.
    named_vms: usize,
    /// Such as `autoscaler web`, if one is active.
    autoscaler: Option<String>,
    is_deleted: bool,
}

/// The groups that went before their successors, by id.
#[derive(Default)]
struct Deleted(Mutex<HashMap<String, OldGroup>>);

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
            None => api.list::<Json>(&steering::configs_of(address)).await?.len(),
        };
        let sizes = Value::object(Pool::ALL.map(|pool| (pool.property(), (own_size(pool) as i64).into())));
        Ok(Some(Self { sizes, named_vms, autoscaler, is_deleted: false }))
    }

    async fn find(context: &Context, api: &Api, old: &Predecessor) -> Result<Option<Self>, Error> {
        let deleted = lock(&context.memory.of::<Deleted>().0).remove(&old.address.id());
        if deleted.is_some() { Ok(deleted) } else { Self::read(api, &old.address).await }
    }

    /// The sizes that the program leaves to the live group: those that it omits or ignores, or that an autoscaler sets.
    fn inherited_sizes(&self, old: &Predecessor, wanted: &Value) -> Value {
        let is_inherited = |pool: &Pool| {
            let is_autoscaled = *pool == Pool::Running && self.autoscaler.is_some();
            is_autoscaled || wanted.get(pool.property()).is_null() || old.ignores(pool.property())
        };
        let size = |pool: Pool| {
            let named = if pool == Pool::Running { self.named_vms } else { 0 };
            Settings(&self.sizes).size(pool).unwrap_or_default().saturating_sub(named)
        };
        let pools = Pool::ALL.into_iter().filter(is_inherited);
        // A standby pool that is empty needs no mention.
        let pools = pools.filter(|pool| size(*pool) > 0 || !wanted.get(pool.property()).is_null());
        Value::object(pools.map(|pool| (pool.property(), (size(pool) as i64).into())))
    }
}

fn must_serve_first(wanted: &Value) -> bool {
    !wanted.get("rollout").is_null() || wanted.get("waitForInstances").is_true()
}

pub async fn forecast(context: &Context, wanted: &mut Value) {
    let Some(old) = context.predecessor() else { return };
    let api = context.api.within(context.api.task.at_most(PREVIEW_PATIENCE));
    let (live, trouble) = match OldGroup::find(context, &api, &old).await {
        Ok(live) => (live, None),
        Err(error) => (None, Some(format!("this is from state, as the group could not be read: {}", explain(&error)))),
    };
    let inherited = live.as_ref().map_or(Value::Null, |live| live.inherited_sizes(&old, wanted));
    inherited.members().iter().for_each(|(name, size)| wanted.set(name, size.clone()));
    announce(context, &old, live.as_ref().map_or(&old.outputs, |live| &live.sizes), wanted, trouble);
}

/// `sizes` are those of the old group. `wanted` has those of the new one.
fn announce(context: &Context, old: &Predecessor, sizes: &Value, wanted: &Value, remark: Option<String>) {
    let (count, is_kept) = (Settings(sizes).total_size(), old.outputs.get("deletionPolicy").is("ABANDON"));
    let order = match () {
        () if old.goes_first => "before the new group exists",
        () if must_serve_first(wanted) => "once the new group serves",
        () => "once the new group exists",
    };
    let fate = match count {
        _ if is_kept => "the old one is abandoned with its VMs".to_owned(),
        0 => "it has no VMs".to_owned(),
        1 => format!("its VM is deleted {order}"),
        count => format!("its {count} VMs are deleted {order}"),
    };
    let causes = if old.causes.is_empty() { String::new() } else { format!(" ({} changed)", old.causes.join(", ")) };
    let mut lines = vec![format!("replaces the group: {fate}{causes}")];
    lines.extend(Settings(wanted).size(Pool::Running).map(|size| format!("the new group starts with {}", vms(size))));
    lines.extend(wanted.get("rollout").is_set().then(|| "it is made whole, without stages or check URLs".into()));
    if count > 0 && !is_kept && !old.goes_first && !must_serve_first(wanted) {
        lines.push("to keep the old VMs until the new ones serve, set waitForInstances".into());
    }
    lines.extend(remark);
    context.reporter().say_once(Level::Warning, &lines.join("\n"));
}

pub async fn create(run: &mut Run) -> Result<(), Error> {
    if run.has_generated_name {
        creation_mark::refuse_second_group(run).await?;
    }
    let outcome = match run.context().predecessor() {
        Some(old) => replace(run, &old).await,
        None => run.make().await,
    };
    if outcome.is_err() && !run.object().is_null() {
        run.enter_overtime();
    }
    // If that fails, state says that the create is unfinished, and the next update removes it.
    outcome.and(creation_mark::remove(run).await)
}

async fn replace(run: &mut Run, old: &Predecessor) -> Result<(), Error> {
    let Some(live) = OldGroup::find(run.context(), run.api(), old).await? else { return run.make().await };
    let sizes = live.inherited_sizes(old, &run.wanted);
    let steered: Steered =
        live.autoscaler.clone().map(|name| (Pool::Running.property().into(), name)).into_iter().collect();
    let mut starting = run.wanted.clone();
    sizes.members().iter().for_each(|(name, size)| starting.set(name, size.clone()));
    announce(run.context(), &Predecessor { goes_first: live.is_deleted, ..old.clone() }, &live.sizes, &starting, None);
    let outcome = run.make_with(&sizes, steered).await;
    if live.is_deleted || !must_serve_first(&run.wanted) {
        return outcome;
    }
    let outcome = match outcome {
        Ok(()) => waiting::wait_until_serving(run).await,
        failure => failure,
    };
    // With partial state the engine would take the new group for the resource, and delete the old one.
    let Err(cause) = outcome else { return Ok(()) };
    let kept = format!("The group that it was to replace, {}, is as it was.", old.address.name);
    let fate = match run.discard().await {
        Ok(false) => return Err(cause),
        Ok(true) => format!("The new group was deleted again. {kept}"),
        Err(error) => {
            format!("The new group is not in the stack, and may still exist, so delete it: {}. {kept}", explain(&error))
        }
    };
    Err(cause.with_details(vec![fate]))
}

/// A group that goes before its successor leaves word of its size.
pub async fn delete(run: &mut Run, settings: Value) -> Result<(), Error> {
    let is_replaced = run.context().predecessor().is_some_and(|old| old.address == *run.address());
    let live = if is_replaced { OldGroup::read(run.api(), run.address()).await? } else { None };
    run.remove(settings).await?;
    let deleted = live.map(|live| (run.address().id(), OldGroup { is_deleted: true, ..live }));
    lock(&run.context().memory.of::<Deleted>().0).extend(deleted);
    Ok(())
}

//! The pools that a cluster manages itself: those of `nodePools`, and the default pool, whose settings are the cluster's
//! `nodeConfig` and `nodeVersion`. They have the rows, rules and calls of a `NodePool`. All other pools are left alone.

use crate::lifecycle::{Mapping, Views};
use crate::property::{Place, Property, Shaped, Sides, Table, Type};
use crate::resources::container::formats::{NAME, PREFIX, Version, ZONE_NAME};
use crate::resources::container::node_pool::{NODE_POOL, steered};
use crate::resources::container::rows::{block, flag};
use crate::resources::container::{node_config, table};
use crate::value::Value;

pub const DEFAULT: &str = "default-pool";
pub const REMOVAL: &str = "removeDefaultNodePool";
const METADATA: &str = "nodeConfig.metadata";
const OF_DEFAULT: [&str; 3] = ["initialNodeCount", "nodeConfig", "nodeVersion"];
static GENERATED: Shaped = Shaped::new("[0-9]{6}[0-9a-f]{3,}", "a date and a counter");

pub fn rows() -> Table {
    let version = "The Kubernetes version of the default pool. Without that pool, the oldest among the nodes.";
    let zones = "The zones of its nodes, other than a zonal cluster's own. A change moves every pool.";
    let kept = [
        block("nodeConfig", "What each node of the default pool is like.", node_config::table()).drops_by_member(),
        Property::new("nodeVersion", Type::Formatted(&Version), version).at("currentNodeVersion"),
        Property::new("nodeLocations", Type::set(Type::Formatted(&ZONE_NAME)), zones),
        // Programs and outputs share this type, so it can promise no member.
        list_row(table::settings().into_iter().map(Property::not_always).collect()),
    ];
    let others = [
        Property::new("initialNodeCount", Type::COUNT, "The nodes that the default pool starts with in each zone.")
            .none_if_zero()
            .remembered()
            .replaces()
            .keeps_live(),
        flag(REMOVAL, "Deletes the default pool once the cluster is made, so that `NodePool`s can take its place.")
            .client_side(),
    ];
    kept.into_iter().map(|row| row.keeps_live().always()).chain(others).collect()
}

pub fn list_row(settings: Table) -> Property {
    let name = Property::new("name", Type::Formatted(&NAME), "The pool's name.").replaces().keeps_live();
    let prefix = Property::new("namePrefix", Type::Formatted(&PREFIX), "The start of a name that ends in a number.");
    let members = [vec![name, prefix.client_side().excludes(&["name"]).keeps_live()], settings].concat();
    let description = "Pools that are made with it. Adding or removing one replaces the cluster, so prefer `NodePool`. \
                       Outputs list all of its pools.";
    Property::new("nodePools", Type::set_by("name", members), description).excludes(&["initialNodeCount", "nodeConfig"])
}

pub fn named<'a>(cluster: &'a Value, name: &Value) -> &'a Value {
    cluster.get("nodePools").items().iter().find(|pool| pool.get("name") == name).unwrap_or(&Value::Null)
}

/// Names each pool of `inputs` that has none: by its prefix and a number, unless `seen` has a pool that pulumi-gcp named.
pub fn give_names(inputs: &mut Value, seen: &Value) {
    let mut prefixes: Vec<String> = Vec::new();
    let unnamed = pools_mut(inputs).iter_mut().filter(|pool| pool.get("name").is_null());
    for pool in unnamed {
        let given = pool.get("namePrefix").as_str();
        let prefix = given.unwrap_or("pool-").to_owned();
        let number = prefixes.iter().filter(|earlier| **earlier == prefix).count();
        let own = Value::from(format!("{prefix}{number}"));
        let is_generated = |name: &&Value| {
            let ending = name.as_str().and_then(|name| name.strip_prefix(given.unwrap_or("terraform-")));
            ending.is_some_and(|ending| GENERATED.matches(ending))
        };
        let inherited =
            seen.get("nodePools").items().iter().map(|pool| pool.get("name")).filter(is_generated).nth(number);
        let name = inherited.filter(|_| named(seen, &own).is_null()).unwrap_or(&own);
        pool.set("name", if pool.get("namePrefix").is_unknown() { Value::Unknown } else { name.clone() });
        prefixes.push(prefix);
    }
}

fn pools_mut(cluster: &mut Value) -> &mut [Value] {
    cluster.get_mut("nodePools").map_or(&mut [], Value::items_mut)
}

pub fn fold(inputs: &mut Value, place: &Place, defaults: &Value) {
    give_names(inputs, &Value::Null);
    if inputs.get("nodePools").is_null() && !inputs.get("enableAutopilot").is_true() {
        NODE_POOL.fold(inputs, place, defaults);
    }
    for pool in pools_mut(inputs) {
        NODE_POOL.fold(pool, place, defaults);
    }
}

pub fn unfold(cluster: &mut Value, applied: &Value, previous: &Value) {
    take_default_version(cluster);
    if !applied.members().is_empty() {
        hide_others_metadata(cluster, applied, previous);
    }
}

/// Another resource may hold its pool's metadata as a secret. So after an import, state learns no more of it.
fn hide_others_metadata(cluster: &mut Value, applied: &Value, previous: &Value) {
    let mut applied = applied.clone();
    give_names(&mut applied, cluster);
    let owns_default = !applied.get(REMOVAL).is_true() && applied.get("nodePools").is_null();
    let is_own = |name: &Value| !named(&applied, name).is_null() || (owns_default && name.is(DEFAULT));
    let hide_if_new = |holder: &mut Value, earlier: &Value| {
        if holder.at(METADATA) != earlier.at(METADATA) {
            holder.set_at(METADATA, Value::Null);
        }
    };
    let shown = named(cluster, &DEFAULT.into()).or(cluster.get("nodePools").item(0));
    if !is_own(shown.get("name")) {
        hide_if_new(cluster, previous);
    }
    for pool in pools_mut(cluster).iter_mut().filter(|pool| !is_own(pool.get("name"))) {
        hide_if_new(pool, named(previous, pool.get("name")));
    }
}

/// GKE's own `nodeVersion` is that of the oldest pool, whoever manages it.
fn take_default_version(cluster: &mut Value) {
    let version = named(cluster, &DEFAULT.into()).get("version").or(cluster.get("nodeVersion")).clone();
    cluster.set("nodeVersion", version);
}

pub fn narrow(views: &mut Views) {
    take_default_version(&mut views.seen);
    narrow_zones(views);
    narrow_default(views);
    narrow_list(views);
}

/// A program may name the cluster's own zone, which outputs leave out.
fn narrow_zones(Views { wanted, seen, .. }: &mut Views) {
    if let Some(Value::List(zones)) = wanted.get_mut("nodeLocations") {
        zones.retain(|zone| zone != seen.get("location"));
    }
}

/// Once the default pool is gone or going, its settings count for nothing, and a pool of that name is somebody else's.
fn narrow_default(Views { wanted, applied, seen, is_imported }: &mut Views) {
    let exists = !named(seen, &DEFAULT.into()).is_null() && !seen.get("enableAutopilot").is_true();
    let is_removed = wanted.get(REMOVAL).is_true();
    // An imported cluster may have lost its own default pool long ago.
    if *is_imported && is_removed && applied.get(REMOVAL).is_null() {
        seen.set(REMOVAL, true);
    }
    for inputs in [wanted, applied].into_iter().filter(|_| is_removed || !exists) {
        for name in OF_DEFAULT {
            inputs.set(name, Value::Null);
        }
        if let Some(Value::List(pools)) = inputs.get_mut("nodePools").filter(|_| is_removed) {
            pools.retain(|pool| !pool.get("name").is(DEFAULT));
        }
    }
}

/// Only the pools that the program lists or has listed are compared, each as a `NodePool` would be.
fn narrow_list(Views { wanted, applied, seen, is_imported }: &mut Views) {
    // While a create is unconfirmed, outputs are what the program asked for.
    give_names(seen, &Value::Null);
    give_names(wanted, seen);
    give_names(applied, seen);
    let mut own = Vec::new();
    for pool in pools_mut(wanted) {
        let name = pool.get("name").clone();
        let (applied_pool, seen_pool) = (named(applied, &name).clone(), named(seen, &name).clone());
        let mut views =
            Views { wanted: pool.clone(), applied: applied_pool, seen: seen_pool, is_imported: *is_imported };
        NODE_POOL.align(&mut views, &Place::anywhere(), &Value::Null);
        for property in steered(&views.wanted, &views.applied, &views.seen).keys() {
            pool.set(property, Value::Null);
        }
        views.applied.set("name", name);
        own.push(views);
    }
    let dropped = applied.get("nodePools").items().iter().filter(|pool| named(wanted, pool.get("name")).is_null());
    let dropped: Vec<_> = dropped.map(|pool| named(seen, pool.get("name")).clone()).collect();
    // With those that go in front, a diff names the whole list. An index into this one would point at another pool.
    let compared = dropped.into_iter().chain(own.iter().map(|views| views.seen.clone())).filter(Value::is_set);
    seen.set("nodePools", compared.collect::<Value>().unless_empty());
    applied.set("nodePools", own.into_iter().map(|views| views.applied).collect::<Value>().unless_empty());
}

pub fn refine(desired: &mut Value, sides: Sides, place: &Place) {
    NODE_POOL.refine(desired, sides, place);
    for pool in pools_mut(desired) {
        let [wanted, applied, seen, live] =
            [sides.wanted, sides.applied, sides.seen, sides.live].map(|cluster| named(cluster, pool.get("name")));
        NODE_POOL.refine(pool, Sides { wanted, applied, seen, live }, place);
    }
}

//! `TargetPool`. Google has no patch for it, only a call for each thing that can change.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use serde_json::{Map as JsonMap, Value as Json, json};

use crate::google::{Address, Link, Reach, Request};
use crate::lifecycle::{Call, Definition, Error, Resource, Run, Step, Views, deletion_policy_row, identity_rows};
use crate::property::{Findings, Form, Format, Place, Property, Table, Type, encode};
use crate::resources::self_link_row;
use crate::value::Value;

static POOL: Link = Link { collection: "targetPools", reaches: &[Reach::Regional] };
static LEGACY_CHECK: Link = Link { collection: "httpHealthChecks", reaches: &[Reach::Global] };
static SECURITY_POLICY: Link = Link { collection: "securityPolicies", reaches: &[Reach::Regional, Reach::Global] };

pub struct TargetPool(Definition);

pub static TARGET_POOL: LazyLock<TargetPool> = LazyLock::new(|| {
    TargetPool(Definition {
        token: "mig:compute/targetPool:TargetPool",
        noun: "target pool",
        description: "The VMs behind a network load balancer. A group that lists the pool keeps its own VMs in it.",
        collection: "targetPools",
        reach: Reach::Regional,
        timeout: Duration::from_secs(4 * 60),
        table: table(),
    })
});

impl Resource for TargetPool {
    fn definition(&self) -> &Definition {
        &self.0
    }

    /// A ratio of zero is how pulumi-gcp spells "not set".
    fn align(&self, views: &mut Views, _place: &Place, _defaults: &Value) {
        let is_unset = |pool: &Value| pool.get("failoverRatio").or(&0.into()).as_integer() == Some(0);
        if is_unset(&views.wanted) && is_unset(&views.seen) {
            views.wanted.set("failoverRatio", views.seen.get("failoverRatio").clone());
            views.applied.set("failoverRatio", Value::Null);
        }
    }

    fn judge(&self, pool: &Value, _before: &Value, findings: &mut Findings) {
        let ratio = pool.get("failoverRatio");
        match *ratio {
            Value::Number(ratio) if !(0.0..=1.0).contains(&ratio) => {
                findings.refuse("failoverRatio", "must be from 0 to 1");
            }
            Value::Number(ratio) if ratio > 0.0 && pool.get("backupPool").is_null() => {
                findings.refuse("backupPool", "is required when failoverRatio is set");
            }
            Value::Null if pool.get("backupPool").is_set() => {
                findings.warn("backupPool", "gets no traffic unless failoverRatio is set");
            }
            _ => {}
        }
    }

    /// An insert ignores the security policy, which is set afterwards.
    fn insertion<'a>(&'a self, run: &'a Run, mut body: Json) -> BoxFuture<'a, Result<Request, Error>> {
        body.as_object_mut().map(|fields| fields.remove("securityPolicy"));
        ready(Ok(Request::insert(run.address(), body))).boxed()
    }

    fn follow_up<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Step, Error>> {
        let wanted = run.wanted.get("securityPolicy").as_str();
        let policy = wanted.and_then(|policy| SECURITY_POLICY.canonical(policy, &run.address().place()));
        let missing = policy.filter(|_| run.is_new && run.object()["securityPolicy"].is_null());
        ready(Ok(missing.map_or(Step::Done, |policy| Step::Last(set_security_policy(run.address(), &policy))))).boxed()
    }

    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        let (pool, live) = (run.address(), encode(&self.0.table, &run.live(), &run.address().place())?);
        let membership = |field: &str, member: &str, verbs: [&str; 2]| {
            let Some(wanted) = patch.get(field) else { return [None, None] };
            [(verbs[0], wanted, &live[field]), (verbs[1], &live[field], wanted)].map(|(verb, these, others)| {
                let links = |list: &Json| list.as_array().cloned().unwrap_or_default();
                let (others, mut surplus) = (links(others), links(these));
                surplus.retain(|link| !others.contains(link));
                let references: Vec<_> = surplus.into_iter().map(|link| json!({ member: link })).collect();
                let request = Request::post(pool, verb).with_body(json!({ field: references }));
                (!references.is_empty()).then(|| Call::new(field, request))
            })
        };
        // A pool takes one check at most, but should never be short of VMs.
        let [add_check, remove_check] =
            membership("healthChecks", "healthCheck", ["addHealthCheck", "removeHealthCheck"]);
        let [add_vms, remove_vms] = membership("instances", "instance", ["addInstance", "removeInstance"]);
        let link = |field| patch.get(field).map(|link| link.as_str().unwrap_or_default());
        let backup = link("backupPool").map(|backup| {
            let request = Request::post(pool, "setBackup").with_body(json!({ "target": backup }));
            let ratio = desired.get("failoverRatio").to_json().filter(Json::is_number);
            Call::new("backupPool", ratio.into_iter().fold(request, |it, ratio| it.with_query("failoverRatio", ratio)))
        });
        let policy =
            link("securityPolicy").map(|policy| Call::new("securityPolicy", set_security_policy(pool, policy)));
        Ok([remove_check, add_check, add_vms, remove_vms, backup, policy].into_iter().flatten().collect())
    }
}

/// An empty link detaches the policy.
fn set_security_policy(pool: &Address, policy: &str) -> Request {
    let body = if policy.is_empty() { json!({}) } else { json!({ "securityPolicy": policy }) };
    Request::post(pool, "setSecurityPolicy").with_body(body)
}

fn table() -> Table {
    let affinities = Type::Choice(&["NONE", "CLIENT_IP", "CLIENT_IP_PROTO"]);
    let members = "Its VMs, each as `ZONE/NAME` or a link. Leave it out if a group fills the pool.";
    let mut rows = identity_rows(Reach::Regional);
    rows.extend([
        Property::new("description", Type::Text, "Free text about the pool.").replaces(),
        Property::new("backupPool", Type::Formatted(&POOL), "The pool that takes over when too few VMs are healthy."),
        Property::new("failoverRatio", Type::Number, "The share of healthy VMs at which `backupPool` takes over.")
            .replaces(),
        Property::new(
            "healthChecks",
            Type::Formatted(&LEGACY_CHECK),
            "One legacy `HttpHealthCheck`. No other kind fits.",
        )
        .form(Form::InList),
        Property::new("instances", Type::set(Type::Formatted(&Instance)), members)
            .default(Value::List(Vec::new()))
            .keeps_live()
            .always(),
        Property::new("securityPolicy", Type::Formatted(&SECURITY_POLICY), "The Cloud Armor policy that guards it."),
        Property::new("sessionAffinity", affinities, "What decides that two connections go to the same VM.")
            .sent_default("NONE")
            .replaces(),
        deletion_policy_row(),
        self_link_row(),
    ]);
    rows
}

/// A VM, by link or as `ZONE/NAME`. Outputs hold the latter.
struct Instance;

impl Instance {
    fn address(text: &str, place: &Place) -> Option<Address> {
        let short = text.split_once('/').map(|(zone, name)| format!("zones/{zone}/instances/{name}"));
        let parse = |link: &str| Address::parse(link, Some(&place.project));
        let address = parse(text).or_else(|| parse(&short?))?;
        (address.collection == "instances" && address.scope.reach() == Reach::Zonal).then_some(address)
    }
}

impl Format for Instance {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        Self::address(text, place).map(|address| address.to_string())
    }

    fn expected(&self) -> String {
        "a VM's zone and name, such as us-central1-a/web-1, or its self link".into()
    }

    fn stored(&self, text: &str, place: &Place) -> String {
        let own = Self::address(text, place).filter(|address| address.project == place.project);
        let short = own.and_then(|address| Some(format!("{}/{}", address.scope.location()?, address.name)));
        short.unwrap_or_else(|| text.to_owned())
    }
}

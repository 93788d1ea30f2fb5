//! `TargetPool`. Google has no patch for it, only a call for each thing that can change.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map as JsonMap, Value as Json, json};

use crate::google::{Address, COMPUTE, Link, Reach, Request};
use crate::lifecycle::{
    Call, Definition, Error, Mapping, NextStep, Options, Requests, Resource, Run, Views, deletion_policy_row,
    identity_rows,
};
use crate::property::{Findings, Form, Format, Place, Property, Table, Type, encode};
use crate::resources::compute::self_link_row;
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
        service: &COMPUTE,
        collection: "targetPools",
        reach: Reach::Regional,
        timeout: Duration::from_mins(4),
        table: table(),
        options: Options::default(),
    })
});

impl Resource for TargetPool {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn validate(&self, pool: &Value, _before: &Value, findings: &mut Findings) {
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

    fn mapping(&self) -> &dyn Mapping {
        self
    }

    fn requests(&self) -> &dyn Requests {
        self
    }
}

impl Mapping for TargetPool {
    /// A ratio of zero is how pulumi-gcp spells "not set".
    fn align(&self, views: &mut Views, _place: &Place, _defaults: &Value) {
        let is_unset = |pool: &Value| pool.get("failoverRatio").or(&0.into()).as_integer() == Some(0);
        if is_unset(&views.wanted) && is_unset(&views.seen) {
            views.wanted.set("failoverRatio", views.seen.get("failoverRatio").clone());
            views.applied.set("failoverRatio", Value::Null);
        }
    }
}

#[async_trait]
impl Requests for TargetPool {
    /// An insert ignores the security policy, which is set afterwards.
    async fn insertion(&self, run: &Run, mut body: Json) -> Result<Request, Error> {
        if let Some(fields) = body.as_object_mut() {
            fields.remove("securityPolicy");
        }
        Ok(Request::insert(run.address(), body))
    }

    async fn follow_up(&self, run: &Run) -> Result<NextStep, Error> {
        let wanted = run.wanted.get("securityPolicy").as_str();
        let policy = wanted.and_then(|policy| SECURITY_POLICY.canonical(policy, &run.address().place()));
        let missing = policy.filter(|_| run.is_new && run.object()["securityPolicy"].is_null());
        Ok(missing.map_or(NextStep::Done, |policy| NextStep::Last(set_security_policy(run.address(), &policy))))
    }

    fn calls(&self, run: &Run, patch: JsonMap<String, Json>, desired: &Value) -> Result<Vec<Call>, Error> {
        let pool = run.address();
        let live = encode(&self.0.table, &run.live(), &pool.place())?;
        let mut calls = Vec::new();
        // A pool takes one check at most, so the old one goes first.
        if let Some(wanted) = patch.get("healthChecks") {
            calls.extend(CHECKS.call(pool, "removeHealthCheck", &live["healthChecks"], wanted));
            calls.extend(CHECKS.call(pool, "addHealthCheck", wanted, &live["healthChecks"]));
        }
        // It should never be short of VMs, so the new ones come first.
        if let Some(wanted) = patch.get("instances") {
            calls.extend(VMS.call(pool, "addInstance", wanted, &live["instances"]));
            calls.extend(VMS.call(pool, "removeInstance", &live["instances"], wanted));
        }
        let link = |field| patch.get(field).map(|link| link.as_str().unwrap_or_default());
        if let Some(backup) = link("backupPool") {
            let mut request = Request::post(pool, "setBackup").with_body(json!({ "target": backup }));
            if let Some(ratio) = desired.get("failoverRatio").to_json().filter(Json::is_number) {
                request = request.with_query("failoverRatio", ratio);
            }
            calls.push(Call::new("backupPool", request));
        }
        if let Some(policy) = link("securityPolicy") {
            calls.push(Call::new("securityPolicy", set_security_policy(pool, policy)));
        }
        Ok(calls)
    }
}

/// A list of links that changes by calls which add or remove some.
struct LinkList {
    field: &'static str,
    /// The key under which a call names each link.
    key: &'static str,
}

const CHECKS: LinkList = LinkList { field: "healthChecks", key: "healthCheck" };
const VMS: LinkList = LinkList { field: "instances", key: "instance" };

impl LinkList {
    /// The call of `verb` for the `links` that are not among the `others`, if there are any.
    fn call(&self, pool: &Address, verb: &str, links: &Json, others: &Json) -> Option<Call> {
        let is_among_others = |link: &Json| others.as_array().is_some_and(|others| others.contains(link));
        let links = links.as_array()?.iter().filter(|link| !is_among_others(link));
        let references: Vec<_> = links.map(|link| json!({ self.key: link })).collect();
        let request = Request::post(pool, verb).with_body(json!({ self.field: references }));
        (!references.is_empty()).then(|| Call::new(self.field, request))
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

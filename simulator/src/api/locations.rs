//! The regions and zones that exist.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::error::{ApiError, Result, ensure};
use super::link::Scope;
use super::listing::{Page, requested_size};
use super::request::Request;
use super::store::{Cloud, Identity, numeric_id};
use crate::clock::Time;

const REGIONS: &str = "africa-south1 asia-east1 asia-east2 asia-northeast1 asia-northeast2 asia-northeast3 \
    asia-south1 asia-south2 asia-southeast1 asia-southeast2 australia-southeast1 australia-southeast2 \
    europe-central2 europe-north1 europe-north2 europe-southwest1 europe-west1 europe-west2 europe-west3 \
    europe-west4 europe-west6 europe-west8 europe-west9 europe-west10 europe-west12 me-central1 me-central2 me-west1 \
    northamerica-northeast1 northamerica-northeast2 northamerica-south1 southamerica-east1 southamerica-west1 \
    us-central1 us-east1 us-east4 us-east5 us-south1 us-west1 us-west2 us-west3 us-west4";

fn regions() -> impl Iterator<Item = &'static str> {
    REGIONS.split(' ')
}

pub fn zones_of(region: &str) -> Vec<String> {
    let letters = match region {
        "us-central1" => "abcf",
        "us-east1" | "europe-west1" => "bcd",
        _ => "abc",
    };
    letters.chars().map(|letter| format!("{region}-{letter}")).collect()
}

/// The three zones of a regional group that names none.
pub fn default_zones(region: &str) -> Vec<String> {
    let mut zones = zones_of(region);
    zones.split_off(zones.len().saturating_sub(3))
}

/// Every region, then every zone.
pub fn scopes() -> impl Iterator<Item = Scope> {
    regions().map(|region| Scope::Region(region.to_owned())).chain(regions().flat_map(zones_of).map(Scope::Zone))
}

pub fn exists(scope: &Scope) -> bool {
    static SCOPES: LazyLock<BTreeSet<Scope>> = LazyLock::new(|| scopes().collect());
    *scope == Scope::Global || SCOPES.contains(scope)
}

/// Refuses a call into a zone or region that does not exist.
pub fn check(scope: &Scope) -> Result<()> {
    match scope {
        Scope::Global => Ok(()),
        Scope::Region(region) => ensure(exists(scope), "region", region, "Unknown region."),
        Scope::Zone(zone) => ensure(exists(scope), "zone", zone, "Unknown zone."),
    }
}

/// `kind` is `zones` or `regions`.
pub fn get(cloud: &Cloud, request: &Request, kind: &str, name: &str) -> Result<Value> {
    let scope = Scope::split(&[kind, name]).map(|(scope, _)| scope).filter(exists);
    scope.map(|scope| render(cloud, request, &scope)).ok_or_else(|| ApiError::not_found(request.path()))
}

pub fn list(cloud: &Cloud, request: &Request, kind: &str) -> Result<Value> {
    let of_regions = kind == "regions";
    let entries = scopes().filter(|scope| scope.is_regional() == of_regions).map(|scope| (scope.to_string(), scope));
    let page = Page::of(request, requested_size(request)?, entries, |scope| render(cloud, request, &scope))?;
    Ok(page.into_list(request, Some(if of_regions { "compute#regionList" } else { "compute#zoneList" })))
}

fn render(cloud: &Cloud, request: &Request, scope: &Scope) -> Value {
    let url = |scope: Scope| request.version.url(format_args!("projects/{}/{scope}", request.project));
    let region = scope.region().unwrap_or_default();
    let mut reply = match scope {
        Scope::Zone(zone) => {
            json!({"kind": "compute#zone", "name": zone, "region": url(Scope::Region(region.to_owned()))})
        }
        _ => {
            let zones: Vec<_> = zones_of(region).into_iter().map(Scope::Zone).map(url).collect();
            json!({"kind": "compute#region", "name": region, "zones": zones})
        }
    };
    Identity { id: numeric_id(scope.to_string()), created: Time::ZERO }.add_to(&mut reply, &cloud.clock);
    reply["description"] = reply["name"].clone();
    reply["selfLink"] = json!(url(scope.clone()));
    reply["status"] = json!("UP");
    reply
}

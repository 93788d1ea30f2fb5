//! `InstanceTemplate` and `RegionInstanceTemplate`. Google cannot update one, so every change replaces it.

mod compatibility;
mod disks;
pub mod formats;
mod implied;
mod labels;
mod network;
mod notice;
pub(super) mod replaced;
mod rules;
mod scheduling;
mod startup_script;
mod table;

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map as JsonMap, Value as Json};

use super::group::check_not_last_good;
use crate::google::{COMPUTE, Reach, Request};
use crate::lifecycle::{
    Call, Context, Definition, Error, Lookup, Mapping, NextStep, Notice, Options, Preview, Replacement,
    ReplacementOrder, Requests, Resource, Run, Views, search_rows,
};
use crate::property::{Findings, Place, Property, Type, importable};
use crate::value::Value;

pub struct Template(Definition);

pub static GLOBAL: LazyLock<Template> = LazyLock::new(|| {
    Template::new(
        Reach::Global,
        "mig:compute/instanceTemplate:InstanceTemplate",
        "The description of a VM, from which groups in any region make theirs.",
    )
});

pub static REGIONAL: LazyLock<Template> = LazyLock::new(|| {
    Template::new(
        Reach::Regional,
        "mig:compute/regionInstanceTemplate:RegionInstanceTemplate",
        "The description of a VM, kept in one region for the groups there.",
    )
});

pub fn global_lookup() -> Lookup {
    let unique = Property::new("selfLinkUnique", Type::Text, "Its `selfLinkUnique`.").excludes(&["name", "filter"]);
    let token = "mig:compute/getInstanceTemplate:getInstanceTemplate";
    Lookup::taking([GLOBAL.arguments(), vec![unique]].concat(), token, "Reads a global instance template.", &*GLOBAL)
}

pub fn regional_lookup() -> Lookup {
    let token = "mig:compute/getRegionInstanceTemplate:getRegionInstanceTemplate";
    Lookup::taking(REGIONAL.arguments(), token, "Reads a regional instance template.", &*REGIONAL)
}

impl Template {
    fn new(reach: Reach, token: &'static str, description: &'static str) -> Self {
        Self(Definition {
            token,
            noun: "template",
            description,
            service: &COMPUTE,
            collection: "instanceTemplates",
            reach,
            timeout: Duration::from_mins(4),
            table: table::table(reach),
            options: Options { replacement_order: ReplacementOrder::CreateFirst, ..Options::default() },
        })
    }

    fn arguments(&self) -> Vec<Property> {
        let locating = self.0.locating_rows().into_iter().filter(|row| row.name != "selfLink");
        let locating = locating.map(|row| if row.name == "name" { row.excludes(&["filter"]) } else { row });
        locating.chain(search_rows()).collect()
    }

    fn is_global(&self) -> bool {
        self.0.reach == Reach::Global
    }
}

impl Resource for Template {
    fn definition(&self) -> &Definition {
        &self.0
    }

    fn validate(&self, template: &Value, before: &Value, findings: &mut Findings) {
        rules::validate(template, findings);
        // Google has already accepted a template that exists.
        if before.is_null() {
            compatibility::validate(template, findings);
        }
    }

    fn mapping(&self) -> &dyn Mapping {
        self
    }

    fn requests(&self) -> &dyn Requests {
        self
    }

    fn preview(&self) -> &dyn Preview {
        self
    }
}

impl Mapping for Template {
    fn also_placed_by(&self, inputs: &Value) -> Option<&'static str> {
        (self.is_global() && network::needs_region(inputs)).then_some("region")
    }

    fn fold(&self, inputs: &mut Value, place: &Place, defaults: &Value) {
        let region = inputs.get("region").or(defaults.get("region")).clone();
        network::expand_subnetworks(inputs, place, &region);
        labels::add_defaults(inputs, defaults);
        startup_script::move_into_metadata(inputs);
        implied::add(inputs, implied::by_us);
    }

    fn unfold(&self, decoded: &mut Value, applied: &Value, previous: &Value, _defaults: &Value) {
        disks::unfold(decoded, applied);
        network::unfold(decoded, applied);
        labels::unfold(decoded, applied, previous);
        if !applied.get("metadataStartupScript").is_null() {
            startup_script::move_out_of_metadata(decoded);
        }
        if let Some((link, id)) = decoded.get("selfLink").as_str().zip(decoded.get("uniqueId").as_str()) {
            decoded.set("selfLinkUnique", format!("{link}?uniqueId={id}"));
        }
    }

    fn align(&self, views: &mut Views, place: &Place, defaults: &Value) {
        network::align(views, place);
        labels::align(views, defaults);
        startup_script::align(views);
        if views.is_imported {
            disks::reorder(&mut views.seen, &views.wanted);
            implied::forget_other_name_of_spot(&mut views.applied, &views.wanted);
        }
        implied::add(&mut views.wanted, implied::boot_disk);
        if views.seen.get("serviceAccount").is_null() {
            implied::add(&mut views.wanted, implied::service_account);
        }
        implied::add(&mut views.seen, implied::by_anyone);
        self.trim_import(&mut views.applied);
    }

    fn trim_import(&self, inputs: &mut Value) {
        labels::drop_attribution(inputs);
        implied::remove(inputs, implied::by_anyone);
        *inputs = importable(&self.0.table, inputs);
    }
}

#[async_trait]
impl Requests for Template {
    /// What Diff lets through as an update concerns state alone.
    fn calls(&self, _run: &Run, _patch: JsonMap<String, Json>, _desired: &Value) -> Result<Vec<Call>, Error> {
        Ok(Vec::new())
    }

    async fn removal(&self, run: &Run, object: Option<&Json>, _settings: &Value) -> Result<NextStep, Error> {
        if object.is_none() {
            return Ok(NextStep::Done);
        }
        check_not_last_good(run.api(), run.address()).await?;
        Ok(NextStep::Last(Request::delete(run.address())))
    }
}

#[async_trait]
impl Preview for Template {
    async fn announce_replacement(
        &self,
        context: &Context,
        replacement: &Replacement<'_>,
    ) -> Result<Option<Notice>, Error> {
        replaced::note(context, replacement);
        Ok(Some(notice::replacement_notice(replacement)))
    }
}

/// The elements of a top-level list.
fn items_mut<'a>(template: &'a mut Value, list: &str) -> &'a mut [Value] {
    template.get_mut(list).map_or(&mut [], Value::items_mut)
}

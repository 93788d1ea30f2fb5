//! At least one fault for each invariant, to show that the oracle can fail. Each changes what the provider sends, hears or
//! saves, so that the provider and the fault together behave as a provider with that bug would.

use serde_json::{Value as Json, json};

use crate::oracle::Invariant;
use crate::world::{World, journal_of};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Planted {
    /// In the last stage, it names every VM at once.
    IgnoresBudget,
    /// The canary gets one VM more than its stage.
    OversizesCanary,
    SkipsBakes,
    /// A stop leaves the group PROACTIVE.
    NeverStops,
    /// It names a VM that has the release along with those that lack it.
    NamesTwice,
    /// It cannot see the update type, and keeps setting its own.
    FightsOperator,
    /// It takes a stockout or a quota for a fault of the template's.
    BlamesStockout,
    /// A rollback does not put the update policy back.
    KeepsPolicy,
    DropsSecretMarks,
    /// It leaves its line in the description.
    KeepsJournal,
    /// It takes every VM that a load balancer lists for healthy.
    IgnoresBalancer,
    /// It reads a result without series as 0.
    PassesWithoutData,
}

impl Planted {
    pub const ALL: [(Self, Invariant); 13] = [
        (Self::IgnoresBudget, Invariant::Capacity),
        (Self::OversizesCanary, Invariant::Containment),
        (Self::SkipsBakes, Invariant::Evidence),
        (Self::NeverStops, Invariant::Stop),
        (Self::NamesTwice, Invariant::Once),
        (Self::FightsOperator, Invariant::OthersChanges),
        (Self::BlamesStockout, Invariant::FairBlame),
        (Self::KeepsPolicy, Invariant::WayBack),
        (Self::DropsSecretMarks, Invariant::Truth),
        (Self::KeepsJournal, Invariant::Convergence),
        (Self::IgnoresBalancer, Invariant::Capacity),
        (Self::IgnoresBalancer, Invariant::Evidence),
        (Self::PassesWithoutData, Invariant::Evidence),
    ];

    pub async fn spoil_request(self, world: &World, verb: &str, body: &mut Json) {
        let group = world.live_group().await;
        let (before, after) = (journal_of(&group), journal_of(body));
        let closes = body["description"].is_string() && after.is_null() && !before.is_null();
        let is_last_stage = before["stages"].as_array().is_some_and(|stages| before["passed"] == stages.len() - 1);
        match (self, verb) {
            (Self::IgnoresBudget, "applyUpdatesToInstances") if is_last_stage => {
                body["instances"] = links(world, &group, false).await
            }
            (Self::NamesTwice, "applyUpdatesToInstances") => {
                let again = links(world, &group, true).await.get(0).cloned();
                body["instances"].as_array_mut().unwrap().extend(again);
            }
            (Self::OversizesCanary, "patch") => {
                if let Some(size) = body.pointer_mut("/versions/1/targetSize/fixed") {
                    *size = json!(size.as_u64().unwrap() + 1);
                }
            }
            (Self::NeverStops, "patch") if after.is_object() && after["run"].is_null() => {
                body.as_object_mut().unwrap().retain(|field, _| field == "description");
            }
            (Self::FightsOperator, "patch") if after["run"].is_null() && after["method"] == "second-version" => {
                body["updatePolicy"]["type"] = json!("PROACTIVE");
            }
            (Self::KeepsPolicy, "patch") if closes && before["phase"] == "ROLLING_BACK" => {
                body.as_object_mut().unwrap().remove("updatePolicy");
            }
            (Self::KeepsJournal, "patch") if closes => body["description"] = group["description"].clone(),
            _ => {}
        }
    }

    pub fn spoil_reply(self, reply: &mut Vec<u8>) {
        let text = String::from_utf8_lossy(reply);
        let spoilt = match self {
            Self::BlamesStockout => text
                .replace("ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", "INVALID_FIELD_VALUE")
                .replace("QUOTA_EXCEEDED", "INVALID_FIELD_VALUE"),
            Self::IgnoresBalancer => text.replace(r#""healthState":"UNHEALTHY""#, r#""healthState":"HEALTHY""#),
            Self::PassesWithoutData => text.replace(r#""result":[]"#, r#""result":[{"value":[0,"0"]}]"#),
            _ => return,
        };
        *reply = spoilt.into_bytes();
    }
}

/// The running VMs that have, or lack, the group's only version.
async fn links(world: &World, group: &Json, are_updated: bool) -> Json {
    let fits =
        |vm: &&Json| vm["targetStatus"] == "RUNNING" && (vm["version"] == group["versions"][0]["name"]) == are_updated;
    let link = |vm: &Json| {
        format!("projects/shop/zones/{}/instances/{}", vm["zone"].as_str().unwrap(), vm["instance"].as_str().unwrap())
    };
    world.vms().await.iter().filter(fits).map(link).collect()
}

//! The groups and templates behind a node pool, which GKE manages through the Compute Engine API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::settings::{number, text};
use crate::api::answer::Answer;
use crate::api::error::Result;
use crate::api::json::{digest, items};
use crate::api::link::{Link, MANAGERS, Place, Scope};
use crate::api::request::Request;
use crate::api::router::answer;
use crate::api::store::Cloud;

const TEMPLATES: &str = "instanceTemplates";

pub struct Nodes {
    pub pool: String,
    /// How the names of its groups begin.
    stem: String,
    /// The cluster's region.
    region: Place,
    /// By zone.
    current: BTreeMap<String, Link>,
    /// Deleted once the current groups are ready.
    outgoing: Vec<Link>,
    /// The last is in use, unless there is no current group.
    templates: Vec<Link>,
}

impl Nodes {
    pub fn new(place: &Place, cluster: &str, pool: &str) -> Self {
        let region = Place { scope: Scope::Region(place.scope.region().unwrap_or_default().into()), ..place.clone() };
        let stem = format!("gke-{cluster:.16}-{pool:.16}");
        Self { pool: pool.into(), stem, region, current: BTreeMap::new(), outgoing: Vec::new(), templates: Vec::new() }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Link> {
        self.current.values().chain(&self.outgoing)
    }

    /// Differs after each recreation, and between pools of one name.
    pub fn generation(&self) -> Option<&str> {
        self.templates.last().map(|template| template.name.as_str())
    }

    /// The nodes in one of its zones.
    fn size(&self, cloud: &Cloud) -> Option<i64> {
        self.current.values().find_map(|link| cloud.groups.get(link)).map(|group| group.settings.target_size)
    }

    /// Starts to give every node the settings in `pool`. Unless it `follows_strategy`, that is a surge upgrade.
    pub fn recreate(&mut self, cloud: &mut Cloud, pool: &Value, follows_strategy: bool) -> Result<()> {
        let size = self.size(cloud).unwrap_or(number(&pool["initialNodeCount"]));
        let template = self.region.link(TEMPLATES, &self.fresh_name(cloud));
        insert(cloud, &template, json!({"properties": template_properties(&pool["config"])}))?;
        self.templates.push(template.clone());

        let settings = &pool["upgradeSettings"];
        if settings["strategy"] == "BLUE_GREEN" && follows_strategy {
            self.outgoing.extend(std::mem::take(&mut self.current).into_values());
        }
        let unavailable = number(&settings["maxUnavailable"]);
        let surge = number(&settings["maxSurge"]).max(i64::from(unavailable == 0));
        let rolling = json!({
            "versions": [{"instanceTemplate": template.to_string()}],
            "updatePolicy": {"type": "PROACTIVE", "maxSurge": {"fixed": surge}, "maxUnavailable": {"fixed": unavailable}},
        });
        self.current.values().try_for_each(|group| call(cloud, "PATCH", &group.to_string(), &rolling))?;
        self.add_zones(cloud, pool, size)
    }

    /// Starts to put nodes in the zones of `pool`, and in no others.
    pub fn spread(&mut self, cloud: &mut Cloud, pool: &Value) -> Result<()> {
        self.add_zones(cloud, pool, self.size(cloud).unwrap_or_default())?;
        let dropped = self.current.extract_if(.., |zone, _| !items(&pool["locations"]).any(|kept| kept == zone));
        self.outgoing.extend(dropped.map(|(_, group)| group));
        Ok(())
    }

    pub fn resize(&self, cloud: &mut Cloud, size: i64) -> Result<()> {
        self.current
            .values()
            .try_for_each(|group| call(cloud, "PATCH", &group.to_string(), &json!({"targetSize": size})))
    }

    pub fn dissolve(&mut self) {
        self.outgoing.extend(std::mem::take(&mut self.current).into_values());
    }

    /// Takes the next step, and says whether none is left. A group that somebody else has deleted is passed over.
    pub fn settle(&mut self, cloud: &mut Cloud) -> bool {
        if self.current.values().filter_map(|link| cloud.groups.get(link)).any(|group| !group.fleet.progress().stable) {
            return false;
        }
        self.outgoing.retain(|link| cloud.groups.contains_key(link));
        // Compute Engine refuses to delete what is on its way out, or what somebody else uses. Neither matters here.
        for group in &self.outgoing {
            drop(call(cloud, "DELETE", &group.to_string(), &json!({})));
        }
        if !self.outgoing.is_empty() {
            return false;
        }
        let unused = self.templates.len().saturating_sub(usize::from(!self.current.is_empty()));
        for group in self.current.values().filter(|_| unused > 0) {
            drop(call(cloud, "PATCH", &group.to_string(), &json!({"updatePolicy": {"type": "OPPORTUNISTIC"}})));
        }
        for template in self.templates.drain(..unused) {
            drop(call(cloud, "DELETE", &template.to_string(), &json!({})));
        }
        true
    }

    fn add_zones(&mut self, cloud: &mut Cloud, pool: &Value, size: i64) -> Result<()> {
        for zone in items(&pool["locations"]).map(text) {
            if !self.current.contains_key(zone) {
                let name = self.fresh_name(cloud);
                let link = Place::zone(&self.region.project, zone).link(MANAGERS, &format!("{name}-grp"));
                let group = json!({
                    "baseInstanceName": name,
                    "instanceLifecyclePolicy": {"forceUpdateOnRepair": "YES"},
                    "instanceTemplate": self.templates.last().map(Link::to_string),
                    "listManagedInstancesResults": "PAGINATED",
                    "targetSize": size,
                });
                insert(cloud, &link, group)?;
                self.current.insert(zone.to_owned(), link);
            }
        }
        Ok(())
    }

    fn fresh_name(&self, cloud: &Cloud) -> String {
        format!("{}-{:08x}", self.stem, digest(cloud.new_identity().id) >> 32)
    }
}

fn template_properties(config: &Value) -> Value {
    let own =
        config["metadata"].as_object().into_iter().flatten().map(|(key, value)| json!({"key": key, "value": value}));
    let metadata: Vec<_> = own.chain([json!({"key": "kube-env", "value": ""})]).collect();
    let mut labels = config["resourceLabels"].clone();
    labels["goog-gke-node"] = json!("");
    let disk = json!({
        "diskSizeGb": config["diskSizeGb"],
        "diskType": config["diskType"],
        "sourceImage": "projects/cos-cloud/global/images/family/cos-stable",
    });
    json!({
        "disks": [{"boot": true, "autoDelete": true, "initializeParams": disk}],
        "labels": labels,
        "machineType": config["machineType"],
        "metadata": {"items": metadata},
        "networkInterfaces": [{"network": "global/networks/default"}],
    })
}

fn insert(cloud: &mut Cloud, link: &Link, mut document: Value) -> Result<()> {
    document["name"] = json!(link.name);
    call(cloud, "POST", &format!("{}/{}", link.place, link.collection), &document)
}

fn call(cloud: &mut Cloud, method: &str, path: &str, body: &Value) -> Result<()> {
    let path = format!("/compute/v1/{path}");
    let body = body.to_string();
    let request = Request::parse(method, &path, BTreeMap::new(), body.as_bytes(), cloud.now)?;
    match answer(cloud, &request)? {
        Answer::Mutation(mutation) => cloud.commit(&request, *mutation, None).map(drop),
        _ => Ok(()),
    }
}

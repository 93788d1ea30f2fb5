//! In the lenient mode, whatever a request refers to exists: the store gets a stand-in for it first.

use serde_json::{Value, json};

use super::collections::{images, is_modelled};
use super::link::{INSTANCE_GROUPS, Link, MANAGERS};
use super::request::Request;
use super::store::{AUTOSCALERS, Cloud};

/// These have a life of their own, so only a request makes one.
const NEVER_INVENTED: [&str; 5] = [AUTOSCALERS, INSTANCE_GROUPS, MANAGERS, "instances", "operations"];

impl Cloud {
    pub fn provide_stand_ins(&mut self, request: &Request) {
        if !self.assumptions.is_lenient {
            return;
        }
        if request.method == "GET" {
            return self.provide(&request.path(), &request.project);
        }
        // A stand-in gives way to the real thing.
        let inserted = request.body["name"].as_str().filter(|_| request.method == "POST");
        if let Some(link) = inserted.and_then(|name| Link::parse(&format!("{}/{name}", request.path()), ""))
            && self.stand_ins.remove(&link)
        {
            self.objects.remove(&link);
        }
        for text in texts_in(&request.body) {
            // Nothing checks a reference to any other collection.
            if text.split('/').any(is_modelled) {
                self.provide(text, &request.project);
            }
        }
    }

    fn provide(&mut self, reference: &str, project: &str) {
        let Some(mut link) = images::link_of(reference, project) else { return };
        let is_image = link.collection == images::COLLECTION.name;
        // Clients try a short name as an image before they try it as a family.
        if is_image && images::newest(self, &link.place, &link.name).is_ok() {
            return;
        }
        let family = images::is_family(reference).then(|| link.name.clone());
        if family.is_some() {
            link.name.push_str("-newest-stand-in");
        }
        let is_id = link.name.parse::<u64>().is_ok();
        let is_known = self.objects.contains_key(&link) || self.deleted.contains(&link);
        if is_id || is_known || NEVER_INVENTED.contains(&link.collection.as_str()) {
            return;
        }
        let mut document = stand_in(&link);
        if let Some(family) = family {
            document["family"] = family.into();
        }
        self.invent(link, document);
    }
}

/// The least that a client expects of an object of its collection.
fn stand_in(link: &Link) -> Value {
    let name = &link.name;
    match link.collection.as_str() {
        "images" => json!({"name": name, "status": "READY"}),
        "healthChecks" => json!({"name": name, "type": "TCP", "tcpHealthCheck": {"port": 80}}),
        "instanceTemplates" => {
            // An image of its own makes a move between two stand-ins replace the VMs.
            let project = &link.place.project;
            let image = format!("projects/{project}/global/images/{name}");
            let disk = json!({"boot": true, "deviceName": "boot", "initializeParams": {"sourceImage": image}});
            let interface = json!({"name": "nic0", "network": format!("projects/{project}/global/networks/default")});
            json!({
                "name": name,
                "properties": {"machineType": "e2-small", "disks": [disk], "networkInterfaces": [interface]},
            })
        }
        _ => json!({"name": name}),
    }
}

fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(members) => members.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

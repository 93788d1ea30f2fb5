//! What ties a backend service to the groups that it sends traffic to.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::Cloud;
use crate::api::json::items;
use crate::api::link::{INSTANCE_GROUPS, Link, MANAGERS, Place, Scope};

pub const BACKEND_SERVICES: &str = "backendServices";
const STAND_IN: &str = "rehearsal";

/// The managers of a service's instance groups.
pub fn backend_groups(service: &Value) -> impl Iterator<Item = Link> {
    let groups = items(&service["backends"]).filter_map(|backend| Link::parse(backend["group"].as_str()?, ""));
    groups.map(|group| group.place.link(MANAGERS, &group.name))
}

impl Cloud {
    /// Puts every group behind one backend service of its project, in place of a load balancer that is made elsewhere.
    /// Returns how many groups there are.
    pub fn balance_all_groups(&mut self) -> usize {
        let mut backends = BTreeMap::<_, Vec<_>>::new();
        for Link { place, name, .. } in self.groups.keys() {
            let group = place.link(INSTANCE_GROUPS, name).to_string();
            backends.entry(place.project.clone()).or_default().push(json!({"group": group}));
        }
        for (project, backends) in backends {
            let place = Place { project, scope: Scope::Global };
            let check = place.link("healthChecks", STAND_IN).to_string();
            let document = json!({"name": STAND_IN, "backends": backends, "healthChecks": [check]});
            self.invent(place.link(BACKEND_SERVICES, STAND_IN), document);
        }
        self.groups.len()
    }

    pub(in crate::api) fn backend_services(&self) -> impl Iterator<Item = (&Link, &Value)> {
        let services = self.objects.iter().filter(|(link, _)| link.collection == BACKEND_SERVICES);
        services.map(|(link, object)| (link, &object.document))
    }

    pub(in crate::api) fn services_of<'a>(&'a self, manager: &'a Link) -> impl Iterator<Item = (&'a Link, &'a Value)> {
        self.backend_services().filter(|(_, service)| backend_groups(service).any(|group| group == *manager))
    }

    /// Each group drains for as long as the most patient of its services.
    pub(super) fn update_draining(&mut self) {
        let timeout = |service: &Value| service["connectionDraining"]["drainingTimeoutSec"].as_u64();
        let longest = |link| self.services_of(link).filter_map(|(_, service)| timeout(service)).max().unwrap_or(0);
        let timeouts: Vec<_> = self.groups.keys().map(longest).collect();
        for (group, seconds) in self.groups.values_mut().zip(timeouts) {
            group.fleet.set_draining(Duration::from_secs(seconds));
        }
    }
}

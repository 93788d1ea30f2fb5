//! What a test can see of the cloud and do to it, beyond the API.

use serde_json::{Value, json};

use super::assumptions::Assumptions;
use super::error::{ApiError, Result};
use super::groups::instance_link;
use super::link::{Link, Scope, last_segment};
use super::locations;
use super::store::{Cloud, Group, Operation, numeric_id};
use crate::fleet::{Area, Behavior, Incident, Obstacle};

impl Cloud {
    /// Holds for the groups that exist as well as for later ones.
    pub fn assume(&mut self, assumptions: Assumptions) {
        self.assumptions = assumptions;
        for group in self.groups.values_mut() {
            group.fleet.set_conditions(assumptions.fleet);
        }
    }

    /// Resizes a group as its autoscaler would.
    pub fn autoscale(&mut self, link: &Link, size: usize) -> Result<()> {
        let assumptions = self.assumptions;
        self.group_mut(link)?.autoscale(size, &assumptions)
    }

    /// Makes every creation in a group fail, or with none lets it succeed again.
    pub fn obstruct(&mut self, link: &Link, obstacle: Option<Obstacle>) -> Result<()> {
        self.group_mut(link)?.fleet.obstruct(obstacle);
        Ok(())
    }

    /// Makes the VMs of the next release behave so, in a zone or region if one is given.
    pub fn plan_failure(&mut self, behavior: &str, area: Option<String>) -> Result<()> {
        let behavior = behavior.parse::<Behavior>().map_err(|error| ApiError::bad_request(error.to_string()))?;
        let exists = |name: &String| [Scope::Region, Scope::Zone].iter().any(|of| locations::exists(&of(name.clone())));
        if let Some(name) = area.as_ref().filter(|name| !exists(name)) {
            return Err(ApiError::bad_request(format!("There is no zone or region named '{name}'.")));
        }
        self.flaws.planned = Some((behavior, Area(area)));
        Ok(())
    }

    /// Lets `incident` happen to the VM of a group that has this bare name.
    pub fn inflict(&mut self, link: &Link, name: &str, incident: Incident) -> Result<()> {
        let group = self.group_mut(link)?;
        let found = group.fleet.vms().iter().enumerate().find(|(_, vm)| vm.name == name);
        let missing = || ApiError::new(404, "notFound", format!("The group '{link}' has no VM named '{name}'."));
        let (index, vm) = found.ok_or_else(missing)?;
        let target = instance_link(group, vm);
        let target_id = vm.id;
        let refusal = |reason| ApiError::bad_request(format!("The event cannot apply to the VM '{name}': {reason}."));
        group.fleet.inflict(index, incident).map_err(refusal)?;
        if incident == Incident::Preempt {
            self.record_preemption(target, target_id);
        }
        Ok(())
    }

    /// What has happened to the VMs of the groups that have had this name, less the first `skip` events.
    pub fn history(&self, link: &Link, skip: usize) -> Result<Value> {
        let journal = self.groups.get(link).map(|group| group.fleet.journal()).or_else(|| self.past.get(link));
        let events = journal.ok_or_else(|| ApiError::not_found(link))?.events.iter().skip(skip).map(|event| {
            json!({
                "atMs": self.clock.millis(event.at),
                "instance": event.instance,
                "zone": event.zone,
                "event": event.kind,
                "template": last_segment(&event.config.template.path),
                "version": event.config.version,
                "cause": event.cause,
                "targetStatus": event.target,
            })
        });
        Ok(Value::from_iter([("events", Value::from_iter(events))]))
    }

    /// A group's VMs as they are now, whatever its list shows.
    pub fn vms(&self, link: &Link) -> Result<Value> {
        let fleet = &self.groups.get(link).ok_or_else(|| ApiError::not_found(link))?.fleet;
        let vms = fleet.vms().iter().map(|vm| {
            json!({
                "instance": vm.name,
                "zone": fleet.spec().zones[vm.zone],
                "template": last_segment(&vm.config.template.path),
                "version": vm.config.version,
                "allInstancesConfig": vm.config.all_instances,
                "targetStatus": vm.target,
                "currentAction": vm.action,
                "serving": vm.is_serving(),
                "ready": fleet.is_ready(vm),
            })
        });
        Ok(Value::from_iter([("vms", Value::from_iter(vms))]))
    }

    fn group_mut(&mut self, link: &Link) -> Result<&mut Group> {
        self.groups.get_mut(link).ok_or_else(|| ApiError::not_found(link))
    }

    fn record_preemption(&mut self, target: Link, target_id: u64) {
        self.serial += 1;
        let id = numeric_id(("operation", self.serial));
        self.operations.add(Operation {
            link: target.place.link("operations", &self.operation_name("systemevent", id)),
            id,
            operation_type: "compute.instances.preempted".to_owned(),
            target,
            target_id,
            request_id: None,
            started: self.now,
            ends: self.now,
            mishap: None,
        });
    }
}

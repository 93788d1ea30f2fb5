//! `getManagedInstances`.

use async_trait::async_trait;

use super::lists::list_vms;
use super::{REGIONAL, ZONAL};
use crate::fleet::Vm;
use crate::google::{Address, Reach, SelfLink};
use crate::lifecycle::{Context, Error, Failure, Function, Resource, Signature};
use crate::property::{Format, Place, Property, Table, Type};
use crate::value::Value;

pub struct ManagedInstances(Signature);

impl ManagedInstances {
    pub fn new() -> Self {
        let mut arguments = ZONAL.definition().locating_rows();
        let region = REGIONAL.definition().locating_rows().into_iter().filter(|row| row.name == "region");
        arguments.extend(region.map(|row| row.excludes(&["zone"])));
        Self(Signature {
            token: "mig:compute/getManagedInstances:getManagedInstances",
            description: "Lists the VMs of a zonal or regional managed instance group, which the arguments name. \
                          Without a location, the group is looked for in the provider's zone and then in its region.",
            arguments,
            result: vec![
                output("id", Type::Text, "The group's path from `projects/` on."),
                output("instances", Type::list_of(instance()), "Its VMs, by name."),
            ],
        })
    }
}

#[async_trait]
impl Function for ManagedInstances {
    fn signature(&self) -> &Signature {
        &self.0
    }

    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        let groups = candidates(arguments, &context.defaults)
            .map_err(|cause| Failure::new("list a group's VMs".into(), cause))?;
        for group in &groups {
            match list_vms(&context.api, group).await {
                Ok(mut vms) => {
                    vms.sort_by(|one, other| one.name().cmp(other.name()));
                    return Ok(Value::object([
                        ("id", group.to_string().into()),
                        ("instances", vms.iter().map(described).collect()),
                    ]));
                }
                Err(error) if error.means_gone(group) => {}
                Err(error) => return Err(Failure::new(format!("list the VMs of group {group}"), error)),
            }
        }
        let groups: Vec<_> = groups.iter().map(Address::to_string).collect();
        Err(Failure::new(format!("list the VMs of group {}", groups.join(" or ")), Error::NotFound))
    }
}

/// The groups that the arguments may mean; never none.
fn candidates(arguments: &Value, defaults: &Value) -> Result<Vec<Address>, Error> {
    let excluded = |reach| arguments.get(if reach == Reach::Zonal { "region" } else { "zone" }).is_set();
    let kinds = [ZONAL.definition(), REGIONAL.definition()];
    let kinds = kinds.iter().filter(|kind| arguments.get("selfLink").is_set() || !excluded(kind.reach));
    let mut located: Vec<_> = kinds.map(|kind| kind.locate(arguments, defaults)).collect();
    if located.iter().any(Result::is_ok) {
        located.retain(Result::is_ok);
    }
    located.into_iter().collect()
}

fn output(name: &'static str, kind: Type, description: &'static str) -> Property {
    Property::new(name, kind, description).output().always()
}

fn instance() -> Table {
    [
        ("name", "The VM's name."),
        ("selfLink", "Its full URL in the Compute Engine API."),
        ("zone", "The zone that it is in."),
        ("status", "Its state, such as `RUNNING`; empty until it exists."),
        ("currentAction", "What the group is doing to it, such as `CREATING` or `VERIFYING`, or `NONE`."),
        ("version", "The name of the version that it has or is getting; empty if that has no name."),
        ("instanceTemplate", "That version's template; empty while the VM is being deleted."),
        ("health", "The health check's verdict, such as `HEALTHY`; empty without one."),
        ("lastError", "The code and message with which the last action on it failed; empty if it did not."),
    ]
    .map(|(name, description)| output(name, Type::Text, description))
    .into()
}

fn described(vm: &Vm) -> Value {
    let link = |link: &str| SelfLink.stored(link, &Place::anywhere());
    let fields = [
        ("name", vm.name().to_owned()),
        ("selfLink", link(&vm.instance)),
        ("zone", vm.zone().to_owned()),
        ("status", vm.instance_status.clone()),
        ("currentAction", vm.current_action.clone()),
        ("version", vm.version.name.clone()),
        ("instanceTemplate", link(&vm.version.instance_template)),
        ("health", vm.health().unwrap_or_default().to_owned()),
        ("lastError", vm.last_error().map(|error| format!("{}: {}", error.code, error.message)).unwrap_or_default()),
    ];
    Value::object(fields.map(|(name, text)| (name, text.into())))
}

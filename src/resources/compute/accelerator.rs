//! What a template's and a node pool's GPUs have in common.

use crate::property::{Property, Table, Type};
use crate::resources::compute::template::formats::LastName;
use crate::value::Value;

/// `members` are those beside the type.
pub fn row(members: Table, description: &'static str) -> Property {
    let kind = Property::new("type", Type::Formatted(&LastName), "Its model, such as `nvidia-l4`.").replaces();
    let members = [vec![kind.at("acceleratorType").required_unless(is_switched_off)], members].concat();
    Property::new("guestAccelerators", Type::list_of(members), description).rewritten(without_those_switched_off)
}

/// A count of zero is how a program says "none".
fn is_switched_off(accelerator: &Value) -> bool {
    accelerator.get("count").as_integer() == Some(0)
}

fn without_those_switched_off(accelerators: Value) -> Value {
    match accelerators {
        Value::List(all) => all.into_iter().filter(|one| !is_switched_off(one)).collect(),
        unknown => unknown,
    }
}

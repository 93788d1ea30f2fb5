//! The kinds of row that recur in GKE's tables. The API leaves out what is zero, false or empty, and pulumi-gcp stores
//! such a value for what is not set.

use crate::property::{Form, Property, Table, Type};
use crate::resources::compute::rollout_plan::Seconds;
use crate::value::MAX_EXACT_INTEGER;

pub fn text(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Text, description).none_if(|value| value.is(""))
}

pub fn texts(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::set(Type::Text), description)
}

pub fn flag(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Bool, description).default(false)
}

/// A number for which zero means "not set".
pub fn amount(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::COUNT, description).none_if_zero()
}

/// As `amount`, for one that the API holds in 64 bits.
pub fn long_amount(name: &'static str, description: &'static str) -> Property {
    amount(name, description).of_type(Type::Integer(0..=MAX_EXACT_INTEGER)).form(Form::Int64)
}

pub fn span(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Formatted(&Seconds), description)
}

pub fn choice(name: &'static str, choices: &'static [&'static str], description: &'static str) -> Property {
    Property::new(name, Type::Choice(choices), description).none_if_unspecified()
}

/// A choice that its block must make. The first stands for "not set".
pub fn required_choice(name: &'static str, choices: &'static [&'static str], description: &'static str) -> Property {
    Property::new(name, Type::Choice(choices), description).required().default(choices[0])
}

pub fn block(name: &'static str, description: &'static str, members: Table) -> Property {
    Property::new(name, Type::Object(members), description)
}

pub fn blocks(name: &'static str, description: &'static str, members: Table) -> Property {
    Property::new(name, Type::list_of(members), description)
}

pub fn enabled() -> Property {
    flag("enabled", "Whether it is on.").required()
}

/// A block that only turns a feature on or off.
pub fn feature(name: &'static str, description: &'static str) -> Property {
    block(name, description, vec![enabled()])
}

/// GKE may fill it in when a program leaves it out.
pub fn filled_in(row: Property) -> Property {
    row.computed().chosen_by_google()
}

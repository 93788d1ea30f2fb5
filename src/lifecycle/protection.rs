//! `deletionProtection`: a resource that has this row is neither deleted nor replaced until a run has turned it off.

use super::delete::deletion_policy;
use super::state::State;
use super::{Context, Definition};
use crate::property::{Findings, Property, Type};
use crate::value::Value;

const NAME: &str = "deletionProtection";

pub fn deletion_protection_row() -> Property {
    let description = "Refuses to delete or replace it. To do either, first run `pulumi up` with this set to false.";
    Property::new(NAME, Type::Bool, description).client_side().default(true)
}

pub(super) fn is_turned_off(inputs: &Value) -> bool {
    *inputs.get(NAME) == false.into()
}

/// An object that is abandoned is not deleted, so it needs no protection.
pub(super) fn is_protected(definition: &Definition, state: &State, defaults: &Value) -> bool {
    definition.table.iter().any(|row| row.name == NAME)
        && !is_turned_off(state.settings())
        && !deletion_policy(state.settings(), defaults).is("ABANDON")
}

/// Under `replaceOnChanges` Diff finds an update, and only the Check of a new object shows that it is a replacement.
pub(super) fn refuse_replacement_by_option(context: &Context, findings: &mut Findings) {
    if context.predecessor().is_some_and(|old| old.is_protected && old.causes.is_empty()) {
        findings.refuse(NAME, "is on, and this run replaces the resource. First run `pulumi up` with it set to false");
    }
}

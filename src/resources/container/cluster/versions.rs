//! `minMasterVersion`, which is a minimum: only a control plane that is older needs anything.

use crate::lifecycle::Views;
use crate::resources::container::formats::Version;
use crate::value::Value;

pub fn is_below(version: &str, minimum: &str) -> bool {
    !Version::is_alias(minimum) && !Version::covers(minimum, version) && Version::is_older(version, minimum)
}

pub fn minor(version: &Value) -> Option<u32> {
    version.as_str()?.split('.').nth(1)?.parse().ok()
}

/// Whether a new `minimum` calls for an upgrade. `-` is GKE's default, which may be older than the control plane.
pub fn needs_upgrade(version: &Value, minimum: &Value) -> bool {
    let numbered = version.as_str().zip(minimum.as_str());
    minimum.is_unknown()
        || minimum.is("latest")
        || numbered.is_some_and(|(version, minimum)| is_below(version, minimum))
}

/// A control plane below the minimum is a difference whatever was applied, as after an import.
pub fn narrow(Views { wanted, applied, seen, .. }: &mut Views) {
    let version = seen.get("masterVersion").clone();
    let numbered = version.as_str().zip(wanted.get("minMasterVersion").as_str());
    if numbered.is_some_and(|(version, minimum)| is_below(version, minimum)) {
        applied.set("minMasterVersion", version.clone());
        seen.set("minMasterVersion", version);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_newer_minimum_or_latest_upgrades() {
        let minimums = ["1.32", "1.33", "1.33.5", "1.33.10", "1.33.5-gke.1300000", "1.34", "latest", "-"];
        let upgrades = minimums.map(|minimum| needs_upgrade(&"1.33.5-gke.1201000".into(), &minimum.into()));
        assert_eq!(upgrades, [false, false, false, true, true, true, true, false]);
    }
}

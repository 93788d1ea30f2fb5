//! The Kubernetes versions on offer, and their aliases.

use serde_json::{Value, json};

use super::replies::require;
use crate::api::error::{ApiError, Result};

/// Newest first.
pub const ALL: [&str; 5] =
    ["1.34.1-gke.1829001", "1.33.5-gke.1201000", "1.33.2-gke.1240000", "1.32.9-gke.1130000", "1.31.13-gke.1040000"];
pub const DEFAULT: &str = ALL[1];
pub const IMAGE_TYPES: [&str; 3] = ["COS_CONTAINERD", "UBUNTU_CONTAINERD", "WINDOWS_LTSC_CONTAINERD"];

pub fn server_config() -> Value {
    let channel = |name, valid: &[&str], default| json!({"channel": name, "defaultVersion": default, "upgradeTargetVersion": default, "validVersions": valid});
    json!({
        "channels": [channel("RAPID", &ALL[..2], ALL[0]), channel("REGULAR", &ALL[1..4], DEFAULT), channel("STABLE", &ALL[2..], ALL[3])],
        "defaultClusterVersion": DEFAULT,
        "defaultImageType": IMAGE_TYPES[0],
        "validImageTypes": IMAGE_TYPES,
        "validMasterVersions": ALL[..4],
        "validNodeVersions": ALL,
    })
}

/// The version that `asked` means, of those that are no newer than `limit`.
pub fn resolve(asked: &str, limit: &str) -> Result<&'static str> {
    let fits = |version: &&str| match version.strip_prefix(asked) {
        _ if ["", "-", "latest"].contains(&asked) => true,
        Some(rest) => asked.contains('.') && (rest.is_empty() || rest.starts_with(['.', '-'])),
        None => false,
    };
    ALL.into_iter().skip_while(|version| *version != limit).find(fits).ok_or_else(|| {
        ApiError::bad_request(if ALL.iter().any(fits) {
            format!("Node version \"{asked}\" must not have a greater version than master version \"{limit}\".")
        } else {
            format!("Version \"{asked}\" is unsupported.")
        })
    })
}

/// The version that a control plane goes to from `current`.
pub fn upgrade(asked: &str, current: &str) -> Result<&'static str> {
    let version = resolve(if asked == "-" { DEFAULT } else { asked }, ALL[0])?;
    let minor = |version: &str| version.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok()).unwrap_or(0);
    let step = minor(version).checked_sub(minor(current));
    require(step.is_some(), format!("Master cannot be downgraded from {current} to {version}."))?;
    require(
        step <= Some(1),
        format!("Master cannot be upgraded to {version}: more than one minor version at a time."),
    )?;
    Ok(version)
}

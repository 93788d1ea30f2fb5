//! What a resource loses when it comes to us from another provider, whose configuration we do not inherit.

use crate::resources::configuration::{Configuration, GOOGLE_CREDENTIALS, decoded, table};
use crate::value::{Secrets, Value};

const IDENTITY: [&str; 7] = [
    "accessToken",
    "credentials",
    "externalCredentials",
    "impersonateServiceAccount",
    "impersonateServiceAccountDelegates",
    "billingProject",
    "userProjectOverride",
];

/// Settings whose loss matters, each with what follows from it.
const CONCERNS: [(&[&str], &str); 4] = [
    (&IDENTITY, "requests may be made as someone else, or billed to another project"),
    (&["universeDomain", "computeCustomEndpoint", "containerCustomEndpoint"], "requests may go to another endpoint"),
    (&["deletionPolicy"], "removing a resource from the program deletes its object"),
    (&["defaultLabels"], "templates that have those labels are replaced"),
];

/// Warnings for the settings of the `old` provider that `ours` lacks. They name keys, and never a value.
pub fn warnings(old: Value, ours: Value, environment: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
    let table = table();
    let [old, ours] = [old, ours].map(|given| decoded(&table, &Secrets::split(given).0));
    let in_effect = Configuration::read(&ours, environment).map_or(Value::Null, |configuration| configuration.values);
    let is_given = |key: &str| !ours.get(key).is_null() && !ours.get(key).is("");
    let is_lost = |key: &str| {
        // One kind of credential stands in for another.
        let is_replaced =
            is_given(key) || (GOOGLE_CREDENTIALS.contains(&key) && GOOGLE_CREDENTIALS.into_iter().any(is_given));
        let before = old.get(key);
        let now = in_effect.get(key);
        has_effect(before) && !is_replaced && before != now && !(before.is("true") && now.is_true())
    };
    let warning = |(keys, consequence): (&[&str], &str)| {
        let lost: Vec<_> = keys.iter().copied().filter(|key| is_lost(key)).collect();
        (!lost.is_empty()).then(|| {
            format!(
                "The provider that managed these resources until now had {}, which this one lacks, so {consequence}. \
                 mig does not read gcp: configuration. Set mig:{}, or the same on your explicit provider.",
                lost.join(", "),
                lost.join(", mig:"),
            )
        })
    };
    CONCERNS.into_iter().filter_map(warning).collect()
}

/// pulumi-gcp stores its settings as text, also those that are empty or at their default.
fn has_effect(setting: &Value) -> bool {
    let is_default = ["", "false", "DELETE", "googleapis.com"].iter().any(|text| setting.is(text));
    !is_default && *setting != false.into() && !setting.clone().unless_empty().is_null()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    const ACCOUNT: &str = "deploy@shop.iam.gserviceaccount.com";

    fn said(old: Json, ours: Json, variables: &[(&str, &str)]) -> String {
        let environment = |name: &str| variables.iter().find(|(own, _)| *own == name).map(|(_, text)| (*text).into());
        warnings(old.into(), ours.into(), &environment).join("\n")
    }

    #[test]
    fn each_lost_setting_is_named_without_its_value() {
        for (key, value) in [
            ("credentials", "hush.json"),
            ("accessToken", "hush"),
            ("externalCredentials", r#"{"identityToken":"hush"}"#),
            ("impersonateServiceAccount", "hush@shop.iam.gserviceaccount.com"),
            ("billingProject", "hush"),
            ("userProjectOverride", "true"),
            ("deletionPolicy", "PREVENT"),
            ("defaultLabels", r#"{"team":"hush"}"#),
        ] {
            let text = said(json!({ key: value }), json!({}), &[("GOOGLE_CREDENTIALS", "other.json")]);
            assert!(text.contains(&format!("Set mig:{key},")) && !text.contains("hush"), "{key}: {text}");
        }
    }

    #[test]
    fn what_we_have_or_what_had_no_effect_is_passed_over() {
        let idle = json!({ "credentials": "", "userProjectOverride": "false", "defaultLabels": "{}", "project": "a" });
        assert_eq!(said(idle, json!({}), &[]), "");
        assert_eq!(said(json!({ "credentials": "key.json" }), json!({ "accessToken": "token" }), &[]), "");
        let old = json!({ "impersonateServiceAccount": ACCOUNT, "userProjectOverride": "true" });
        let variables = [("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", ACCOUNT), ("USER_PROJECT_OVERRIDE", "true")];
        assert_eq!(said(old, json!({}), &variables), "");
    }
}

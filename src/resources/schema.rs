//! The package schema, derived from the tables.

use serde_json::{Value as Json, json};

use super::compute::group::FleetRollout;
use super::{WithdrawnRegistry, configuration, functions, listing, resources};
use crate::lifecycle::{Definition, Signature};
use crate::property::{Property, SchemaTypes};

pub fn schema() -> Json {
    let mut types = SchemaTypes::default();
    let settings = types.properties("mig:index/provider:Provider", &configuration::table());
    let mut resources: Json = resources().iter().map(|one| resource(&mut types, one.definition())).collect();
    resources[FleetRollout::TOKEN] =
        properties(&mut types, FleetRollout::TOKEN, FleetRollout::table(), FleetRollout::DESCRIPTION);
    let withdrawal = format!("It is not offered, and a program that has one fails. {}.", WithdrawnRegistry::REASON);
    let mut registry = properties(&mut types, WithdrawnRegistry::TOKEN, &WithdrawnRegistry::table(), &withdrawal);
    registry["deprecationMessage"] = withdrawal.into();
    resources[WithdrawnRegistry::TOKEN] = registry;
    let functions: Json = functions().iter().map(|one| function(&mut types, one.signature())).collect();
    let mut schema = json!({
        "name": "mig",
        "displayName": "Managed Instance Groups",
        "version": crate::VERSION,
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "keywords": ["pulumi", "gcp", "compute-engine", "category/cloud", "kind/native"],
        "license": env!("CARGO_PKG_LICENSE"),
        "meta": { "moduleFormat": "(.*)(?:/[^/]*)", "supportPack": true },
        "config": { "variables": settings },
        "provider": {
            "type": "object",
            "description": "Settings for a set of resources, in place of the stack's `mig:` configuration.",
            "inputProperties": settings,
            "properties": settings,
        },
        "resources": resources,
        "functions": functions,
        "types": types.into_json(),
        "language": {
            "nodejs": { "packageName": "pulumi-mig", "respectSchemaVersion": true },
            "python": { "pyproject": { "enabled": true }, "inputTypes": "classes-and-dicts", "respectSchemaVersion": true },
            "go": { "respectSchemaVersion": true, "generateResourceContainerTypes": true },
            "csharp": {
                "namespaces": { "mig": "Mig", "compute": "Compute", "container": "Container", "yandex": "Yandex" },
                "packageReferences": { "Pulumi": "3.*" },
                "respectSchemaVersion": true,
            },
            "java": { "basePackage": "com.pulumi", "buildFiles": "gradle", "dependencies": { "com.pulumi:pulumi": "1.36.1" } },
        },
    });
    for (key, value) in publication(env!("CARGO_PKG_REPOSITORY"), env!("CARGO_PKG_AUTHORS")) {
        schema[key] = value.into();
    }
    schema
}

/// What Pulumi's registry shows of who publishes the package and where, as far as `Cargo.toml` says.
fn publication(repository: &str, authors: &str) -> Vec<(&'static str, String)> {
    let mut fields = Vec::new();
    let publisher = authors.split([':', '<']).next().unwrap_or_default().trim();
    if !publisher.is_empty() {
        fields.push(("publisher", publisher.to_owned()));
    }
    let repository = repository.trim_end_matches('/').trim_end_matches(".git");
    if !repository.is_empty() {
        fields.extend(["repository", "homepage"].map(|key| (key, repository.to_owned())));
    }
    if let Some(slug) = repository.strip_prefix("https://github.com/") {
        let tag = format!("v{}", crate::VERSION);
        fields.push(("pluginDownloadURL", format!("github://api.github.com/{slug}")));
        fields.push(("logoUrl", format!("https://raw.githubusercontent.com/{slug}/{tag}/docs/logo.svg")));
    }
    fields
}

fn properties(types: &mut SchemaTypes, token: &str, table: &[Property], description: &str) -> Json {
    let inputs = || table.iter().filter(|row| row.is_input());
    let mut spec = types.object(token, table);
    spec["description"] = description.into();
    spec["inputProperties"] = types.properties(token, inputs());
    spec["requiredInputs"] = inputs().filter(|row| row.is_required()).map(|row| row.name.as_str()).collect();
    spec
}

fn resource(types: &mut SchemaTypes, definition: &Definition) -> (&'static str, Json) {
    let Definition { token, table, description, .. } = definition;
    let ids = definition.id_forms().join("`, `");
    let mut spec =
        properties(types, token, table, &format!("{description}\n\nImport it by its self link, or by `{ids}`."));
    spec["stateInputs"] = json!({ "type": "object", "properties": spec["properties"] });
    // Generated SDKs and the YAML host add it to each registration, which takes over pulumi-gcp's resource of that name.
    spec["aliases"] = json!([{ "type": token.replacen("mig:", "gcp:", 1) }]);
    spec["listInputs"] = types.object(token, &listing::query_rows(definition));
    (token, spec)
}

fn function(types: &mut SchemaTypes, signature: &Signature) -> (&'static str, Json) {
    let Signature { token, description, arguments, result } = signature;
    let inputs = types.object(token, arguments);
    let outputs = types.object(token, result);
    (token, json!({ "description": description, "inputs": inputs, "outputs": outputs }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_registry_gets_only_what_the_manifest_says() {
        assert_eq!(publication("", ""), []);
        let fields = publication("https://github.com/OWNER/pulumi-mig.git", "TEAM <team@example.com>:OTHERS");
        let fields: Json = fields.into_iter().collect();
        assert_eq!(fields["publisher"], "TEAM");
        assert_eq!(fields["repository"], "https://github.com/OWNER/pulumi-mig");
        assert_eq!(fields["pluginDownloadURL"], "github://api.github.com/OWNER/pulumi-mig");
        assert_eq!(publication("https://git.example.com/mig", "").len(), 2);
    }
}

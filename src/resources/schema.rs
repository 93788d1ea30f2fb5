//! The package schema, derived from the tables.

use serde_json::{Value as Json, json};

use super::compute::group::FleetRollout;
use super::{configuration, functions, listing, resources};
use crate::lifecycle::{Definition, Signature};
use crate::property::{Property, SchemaTypes};

pub fn schema() -> Json {
    let mut types = SchemaTypes::default();
    let settings = types.properties("mig:index/provider:Provider", &configuration::table());
    let mut resources: Json = resources().iter().map(|one| resource(&mut types, one.definition())).collect();
    resources[FleetRollout::TOKEN] =
        properties(&mut types, FleetRollout::TOKEN, FleetRollout::table(), FleetRollout::DESCRIPTION);
    let functions: Json = functions().iter().map(|one| function(&mut types, one.signature())).collect();
    json!({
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
    })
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

//! `schema.json` is what the tables say, and it is whole.

use mig::plugin::proto::GetSchemaRequest;

use crate::support::*;

fn committed() -> Json {
    serde_json::from_str(include_str!("../../schema.json")).unwrap()
}

fn walk<'a>(node: &'a Json, found: &mut Vec<&'a Json>) {
    found.push(node);
    node.as_object().into_iter().flat_map(|members| members.values()).for_each(|child| walk(child, found));
}

#[test]
fn the_committed_schema_is_what_the_tables_say() {
    assert!(mig::resources::schema() == committed(), "schema.json is stale: run `make schema`");
}

#[tokio::test]
async fn the_committed_schema_is_the_one_that_the_provider_serves() {
    let cloud = Cloud::empty(1.0).await;
    let unconfigured = Plugin::launch(&cloud, &[], |_| Vec::new()).await;
    let served = unconfigured.client().get_schema(GetSchemaRequest::default()).await.unwrap().into_inner().schema;
    assert!(serde_json::from_str::<Json>(&served).unwrap() == committed());
    let version = unconfigured.client().get_plugin_info(()).await.unwrap().into_inner().version;
    assert_eq!(committed()["version"], version);
}

#[test]
fn every_property_is_described_and_every_reference_resolves() {
    let (schema, mut nodes) = (committed(), Vec::new());
    walk(&schema, &mut nodes);
    let lists = nodes.iter().flat_map(|node| ["properties", "inputProperties"].map(|key| node[key].as_object()));
    let properties: Vec<_> = lists.chain([schema["config"]["variables"].as_object()]).flatten().flatten().collect();
    assert!(properties.len() > 500);
    for (name, property) in properties {
        assert!(property["description"].as_str().is_some_and(|text| text.ends_with('.')), "{name}: {property}");
    }
    for reference in nodes.iter().filter_map(|node| node["$ref"].as_str()) {
        assert!(schema["types"][reference.strip_prefix("#/types/").unwrap()].is_object(), "{reference}");
    }
}

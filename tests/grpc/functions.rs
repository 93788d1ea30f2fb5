//! The functions that look a group up.

use crate::support::*;

/// Every property that the schema promises is there, with its type, and no other is.
fn assert_conforms(value: &Json, spec: &Json, schema: &Json, path: &str) {
    let spec =
        spec["$ref"].as_str().map_or(spec, |reference| &schema["types"][reference.strip_prefix("#/types/").unwrap()]);
    match (spec["type"].as_str().unwrap(), value) {
        ("array", Json::Array(items)) => {
            items.iter().for_each(|item| assert_conforms(item, &spec["items"], schema, path))
        }
        ("object", Json::Object(members)) if spec["properties"].is_object() => {
            assert!(members.keys().eq(spec["properties"].as_object().unwrap().keys()), "{path}: {value}");
            members.iter().for_each(|(key, member)| assert_conforms(member, &spec["properties"][key], schema, key));
        }
        ("object", Json::Object(_))
        | ("string", Json::String(_))
        | ("boolean", Json::Bool(_))
        | ("integer" | "number", Json::Number(_)) => {}
        (kind, _) => panic!("{path} is no {kind}: {value}"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_is_found_by_name_or_link_with_every_block_as_a_list() {
    let (_cloud, plugin) = start().await;
    let schema = mig::resources::schema();
    let versions =
        json!([{ "instanceTemplate": "web-v1" }, { "instanceTemplate": "web-v2", "targetSize": { "fixed": 1 } }]);
    let program = group(
        json!({ "name": "web", "targetSize": 3, "versions": versions, "allInstancesConfig": { "labels": { "a": "b" } } }),
    );
    for (token, function) in [(ZONAL, "getInstanceGroupManager"), (REGIONAL, "getRegionInstanceGroupManager")] {
        let web = plugin.deploy(token, &program).await;
        for arguments in [
            json!({ "name": "web" }),
            json!({ "selfLink": web.outputs()["selfLink"] }),
            json!({ "selfLink": web.id() }),
        ] {
            let found = plugin.invoke(function, arguments).await.unwrap();
            assert_conforms(
                &found,
                &schema["functions"][format!("mig:compute/{function}:{function}")]["outputs"],
                &schema,
                "",
            );
            assert_eq!([&found["id"], &found["project"], &found["description"]], [web.id(), PROJECT, ""]);
            assert_eq!(found["allInstancesConfigs"], json!([{ "labels": { "a": "b" }, "metadata": {} }]));
            assert_eq!(found["versions"][1]["targetSizes"], json!([{ "fixed": 1, "percent": 0 }]));
            assert_eq!(found["autoHealingPolicies"], json!([]));
            assert_eq!(found["updatePolicies"][0]["type"], "OPPORTUNISTIC");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_look_up_that_cannot_succeed_says_why() {
    let (_cloud, plugin) = start().await;
    for (arguments, problem) in [
        (json!({}), "name or selfLink is required"),
        (json!({ "nmae": "web" }), "did you mean name?"),
        (
            json!({ "name": "web", "zone": "us-east1-b" }),
            "zones/us-east1-b/instanceGroupManagers/web: it does not exist",
        ),
        (json!({ "selfLink": template("web-v1") }), "none of the known forms"),
    ] {
        assert_mentions(&plugin.invoke("getInstanceGroupManager", arguments).await.unwrap_err(), &[problem]);
    }
    assert_mentions(&plugin.invoke("getNothing", json!({})).await.unwrap_err(), &["mig has no function"]);
}

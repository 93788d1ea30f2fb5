//! The `yandex` module against pulumi-yandex's SDK, and against the API's descriptors in the `yandexcloud` package.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::packages;
use crate::sdk::{SCHEMA, Surface, surfaces};
use crate::support::yandex::{SAMPLE, add_group, full_group, look_up, plugin, start};
use crate::support::*;
use crate::traffic::{is_with_yandex, logged};

#[derive(Deserialize)]
struct Verdict {
    /// Of each exchange.
    problems: Vec<Vec<String>>,
    enums: Vec<BTreeSet<String>>,
}

fn judge(exchanges: &[Json]) -> Verdict {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, serde_json::to_vec(exchanges).unwrap()).unwrap();
    packages::read("yandex", "yandex_api.py", &[file.path().to_str().unwrap()])
}

fn our_surface() -> Surface {
    surfaces(&SCHEMA).remove("yandex/getComputeInstanceGroup").unwrap()
}

#[test]
fn the_function_has_exactly_the_properties_of_pulumi_yandexs() {
    let member = "index/getComputeInstanceGroup";
    let theirs: BTreeMap<String, Surface> = packages::read("pulumi_yandex", "sdk_surface.py", &[member]);
    let ours = our_surface();
    let [ours, theirs] = [&ours, &theirs[member]].map(BTreeSet::from_iter);
    assert!(ours == theirs, "only ours: {:#?}\nonly theirs: {:#?}", &ours - &theirs, &theirs - &ours);
}

#[test]
fn all_logged_yandex_traffic_fits() {
    let exchanges = Vec::from_iter(logged(is_with_yandex).map(|(_, exchange)| exchange));
    let problems = BTreeSet::from_iter(judge(&exchanges).problems.into_iter().flatten());
    println!("{} exchanges with the simulator's Yandex Cloud.", exchanges.len());
    assert!(problems.is_empty(), "{problems:#?}");
    assert!(
        exchanges.iter().any(|exchange| exchange["body"]["jwt"].is_string()),
        "the logs lack the provider's traffic"
    );
}

/// Adds the place of each value that is not a zero, spelled as in a `Surface`.
fn note_set_places(value: &Json, place: &str, places: &mut BTreeSet<String>) {
    for item in value.as_array().into_iter().flatten() {
        note_set_places(item, &format!("{place}[]"), places);
    }
    for (name, member) in value.as_object().into_iter().flatten() {
        let separator = if place.ends_with(' ') { "" } else { "." };
        note_set_places(member, &format!("{place}{separator}{name}"), places);
    }
    let is_unspecified = value.as_str().is_some_and(|text| text.to_uppercase().ends_with("UNSPECIFIED"));
    if !is_unspecified && ![json!(""), json!(0), json!(false), json!([]), json!({})].contains(value) {
        places.insert(place.to_owned());
    }
}

/// A row that named a field which the API lacks would stay a zero for every reply that fits the descriptors.
#[tokio::test]
async fn every_property_is_filled_from_a_field_that_the_api_has() {
    let (cloud, plugin) = start().await;
    let full = full_group();
    // The other side of each pair of fields that exclude each other.
    let mut other = with(&full, json!({ "scalePolicy": { "autoScale": full["scalePolicy"]["testAutoScale"] } }));
    other["instanceTemplate"]["bootDiskSpec"] = full["instanceTemplate"]["secondaryDiskSpecs"][0].clone();
    other["instanceTemplate"]["secondaryDiskSpecs"][0] = full["instanceTemplate"]["bootDiskSpec"].clone();
    let mut filled = BTreeSet::new();
    for group in [full, other] {
        add_group(&cloud, "cl1full", group).await;
        note_set_places(&look_up(&plugin, "cl1full").await.unwrap(), "output ", &mut filled);
    }
    assert_eq!(judge(&cloud.take_requests().await).problems.concat(), [""; 0]);
    let promised = BTreeSet::from_iter(our_surface().into_keys().filter(|place| place.starts_with("output ")));
    assert_eq!(&promised - &filled, BTreeSet::new());
}

#[test]
fn every_list_of_values_is_one_of_the_apis_enums() {
    let types = entries(&SCHEMA["types"]).filter(|(token, _)| token.starts_with("mig:yandex/")).map(|(_, kind)| kind);
    let objects = types.chain([&SCHEMA["functions"][yandex::FUNCTION]["outputs"]]);
    let descriptions = objects.flat_map(|object| entries(&object["properties"])).map(|(_, row)| &row["description"]);
    let lists = Vec::from_iter(descriptions.filter_map(|text| Some(text.as_str()?.split_once("One of ")?.1)));
    let enums = judge(&[]).enums;
    assert_eq!(lists.len(), 10);
    for list in lists {
        assert!(enums.contains(&list.split('`').skip(1).step_by(2).map(str::to_uppercase).collect()), "{list}");
    }
}

#[tokio::test]
async fn each_kind_of_mistake_is_found() {
    let cloud = Cloud::empty(100.0).await;
    look_up(&plugin(&cloud, json!({ "yandexToken": "y0_oauth" }), &[]).await, SAMPLE).await.unwrap();
    let [exchange, get, list] = cloud.take_requests().await.try_into().unwrap();
    let mistakes = [
        (&get, json!({ "path": "/yandex/compute/v1/groups/a" }), "is not a method"),
        (&get, json!({ "query": { "view": "ALL" } }), "Invalid enum value ALL"),
        (&list, json!({ "query": { "maxResults": "1" } }), r#"no field named "maxResults""#),
        (&exchange, json!({ "body": { "oauthToken": "a" } }), r#"no field named "oauthToken""#),
        (&get, json!({ "reply": { "scalePolicy": { "size": "1" } } }), r#"no field named "size""#),
        (&get, json!({ "reply": { "scalePolicy": { "fixedScale": { "size": 1 } } } }), "not as protobuf writes it"),
        (&list, json!({ "reply": { "instances": [] } }), "not as protobuf writes it"),
        (&get, json!({ "status": 404, "reply": { "error": { "code": 404 } } }), r#"no field named "error""#),
    ];
    let found = judge(&mistakes.each_ref().map(|(right, mistake, _)| with(right, mistake.clone()))).problems;
    for (found, (_, _, expected)) in found.iter().zip(mistakes) {
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{expected}: {found:?}");
    }
}

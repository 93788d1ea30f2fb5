//! The simulator answers recorded inserts and patches as Google did.

use reqwest::Method;

use super::files::{self, Exchange};
use crate::support::*;

/// Writes to these collections are not replayed, since the simulator has none.
const NOT_SIMULATED: [&str; 2] = ["httpHealthChecks", "instances"];

/// These differ from one run to the next, or with how far the VMs have come. They must still be present.
const INCIDENTAL: [&str; 11] = [
    "/id",
    "/creationTimestamp",
    "/fingerprint",
    "/properties/metadata/fingerprint",
    "/serviceAccount",
    "/currentActions/creating",
    "/currentActions/verifying",
    "/currentActions/none",
    "/status/isStable",
    "/targetId",
    "/user",
];

/// The logs are of beta calls, with some of their links rewritten to v1.
fn comparable(document: &Json, more_masks: &[&str]) -> Json {
    let document = document.to_string().replace("/compute/beta/", "/compute/v1/").parse().unwrap();
    masked(masked(document, &INCIDENTAL), more_masks)
}

/// The object that an insert or a patch is for.
pub fn target(write: &Exchange) -> Option<String> {
    let target = match write.method.as_str() {
        "PATCH" | "PUT" => write.path.clone(),
        "POST" => format!("{}/{}", write.path, write.body["name"].as_str()?),
        _ => return None,
    };
    let collection = target.rsplit('/').nth(1)?;
    (!NOT_SIMULATED.contains(&collection)).then_some(target)
}

/// In a log a pool's backup has the pool's own name. This gives it another, and creates it.
async fn separate_backup_pool(cloud: &Cloud, write: &Exchange, body: &mut Json, result: &mut Json) {
    let Some(name) = body.get("backupPool").and(body["name"].as_str()) else { return };
    let backup = json!({ "name": format!("{name}-backup") });
    let (status, operation) = cloud.call(Method::POST, &format!("compute/beta/{}", write.path), backup).await;
    assert_eq!(status, 200, "{operation}");
    await_done(cloud, &operation).await;
    for pool in [body, result] {
        pool["backupPool"] = format!("{}-backup", pool["backupPool"].as_str().unwrap()).into();
    }
}

async fn await_done(cloud: &Cloud, operation: &Json) {
    let path = path_of(operation["selfLink"].as_str().unwrap());
    eventually("the operation is done", async || cloud.get(path).await["status"] == "DONE").await;
}

/// How the simulator's operation and resulting object differ from the recorded ones.
pub async fn replay(cloud: &Cloud, write: &Exchange, target: &str, result: &Json) -> Vec<String> {
    // A log gives all objects of one kind the same name.
    if write.method == "POST" && !cloud.get(target).await.is_null() {
        cloud.delete(target).await;
    }
    let (mut body, mut result) = (write.body.clone(), result.clone());
    separate_backup_pool(cloud, write, &mut body, &mut result).await;
    if let Some(fingerprint) = body.get_mut("fingerprint") {
        *fingerprint = cloud.get(target).await["fingerprint"].take();
    }
    let (status, operation) =
        cloud.call(write.method.parse().unwrap(), &format!("compute/beta/{}", write.path), body).await;
    assert_eq!(status, 200, "{target}: {operation}");
    await_done(cloud, &operation).await;

    let of_operations = ["/name", "/selfLink", "/insertTime", "/startTime"];
    let mut found =
        differing_fields(&comparable(&write.reply, &of_operations), &comparable(&operation, &of_operations));
    found.extend(differing_fields(&comparable(&result, &[]), &comparable(&cloud.get(target).await, &[])));
    let line = |(field, [google, ours]): (String, [Json; 2])| {
        format!("{} {target}: {field} is {google} at Google and {ours} in the simulator", write.method)
    };
    found.into_iter().map(line).collect()
}

#[tokio::test]
#[ignore = "needs MIG_RECORDINGS"]
async fn recorded_inserts_and_patches_give_the_recorded_objects() {
    let (mut count, mut problems) = (0, Vec::new());
    for recording in files::all() {
        let (cloud, exchanges) = (Cloud::empty(100.0).await, recording.exchanges());
        for (index, write) in exchanges.iter().enumerate() {
            let Some(target) = target(write) else { continue };
            let read = exchanges[index..].iter().find(|later| later.method == "GET" && later.path == target);
            problems.extend(replay(&cloud, write, &target, &read.expect("each write is read back").reply).await);
            count += 1;
        }
    }
    println!("{count} recorded inserts and patches");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    assert!(count > 0, "the folder holds no HTTP log");
}

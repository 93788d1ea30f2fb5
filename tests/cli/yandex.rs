//! The example that reads a group in Yandex Cloud, with nothing set for Google.

use crate::support::*;

#[tokio::test]
async fn the_example_reads_a_group_and_keeps_its_token_out_of_sight() {
    let cloud = Cloud::empty(100.0).await;
    let stack = Stack::with_variables(cloud.containment(), include_str!("../../examples/yandex/Pulumi.yaml"));
    for (key, url) in entries(&yandex::endpoints(cloud.url())) {
        stack.run(&["config", "set", &format!("mig:{key}"), url.as_str().unwrap()]);
    }
    stack.run(&["config", "set", "--plaintext", "mig:yandexToken", "y0_hush"]);

    let printed = stack.run(&["up", "--debug", "--diff"]);
    let read = json!({
        "status": "ACTIVE", "zones": ["ru-central1-a", "ru-central1-b"], "memoryGib": 2,
        "firstVm": "web-1.ru-central1.internal", "firstAddress": "10.128.0.10",
    });
    assert_eq!(stack.outputs(), read);
    let state = stack.export().to_string();
    assert!(state.contains("yandexToken"), "{state}");
    for text in [printed, state] {
        assert!(!text.contains("y0_hush") && !text.contains("t1.simulated"), "{text}");
    }
    stack.assert_no_changes();

    stack.run(&["config", "set", "groupId", "cl1absent"]);
    assert_mentions(&stack.fail(&["preview"]), &["instance group cl1absent: Yandex Cloud answered 404"]);
    let requests = cloud.take_requests().await;
    assert!(requests.iter().all(|request| request["path"].as_str().unwrap().starts_with("/yandex/")));
}

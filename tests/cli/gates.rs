//! Each gate passes one release and fails another under the real engine.

use crate::fleet::{Fleet, GROUP};
use crate::support::*;

#[tokio::test]
async fn each_gate_passes_a_good_release_and_stops_a_bad_one_at_its_canary() {
    let fleet = Fleet::deploy(&json!({})).await;
    let cloud = &fleet.cloud;
    cloud.add_backend_service(GROUP, 2).await;
    cloud.put_alert_policy("1", json!({ "displayName": "Pages", "template": "paging-" })).await;
    cloud
        .script_promql(json!([
            { "contains": "smoke", "template": "smoking-", "error": "checkout is broken" },
            { "contains": "errors", "template": "erring-", "values": [0.072] },
            { "values": [0.003] },
        ]))
        .await;
    let smoke = format!("{}/prometheus/api/v1/query?query=smoke+{{{{newNames}}}}", cloud.url());
    let rollout = json!({
        "stages": [{ "instances": 1, "bakeSec": 1 }],
        "loadBalancerHealth": true,
        "checks": [
            { "name": "errors", "prometheus": { "query": r#"errors{instance_id=~"{{newIds}}"}"#, "max": 0.01 } },
            { "name": "pages", "alerts": { "policies": ["1"] } },
            { "name": "smoke", "http": { "url": smoke, "headers": { "Authorization": format!("Bearer {MARKER}") } } },
        ],
    });

    fleet.declare("two", &rollout);
    let printed = fleet.stack.run(&["up", "--diff"]);
    assert_mentions(
        &printed,
        &["healthy in backend service front", "each bake checks: errors, pages, smoke", "4m late"],
    );
    let state = fleet.stack.export().to_string();
    assert_mentions(&state, &["errors 0.003 <= 0.01, pages has no open alert, smoke answered 200"]);
    assert!(!printed.contains(MARKER) && !state.contains(MARKER));
    assert_eq!(fleet.running("two").await, 6);
    fleet.stack.assert_no_changes();

    for (release, reason) in [
        ("erring", "errors 0.072 > 0.01"),
        ("paging", r#"pages has an open alert of policy "Pages""#),
        ("smoking", "checkout is broken"),
        ("unready", "UNHEALTHY in backend service front"),
    ] {
        fleet.declare(release, &rollout);
        assert_mentions(
            &fleet.stack.fail(&["up", "--skip-preview"]),
            &["failed at stage 1 of 2", reason, "rolled back"],
        );
        let history = cloud.history(GROUP).await;
        let got_it =
            |event: &&Json| event["event"] == "create" && event["template"].as_str().unwrap().starts_with(release);
        assert_eq!((history.iter().filter(got_it).count(), fleet.running("two").await), (1, 6), "{release}");
    }
}

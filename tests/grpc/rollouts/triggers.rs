//! Restarting and replacing VMs without a change.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_new_value_acts_on_every_vm_once_and_adding_or_removing_one_does_nothing() {
    let gentle = with(&policy("PROACTIVE", 3, 3), json!({ "minimalAction": "REFRESH" }));
    for (trigger, event, settings) in [
        ("restartTrigger", "restart", json!({ "updatePolicy": policy("PROACTIVE", 3, 3) })),
        ("restartTrigger", "restart", json!({ "updatePolicy": policy("OPPORTUNISTIC", 3, 3), "rollout": null })),
        ("recreateTrigger", "create", json!({ "updatePolicy": gentle })),
        ("recreateTrigger", "create", json!({ "rollout": null })),
    ] {
        let program = |value: Json| with(&fleet("web-v1", settings.clone()), json!({ trigger: value }));
        let (cloud, plugin, mut web) = deployed(REGIONAL, &program(Json::Null)).await;
        let policy = cloud.get(web.id()).await["updatePolicy"].clone();
        for (value, fired) in [(json!("1"), 0), (json!("2"), 12), (Json::Null, 12), (json!("2"), 12), (json!("1"), 24)]
        {
            let earlier = moves(&cloud.history(web.id()).await).len();
            web.preview(&program(value.clone())).await.unwrap();
            assert_eq!(plugin.take_diagnostics().contains(&format!("({trigger} changed)")), fired > earlier);
            web.up(&program(value.clone())).await.unwrap();
            let history = cloud.history(web.id()).await;
            assert!(
                moves(&history).len() == fired && moves(&history).iter().all(|one| one["event"] == event),
                "{trigger} {value}"
            );
            assert_eq!(cloud.get(web.id()).await["updatePolicy"], policy);
            web.assert_no_changes(&program(value)).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_restart_goes_through_the_stages_and_resumes_without_repeating_a_vm() {
    let program = |value: &str, bake: u32| {
        let settings = json!({ "updatePolicy": policy("PROACTIVE", 0, 3), "restartTrigger": value });
        fleet("web-v1", with(&settings, staged(json!({ "stages": [{ "instances": 2, "bakeSec": bake }] }))))
    };
    let (cloud, mut plugin, mut web) = deployed(ZONAL, &program("1", 0)).await;
    let id = web.id().to_owned();
    let begun = eventually("two VMs have restarted", async || moves_to(&cloud, &id, "web-v1").await == 2);
    assert!(interrupt(&mut web, &mut plugin, &program("2", 3600), Interruption::Kill, begun).await);
    let _next = next_run(&cloud, &mut web, "").await;
    web.refresh().await.unwrap();
    web.up(&program("2", 0)).await.unwrap();
    assert_eq!(moves_to(&cloud, &id, "web-v1").await, 12);
    assert_eq!(web.outputs()["updatePolicy"]["type"], "PROACTIVE");
}

#[tokio::test(start_paused = true)]
async fn a_restart_is_refused_while_vms_are_on_an_older_template() {
    let program = |template, value| {
        let settings = json!({ "updatePolicy": policy("OPPORTUNISTIC", 0, 3), "restartTrigger": value });
        with(&fleet(template, settings), json!({ "rollout": null }))
    };
    let (cloud, _plugin, mut web) = deployed(ZONAL, &program("web-v1", "1")).await;
    web.up(&program("web-v2", "1")).await.unwrap();
    assert_mentions(
        &web.up(&program("web-v2", "2")).await.unwrap_err(),
        &["the 12 VMs on an older template", "recreateTrigger"],
    );
    assert_eq!(moves(&cloud.history(web.id()).await).len(), 0);
}

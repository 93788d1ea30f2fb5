//! Per-instance configs that change together, judged by their VMs' history.

use futures_util::future::join_all;

use crate::support::*;

struct Database {
    cloud: Cloud,
    plugin: Plugin,
    group: Deployment,
    configs: Vec<Deployment>,
    skip: usize,
}

fn config(index: usize, role: &str, more: &Json) -> Json {
    let own = json!({ "regionInstanceGroupManager": "db", "name": format!("db-{index}"), "preservedState": { "metadata": { "role": role } } });
    with(&own, more.clone())
}

fn policy(more: Json) -> Json {
    let usual = json!({
        "type": "OPPORTUNISTIC", "minimalAction": "REPLACE", "replacementMethod": "RECREATE", "instanceRedistributionType": "NONE",
    });
    with(&usual, more)
}

impl Database {
    async fn of(size: usize, policy: Json, settings: &Json) -> Self {
        let cloud = Cloud::at_speed(50.0).await;
        let plugin = Plugin::start(&cloud).await;
        let healing = json!({ "healthCheck": "alive", "initialDelaySec": 20 });
        let program = group(json!({ "name": "db", "updatePolicy": policy, "autoHealingPolicies": healing }));
        let group = plugin.deploy(REGIONAL, &program).await;
        let mut configs = Vec::new();
        for index in 0..size {
            configs.push(plugin.resource(REGION_CONFIG, &format!("db-{index}")));
            configs[index].up(&config(index, "old", settings)).await.unwrap();
        }
        cloud.settle(group.id()).await;
        plugin.take_log();
        Self { skip: cloud.history(group.id()).await.len(), cloud, plugin, group, configs }
    }

    /// All at once, as the engine does.
    async fn change(&mut self, settings: &Json) -> Vec<Result<(), String>> {
        let up = async |(index, vm): (usize, &mut Deployment)| vm.up(&config(index, "new", settings)).await;
        join_all(self.configs.iter_mut().enumerate().map(up)).await
    }

    /// How many VMs were taken down, and how many at once.
    async fn downtime(&self) -> (usize, usize) {
        let downtime = Downtime::of(&self.cloud.history(self.group.id()).await, self.skip);
        (downtime.taken_down.len(), downtime.deepest_dip)
    }

    async fn count(&self, what: &str) -> usize {
        self.cloud.history(self.group.id()).await[self.skip..].iter().filter(|event| event["event"] == what).count()
    }
}

#[tokio::test(start_paused = true)]
async fn restarts_keep_to_the_groups_budget_which_is_one_by_default() {
    let restart = json!({ "minimalAction": "RESTART" });
    for (size, limit, budget) in [(3, Json::Null, 1), (6, json!(4), 4)] {
        let mut db = Database::of(size, policy(json!({ "maxUnavailableFixed": limit })), &restart).await;
        db.cloud.set(json!({ "listLagSec": 5 })).await;
        db.configs[0].preview(&config(0, "new", &restart)).await.unwrap();
        assert_mentions(&db.plugin.take_diagnostics(), &["restarts 1 VM, db-0", &format!("go {budget} at a time")]);
        assert!(db.change(&restart).await.iter().all(Result::is_ok));
        assert_eq!((db.downtime().await, db.count("available").await), ((size, budget), size));
    }
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_does_not_come_back_keeps_the_others_as_they_are() {
    let restart = json!({ "minimalAction": "RESTART" });
    let mut db = Database::of(3, policy(json!({})), &restart).await;
    // A restart gives a VM the group's template too, and boots it.
    db.cloud.add_faulty_template("broken", "unhealthy").await;
    db.cloud.patch(db.group.id(), json!({ "versions": [{ "instanceTemplate": template("broken") }] })).await;
    let errors: Vec<_> = db.change(&restart).await.into_iter().map(Result::unwrap_err).collect();
    assert_eq!(
        errors.iter().filter(|error| error.contains("does not serve after the change")).count(),
        1,
        "{errors:?}"
    );
    assert_eq!(errors.iter().filter(|error| error.contains("is left as it is")).count(), 2);
    assert_eq!(db.downtime().await, (1, 1));

    let index = errors.iter().position(|error| error.contains("does not serve after the change")).unwrap();
    let again = db.configs[index].up(&config(index, "new", &restart)).await;
    assert_mentions(&again.unwrap_err(), &["does not serve after the change"]);
}

#[tokio::test(start_paused = true)]
async fn a_proactive_group_applies_them_itself_one_at_a_time_and_the_preview_warns_of_its_action() {
    let capped = json!({ "mostDisruptiveAllowedAction": "REFRESH" });
    let mut db = Database::of(3, policy(json!({ "type": "PROACTIVE" })), &capped).await;
    db.configs[0].preview(&config(0, "new", &capped)).await.unwrap();
    assert_mentions(&db.plugin.take_diagnostics(), &["replaces 1 VM", "applies this with REPLACE although"]);
    db.cloud.take_requests().await;
    assert!(db.change(&capped).await.iter().all(Result::is_ok));
    assert_eq!((db.downtime().await, db.count("recreate").await), ((3, 1), 3));
    assert!(
        db.cloud.take_mutations().await.iter().all(|request| !request["path"].to_string().contains("applyUpdates"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_restart_that_a_proactive_group_leaves_out_is_added_once() {
    let restart = json!({ "minimalAction": "RESTART" });
    for cap in [Json::Null, json!("RESTART")] {
        let own = json!({ "type": "PROACTIVE", "minimalAction": "REFRESH", "mostDisruptiveAllowedAction": cap });
        let mut db = Database::of(2, policy(own), &restart).await;
        assert!(db.change(&restart).await.iter().all(Result::is_ok));
        assert_eq!((db.downtime().await, db.count("restart").await), ((2, 1), 2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_preview_counts_the_vm_of_a_config_that_is_stored_but_not_applied() {
    let db = Database::of(1, policy(json!({})), &json!({})).await;
    let configs = json!([{ "name": "db-0", "preservedState": { "metadata": { "role": "other" } } }]);
    let path = format!("{}/updatePerInstanceConfigs", db.group.id());
    db.cloud.mutate(reqwest::Method::POST, &path, json!({ "perInstanceConfigs": configs })).await;
    db.configs[0].preview(&config(0, "old", &json!({ "minimalAction": "RESTART" }))).await.unwrap();
    assert_mentions(&db.plugin.take_diagnostics(), &["restarts 1 VM, db-0"]);
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_a_turn_does_not_count_against_the_timeout_of_a_removal() {
    let mut db = Database::of(6, policy(json!({ "type": "PROACTIVE" })), &json!({})).await;
    // Each VM now takes five minutes to come back.
    db.cloud.add_faulty_template("slow", "slow:15000").await;
    let change = json!({
        "versions": [{ "instanceTemplate": template("slow") }], "autoHealingPolicies": [],
        "updatePolicy": { "maxUnavailable": { "fixed": 6 } },
    });
    db.cloud.patch(db.group.id(), change).await;
    tokio::time::sleep(std::time::Duration::from_mins(10)).await;
    db.cloud.patch(db.group.id(), json!({ "updatePolicy": { "maxUnavailable": { "fixed": 3 } } })).await;
    db.plugin.configure(&db.cloud, json!({ "pollInterval": "10s" })).await.unwrap();

    let began = tokio::time::Instant::now();
    let destroy = async |vm: &mut Deployment| {
        vm.timeout = 0.0;
        vm.destroy().await.unwrap();
    };
    join_all(db.configs.iter_mut().map(destroy)).await;
    assert!(began.elapsed().as_secs() > 25 * 60, "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn removals_take_turns_and_say_that_the_vm_stays() {
    let mut db = Database::of(3, policy(json!({ "type": "PROACTIVE" })), &json!({})).await;
    let renamed = with(&config(0, "old", &json!({})), json!({ "name": "db-9" }));
    db.configs[0].preview(&renamed).await.unwrap();
    assert_mentions(&db.plugin.take_diagnostics(), &["VM db-0 stays in its group"]);

    join_all(db.configs.iter_mut().map(async |vm| vm.destroy().await.unwrap())).await;
    assert_mentions(&db.plugin.take_diagnostics(), &["VM db-1 stays in the group"]);
    assert_eq!(db.downtime().await, (3, 1));
}

#[tokio::test(start_paused = true)]
async fn no_config_brings_an_open_release_to_its_vm() {
    let mut db = Database::of(1, policy(json!({})), &json!({})).await;
    let journal = r#"[mig-release] {"format":1,"release":"0123abcd","phase":"HELD"}"#;
    let versions = json!([{ "instanceTemplate": template("web-v2"), "name": "mig-0123abcd" }]);
    db.cloud.patch(db.group.id(), json!({ "description": journal, "versions": versions })).await;
    assert_mentions(&db.change(&json!({})).await.remove(0).unwrap_err(), &["outside the stages of release 0123abcd"]);
    assert_eq!(db.downtime().await, (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_vm_whose_config_overrides_a_disk_of_the_policy_is_not_outdated() {
    let (cloud, plugin) = start().await;
    let policy = with(&policy(json!({ "type": "PROACTIVE" })), json!({ "instanceRedistributionType": null }));
    let disks = json!([{ "deviceName": "data" }, { "deviceName": "logs" }]);
    let program = group(json!({ "name": "db", "updatePolicy": policy, "statefulDisks": disks }));
    let db = plugin.deploy(ZONAL, &program).await;
    let state = json!({ "disks": [{ "deviceName": "data", "source": "own" }] });
    plugin.deploy(CONFIG, &json!({ "instanceGroupManager": "db", "name": "db-1", "preservedState": state })).await;
    cloud.settle(db.id()).await;
    assert_eq!(
        cloud.vms(db.id()).await[0]["preservedStateFromPolicy"]["disks"],
        json!({ "logs": { "autoDelete": "NEVER" } })
    );

    plugin.take_log();
    db.preview(&with(&program, json!({ "waitForInstances": true }))).await.unwrap();
    assert_eq!(plugin.take_diagnostics(), "no VM is touched");
}

#[tokio::test(start_paused = true)]
async fn a_late_list_does_not_hide_the_vm_that_an_interrupted_run_took_down() {
    let settings = json!({ "minimalAction": "RESTART" });
    let mut db = Database::of(2, policy(json!({})), &settings).await;
    db.cloud.set(json!({ "listLagSec": 100, "pace": "google" })).await;
    let program = config(0, "new", &settings);
    let (cloud, id) = (&db.cloud, db.group.id());
    let is_restarting = async || cloud.history(id).await.iter().any(|event| event["event"] == "restart");
    tokio::select! {
        _ = db.configs[0].up(&program) => panic!("it ended by itself"),
        () = eventually("the first VM restarts", is_restarting) => {}
    }
    db.configs[1].up(&config(1, "new", &settings)).await.unwrap();
    assert_eq!(db.downtime().await, (2, 1));
}

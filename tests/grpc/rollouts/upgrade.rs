//! Releases that version 0.1.0 left behind resume and revert in this one. They are in `tests/fixtures/releases-0.1.0`.
//!
//! Only the fleet is judged, so a provider is free to send other requests than 0.1.0 did.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::path::Path;

use futures_util::FutureExt;
use futures_util::future::join_all;

use super::*;

/// The fixtures, by how their names begin, whose release is good and was stopped in a bake.
const STOPPED: &[&str] = &["cancelled", "killed", "refreshed"];
/// What a group must have again after a way back.
const RESTORED: &[&str] = &["versions", "allInstancesConfig", "updatePolicy", "autoHealingPolicies", "description"];
const SIZE: usize = 6;

/// A fixture's cloud and state, in the hands of the provider under test.
struct Upgraded {
    fixture: Json,
    cloud: Cloud,
    _plugin: Plugin,
    web: Deployment,
    /// The live group before the release began.
    group_before: Json,
    /// The names of the VMs that 0.1.0 left with the release, and without it.
    reached: BTreeSet<String>,
    spared: BTreeSet<String>,
    /// How much of the history is 0.1.0's doing.
    old_events: usize,
}

impl Upgraded {
    async fn load(fixture: Json) -> Self {
        let (cloud, state) = (start_cloud().await, &fixture["state"]);
        let id = state["id"].as_str().unwrap();
        if !fixture["plan"].is_null() {
            cloud.insert("global/rolloutPlans", fixture["plan"].clone()).await;
        }
        replay(&cloud, id, &fixture["mutationsBefore"]).await;
        let group_before = cloud.get(id).await;
        replay(&cloud, id, &fixture["mutationsOfRelease"]).await;

        let has_release = |vm: &Json| vm["version"]["name"] == fixture["versionName"];
        let is_as_left = async || {
            let vms = cloud.vms(id).await;
            let (reached, spared): (Vec<_>, Vec<_>) = vms.iter().partition(|vm| has_release(vm));
            fixture["vmsWithRelease"] == reached.len() && spared.iter().all(|vm| vm["currentAction"] == "NONE")
        };
        eventually("the VMs are as 0.1.0 left them", is_as_left).await;
        let (reached, spared): (Vec<_>, Vec<_>) = cloud.vms(id).await.into_iter().partition(has_release);
        let names = |vms: Vec<Json>| vms.iter().map(|vm| last_segment(&vm["instance"]).to_owned()).collect();

        // These are the simulator's to choose.
        let number: f64 = group_before["id"].as_str().unwrap().parse().unwrap();
        let identity = json!({
            "uniqueId": group_before["id"], "instanceGroupManagerId": number,
            "creationTimestamp": group_before["creationTimestamp"],
        });
        let plugin = Plugin::start(&cloud).await;
        let mut web = plugin.resource(fixture["token"].as_str().unwrap(), "web");
        web.saved = Some(Saved {
            id: id.into(),
            inputs: state["inputs"].clone(),
            outputs: with(&state["outputs"], identity),
            has_init_errors: state["hasInitErrors"] == true,
        });
        let old_events = cloud.history(id).await.len();
        let (reached, spared) = (names(reached), names(spared));
        Self { fixture, cloud, _plugin: plugin, web, group_before, reached, spared, old_events }
    }

    fn before(&self) -> Json {
        self.fixture["before"].clone()
    }

    /// The release's program without its bakes, which are no part of its id.
    fn release(&self) -> Json {
        pruned(&self.fixture["release"], &|key, _| key == "bakeSec")
    }

    async fn up(&mut self, program: &Json) -> Result<(), String> {
        let outcome = self.web.up(program).await;
        self.assert_keeps_secrets().await;
        assert!(!format!("{outcome:?}").contains("-secret"), "{outcome:?}");
        outcome
    }

    async fn refresh(&mut self) -> Plan {
        let drift = self.web.refresh().await.unwrap();
        self.assert_keeps_secrets().await;
        drift
    }

    async fn group(&self) -> Json {
        self.cloud.get(self.web.id()).await
    }

    /// What has happened to VMs since 0.1.0, but for the healing of bad ones.
    async fn events(&self) -> Vec<Json> {
        let history = self.cloud.history(self.web.id()).await;
        let is_outcome = |event: &Json| ["available", "unhealthy", "failed"].iter().any(|kind| event["event"] == *kind);
        history
            .into_iter()
            .skip(self.old_events)
            .filter(|event| event["cause"] != "repair" && !is_outcome(event))
            .collect()
    }

    async fn assert_keeps_secrets(&self) {
        let shown = json!([in_the_open(self.web.outputs()), self.group().await["description"]]).to_string();
        assert!(!shown.contains("-secret"), "{shown}");
    }

    async fn assert_untouched(&self, vms: &BTreeSet<String>) {
        let mut events = self.events().await;
        events.retain(|event| vms.contains(event["instance"].as_str().unwrap()));
        assert!(events.is_empty(), "these VMs were to be left alone: {}", json!(events));
    }

    async fn assert_nothing_moved(&self) {
        assert_eq!(self.events().await, [] as [Json; 0]);
    }

    async fn assert_refused(&mut self) {
        assert_mentions(&self.up(&self.release()).await.unwrap_err(), &["MIG_ROLLOUT=retry"]);
        self.assert_nothing_moved().await;
    }

    /// The group is the program's, all its VMs have its one version, and there is no diff. Returns that version's name.
    async fn assert_arrived(&mut self, program: &Json) -> Json {
        self.cloud.settle(self.web.id()).await;
        let (group, wanted) = (self.group().await, revealed(program));
        let [version] = &group["versions"].as_array().unwrap()[..] else { panic!("{}", group["versions"]) };
        let template = last_segment(&wanted["versions"][0]["instanceTemplate"]);
        assert_eq!(templates(&self.cloud, self.web.id()).await, json!({ template: SIZE }));
        for vm in self.cloud.vms(self.web.id()).await {
            assert_eq!(version_name(&vm["version"]), version_name(version), "{vm}");
        }
        assert_eq!(group["updatePolicy"]["type"], wanted["updatePolicy"]["type"]);
        assert_eq!(group["description"], wanted["description"]);
        assert_eq!(group["allInstancesConfig"]["properties"]["metadata"], wanted["allInstancesConfig"]["metadata"]);
        assert_eq!(phase(&self.web), "COMPLETE");

        self.web.assert_no_changes(program).await;
        self.refresh().await;
        self.web.assert_no_changes(program).await;
        version["name"].clone()
    }

    /// The release goes to the VMs that lack it, once each, under the name that 0.1.0 gave it.
    async fn assert_resumes(&mut self, program: &Json) {
        self.up(program).await.unwrap();
        assert_eq!(self.assert_arrived(program).await, self.fixture["versionName"]);
        self.assert_untouched(&self.reached).await;
        assert_eq!(moves(&self.events().await).len(), self.spared.len());
    }

    /// Another release goes to each VM once. Before that, the VMs of an open canary may be rolled back.
    async fn assert_takes_a_new_release(&mut self) {
        let mut program = self.release();
        program["versions"][0]["instanceTemplate"] = json!("web-v3");
        // With stages, the VMs that wait their turn must not be given a bad release meanwhile.
        program["rollout"]["stages"] = json!([{ "instances": 1 }, { "percent": 50 }]);
        let earlier = self.events().await.len();
        self.up(&program).await.unwrap();
        assert_ne!(self.assert_arrived(&program).await, self.fixture["versionName"]);
        let events = self.events().await;
        let given: Vec<_> = moves(&events[earlier..]).iter().map(|event| event["template"].as_str().unwrap()).collect();
        let rolled_back = given.iter().take_while(|template| **template == "web-v1").count();
        assert!(rolled_back <= self.reached.len(), "{given:?}");
        assert_eq!(given[rolled_back..], ["web-v3"; SIZE]);
    }

    /// The group is as it was before the release, and only VMs that had the release have been touched.
    async fn assert_reverts(&mut self) {
        self.up(&self.before()).await.unwrap();
        self.assert_arrived(&self.before()).await;
        let group = self.group().await;
        for field in RESTORED {
            assert_eq!(group[field], self.group_before[field], "{field}");
        }
        self.assert_untouched(&self.spared).await;
        let events = self.events().await;
        assert!(moves(&events).len() <= self.reached.len(), "a VM went back twice: {}", json!(events));
    }
}

fn last_segment(link: &Json) -> &str {
    link.as_str().unwrap().rsplit('/').next().unwrap()
}

fn version_name(version: &Json) -> &str {
    version["name"].as_str().unwrap_or_default()
}

/// Sends what 0.1.0 sent. After each request it waits, as 0.1.0 did, until the VMs have moved or one has failed.
async fn replay(cloud: &Cloud, id: &str, mutations: &Json) {
    for mutation in mutations.as_array().unwrap() {
        let mut body = mutation["body"].clone();
        if let Some(named) = body["instances"].as_array() {
            body["instances"] = stand_ins(cloud, id, named).await;
        }
        let method = mutation["method"].as_str().unwrap().parse().unwrap();
        cloud.mutate(method, mutation["path"].as_str().unwrap(), body).await;

        let earlier = cloud.history(id).await.len();
        let has_come_to_rest = async || {
            let group = cloud.get(id).await;
            let (status, is_proactive) = (&group["status"], group["updatePolicy"]["type"] == "PROACTIVE");
            let is_done = status["isStable"] == true && (!is_proactive || status["versionTarget"]["isReached"] == true);
            is_done || cloud.history(id).await[earlier..].iter().any(|event| event["cause"] == "repair")
        };
        eventually("the VMs have moved or one has failed", has_come_to_rest).await;
    }
}

/// For each VM that 0.1.0 named, one in the same zone that lacks the group's version. Its name may differ.
async fn stand_ins(cloud: &Cloud, id: &str, named: &[Json]) -> Json {
    let zone = |link: &Json| link.as_str().unwrap().rsplit('/').nth(2).unwrap().to_owned();
    let (group, mut behind) = (cloud.get(id).await, cloud.vms(id).await);
    behind.retain(|vm| version_name(&vm["version"]) != version_name(&group["versions"][0]));
    let stand_in = |link: &Json| {
        let index = behind.iter().position(|vm| zone(&vm["instance"]) == zone(link)).expect("a VM is behind");
        behind.remove(index)["instance"].take()
    };
    named.iter().map(stand_in).collect()
}

/// Runs `check` on all fixtures at once whose names begin with one of `kinds`, and names those that fail.
async fn for_each(kinds: &[&str], check: impl AsyncFn(Upgraded)) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/releases-0.1.0");
    let files = folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let files: Vec<_> = files.filter(|file| kinds.iter().any(|kind| file.starts_with(kind))).collect();
    assert!(kinds.iter().all(|kind| files.iter().any(|file| file.starts_with(kind))), "{kinds:?} in {files:?}");

    let failure = async |file: &String| {
        let fixture = serde_json::from_slice(&std::fs::read(folder.join(file)).unwrap()).unwrap();
        let panic =
            AssertUnwindSafe(async { check(Upgraded::load(fixture).await).await }).catch_unwind().await.err()?;
        Some(format!("{file}: {}", panic.downcast_ref::<String>().map_or("see above", String::as_str)))
    };
    let failures: Vec<_> = join_all(files.iter().map(failure)).await.into_iter().flatten().collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test(start_paused = true)]
async fn a_complete_release_shows_no_diff_and_the_next_one_follows() {
    for_each(&["complete"], async |mut case| {
        let program = case.release();
        case.web.assert_no_changes(&program).await;
        case.up(&program).await.unwrap();
        assert_eq!(case.refresh().await, Plan::default());
        case.up(&program).await.unwrap();
        assert_eq!(case.assert_arrived(&program).await, case.fixture["versionName"]);
        assert_eq!(case.cloud.take_mutations().await, [] as [Json; 0]);
        case.assert_takes_a_new_release().await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_release_that_was_stopped_in_a_bake_resumes() {
    for_each(STOPPED, async |mut case| case.assert_resumes(&case.release()).await).await;
}

#[tokio::test(start_paused = true)]
async fn a_held_release_is_refused_and_a_fixed_one_completes() {
    for_each(&["held"], async |mut case| {
        case.assert_refused().await;
        case.assert_takes_a_new_release().await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_approval_that_was_printed_goes_on_and_no_earlier_one_is_asked_for() {
    for_each(&["awaiting-approval"], async |mut case| {
        let printed = case.web.outputs()["rolloutStatus"]["approval"].clone();
        let mut program = case.release();
        program["rollout"]["approval"] = printed;
        case.assert_resumes(&program).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_first_waves_approval_does_not_pass_the_second() {
    for_each(&["awaiting-approval"], async |mut case| {
        let printed = case.web.outputs()["rolloutStatus"]["approval"].clone();
        assert_mentions(&case.up(&case.release()).await.unwrap_err(), &[printed.as_str().unwrap()]);
        assert_eq!(phase(&case.web), "AWAITING_APPROVAL");
        case.assert_nothing_moved().await;
    })
    .await;
}

/// The kill lost the record of the failure, so the release may be judged again.
#[tokio::test(start_paused = true)]
async fn a_release_whose_rollback_was_killed_gains_no_vm_and_is_rolled_back() {
    for_each(&["rolling-back"], async |mut case| {
        case.up(&case.release()).await.unwrap_err();
        assert_eq!(templates(&case.cloud, case.web.id()).await, json!({ "web-v1": SIZE }));
        case.assert_untouched(&case.spared).await;
        assert_eq!(moves(&case.events().await).len(), case.reached.len());
        case.assert_takes_a_new_release().await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_open_release_reverts() {
    let kinds = ["cancelled", "refreshed", "held", "rolling-back", "awaiting-approval"];
    for_each(&kinds, async |mut case| case.assert_reverts().await).await;
}

#[tokio::test(start_paused = true)]
async fn a_killed_release_reverts_after_a_refresh() {
    for_each(&["killed"], async |mut case| {
        case.refresh().await;
        case.assert_reverts().await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_release_that_was_rolled_back_is_refused_and_the_earlier_program_changes_nothing() {
    for_each(&["rolled-back"], async |mut case| {
        case.assert_refused().await;
        case.assert_reverts().await;
        case.assert_nothing_moved().await;
        assert_eq!(case.cloud.take_mutations().await, [] as [Json; 0]);
    })
    .await;
}

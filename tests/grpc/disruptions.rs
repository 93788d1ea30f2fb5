//! Whatever takes VMs down is counted in the preview and keeps to its budget: each input of each resource, judged by
//! the history of every group.
//!
//! In that history a VM serves again only once it is healthy, so a budget that holds has waited for health.

use std::collections::BTreeSet;

use reqwest::Method;

use crate::diffs::for_each_subject;
use crate::support::*;

const PROGRAMS: usize = 120;
/// Changes of each input that are tried.
const TRIES: usize = 2;
/// The generated programs name one place and one parent, and never keep an object from being deleted.
const UNVARIED: [&str; 9] = [
    "project",
    "region",
    "zone",
    "location",
    "cluster",
    "instanceGroupManager",
    "regionInstanceGroupManager",
    "deletionPolicy",
    "deletionProtection",
];

fn numbers(preview: &str, pattern: &str) -> Vec<usize> {
    let pattern = regex_lite::Regex::new(pattern).unwrap();
    let number = |found: regex_lite::Captures| found.iter().skip(1).flatten().next()?.as_str().parse().ok();
    pattern.captures_iter(preview).filter_map(number).collect()
}

/// The most VMs that the preview says will be taken down.
fn announced(preview: &str) -> usize {
    let verbs = "deletes|removes|stops|suspends|replaces|recreates|restarts|refreshes";
    let counted: usize =
        numbers(preview, &format!(r"(?:{verbs}) (?:up to )?(\d+)|its (\d+) (?:VMs|nodes?)")).iter().sum();
    let is_open = ["may replace VMs", "deletes every node"].iter().any(|words| preview.contains(words));
    if is_open { usize::MAX } else { counted + usize::from(preview.contains("its VM is deleted")) }
}

/// How many fewer VMs may serve at once: the budget, and those that go for good. `None` if the preview names no budget.
fn announced_budget(preview: &str) -> Option<usize> {
    let budgets = numbers(preview, r"(\d+) unavailable at a time|(?:up to|go) (\d+) at a time|maxUnavailable (\d+)");
    let leaving: usize = numbers(preview, r"(?:deletes|removes|stops|suspends) (\d+)").iter().sum();
    let is_open = ["may replace VMs", "deletes every node"].iter().any(|words| preview.contains(words));
    budgets.into_iter().max().filter(|_| !is_open).map(|budget| budget + leaving)
}

/// Gives the resource VMs to harm, where it has none of its own.
async fn add_vms(subject: &Subject, cloud: &Cloud, program: &Json) {
    if let Some(target) = program["target"].as_str().map(|link| link.rsplit('/').next().unwrap()) {
        let group = format!("{}/instanceGroupManagers/{target}", subject.location());
        cloud.mutate(Method::PATCH, &group, json!({ "targetSize": 12 })).await;
    }
}

async fn settled_histories(cloud: &Cloud, groups: &[String]) -> Vec<Vec<Json>> {
    let mut histories = Vec::new();
    for group in groups {
        let is_at_rest = async || {
            let live = cloud.get(group).await;
            let is_starved = cloud.vms(group).await.iter().any(|vm| vm["lastAttempt"].is_object());
            live.is_null() || live["status"]["isStable"] == true || is_starved
        };
        eventually("the group is at rest", is_at_rest).await;
        histories.push(cloud.history(group).await);
    }
    histories
}

/// Returns how many VMs went down, or `None` if the provider refuses the change.
async fn judge_change(subject: &Subject, cloud: &Cloud, plugin: &Plugin, from: &Json, to: &Json) -> Option<usize> {
    add_vms(subject, cloud, from).await;
    let mut web = plugin.deploy(subject.token, from).await;
    let groups = cloud.groups().await;
    let before = settled_histories(cloud, &groups).await;
    plugin.take_log();
    let mut taken_down = None;
    if web.preview(to).await.is_ok() {
        let preview = plugin.take_diagnostics();
        web.up(to).await.unwrap_or_else(|error| panic!("{error}\nfrom {from}\nto {to}"));
        let after = settled_histories(cloud, &groups).await;
        let downtimes: Vec<_> = before.iter().zip(&after).map(|(old, new)| Downtime::of(new, old.len())).collect();
        let count = *taken_down.insert(downtimes.iter().map(|downtime| downtime.taken_down.len()).sum::<usize>());
        let dip = downtimes.iter().map(|downtime| downtime.deepest_dip).max().unwrap_or(0);
        let is_within_budget = announced_budget(&preview).is_none_or(|budget| dip <= budget);
        assert!(
            count <= announced(&preview) && is_within_budget,
            "{count} down, {dip} at once\n{preview}\nfrom {from}\nto {to}"
        );
    }
    web.destroy().await.unwrap();
    taken_down
}

#[tokio::test(start_paused = true)]
async fn no_change_of_any_input_takes_down_more_vms_than_its_preview_says() {
    let schema = mig::resources::schema();
    for_each_subject(async |subject, cloud, plugin| {
        let programs = subject.programs(plugin, PROGRAMS).await;
        let inputs = schema["resources"][subject.token]["inputProperties"].as_object().unwrap().keys();
        let (mut untried, mut taken_down) = (BTreeSet::new(), 0);
        for input in inputs.filter(|input| !UNVARIED.contains(&input.as_str())) {
            let mut tried = 0;
            for pair in programs.windows(2).filter(|pair| pair[0][input] != pair[1][input]) {
                let changed = with(&pair[0], json!({ input: pair[1][input] }));
                let to = if subject.is_valid(plugin, &changed).await { &changed } else { &pair[1] };
                let outcome = judge_change(subject, cloud, plugin, &pair[0], to).await;
                taken_down += outcome.unwrap_or(0);
                tried += usize::from(outcome.is_some());
                if tried == TRIES {
                    break;
                }
            }
            untried.extend((tried == 0).then_some(input));
        }
        assert_eq!(untried, BTreeSet::new(), "{}", subject.token);
        let runs_vms = [ZONAL, REGIONAL, CONFIG, REGION_CONFIG, AUTOSCALER, REGION_AUTOSCALER, NODE_POOL, GKE_CLUSTER];
        assert_eq!(taken_down > 0, runs_vms.contains(&subject.token), "{}", subject.token);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_changed_health_check_says_which_vms_it_may_recreate() {
    let (_cloud, plugin) = start().await;
    let probe = |path: &str| json!({ "name": "up", "httpHealthCheck": { "requestPath": path } });
    let check = plugin.deploy(HEALTH_CHECK, &probe("/old")).await;
    check.preview(&probe("/new")).await.unwrap();
    assert_eq!(plugin.take_diagnostics(), "");

    let healing = json!({ "healthCheck": "up", "initialDelaySec": 60 });
    plugin.deploy(ZONAL, &group(json!({ "name": "web", "targetSize": 4, "autoHealingPolicies": healing }))).await;
    check.preview(&probe("/new")).await.unwrap();
    assert_mentions(&plugin.take_diagnostics(), &["recreates any of the 4 VMs of web", "outside any budget"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_autoscaler_says_how_many_vms_its_maximum_deletes() {
    let (cloud, plugin) = start().await;
    let web = plugin.deploy(ZONAL, &group(json!({ "name": "web", "targetSize": 8 }))).await;
    cloud.settle(web.id()).await;
    let skip = cloud.history(web.id()).await.len();
    let program = json!({ "target": "web", "autoscalingPolicy": { "minReplicas": 1, "maxReplicas": 3 } });
    let mut scaler = plugin.resource(AUTOSCALER, "scaler");
    scaler.preview(&program).await.unwrap();
    assert_eq!(plugin.take_diagnostics(), "deletes 5 of the 8 VMs of web");
    scaler.up(&program).await.unwrap();
    assert_eq!(Downtime::of(&cloud.history(web.id()).await, skip).taken_down.len(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_size_that_is_set_as_the_autoscaler_goes_is_previewed_and_applied_by_the_next_run() {
    for is_deleted in [true, false] {
        let (cloud, plugin) = start().await;
        let mut web = plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
        let policy = json!({ "minReplicas": 8, "maxReplicas": 8 });
        let scaling = |policy: Json| json!({ "target": "web", "autoscalingPolicy": policy });
        let mut scaler = plugin.deploy(AUTOSCALER, &scaling(policy.clone())).await;

        let sized = group(json!({ "name": "web", "targetSize": 3 }));
        web.up(&sized).await.unwrap();
        assert_mentions(
            &plugin.take_diagnostics(),
            &["targetSize is left as it is", "the next `pulumi up` applies it"],
        );
        web.assert_no_changes(&sized).await;
        match is_deleted {
            true => scaler.destroy().await.unwrap(),
            false => scaler.up(&scaling(with(&policy, json!({ "mode": "OFF" })))).await.unwrap(),
        }

        let next = Plugin::start(&cloud).await;
        web.client = next.client();
        web.preview(&sized).await.unwrap();
        assert_mentions(&next.take_diagnostics(), &["deletes 5 of 8 VMs"]);
        web.up(&sized).await.unwrap();
        assert_eq!(cloud.get(web.id()).await["targetSize"], 3);
        cloud.take_requests().await;
        web.assert_no_changes(&sized).await;
        assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn redistribution_is_turned_off_before_the_shape_changes() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(REGIONAL, &group(json!({}))).await;
    cloud.take_requests().await;
    let policy = json!({ "type": "OPPORTUNISTIC", "minimalAction": "REPLACE", "instanceRedistributionType": "NONE" });
    web.up(&group(json!({ "updatePolicy": policy, "distributionPolicyTargetShape": "BALANCED" }))).await.unwrap();
    let [first, second] = &cloud.take_mutations().await[..] else { panic!("not two calls") };
    assert_eq!(
        (&first["body"]["updatePolicy"]["instanceRedistributionType"], &first["body"]["distributionPolicy"]),
        (&json!("NONE"), &Json::Null)
    );
    assert_eq!(second["body"]["distributionPolicy"]["targetShape"], "BALANCED");
}

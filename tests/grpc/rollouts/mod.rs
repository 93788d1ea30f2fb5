//! Staged rollouts, judged by what the simulator's history says was done to the VMs.

mod gates;
mod plans;
mod records;
mod stages;
mod triggers;
mod upgrade;

use std::collections::BTreeMap;

use crate::support::*;

/// Twelve healed VMs that roll in stages of 1, 3 and 12 by way of a second version.
fn fleet(template: &str, more: Json) -> Json {
    let usual = json!({
        "name": "web", "targetSize": 12, "waitForInstances": true, "versions": [{ "instanceTemplate": template }],
        "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 20 },
        "updatePolicy": policy("PROACTIVE", 3, 0),
        "rollout": { "stages": [{ "instances": 1 }, { "percent": 25 }] },
    });
    group(with(&usual, more))
}

fn policy(kind: &str, surge: u32, unavailable: u32) -> Json {
    json!({ "type": kind, "minimalAction": "REPLACE", "maxSurgeFixed": surge, "maxUnavailableFixed": unavailable })
}

/// Settings for each of the two ways in which VMs are moved.
fn both_ways() -> [Json; 2] {
    [json!({}), json!({ "updatePolicy": policy("OPPORTUNISTIC", 0, 3) })]
}

fn staged(more: Json) -> Json {
    json!({ "rollout": with(&fleet("", json!({}))["rollout"], more) })
}

async fn start_cloud() -> Cloud {
    let cloud = Cloud::at_speed(20.0).await;
    for behavior in ["unhealthy", "quota", "bad-image"] {
        cloud.add_faulty_template(behavior, behavior).await;
    }
    cloud.add_faulty_template("sours", "unhealthy-after:30").await;
    cloud
}

async fn deployed(token: &str, program: &Json) -> (Cloud, Plugin, Deployment) {
    let cloud = start_cloud().await;
    let plugin = Plugin::start(&cloud).await;
    let web = plugin.deploy(token, program).await;
    plugin.take_log();
    cloud.take_requests().await;
    (cloud, plugin, web)
}

/// Hands the resource to a new provider process, as the next `pulumi up` would.
async fn next_run(cloud: &Cloud, web: &mut Deployment, switch: &str) -> Plugin {
    let plugin = Plugin::start_with(cloud, json!({}), &[("MIG_ROLLOUT", switch)]).await;
    web.client = plugin.client();
    plugin
}

/// How many VMs have each template.
async fn templates(cloud: &Cloud, group: &str) -> Json {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for vm in cloud.vms(group).await {
        if let Some(link) = vm["version"]["instanceTemplate"].as_str() {
            *counts.entry(link.rsplit('/').next().unwrap().to_owned()).or_default() += 1;
        }
    }
    json!(counts)
}

/// The events by which an update gave a VM its configuration.
fn moves(events: &[Json]) -> Vec<&Json> {
    let gives =
        |event: &&Json| ["create", "recreate", "restart", "refresh"].contains(&event["event"].as_str().unwrap());
    events.iter().filter(|event| event["cause"] == "update").filter(gives).collect()
}

async fn moves_to(cloud: &Cloud, group: &str, template: &str) -> usize {
    moves(&cloud.history(group).await).iter().filter(|event| event["template"] == template).count()
}

fn phase(web: &Deployment) -> &str {
    web.outputs()["rolloutStatus"]["phase"].as_str().unwrap()
}

enum Interruption {
    CtrlC,
    Kill,
}

/// Runs `up` until `moment` comes. Returns false if it ended by itself before that.
async fn interrupt(
    web: &mut Deployment,
    plugin: &mut Plugin,
    program: &Json,
    how: Interruption,
    moment: impl Future,
) -> bool {
    let mut up = std::pin::pin!(web.up(program));
    tokio::select! {
        _ = &mut up => return false,
        _ = moment => {}
    }
    match how {
        Interruption::CtrlC => drop(plugin.client().cancel(()).await.unwrap()),
        Interruption::Kill => plugin.kill().await,
    }
    up.await.is_err()
}

//! The promises of a rollout over generated groups, releases, autoscaler resizes and interruptions.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::StreamExt;

use super::*;

const CASES: u64 = 40;

struct Case {
    token: &'static str,
    before: Json,
    after: Json,
    size: usize,
    first_stage: usize,
    unavailable: usize,
    is_bad: bool,
    autoscales_to: Option<(u32, Duration)>,
    interruption: Option<(Interruption, Duration, bool)>,
}

fn generate(seed: u64) -> Case {
    let mut random = fastrand::Rng::with_seed(seed);
    let (size, first_stage, is_bad) = (random.usize(6..=13), random.usize(1..=2), random.usize(..3) == 0);
    let (is_proactive, is_stateful, changes_config) = (random.bool(), random.usize(..5) == 0, random.usize(..4) == 0);
    let can_surge = is_proactive && !is_stateful && !changes_config && random.bool();
    let unavailable = if can_surge { 0 } else { 3 };
    let mut policy =
        policy(if is_proactive { "PROACTIVE" } else { "OPPORTUNISTIC" }, if can_surge { 3 } else { 0 }, unavailable);
    if !can_surge {
        policy["minimalAction"] = json!(random.choice(["RESTART", "REPLACE"]));
        policy["replacementMethod"] = json!(if is_stateful || random.bool() { "RECREATE" } else { "SUBSTITUTE" });
    }
    let token = [ZONAL, REGIONAL][random.usize(..2)];
    if token == REGIONAL {
        policy["instanceRedistributionType"] = json!("NONE");
    }
    let settings = json!({
        "targetSize": size, "updatePolicy": policy, "statefulDisks": is_stateful.then(|| json!([{ "deviceName": "data" }])),
        "rollout": { "stages": [{ "instances": first_stage }, { "percent": 50 }], "onFailure": "ROLLBACK" },
    });
    let config = json!({ "allInstancesConfig": changes_config.then(|| json!({ "labels": { "release": "two" } })) });
    let mut moment = || Duration::from_millis(random.u64(..900));
    let (resize_at, interrupt_at) = (moment(), moment());
    let how = if random.bool() { Interruption::CtrlC } else { Interruption::Kill };
    Case {
        token,
        before: fleet("web-v1", settings.clone()),
        after: with(&fleet(if is_bad { "unhealthy" } else { "web-v2" }, settings), config),
        size,
        first_stage,
        unavailable: unavailable as usize,
        is_bad,
        autoscales_to: (!is_stateful && random.usize(..3) == 0).then(|| (random.u32(6..=15), resize_at)),
        interruption: random.bool().then(|| (how, interrupt_at, random.bool())),
    }
}

/// Whenever an update took a serving VM down, enough others went on serving.
fn assert_within_budget(history: &[Json], case: &Case, context: &str) {
    let (mut serving, mut size) = (BTreeSet::new(), 0_usize);
    for event in history {
        let name = event["instance"].as_str().unwrap();
        match (event["event"].as_str().unwrap(), event["cause"].as_str().unwrap()) {
            ("create", "resize") => size += 1,
            ("delete", "resize") => size -= 1,
            _ => {}
        }
        if event["event"] == "available" {
            serving.insert(name);
        } else if serving.remove(name) && event["cause"] == "update" && event["event"] != "unhealthy" {
            // VMs that an autoscaler adds between our look and our request are not ours to count.
            let promised = size.min(case.size).saturating_sub(case.unavailable);
            assert!(serving.len() >= promised, "{context}\nonly {} of {size} served after {event}", serving.len());
        }
    }
}

async fn run(seed: u64) -> (bool, bool) {
    let mut case = generate(seed);
    let context = format!("seed {seed}: {}\nautoscaled {:?}", case.after, case.autoscales_to);
    let (cloud, mut plugin, mut web) = deployed(case.token, &case.before).await;
    let id = web.id().to_owned();
    if case.autoscales_to.is_some() {
        cloud.add_autoscaler(&id, json!({ "minNumReplicas": 1, "maxNumReplicas": 20 })).await;
    }
    let (resize, interruption) = (case.autoscales_to, case.interruption.take());
    let autoscale = async {
        if let Some((size, moment)) = resize {
            tokio::time::sleep(moment).await;
            cloud.autoscale(&id, size).await;
        }
    };
    let release = async {
        let mut was_interrupted = false;
        if let Some((how, moment, refreshes)) = interruption {
            was_interrupted = interrupt(&mut web, &mut plugin, &case.after, how, tokio::time::sleep(moment)).await;
            plugin = next_run(&cloud, &mut web, "").await;
            if refreshes {
                web.refresh().await.unwrap();
            }
        }
        (web.up(&case.after).await, was_interrupted)
    };
    let ((outcome, was_interrupted), ()) = tokio::join!(release, autoscale);
    cloud.settle(&id).await;

    let history = cloud.history(&id).await;
    let context = format!("{context}\ninterrupted {was_interrupted}, {outcome:?}");
    assert_within_budget(&history, &case, &context);
    assert_eq!(outcome.is_err(), case.is_bad, "{context}");
    let running = templates(&cloud, &id).await;
    assert_eq!(
        running.as_object().unwrap().keys().collect::<Vec<_>>(),
        [if case.is_bad { "web-v1" } else { "web-v2" }],
        "{context}"
    );
    if case.is_bad {
        // A VM that an autoscaler removes from the stage is made up for.
        let is_scaled_in = |event: &&Json| {
            event["event"] == "delete" && event["cause"] == "resize" && event["template"] == "unhealthy"
        };
        let allowed = case.first_stage + history.iter().filter(is_scaled_in).count();
        assert!(moves_to(&cloud, &id, "unhealthy").await <= allowed, "{context}");
    } else {
        let names: BTreeSet<_> = moves(&history).iter().map(|event| event["instance"].as_str()).collect();
        let undone = history
            .iter()
            .filter(|event| event["event"] == "delete" && event["cause"] == "update" && event["template"] == "web-v2");
        assert!(names.len() == moves(&history).len() && undone.count() == 0, "{context}\na VM was disrupted twice");
        web.assert_no_changes(&case.after).await;
    }
    (case.is_bad, was_interrupted)
}

#[tokio::test]
async fn a_rollout_keeps_its_promises() {
    let ran: Vec<_> = futures_util::stream::iter(0..CASES).map(run).buffer_unordered(4).collect().await;
    assert_eq!(ran.iter().collect::<BTreeSet<_>>().len(), 4, "good and bad releases, interrupted and not");
}

//! How long a release takes, beside the simulator's own rolling update, and what it asks of Google. `make bench` prints
//! the table. Time is virtual, so the figures are the same on every machine.

use std::time::Duration;

use reqwest::Method;
use tokio::time::{Instant, sleep};

use crate::support::*;

const SEEDS: [u32; 5] = [1, 2, 3, 4, 5];
const SIZE: usize = 100;
/// How many VMs have the release after each stage but the last.
const STAGES: [usize; 2] = [1, 50];
const BAKE: Duration = Duration::from_secs(300);
const GROUP: &str = "projects/shop/zones/us-central1-a/instanceGroupManagers/web";

#[derive(Clone, Copy)]
struct Way {
    name: &'static str,
    update_type: &'static str,
    surge: u32,
    unavailable: u32,
}

const SECOND_VERSION: Way =
    Way { name: "through a second version", update_type: "PROACTIVE", surge: 10, unavailable: 0 };
const WAYS: [Way; 3] = [
    SECOND_VERSION,
    Way { name: "by name", update_type: "OPPORTUNISTIC", surge: 0, unavailable: 10 },
    Way { name: "by name, with a surge", update_type: "OPPORTUNISTIC", surge: 10, unavailable: 0 },
];

/// A group of 100 VMs that serve with `web-v1`.
struct Bench {
    cloud: Cloud,
    web: Deployment,
    way: Way,
    /// When the simulator started, from which it counts its `atMs`.
    started: Instant,
}

impl Bench {
    async fn start(way: Way, seed: u32) -> Self {
        let started = Instant::now();
        let cloud = Cloud::at_speed(1.0).await;
        cloud.set(json!({ "pace": "google", "seed": seed })).await;
        let plugin = Plugin::start_with(&cloud, json!({ "pollInterval": null }), &[]).await;
        let web = Deployment { timeout: 86_400.0, ..plugin.resource(ZONAL, "web") };
        let mut bench = Self { cloud, web, way, started };
        bench.up("web-v1", json!({})).await.unwrap();
        bench.cloud.take_requests().await;
        bench
    }

    async fn up(&mut self, release: &str, rollout: Json) -> Result<(), String> {
        let Way { update_type, surge, unavailable, .. } = self.way;
        let program = group(json!({
            "name": "web", "targetSize": SIZE, "waitForInstances": true, "rollout": rollout,
            "versions": [{ "instanceTemplate": template(release) }],
            "autoHealingPolicies": { "healthCheck": "alive", "initialDelaySec": 300 },
            "updatePolicy": {
                "type": update_type, "minimalAction": "REPLACE", "maxSurgeFixed": surge, "maxUnavailableFixed": unavailable,
            },
        }));
        self.web.up(&program).await
    }

    /// Has the simulator itself move the group to `count` VMs of `web-v2`, and returns how many seconds that took.
    async fn roll_to(&self, count: usize) -> f64 {
        let old = json!({ "instanceTemplate": template("web-v1") });
        let new = json!({ "name": "new", "instanceTemplate": template("web-v2") });
        let versions = match count {
            0 => json!([old]),
            SIZE => json!([new]),
            _ => json!([old, with(&new, json!({ "targetSize": { "fixed": count } }))]),
        };
        let began = Instant::now();
        self.cloud.patch(GROUP, json!({ "versions": versions, "updatePolicy": { "type": "PROACTIVE" } })).await;
        // A stage needs its VMs to serve. The last one also needs the old ones gone.
        let is_done = async || match count {
            0 | SIZE => self.cloud.get(GROUP).await["status"]["isStable"] == true,
            _ => self.serving("web-v2").await == count,
        };
        while !is_done().await {
            sleep(Duration::from_millis(500)).await;
        }
        began.elapsed().as_secs_f64()
    }

    async fn serving(&self, template: &str) -> usize {
        let vms = self.cloud.control(Method::GET, &format!("vms/{GROUP}"), Json::Null).await;
        vms["vms"].as_array().unwrap().iter().filter(|vm| vm["template"] == template && vm["serving"] == true).count()
    }

    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}

fn time_of(entry: &Json) -> f64 {
    entry["atMs"].as_f64().unwrap() / 1000.0
}

fn stages(bake: Duration) -> Json {
    STAGES.map(|count| json!({ "instances": count, "bakeSec": bake.as_secs() })).into()
}

/// The seconds of our release less its bakes, and those of the simulator's if it stops at the same stages.
async fn release(way: Way, seed: u32) -> (f64, f64) {
    let mut bench = Bench::start(way, seed).await;
    let began = bench.now();
    bench.up("web-v2", json!({ "stages": stages(BAKE) })).await.unwrap();
    let ours = bench.now() - began - BAKE.as_secs_f64() * STAGES.len() as f64;
    assert_eq!(bench.serving("web-v2").await, SIZE);

    let (baseline, mut theirs) = (Bench::start(way, seed).await, 0.0);
    for count in STAGES.into_iter().chain([SIZE]) {
        theirs += baseline.roll_to(count).await;
    }
    (ours, theirs)
}

/// The seconds from the failure of a check at 50 VMs to the end of the run, and those in which the simulator takes 50 back.
async fn rollback(way: Way, seed: u32) -> (f64, f64) {
    let mut bench = Bench::start(way, seed).await;
    bench.cloud.script_promql(json!([{ "contains": "stage2", "values": [1] }, { "values": [0] }])).await;
    let check =
        json!({ "name": "errors", "initialDelaySec": 60, "prometheus": { "query": "stage{{stage}}", "max": 0 } });
    let error = bench.up("web-v2", json!({ "stages": stages(BAKE), "checks": [check] })).await.unwrap_err();
    assert_mentions(&error, &["failed at stage 2", "rolled back"]);
    let ended = bench.now();
    let requests = bench.cloud.take_requests().await;
    let failed = requests.iter().rfind(|request| request["path"].as_str().unwrap().ends_with("/query")).unwrap();
    assert_eq!(bench.serving("web-v1").await, SIZE);

    let baseline = Bench::start(way, seed).await;
    baseline.roll_to(STAGES[1]).await;
    sleep(Duration::from_secs(60)).await;
    (ended - time_of(failed), baseline.roll_to(0).await)
}

/// The seconds from the first failure of a VM to the PATCH that stops the release. It falls ill `after` seconds from its boot.
async fn reaction(way: Way, seed: u32, rollout: Json, after: u32) -> f64 {
    let mut bench = Bench::start(way, seed).await;
    bench.cloud.add_faulty_template("web-bad", &format!("unhealthy-after:{after}")).await;
    assert_mentions(&bench.up("web-bad", rollout).await.unwrap_err(), &["rolled back"]);
    let history = bench.cloud.history(GROUP).await;
    let failed = time_of(history.iter().find(|event| event["event"] == "unhealthy").unwrap());
    let patches = bench.cloud.take_requests().await.into_iter().filter(|request| request["method"] == "PATCH");
    let mut stops = patches.filter(|patch| patch["body"].to_string().contains("ROLLING_BACK"));
    time_of(&stops.next().unwrap()) - failed
}

async fn requests_in_an_hours_bake() -> f64 {
    let mut bench = Bench::start(SECOND_VERSION, 1).await;
    let skip = bench.cloud.history(GROUP).await.len();
    bench.up("web-v2", json!({ "stages": [{ "instances": 1, "bakeSec": 3600 }] })).await.unwrap();
    let history = bench.cloud.history(GROUP).await;
    let began = time_of(history[skip..].iter().find(|event| event["event"] == "available").unwrap());
    let requests = bench.cloud.take_requests().await;
    requests.iter().filter(|request| (began..began + 3600.0).contains(&time_of(request))).count() as f64
}

async fn bytes_to_refresh_configs(count: usize) -> f64 {
    let cloud = Cloud::at_speed(100.0).await;
    let plugin = Plugin::start(&cloud).await;
    plugin.deploy(ZONAL, &group(json!({ "name": "web" }))).await;
    let config =
        |index| json!({ "name": format!("web-{index:03}"), "preservedState": { "metadata": { "role": "replica" } } });
    let instances: Json = (0..count).map(config).collect();
    cloud.mutate(Method::POST, &format!("{GROUP}/createInstances"), json!({ "instances": instances })).await;
    cloud.settle(GROUP).await;
    let mut bytes = 0;
    for index in 0..count {
        let mut resource = plugin.resource(CONFIG, "config");
        resource.import(&format!("{GROUP}/web-{index:03}")).await.unwrap();
        cloud.take_requests().await;
        assert!(!resource.refresh().await.unwrap().changes);
        bytes += cloud.take_requests().await.iter().map(|request| request["reply"].to_string().len()).sum::<usize>();
    }
    bytes as f64
}

struct Row {
    measure: String,
    figures: String,
    value: f64,
    target: f64,
}

impl Row {
    /// The mean over the seeds of our seconds, against that of the baseline's.
    async fn ratio(measure: String, run: impl AsyncFn(u32) -> (f64, f64)) -> Self {
        let (mut ours, mut theirs) = (0.0, 0.0);
        for seed in SEEDS {
            let seconds = run(seed).await;
            ours += seconds.0 / SEEDS.len() as f64;
            theirs += seconds.1 / SEEDS.len() as f64;
        }
        let value = ours / theirs;
        Self { measure, figures: format!("{ours:.0} s against {theirs:.0} s: ×{value:.3}"), value, target: 1.05 }
    }

    fn is_met(&self) -> bool {
        self.value <= self.target
    }
}

async fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for way in WAYS {
        rows.push(Row::ratio(format!("A release {}", way.name), async |seed| release(way, seed).await).await);
    }
    for way in WAYS {
        rows.push(Row::ratio(format!("A rollback {}", way.name), async |seed| rollback(way, seed).await).await);
    }
    for (when, rollout, after) in
        [("while VMs move", json!({}), 200), ("in a bake", json!({ "stages": stages(BAKE * 4) }), 900)]
    {
        let mut value = 0.0_f64;
        for (way, seed) in WAYS.into_iter().flat_map(|way| SEEDS.map(|seed| (way, seed))) {
            value = value.max(reaction(way, seed, rollout.clone(), after + seed).await);
        }
        let measure = format!("From a VM's failure to the stop, {when}");
        rows.push(Row { measure, figures: format!("at most {value:.1} s"), value, target: 5.0 });
    }
    let value = requests_in_an_hours_bake().await;
    rows.push(Row {
        measure: "Requests in a quiet bake of an hour".into(),
        figures: value.to_string(),
        value,
        target: 2000.0,
    });
    let (few, many) = (bytes_to_refresh_configs(50).await, bytes_to_refresh_configs(500).await);
    let figures = format!("{:.0} kB against {:.0} kB: ×{:.1}", many / 1000.0, few / 1000.0, many / few);
    let measure = "Bytes read to refresh 500 per-instance configs, against 50".into();
    rows.push(Row { measure, figures, value: many / few, target: 12.0 });
    rows
}

#[tokio::test(start_paused = true)]
#[ignore = "`make bench` runs it"]
async fn table() {
    println!("| Measure | mig | Target |\n|---|---|---|");
    for row in rows().await {
        let verdict = if row.is_met() { "met" } else { "**missed**" };
        println!("| {} | {} | {}: {verdict} |", row.measure, row.figures, row.target);
    }
}

/// The targets that are quick to measure.
#[tokio::test(start_paused = true)]
async fn a_failure_is_seen_soon_and_few_requests_and_bytes_are_spent() {
    assert!((0.0..=5.0).contains(&reaction(SECOND_VERSION, 1, json!({ "stages": stages(BAKE * 4) }), 900).await));
    assert!((1000.0..=2000.0).contains(&requests_in_an_hours_bake().await));
    assert!((9.0..=12.0).contains(&(bytes_to_refresh_configs(50).await / bytes_to_refresh_configs(5).await)));
}

/// One seed varies more than the mean of five, for which the target is.
#[tokio::test(start_paused = true)]
async fn a_release_and_a_rollback_keep_pace_with_the_simulators_own() {
    for way in WAYS {
        for (ours, theirs) in [release(way, 1).await, rollback(way, 1).await] {
            assert!(ours <= 1.15 * theirs, "{}: {ours} s against {theirs} s", way.name);
        }
    }
}

//! The recipes of docs/gates.md, against a real Prometheus that scrapes made-up metrics of the simulator's VMs.

use std::fmt::Write;
use std::process::Stdio;
use std::time::Instant;

use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::process::{Child, Command};

use crate::client::installation;
use crate::support::*;

const GROUP: &str = "projects/shop/zones/us-central1-a/instanceGroupManagers/web";

/// Each VM serves 1,000 requests a second, as well as the name of its template says.
fn metrics(vms: &Json, seconds: f64) -> String {
    let mut text = String::new();
    for vm in vms["vms"].as_array().into_iter().flatten().filter(|vm| vm["ready"] == true) {
        let (name, template) = (&vm["instance"], vm["template"].as_str().unwrap());
        let rates = [
            ("http_requests_total", r#"code="200""#, if template == "erring" { 928.0 } else { 1000.0 }),
            ("http_requests_total", r#"code="500""#, if template == "erring" { 72.0 } else { 0.0 }),
            ("http_request_duration_seconds_bucket", r#"le="0.1""#, if template == "slow" { 500.0 } else { 1000.0 }),
            ("http_request_duration_seconds_bucket", r#"le="1""#, 1000.0),
            ("http_request_duration_seconds_bucket", r#"le="+Inf""#, 1000.0),
            ("process_cpu_seconds_total", r#"mode="all""#, if template == "hungry" { 0.9 } else { 0.1 }),
        ];
        // A counter of errors does not exist before the first error.
        for (metric, label, rate) in rates.into_iter().filter(|(.., rate)| *rate > 0.0 && template != "silent") {
            writeln!(text, "{metric}{{instance_name={name},{label}}} {}", rate * seconds).unwrap();
        }
    }
    text
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// Returns its address.
async fn start_exporter(cloud: &Cloud) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (url, began, client) = (format!("{}/sim/vms/{GROUP}", cloud.url()), Instant::now(), client());
    let handler = move || async move {
        let vms = client.get(url).send().await.unwrap().json().await.unwrap();
        metrics(&vms, began.elapsed().as_secs_f64())
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
    address
}

struct Prometheus {
    url: String,
    _process: Child,
    _home: TempDir,
}

impl Prometheus {
    async fn scraping(cloud: &Cloud) -> Self {
        let home = tempfile::tempdir().unwrap();
        let job = json!({ "job_name": "vms", "static_configs": [{ "targets": [start_exporter(cloud).await] }] });
        let config = json!({ "global": { "scrape_interval": "250ms" }, "scrape_configs": [job] });
        std::fs::write(home.path().join("prometheus.yml"), config.to_string()).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
        let mut command = Command::new(installation().join("bin/prometheus"));
        command.arg(format!("--web.listen-address={address}")).current_dir(home.path());
        command.env_clear().envs(cloud.containment()).stderr(Stdio::null()).kill_on_drop(true);
        let server = Self { url: format!("http://{address}"), _process: command.spawn().unwrap(), _home: home };
        let has_scraped = async || {
            let Ok(reply) = client().get(format!("{}/api/v1/query?query=up", server.url)).send().await else {
                return false;
            };
            reply.text().await.is_ok_and(|text| text.contains("\"value\""))
        };
        eventually("Prometheus has scraped", has_scraped).await;
        server
    }

    /// As items of `rollout.checks`, for this server, and with seconds in place of minutes.
    fn recipes(&self) -> String {
        let (_, recipes) = include_str!("../../docs/gates.md").split_once("## Recipes").unwrap();
        let blocks: Vec<_> = recipes.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
        assert_eq!(blocks.len(), 3);
        let text = blocks.concat().replace("https://prometheus.example.com", &self.url);
        let text = text.replace("[2m]", "[3s]").replace("initialDelaySec: 120", "initialDelaySec: 4");
        text.lines().fold(String::new(), |all, line| format!("{all}          {line}\n"))
    }
}

fn program(release: &str, checks: &str) -> String {
    format!(
        "resources:
  web:
    type: {ZONAL}
    properties:
      name: web
      baseInstanceName: web
      targetSize: 4
      waitForInstances: true
      progressDeadlineSec: 10
      versions: [{{ instanceTemplate: {release} }}]
      autoHealingPolicies: {{ healthCheck: alive, initialDelaySec: 20 }}
      updatePolicy: {{ type: PROACTIVE, minimalAction: REPLACE, maxSurgeFixed: 3, maxUnavailableFixed: 0 }}
      rollout:
        stages: [{{ instances: 1, bakeSec: 2 }}]
        checks:
{checks}"
    )
}

// The exporter must go on answering while `pulumi` blocks the test.
#[tokio::test(flavor = "multi_thread")]
async fn the_recipes_pass_a_good_release_and_each_stops_a_bad_one() {
    let cloud = Cloud::at_speed(20.0).await;
    for name in ["erring", "slow", "hungry", "silent"] {
        cloud.add_template(name, json!({})).await;
    }
    let prometheus = Prometheus::scraping(&cloud).await;
    let stack = Stack::new(&cloud, "name: tests\nruntime: yaml\nconfig:\n  mig:pollInterval: { value: 50ms }\n");
    let recipes = prometheus.recipes();
    for release in ["web-v1", "web-v2"] {
        stack.write("Main.yaml", &program(release, &recipes));
        stack.up();
    }
    assert_mentions(&stack.export().to_string(), &["errors 0 <= 0.01, p95 0.095 <= 0.4, cpu-ratio 0 <= 1.5"]);

    for (release, checks, words, canaries) in [
        ("web-v3", recipes.replacen("0))", "0)", 1), ["has moved no VM", "parse error"], 0),
        ("erring", recipes.clone(), ["errors 0.072 > 0.01", "refused from now on"], 1),
        ("slow", recipes.clone(), ["p95 0.91 > 0.4", "refused from now on"], 1),
        ("hungry", recipes.clone(), ["a check failed: cpu-ratio", "> 1.5"], 1),
        ("silent", recipes.clone(), ["The check errors has no data", "tries it again"], 1),
    ] {
        stack.write("Main.yaml", &program(release, &checks));
        assert_mentions(&stack.fail(&["up", "--skip-preview"]), &words);
        let history = cloud.history(GROUP).await;
        let created = history.iter().filter(|event| event["event"] == "create" && event["template"] == release);
        assert_eq!(created.count(), canaries, "{release}");
        assert!(cloud.vms(GROUP).await.iter().all(|vm| vm["version"].to_string().contains("web-v2")), "{release}");
    }

    // Old VMs without series are no reason to pass.
    stack.write("Main.yaml", &program("silent", "          []"));
    stack.up();
    stack.write("Main.yaml", &program("web-v3", &recipes));
    assert_mentions(&stack.fail(&["up", "--skip-preview"]), &["The check cpu-ratio has no data"]);
}

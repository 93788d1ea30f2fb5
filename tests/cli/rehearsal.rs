//! `mig-sim run`, with the real engine inside it.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::*;

const PROGRAM: &str = include_str!("../../examples/rehearsal/Pulumi.yaml");
const GROUPS: [&str; 3] = [
    "regions/europe-west1/instanceGroupManagers/eu",
    "regions/us-central1/instanceGroupManagers/us",
    "regions/asia-east1/instanceGroupManagers/asia",
];

fn mig_sim(stack: &Stack, arguments: &[&str]) -> Command {
    let mut command = Command::new(Path::new(PROVIDER).with_file_name("mig-sim"));
    command.env_clear().envs(stack.environment.iter().cloned()).current_dir(stack.folder()).args(arguments);
    command
}

/// The exit code, and all that was printed.
fn rehearse(stack: &Stack, options: &[&str], script: &str) -> (i32, String) {
    let output = mig_sim(stack, &[&["run"], options, &["--", "sh", "-c", script]].concat()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// The shell that `mig-sim run` opens.
pub struct Shell {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Shell {
    pub fn open(stack: &Stack) -> Self {
        let mut command = mig_sim(stack, &["run"]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// What the line printed.
    #[track_caller]
    pub fn enter(&mut self, line: &str, succeeds: bool) -> String {
        writeln!(self.process.stdin.as_ref().unwrap(), "{{ {line}\n}} 2>&1 </dev/null; echo \"ended with $?\"")
            .unwrap();
        let mut printed = String::new();
        while !printed.contains("ended with ") {
            assert!(self.output.read_line(&mut printed).unwrap() > 0, "the shell has ended:\n{printed}");
        }
        let (printed, ending) = printed.rsplit_once("ended with ").unwrap();
        assert_eq!(ending.trim() == "0", succeeds, "{line} ended with {ending}{printed}");
        printed.trim().to_owned()
    }

    /// What `mig-sim` itself printed.
    pub fn exit(mut self) -> String {
        drop(self.process.stdin.take());
        let mut printed = String::new();
        self.process.stderr.take().unwrap().read_to_string(&mut printed).unwrap();
        assert!(self.process.wait().unwrap().success(), "{printed}");
        printed
    }
}

struct Simulated {
    url: String,
    client: reqwest::Client,
}

impl Simulated {
    async fn call(&self, method: &str, path: &str, body: Json) -> Json {
        let request = self.client.request(method.parse().unwrap(), format!("{}/{path}", self.url));
        let reply = request.bearer_auth("any").json(&body).send().await.unwrap();
        let (status, body) = (reply.status(), reply.json::<Json>().await.unwrap());
        assert_eq!(status, 200, "{method} {path}: {body}");
        body
    }

    /// With the calls that pulumi-gcp makes for a global HTTP load balancer.
    async fn add_load_balancer(&self) {
        let global = |path: &str| format!("projects/{PROJECT}/global/{path}");
        let backend =
            |group: &str| json!({ "group": format!("projects/{PROJECT}/{}", group.replace("Managers", "s")) });
        let service = json!({
            "backends": GROUPS.map(backend),
            "healthChecks": [global("healthChecks/front")],
            "connectionDraining": { "drainingTimeoutSec": 30 },
        });
        for (collection, body) in [
            ("healthChecks", json!({ "type": "HTTP", "httpHealthCheck": { "port": 8080 } })),
            ("backendServices", service),
            ("urlMaps", json!({ "defaultService": global("backendServices/front") })),
            ("targetHttpProxies", json!({ "urlMap": global("urlMaps/front") })),
            ("forwardingRules", json!({ "target": global("targetHttpProxies/front"), "portRange": "80" })),
        ] {
            let path = format!("compute/beta/{}", global(collection));
            self.call("POST", &path, with(&body, json!({ "name": "front" }))).await;
            assert_eq!(self.call("GET", &format!("{path}/front"), json!({})).await["name"], "front");
        }
    }

    /// For each group: the templates of the VMs that serve, and the history.
    async fn groups(&self) -> Vec<(Vec<Json>, Vec<Json>)> {
        let mut groups = Vec::new();
        for group in GROUPS {
            let vms = self.call("GET", &format!("sim/vms/projects/{PROJECT}/{group}"), json!({})).await;
            let serving = vms["vms"].as_array().unwrap().iter().filter(|vm| vm["serving"] == true);
            let history = self.call("GET", &format!("sim/history/projects/{PROJECT}/{group}"), json!({})).await;
            let templates = serving.map(|vm| vm["template"].clone()).collect();
            groups.push((templates, history["events"].as_array().unwrap().clone()));
        }
        groups
    }
}

#[tokio::test]
async fn three_regions_with_long_bakes_rehearse_a_good_and_a_bad_release_in_two_minutes() {
    let real = Cloud::empty(1.0).await;
    let stack = Stack::new(&real, PROGRAM);
    let settings = stack.read("Pulumi.dev.yaml");
    let began = Instant::now();
    let mut shell = Shell::open(&stack);
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let simulated = Simulated { url: shell.enter("echo $MIG_SIM_URL", true), client };

    shell.enter("pulumi up --yes --skip-preview", true);
    simulated.add_load_balancer().await;
    let first = simulated.groups().await;

    let printed = shell.enter("pulumi up --yes --config image=shop-v2", true);
    assert_mentions(&printed, &["wave 1: 3 VMs in 1 group", "bake 10m", "errors 0 <= 0.01"]);
    let good = simulated.groups().await;
    let template = &good[0].0[0];
    assert_ne!(template, &first[0].0[0]);
    for (serving, history) in &good {
        assert_eq!(serving, &vec![template.clone(); 3]);
        let of_release = |kind: &'static str| {
            let events = history.iter().filter(move |event| event["template"] == *template && event["event"] == kind);
            events.map(|event| event["atMs"].as_u64().unwrap())
        };
        let baked = of_release("create").nth(1).unwrap() - of_release("available").next().unwrap();
        assert!(baked >= 600_000 / 120, "the canary baked for {baked} ms");
    }

    shell.enter("mig-sim fail metric:0.072 --in us-central1", true);
    let printed = shell.enter("pulumi up --yes --skip-preview --config image=shop-v3", false);
    assert_mentions(&printed, &["wave 2 of 2, group us-central1/us", "errors 0.072 > 0.01", "Rolled back: europe"]);
    for (serving, _) in simulated.groups().await {
        assert_eq!(serving, vec![template.clone(); 3]);
    }

    let timeline = shell.exit();
    assert_mentions(&timeline, &["image shop-v3", "3 serving  CCC"]);
    assert!(timeline.trim_end().ends_with("3 serving  BBB"), "{timeline}");
    assert!(began.elapsed() < Duration::from_secs(120), "it took {:?}", began.elapsed());
    assert!(real.take_requests().await.is_empty() && stack.resources().is_empty());
    assert_eq!(stack.read("Pulumi.dev.yaml"), settings);
}

#[tokio::test]
async fn the_stacks_configuration_is_used_without_its_secrets_and_credentials() {
    let program = "name: shop\nruntime: yaml\nconfig:\n  password: { type: string, secret: true }\n";
    let stack = Stack::new(&Cloud::empty(1.0).await, program);
    stack.run(&["config", "set", "--secret", "password", MARKER]);
    stack.run(&["config", "set", "--secret", "--path", "database.password", MARKER]);
    stack.run(&["config", "set", "gcp:credentials", MARKER]);
    stack.run(&["config", "set", "version", "1.10"]);
    // As an editor on Windows may save it.
    stack.write("Pulumi.dev.yaml", &format!("\u{feff}{}", stack.read("Pulumi.dev.yaml").replace('\n', "\r\n")));
    let settings = stack.read("Pulumi.dev.yaml");

    let script = "pulumi config set size 3 && pulumi config --show-secrets && pulumi preview && env; exit 7";
    let (code, printed) = rehearse(&stack, &[], script);
    assert_mentions(&printed, &["12345678", "1.10", "shop-dev", "MIG_TIME_SCALE=120"]);
    assert!(!printed.contains(MARKER) && !printed.contains("token-from-the-environment"), "{printed}");
    assert_eq!((code, stack.read("Pulumi.dev.yaml")), (7, settings));
}

#[tokio::test]
async fn a_stacks_file_that_pulumi_removes_or_rewrites_is_put_back() {
    let stack = Stack::new(&Cloud::empty(1.0).await, "name: shop\nruntime: yaml\n");
    let settings = stack.read("Pulumi.dev.yaml");
    let (code, printed) = rehearse(&stack, &[], "pulumi stack rm --yes && test ! -e Pulumi.dev.yaml");
    assert_mentions(&printed, &["Pulumi.dev.yaml is put back"]);
    assert_eq!((code, &stack.read("Pulumi.dev.yaml")), (0, &settings));

    rehearse(&stack, &[], "echo '# mine' > Pulumi.dev.yaml; kill -HUP $PPID; exec sleep 60");
    assert_eq!([stack.read("Pulumi.dev.yaml"), stack.read("Pulumi.dev.yaml.rehearsed")], [&settings, "# mine\n"]);
}

#[tokio::test]
async fn no_start_up_file_can_bring_the_real_backend_back() {
    let mut stack = Stack::new(&Cloud::empty(1.0).await, "name: shop\nruntime: yaml\n");
    stack.write("../.bashrc", "export PULUMI_BACKEND_URL=file:///real\n");
    stack.set_variable("BASH_ENV", "../.bashrc");
    stack.set_variable("SHELL", "/bin/bash");
    let mut shell = Shell::open(&stack);
    assert_mentions(&shell.enter("echo $PULUMI_BACKEND_URL; cat /proc/$$/cmdline", true), &["mig-sim-", "--norc"]);
    shell.exit();
}

#[tokio::test]
async fn of_the_users_providers_only_the_two_are_there() {
    let program = "name: shop\nruntime: yaml\nresources:\n  bucket: { type: aws:s3:Bucket }\n";
    let stack = Stack::new(&Cloud::empty(1.0).await, program);
    for (name, version) in [("aws", "7.0.0"), ("gcp", "9.30.0")] {
        let folder = stack.folder().join(format!("../pulumi/plugins/resource-{name}-v{version}"));
        std::fs::create_dir(&folder).unwrap();
        std::os::unix::fs::symlink("/bin/false", folder.join(format!("pulumi-resource-{name}"))).unwrap();
    }
    let (_, plugins) = rehearse(&stack, &[], "pulumi plugin ls");
    assert!(plugins.contains("gcp") && plugins.contains("mig") && !plugins.contains("aws"), "{plugins}");
    let (code, printed) = rehearse(&stack, &[], "pulumi up --yes");
    assert_ne!(code, 0);
    assert_mentions(&printed, &["aws"]);
}

#[tokio::test]
async fn a_project_that_could_reach_past_the_simulator_is_refused() {
    let stack = Stack::new(&Cloud::empty(1.0).await, "name: shop\nruntime: yaml\n");
    let assert_refused = |options: &[&str], cause: &str| {
        let (code, printed) = rehearse(&stack, options, "touch ran");
        assert_mentions(&printed, &[cause]);
        assert!(code == 1 && !stack.folder().join("ran").exists());
    };
    for key in ["mig:computeCustomEndpoint", "gcp:storageCustomEndpoint", "gcp:universeDomain"] {
        stack.write("Pulumi.dev.yaml", &format!("config:\n  {key}: https://example.invalid/\n"));
        assert_refused(&[], &format!("Pulumi.dev.yaml sets {key}"));
    }
    stack.write("Pulumi.prod.yaml", "");
    assert_refused(&[], "several stacks: dev, prod");
    assert_refused(&["--stack", "prdo"], "Pulumi.prdo.yaml");
    assert_eq!(rehearse(&stack, &["--stack", "acme/shop/prod"], "pulumi stack --show-name").0, 0);

    stack.write("Pulumi.yaml", "name: shop\nruntime: yaml\nconfig:\n  mig:yandexIamEndpoint: { value: any }\n");
    assert_refused(&["--stack", "prod"], "Pulumi.yaml sets mig:yandexIamEndpoint");
    stack.write("Pulumi.yaml", "name: shop\nruntime: yaml\nplugins:\n  providers: [{ name: aws, path: bin }]\n");
    assert_refused(&["--stack", "prod"], "its own plugin for the provider aws");
}

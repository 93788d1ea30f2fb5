//! What the engine's options and limits leave a provider to cope with.

use mig::plugin::proto::CheckRequest;
use mig::plugin::proto::check_request::AutonamingOptions;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn lost_outputs_never_lead_to_a_replacement_and_are_read_again() {
    let (cloud, plugin) = start().await;
    let program = group(json!({ "targetSize": 2, "distributionPolicyZones": ["us-central1-a"] }));
    let mut web = plugin.deploy(REGIONAL, &program).await;
    let (id, outputs) = (web.id().to_owned(), web.outputs().clone());
    let renamed = with(&program, json!({ "baseInstanceName": "other" }));
    let lose = |web: &mut Deployment| web.saved.as_mut().unwrap().outputs = json!({});
    cloud.take_requests().await;

    lose(&mut web);
    assert!(!web.plan(&program).await.unwrap().replaces && !web.plan(&renamed).await.unwrap().replaces);
    web.up(&program).await.unwrap();
    assert_eq!(web.outputs()["uniqueId"], outputs["uniqueId"]);

    lose(&mut web);
    web.refresh().await.unwrap();
    assert_eq!(web.inputs()["__autonamed"], true);
    web.assert_no_changes(&program).await;

    lose(&mut web);
    assert_mentions(&web.up(&renamed).await.unwrap_err(), &["run `pulumi up` again"]);
    assert!(web.plan(&renamed).await.unwrap().replaces);
    assert_eq!((cloud.take_mutations().await, cloud.groups().await), (Vec::new(), vec![id]));
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_a_step_sent_before_it_lost_its_outputs_stays_secret() {
    let (_cloud, plugin) = start().await;
    let mut web = plugin.deploy(ZONAL, &group(json!({}))).await;
    let inputs = web.inputs().clone();
    web.up(&group(json!({ "allInstancesConfig": { "metadata": { "token": secret("hunter2") } } }))).await.unwrap();
    web.saved = Some(Saved { inputs, outputs: json!({}), ..web.saved.take().unwrap() });
    web.refresh().await.unwrap();
    assert!(is_secret(&web.outputs()["allInstancesConfig"]["metadata"]["token"]), "{}", web.outputs());
    assert!(!in_the_open(web.inputs()).to_string().contains("hunter2"), "{}", web.inputs());
}

#[tokio::test(start_paused = true)]
async fn a_generated_name_that_is_ignored_still_counts_as_generated() {
    let (_cloud, plugin) = start().await;
    for pattern in [None, Some("from-a-pattern")] {
        let mut web = plugin.resource(ZONAL, "web");
        web.autonaming = pattern.map(|name| AutonamingOptions { proposed_name: name.into(), mode: 0 });
        web.up(&group(json!({}))).await.unwrap();
        web.autonaming = None;
        web.ignore_changes = vec!["name".into(), "a[".into()];
        // The engine copies the old value of what is ignored into the program's inputs.
        let program = group(json!({ "name": web.inputs()["name"] }));
        web.up(&program).await.unwrap();
        let replacing = with(&program, json!({ "baseInstanceName": "other" }));
        assert!(!web.plan(&replacing).await.unwrap().deletes_first);
        web.ignore_changes.clear();
        assert!(web.plan(&replacing).await.unwrap().deletes_first);
    }
}

#[tokio::test(start_paused = true)]
async fn one_seed_gives_one_name_after_a_prefix_in_every_autonaming_mode() {
    let (_cloud, plugin) = start().await;
    for mode in 0..3 {
        let request = CheckRequest {
            urn: plugin.resource(TEMPLATE, "web").urn,
            news: bag(&machine(json!({ "namePrefix": "web-" }))),
            random_seed: (0..32).collect(),
            autonaming: Some(AutonamingOptions { proposed_name: "proposed".into(), mode }),
            ..Default::default()
        };
        let inputs = json_of(plugin.client().check(request).await.unwrap().into_inner().inputs);
        assert_eq!(inputs["name"], "web-012345678");
    }
}

#[test]
fn a_mistyped_command_is_an_error_with_or_without_a_flag() {
    let scoped = ["discovr", "--project", "example.com:shop"];
    for words in
        [&["discovr"][..], &["discovr", "--help"], &["discovr", "--project", "shop"], &scoped, &["--project=shop"]]
    {
        let output = std::process::Command::new("timeout").args(["5", PROVIDER]).args(words).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{words:?}");
        assert_mentions(&String::from_utf8_lossy(&output.stderr), &["neither a command nor"]);
    }
}

//! Instance templates: names, short forms, labels, replacement and import.

use std::time::Duration;

use tokio::time::Instant;

use reqwest::Method;

use crate::support::*;

const DEBIAN_12: &str = "projects/debian-cloud/global/images/family/debian-12";

async fn sent_properties(cloud: &Cloud) -> Json {
    let [mut insert] = cloud.take_mutations().await.try_into().unwrap();
    insert["body"]["properties"].take()
}

fn booting(image: &str) -> Json {
    machine(json!({ "disks": [{ "sourceImage": image }] }))
}

#[tokio::test(start_paused = true)]
async fn a_prefix_gives_each_replacement_a_new_name_and_otherwise_keeps_it() {
    let (_cloud, plugin) = start().await;
    let prefix = "a".repeat(54);
    let program = |size| machine(json!({ "namePrefix": prefix, "machineType": size }));
    for token in [TEMPLATE, REGION_TEMPLATE] {
        let mut web = plugin.deploy(token, &program("e2-small")).await;
        let (first, outputs) = (web.id().to_owned(), web.outputs().clone());
        assert!(outputs["name"].as_str().is_some_and(|name| name.starts_with(&prefix) && name.len() == 63));
        let unique = format!("{}?uniqueId={}", link(&first), outputs["numericId"].as_str().unwrap());
        assert_eq!(outputs["selfLinkUnique"], unique);
        web.assert_no_changes(&program("e2-small")).await;
        web.up(&program("e2-medium")).await.unwrap();
        assert!(web.id() != first && web.id().contains(&prefix));
    }
    let both = machine(json!({ "name": "web", "namePrefix": "web-" }));
    assert_mentions(&plugin.resource(TEMPLATE, "web").check(&both).await.unwrap_err(), &["together with namePrefix"]);
}

#[tokio::test(start_paused = true)]
async fn every_form_of_an_image_is_sent_as_a_path_and_equals_it() {
    let (cloud, plugin) = start().await;
    cloud.insert("global/images", json!({ "name": "app-1", "family": "app" })).await;
    let (own, own_family) = ("projects/shop/global/images/app-1", "projects/shop/global/images/family/app");
    let dated = "projects/debian-cloud/global/images/debian-12-bookworm-v20260101";
    for (path, forms) in [
        (DEBIAN_12, &["debian-12", "family/debian-12", "debian-cloud/debian-12", &link(DEBIAN_12)][..]),
        (dated, &["debian-12-bookworm-v20260101", "debian-cloud/debian-12-bookworm-v20260101", dated]),
        (own, &["app-1", "shop/app-1", "global/images/app-1"]),
        (own_family, &["app", "family/app", "shop/app", "global/images/family/app"]),
    ] {
        for form in forms {
            let web = plugin.deploy(TEMPLATE, &booting(form)).await;
            assert_eq!(sent_properties(&cloud).await["disks"][0]["initializeParams"]["sourceImage"], path, "{form}");
            assert_eq!(web.outputs()["disks"][0]["sourceImage"], path);
            for other in forms {
                web.assert_no_changes(&booting(other)).await;
            }
            assert!(web.plan(&booting("debian-cloud/debian-13")).await.unwrap().replaces);
        }
    }
    let mut web = plugin.resource(TEMPLATE, "web");
    let error = web.up(&booting("debian-cloud/debian-99")).await.unwrap_err();
    assert_mentions(&error, &["disks[0].sourceImage names nothing", "debian-cloud/global/images/family/debian-99"]);
    assert!(web.saved.is_none() && cloud.take_mutations().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_selections_disk_takes_a_short_image_too() {
    let (cloud, plugin) = start().await;
    let program = |image| {
        let selection =
            json!({ "name": "a", "machineTypes": ["e2-small"], "disks": [{ "boot": true, "sourceImage": image }] });
        group(json!({
            "distributionPolicyTargetShape": "ANY",
            "instanceLifecyclePolicy": { "forceUpdateOnRepair": "YES" },
            "instanceFlexibilityPolicy": { "instanceSelections": [selection] },
        }))
    };
    let mut web = plugin.resource(REGIONAL, "web");
    for (short, path) in [("debian-cloud/debian-12", DEBIAN_12), ("debian-13", &DEBIAN_12.replace("12", "13"))] {
        web.up(&program(short)).await.unwrap();
        let disk = &cloud.get(web.id()).await["instanceFlexibilityPolicy"]["instanceSelections"]["a"]["disks"][0];
        assert_eq!(disk["initializeParams"]["sourceImage"], path);
        assert_eq!(web.refresh().await.unwrap(), Plan::default());
        web.assert_no_changes(&program(short)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn networks_subnetworks_and_scopes_by_short_name() {
    let (cloud, plugin) = start().await;
    let program = |subnetwork: Json, scope| {
        machine(
            json!({ "networkInterfaces": [{ "network": "own" }, subnetwork], "serviceAccount": { "scopes": [scope] } }),
        )
    };
    let (path, scope) =
        ("projects/host/regions/us-central1/subnetworks/front", "https://www.googleapis.com/auth/compute.readonly");
    let short = program(json!({ "subnetwork": "front", "subnetworkProject": "host" }), "compute-ro");
    for token in [REGION_TEMPLATE, TEMPLATE] {
        let web = plugin.deploy(token, &short).await;
        let sent = sent_properties(&cloud).await;
        let interfaces = json!([{ "network": "projects/shop/global/networks/own" }, { "subnetwork": path }]);
        assert_eq!(sent["networkInterfaces"], interfaces);
        assert_eq!(sent["serviceAccounts"], json!([{ "email": "default", "scopes": [scope] }]));
        assert_eq!(web.outputs()["networkInterfaces"][1]["subnetwork"], link(path));
        web.assert_no_changes(&program(json!({ "subnetwork": link(path) }), scope)).await;
        let in_own_project = web.plan(&program(json!({ "subnetwork": "front" }), scope)).await.unwrap();
        assert_eq!(in_own_project.lines(), ["networkInterfaces[1].subnetwork UPDATE_REPLACE"]);
        assert_mentions(&plugin.take_diagnostics(), &["does not move an existing group"]);
    }

    let web = plugin.deploy(TEMPLATE, &short).await;
    assert!(web.plan(&with(&short, json!({ "region": "us-east1" }))).await.unwrap().replaces);
    plugin.configure(&cloud, json!({ "region": "us-east1" })).await.unwrap();
    web.assert_no_changes(&short).await;
    let moved = web.plan(&with(&short, json!({ "machineType": "e2-medium" }))).await.unwrap_err();
    assert_mentions(&moved, &["region us-east1 in place of us-central1"]);
    plugin.configure(&cloud, json!({ "region": null, "zone": null })).await.unwrap();
    assert_mentions(&plugin.resource(TEMPLATE, "web").check(&short).await.unwrap_err(), &["region is required"]);
}

#[tokio::test(start_paused = true)]
async fn a_startup_script_is_the_same_under_either_name() {
    let (cloud, plugin) = start().await;
    let apart = |script| machine(json!({ "metadata": { "mode": "live" }, "metadataStartupScript": script }));
    let within = |script| machine(json!({ "metadata": { "mode": "live", "startup-script": script } }));
    let mut web = plugin.deploy(TEMPLATE, &apart(json!("echo a"))).await;
    let items = json!([{ "key": "mode", "value": "live" }, { "key": "startup-script", "value": "echo a" }]);
    assert_eq!(sent_properties(&cloud).await["metadata"]["items"], items);
    assert_eq!(web.outputs()["metadata"], json!({ "mode": "live" }));
    assert_eq!(web.plan(&apart(json!("echo b"))).await.unwrap().lines(), ["metadataStartupScript UPDATE_REPLACE"]);
    assert!(web.plan(&apart(Json::Null)).await.unwrap().replaces);

    web.assert_no_changes(&within(json!("echo a"))).await;
    web.up(&within(secret("echo a"))).await.unwrap();
    assert!(!in_the_open(web.outputs()).to_string().contains("echo a"));
    assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
    let both = with(&within(json!("echo a")), json!({ "metadataStartupScript": "echo a" }));
    assert_mentions(&web.check(&both).await.unwrap_err(), &["metadataStartupScript cannot be set together"]);
}

#[tokio::test(start_paused = true)]
async fn the_providers_labels_lie_below_the_templates_and_nothing_else_is_added() {
    let (cloud, plugin) = start().await;
    let by_default = async |labels| plugin.configure(&cloud, json!({ "defaultLabels": labels })).await.unwrap();
    let program = machine(json!({ "labels": { "team": "web" } }));
    by_default(json!({ "team": "all", "env": "live" })).await;
    let mut web = plugin.deploy(TEMPLATE, &program).await;
    let all = json!({ "team": "web", "env": "live" });
    assert_eq!(sent_properties(&cloud).await["labels"], all);
    for _ in 0..2 {
        let views = ["labels", "pulumiLabels", "effectiveLabels"].map(|view| web.outputs()[view].clone());
        assert_eq!(views, [json!({ "team": "web" }), secret(all.clone()), secret(all.clone())]);
        assert_eq!(web.refresh().await.unwrap(), Plan::default());
    }

    for (labels, change) in [
        (json!({ "env": "test" }), "labels.env UPDATE_REPLACE"),
        (json!({ "env": "live", "cost": "a" }), "labels.cost ADD_REPLACE"),
        (json!({}), "labels.env DELETE_REPLACE"),
    ] {
        by_default(labels).await;
        assert_eq!(web.plan(&program).await.unwrap().lines(), [change]);
    }
    web.assert_no_changes(&machine(json!({ "labels": all }))).await;
}

#[tokio::test(start_paused = true)]
async fn a_key_is_secret_whether_or_not_the_program_says_so() {
    let (cloud, plugin) = start().await;
    let program = |key| {
        machine(json!({ "disks": [{ "sourceImage": DEBIAN_12, "sourceImageEncryptionKey": { "rawKey": key } }] }))
    };
    let web = plugin.deploy(TEMPLATE, &program(MARKER)).await;
    assert_eq!(
        sent_properties(&cloud).await["disks"][0]["initializeParams"]["sourceImageEncryptionKey"]["rawKey"],
        MARKER
    );
    assert!(!in_the_open(&json!([web.inputs(), web.outputs()])).to_string().contains(MARKER));
    assert!(web.plan(&program("b3RoZXI=")).await.unwrap().replaces);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_names_its_cause_and_the_least_action() {
    let (_cloud, plugin) = start().await;
    let web = plugin.deploy(TEMPLATE, &machine(json!({}))).await;
    let boot = json!({ "sourceImage": DEBIAN_12 });
    for (change, cause, need) in [
        (json!({ "description": "new" }), "description", "nothing in it changes for a VM"),
        (json!({ "metadataStartupScript": "echo" }), "metadataStartupScript", "startup script is RESTART"),
        (json!({ "labels": { "a": "b" }, "tags": ["web"] }), "labels, tags", "VM is REFRESH"),
        (json!({ "disks": [boot, { "diskSizeGb": 10 }] }), "disks[1]", "VM is REFRESH"),
        (json!({ "machineType": "e2-medium", "tags": ["web"] }), "machineType, tags", "VM is RESTART"),
        (json!({ "disks": [{ "sourceImage": "debian-13" }] }), "disks[0].sourceImage", "VM is REPLACE"),
        (json!({ "disks": [{ "sourceImage": unknown() }] }), "disks[0].sourceImage", "VM may be REPLACE"),
        (json!({ "canIpForward": true }), "canIpForward", "VM is REPLACE"),
    ] {
        let plan = web.plan(&machine(change)).await.unwrap();
        assert!(plan.replaces && !plan.deletes_first);
        let notice = plugin.take_diagnostics();
        assert_mentions(&notice, &[&format!("replaces the template ({cause} changed)"), need]);
        assert!(!notice.contains("namePrefix") && !notice.contains("network"), "{notice}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fixed_name_is_explained_and_never_deleted_first() {
    let (cloud, plugin) = start().await;
    let program = |size| machine(json!({ "name": "fixed", "machineType": size }));
    let mut web = plugin.deploy(TEMPLATE, &program("e2-small")).await;
    let plan = web.plan(&program("e2-medium")).await.unwrap();
    assert!(plan.replaces && !plan.deletes_first);
    assert_mentions(&plugin.take_diagnostics(), &["cannot work while a group uses the template", "Set namePrefix"]);

    let error = web.up(&program("e2-medium")).await.unwrap_err();
    assert_mentions(&error, &["the name is taken", "Choose a new name, or set namePrefix"]);
    assert!(!error.contains("import"), "{error}");
    assert_eq!(cloud.get(&template("fixed")).await["properties"]["machineType"], "e2-small");
}

#[tokio::test(start_paused = true)]
async fn deleting_a_template_that_a_group_holds_is_retried_briefly_and_names_the_group() {
    let (cloud, plugin) = start().await;
    let mut web = plugin.deploy(TEMPLATE, &machine(json!({ "labels": { "owner": "holder" } }))).await;
    let versions = json!([{ "instanceTemplate": web.outputs()["selfLinkUnique"] }]);
    let mut holder = plugin.deploy(ZONAL, &group(json!({ "name": "holder", "versions": versions }))).await;
    cloud.take_requests().await;

    let started = Instant::now();
    assert_mentions(&web.destroy().await.unwrap_err(), &["already being used by", holder.id()]);
    assert!(started.elapsed() < Duration::from_secs(20));
    let attempts = cloud.take_mutations().await;
    assert!(attempts.len() > 1 && attempts.iter().all(|attempt| attempt["method"] == Method::DELETE.as_str()));

    let release = async {
        eventually("a delete is refused", async || !cloud.take_mutations().await.is_empty()).await;
        holder.destroy().await
    };
    assert_eq!(tokio::join!(web.destroy(), release), (Ok(()), Ok(())));
}

#[tokio::test(start_paused = true)]
async fn a_template_made_elsewhere_imports_without_a_diff() {
    let (cloud, plugin) = start().await;
    let subnetwork = "projects/shop/regions/us-central1/subnetworks/front";
    let properties = json!({
        "machineType": "e2-small",
        "canIpForward": false,
        "keyRevocationActionType": "NONE",
        "reservationAffinity": { "consumeReservationType": "ANY_RESERVATION" },
        "shieldedInstanceConfig": { "enableSecureBoot": false, "enableVtpm": true, "enableIntegrityMonitoring": true },
        "labels": { "goog-pulumi-provisioned": "true", "team": "web" },
        "metadata": { "items": [{ "key": "startup-script", "value": "echo" }] },
        "disks": [{ "boot": true, "interface": "SCSI", "initializeParams": { "sourceImage": DEBIAN_12 } }],
        "networkInterfaces": [{ "network": "global/networks/own", "subnetwork": subnetwork, "accessConfigs": [{}] }],
        "serviceAccounts": [{ "email": "default", "scopes": ["https://www.googleapis.com/auth/cloud-platform"] }],
    });
    cloud.insert("global/instanceTemplates", json!({ "name": "web-20260101", "properties": properties })).await;
    let mut web = plugin.resource(TEMPLATE, "web");
    let generated = web.import("shop/web-20260101").await.unwrap();
    web.assert_no_changes(&generated).await;
    for noise in ["persistent-disk", "scheduling", "shielded", "goog-pulumi", "reservation", "PREMIUM", "nic0"] {
        assert!(!generated.to_string().contains(noise), "{noise} in {generated}");
    }

    let written = json!({
        "namePrefix": "web-",
        "machineType": "e2-small",
        "labels": { "team": "web" },
        "metadataStartupScript": "echo",
        "disks": [{ "sourceImage": "debian-cloud/debian-12", "diskType": "pd-standard", "autoDelete": false }],
        "networkInterfaces": [{ "subnetwork": "front", "accessConfigs": [{}] }],
        "serviceAccount": { "scopes": ["cloud-platform"] },
    });
    for _ in 0..2 {
        web.assert_no_changes(&written).await;
        for removed in ["labels", "metadataStartupScript", "serviceAccount"] {
            assert!(web.plan(&with(&written, json!({ removed: null }))).await.unwrap().replaces, "{removed}");
        }
        web.up(&written).await.unwrap();
        assert_eq!(web.refresh().await.unwrap(), Plan::default());
    }
}

#[tokio::test(start_paused = true)]
async fn spelling_out_a_default_or_dropping_it_replaces_nothing() {
    let (cloud, plugin) = start().await;
    let spelled_out = machine(json!({
        "disks": [{ "sourceImage": DEBIAN_12, "boot": true, "deviceName": "persistent-disk-0", "diskType": "pd-standard", "diskSizeGb": 0 }],
        "networkInterfaces": [{ "vlan": 0, "stackType": "IPV4_ONLY" }],
        "scheduling": { "automaticRestart": true, "onHostMaintenance": "MIGRATE", "preemptible": false },
        "guestAccelerators": [{ "type": "nvidia-l4", "count": 0 }],
        "region": "us-east1",
    }));
    let plain = machine(json!({}));
    for (first, second) in [(&spelled_out, &plain), (&plain, &spelled_out)] {
        let mut web = plugin.deploy(TEMPLATE, first).await;
        assert!(sent_properties(&cloud).await["guestAccelerators"].is_null());
        web.assert_no_changes(second).await;
        web.up(&with(second, json!({ "deletionPolicy": "ABANDON" }))).await.unwrap();
        assert_eq!(cloud.take_mutations().await, [] as [Json; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn check_reports_what_google_would_refuse_all_at_once() {
    let (_cloud, plugin) = start().await;
    let program = machine(json!({
        "labels": { "Team": "web", "tier": "Front" },
        "metadata": { "a b": "c", "big": "x".repeat(300_000) },
        "partnerMetadata": { "test.compute.googleapis.com": "entries" },
        "disks": [{ "sourceImage": "a/b/c", "deviceName": "a" }, { "deviceName": "a", "type": "SCRATCH", "diskType": "pd-ssd" }],
        "networkInterfaces": [{ "accessConfigs": [{}, {}], "vlan": 1 }],
        "scheduling": { "preemptible": true, "automaticRestart": true, "maxRunDuration": { "seconds": 60 }, "hostErrorTimeoutSeconds": 100 },
        "reservationAffinity": { "type": "SPECIFIC_RESERVATION" },
    }));
    let refusal = plugin.resource(TEMPLATE, "web").check(&program).await.unwrap_err();
    let mut paths: Vec<_> = refusal.lines().map(|line| line.split(' ').next().unwrap()).collect();
    paths.sort_unstable();
    let expected = "disks[0].sourceImage disks[1].deviceName disks[1].diskType labels.Team labels.tier metadata.big \
        metadata[\"a networkInterfaces[0].accessConfigs networkInterfaces[0].vlan \
        partnerMetadata[\"test.compute.googleapis.com\"] reservationAffinity.specificReservation \
        scheduling.automaticRestart scheduling.hostErrorTimeoutSeconds scheduling.instanceTerminationAction";
    assert_eq!(paths.join(" "), expected);
}

/// The fixture holds two templates of a stack that pulumi-gcp 9.30 deployed against a mock, before and after a refresh,
/// less its private notes.
#[tokio::test(start_paused = true)]
async fn state_that_pulumi_gcp_wrote_shows_no_diff() {
    let (cloud, plugin) = start().await;
    plugin.configure(&cloud, json!({ "project": "example-project" })).await.unwrap();
    let fixture: Json = serde_json::from_str(include_str!("../fixtures/gcp-templates.json")).unwrap();
    for case in fixture.as_array().unwrap() {
        cloud.mutate(Method::POST, "projects/example-project/global/instanceTemplates", case["request"].clone()).await;
        for state in case["states"].as_array().unwrap() {
            let (id, program) = (state["outputs"]["id"].as_str().unwrap().to_owned(), &case["program"]);
            let (live, old) = (cloud.get(&id).await, &state["outputs"]);
            let renumbered = old.to_string().replace(old["numericId"].as_str().unwrap(), live["id"].as_str().unwrap());
            let outputs = with(&renumbered.parse().unwrap(), json!({ "creationTimestamp": live["creationTimestamp"] }));
            let mut web = plugin.resource(TEMPLATE, "web");
            web.saved =
                Some(Saved { id, inputs: state["inputs"].clone(), outputs: outputs.clone(), has_init_errors: false });
            web.assert_no_changes(program).await;
            assert!(web.plan(&with(program, json!({ "labels": { "new": "label" } }))).await.unwrap().replaces);

            web.up(program).await.unwrap();
            assert_eq!(web.refresh().await.unwrap(), Plan::default());
            web.assert_no_changes(program).await;
            for consumed in ["name", "selfLink", "selfLinkUnique", "numericId", "effectiveLabels", "pulumiLabels"] {
                assert_eq!(web.outputs()[consumed], outputs[consumed], "{consumed}");
            }
        }
    }
}

//! A marker in a secret turns up in no state, message or trace, even when a server echoes it.

use futures_util::future::join_all;

use crate::support::*;

/// The provider's configuration, and perhaps an environment variable.
type Setup<'a> = (Json, Option<(&'a str, String)>);

#[track_caller]
fn assert_unseen(text: &str, context: &str) {
    assert!(!text.contains(MARKER), "{context} leaks into:\n{text}");
}

fn logged(plugin: &Plugin) -> String {
    plugin.take_log().into_iter().map(|entry| entry.message + "\n").collect()
}

/// Everything that somebody without the stack's key can see of a resource that is changed to `program`, in spite of
/// errors that echo the marker, and then refreshed and deleted.
async fn visible_life(cloud: &Cloud, plugin: &Plugin, mut web: Deployment, program: &Json) -> String {
    let state = |web: &Deployment| web.saved.as_ref().map(|saved| in_the_open(&json!([saved.inputs, saved.outputs])));
    let echo = format!("Invalid value '{MARKER}'");
    let mut seen = match web.preview(program).await {
        Ok(outputs) => in_the_open(&outputs).to_string(),
        Err(refusal) => return refusal + &logged(plugin),
    };
    if web.saved.is_some() {
        seen += &format!("{:?}", web.plan(program).await);
    }
    for fault in [
        json!({ "kind": "status", "code": 400, "message": echo }),
        json!({ "kind": "operation-error", "message": echo }),
        json!({ "kind": "operation-warning", "message": echo }),
    ] {
        cloud.inject(json!({ "fault": fault })).await;
        seen += &format!("{:?} {:?}", web.up(program).await, state(&web));
        cloud.clear_faults().await;
    }
    if web.saved.is_some() {
        seen += &format!("{:?} {:?}", web.refresh().await, state(&web));
        web.destroy().await.unwrap();
    }
    seen + &logged(plugin)
}

#[tokio::test]
async fn a_marker_at_every_string_property() {
    let run = async |subject: Subject| {
        let cloud = Subject::cloud().await;
        let plugin = Plugin::start(&cloud).await;
        let mut echoes = 0;
        for (program, places) in subject.every_input(&plugin).await {
            // Diff works offline, so the state of a deleted object can tell which changes are made in place.
            let open = plugin.deploy(subject.token, &program).await;
            open.clone().destroy().await.unwrap();
            // Check warns of a secret that the id shows.
            let is_text = |place: &&String| program.pointer(place).unwrap().is_string();
            for place in places.iter().filter(is_text).filter(|place| !IN_THE_ID.contains(&place.as_str())) {
                let marked = replaced(&program, place, secret(MARKER));
                let fresh = plugin.resource(subject.token, "web");
                let mut seen = visible_life(&cloud, &plugin, fresh, &marked).await;
                if open.plan(&marked).await.is_ok_and(|plan| !plan.replaces) {
                    seen += &visible_life(&cloud, &plugin, plugin.deploy(subject.token, &program).await, &marked).await;
                }
                assert_unseen(&seen, place);
                echoes += usize::from(seen.contains("Invalid value '[secret]'"));
            }
        }
        assert!(echoes > 0, "no echo was masked for {}", subject.token);
    };
    join_all(subjects().into_iter().map(run)).await;
}

#[tokio::test]
async fn the_keys_of_a_secret_map() {
    let (cloud, plugin) = start().await;
    let labelled = |labels| group(json!({ "allInstancesConfig": { "labels": labels } }));
    let web = plugin.deploy(ZONAL, &labelled(json!({ "tier": "web" }))).await;
    let seen = visible_life(&cloud, &plugin, web, &labelled(secret(json!({ MARKER: "web" })))).await;
    assert_mentions(&seen, &["Invalid value '[secret]'"]);
    assert_unseen(&seen, "a key");
}

#[tokio::test]
async fn a_secret_that_grows_from_one_entry_to_its_whole_map() {
    let (_cloud, plugin) = start().await;
    let labelled = |labels| group(json!({ "allInstancesConfig": { "labels": labels } }));
    let mut web = plugin.deploy(ZONAL, &labelled(json!({ "a": secret("one"), "b": MARKER }))).await;
    web.up(&labelled(secret(json!({ "a": "one", "b": MARKER })))).await.unwrap();
    assert_unseen(&in_the_open(web.outputs()).to_string(), "the other entry");
}

#[tokio::test]
async fn a_secret_that_a_failed_or_killed_update_added_stays_secret_through_a_refresh() {
    let state = |web: &Deployment| in_the_open(&json!([web.inputs(), web.outputs()])).to_string();
    let staged = json!({ "stages": [{ "instances": 1 }], "onFailure": "HOLD" });
    for rollout in [Json::Null, staged] {
        for (map, ending) in [("metadata", "fails"), ("labels", "fails"), ("labels", "blind"), ("metadata", "killed")] {
            let (cloud, plugin) = start().await;
            cloud.add_faulty_template("broken", "bad-image").await;
            let before = group(json!({
                "targetSize": 2, "waitForInstances": true, "rollout": rollout,
                "updatePolicy": { "type": "PROACTIVE", "minimalAction": "REPLACE" },
            }));
            let change = json!({
                "versions": [{ "instanceTemplate": "broken" }],
                "allInstancesConfig": { map: { "key": secret(MARKER) } },
            });
            let mut web = plugin.deploy(ZONAL, &before).await;
            let saved = web.saved.clone();
            let id = web.id().to_owned();
            cloud.inject(json!({ "method": "PATCH", "fault": { "kind": "operation-slow", "seconds": 0.5 } })).await;
            let refuse_reads = async {
                if ending == "blind" {
                    eventually("Google has it", async || cloud.get(&id).await["allInstancesConfig"].is_object()).await;
                    let forbidden = json!({ "kind": "status", "code": 403, "reason": "forbidden" });
                    cloud.inject(json!({ "method": "GET", "times": 0, "fault": forbidden })).await;
                }
            };
            let program = with(&before, change);
            tokio::join!(web.up(&program), refuse_reads).0.unwrap_err();
            cloud.clear_faults().await;
            if ending == "killed" {
                web.saved = saved;
            }
            let context = format!("{map}, {ending}, with rollout {rollout}");
            assert_unseen(&state(&web), &context);
            for _ in 0..2 {
                web.refresh().await.unwrap();
                assert_eq!(revealed(web.outputs())["allInstancesConfig"][map]["key"], MARKER, "{context}");
                assert_unseen(&state(&web), &context);
            }
        }
    }
}

#[tokio::test]
async fn a_secret_among_the_providers_labels() {
    let cloud = Cloud::empty(1.0).await;
    let echo = |request: &str| (400, json!({ "error": { "message": format!("echo: {request}") } }).to_string());
    let endpoint = format!("{}/compute/beta/", Stub::start(echo).await.url);
    let whole = json!({ "team": MARKER });
    for labels in [json!({ "team": secret(MARKER) }), secret(whole.to_string()), secret(whole)] {
        let config = json!({ "computeCustomEndpoint": endpoint, "defaultLabels": labels });
        let plugin = Plugin::start_with(&cloud, config, &[]).await;
        let seen = plugin.resource(TEMPLATE, "web").up(&machine(json!({}))).await.unwrap_err() + &logged(&plugin);
        assert_mentions(&seen, &[r#""team":"[secret]""#]);
        assert_unseen(&seen, &labels.to_string());
    }
}

#[tokio::test]
async fn a_marker_in_each_kind_of_credential() {
    let cloud = Cloud::empty(1.0).await;
    let echo = |request: &str| (400, json!({ "error": { "message": format!("echo: {request}") } }).to_string());
    let echoing = Stub::start(echo).await.url;
    let granting = Stub::start(|_| {
        let grant = json!({
            "access_token": MARKER, "token_type": "Bearer", "expires_in": 3600,
            "accessToken": MARKER, "expireTime": "2100-01-01T00:00:00Z",
        });
        (200, grant.to_string())
    });
    let granting = granting.await.url;
    let folder = tempfile::tempdir().unwrap();
    let token_file = folder.path().join("token");
    std::fs::write(&token_file, MARKER).unwrap();

    let user = |kind: &str, server: &str| {
        json!({
            "type": kind, "client_id": "id", "client_secret": format!("a+{MARKER}"), "audience": "pool",
            "refresh_token": format!("1//{MARKER}=="), "token_uri": server, "token_url": server,
        })
    };
    let federated = |source: Json| {
        json!({
            "type": "external_account", "audience": "pool", "token_url": echoing, "credential_source": source,
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        })
    };
    let impersonated = json!({
        "type": "impersonated_service_account", "source_credentials": user("authorized_user", &echoing),
        "service_account_impersonation_url": format!("{echoing}/v1/projects/-/serviceAccounts/a@b.c:generateAccessToken"),
    });
    let service_account = json!({
        "type": "service_account", "client_email": "a@b.c", "private_key_id": "1", "project_id": PROJECT,
        "private_key": MARKER,
    });
    let key = |key: Json| (json!({ "credentials": key.to_string() }), None);
    let ambient = |name, value: String| (json!({}), Some((name, value)));
    let identity = json!({ "audience": "pool", "serviceAccountEmail": "a@b.c", "identityToken": MARKER });
    let acting = |token: &str, server: &str| json!({ "accessToken": token, "impersonateServiceAccount": "a@b.c", "iamCredentialsCustomEndpoint": server });
    let (masked, unread) = ("[secret]", "could not read");
    let cases = [
        ((json!({ "accessToken": MARKER }), None), masked),
        ((json!({ "accessToken": token_file }), None), masked),
        (ambient("GOOGLE_OAUTH_ACCESS_TOKEN", MARKER.into()), masked),
        (ambient("GCE_METADATA_HOST", granting.replace("http://", "")), masked),
        ((json!({ "externalCredentials": identity, "stsCustomEndpoint": echoing }), None), masked),
        ((acting(MARKER, &echoing), None), masked),
        ((acting("own-token", &granting), None), masked),
        (key(user("authorized_user", &echoing)), masked),
        (key(user("authorized_user", &granting)), masked),
        (key(user("external_account_authorized_user", &echoing)), masked),
        (key(federated(json!({ "file": token_file }))), masked),
        (key(federated(json!({ "url": echoing, "headers": { "authorization": MARKER } }))), masked),
        (key(impersonated), masked),
        (key(service_account.clone()), unread),
        ((json!({ "credentials": format!("{{\"private_key\": \"{MARKER}") }), None), unread),
        (ambient("GOOGLE_CREDENTIALS", MARKER.into()), unread),
        (ambient("GOOGLE_APPLICATION_CREDENTIALS", MARKER.into()), unread),
        (ambient("GOOGLE_APPLICATION_CREDENTIALS", service_account.to_string()), unread),
    ];
    let run = async |((config, variable), expected): (Setup, &str)| {
        let context = format!("{config} {variable:?}");
        let config = with(&json!({ "computeCustomEndpoint": echoing, "accessToken": "" }), config);
        let environment: Vec<_> = variable.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let plugin = Plugin::start_with(&cloud, config, &environment).await;
        let seen = plugin.resource(ZONAL, "web").import("web").await.unwrap_err() + &logged(&plugin);
        assert_unseen(&seen, &context);
        assert!(seen.contains(expected), "{context}: {seen}");
    };
    join_all(cases.map(run)).await;
}

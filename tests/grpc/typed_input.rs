//! Input as people type it works like the clean form or is refused by name, and never steers a URL or a terminal.

use crate::support::*;

/// Another way to write a value.
type Respelling = fn(&Json) -> Option<Json>;

/// Each respelling, wherever it applies, must leave a deployed program without a diff.
#[tokio::test(start_paused = true)]
async fn quoted_numbers_stray_spaces_and_the_wrong_case_work_for_every_property() {
    let respellings: [Respelling; 2] = [
        |value| (value.is_number() || value.is_boolean()).then(|| format!(" {value} ").to_uppercase().into()),
        |value| {
            let is_choice = |text: &&str| text.chars().all(|c| c.is_ascii_uppercase() || c == '_') && *text != "GVNIC";
            value
                .as_str()
                .filter(is_choice)
                .filter(|text| !text.is_empty())
                .map(|text| json!(text.to_lowercase() + "\t"))
        },
    ];
    let cloud = Subject::cloud().await;
    let plugin = Plugin::start(&cloud).await;
    for subject in subjects() {
        for (program, places) in subject.every_input(&plugin).await {
            let mut web = plugin.deploy(subject.token, &program).await;
            for place in &places {
                for typed in respellings.iter().filter_map(|respell| respell(program.pointer(place).unwrap())) {
                    web.assert_no_changes(&replaced(&program, place, typed)).await;
                }
            }
            web.destroy().await.unwrap();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_link_in_any_form_makes_the_same_group_and_no_diff() {
    let (cloud, plugin) = start().await;
    let forms: [fn(&str) -> String; 7] = [
        |path| format!("https://www.googleapis.com/compute/v1/projects/shop/{path}"),
        |path| format!("https://compute.googleapis.com/compute/beta/projects/shop/{path}"),
        |path| format!("//compute.googleapis.com/projects/shop/{path}"),
        |path| format!("projects/shop/{path}"),
        |path| format!(" /projects/shop/{path}/\r\n"),
        |path| path.to_owned(),
        |path| path.rsplit('/').next().unwrap().to_owned(),
    ];
    for subject in subjects().into_iter().filter(|subject| [ZONAL, REGIONAL].contains(&subject.token)) {
        let program = |form: fn(&str) -> String| {
            let zone = form("zones/us-central1-b");
            let location = match subject.token {
                ZONAL => json!({ "zone": zone }),
                _ => json!({ "region": form("regions/us-central1"), "distributionPolicyZones": [zone] }),
            };
            let links = json!({
                "versions": [{ "instanceTemplate": form("global/instanceTemplates/web-v1") }],
                "autoHealingPolicies": { "healthCheck": form("global/healthChecks/alive"), "initialDelaySec": 1 },
                "targetPools": [form("regions/us-central1/targetPools/pool-a")],
                "resourcePolicies": { "workloadPolicy": form("regions/us-central1/resourcePolicies/fast") },
            });
            group(with(&links, location))
        };
        let clean = subject.settings(&cloud, plugin.deploy(subject.token, &program(forms[0])).await.id()).await;
        for form in forms {
            let web = plugin.deploy(subject.token, &program(form)).await;
            assert_eq!(subject.settings(&cloud, web.id()).await, clean);
            for other in forms {
                web.assert_no_changes(&program(other)).await;
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn null_and_empty_are_like_nothing_or_are_named_as_missing() {
    let cloud = Subject::cloud().await;
    let plugin = Plugin::start(&cloud).await;
    let schema = mig::resources::schema();
    for subject in subjects() {
        let web = plugin.deploy(subject.token, &subject.before).await;
        let declared = &schema["resources"][subject.token];
        for (name, property) in declared["inputProperties"].as_object().unwrap() {
            // An empty block chooses its protocol, or admits no network.
            if name.ends_with("HealthCheck") || name == "masterAuthorizedNetworksConfig" {
                continue;
            }
            let empty = match property["type"].as_str() {
                Some("array") => json!([]),
                Some("object") | None => json!({}),
                _ => json!(""),
            };
            for nothing in [Json::Null, empty] {
                let mut program = subject.before.clone();
                program[name] = nothing;
                let plan = web.plan(&program).await;
                assert_eq!(plan, web.plan(&with(&program, json!({ name: null }))).await, "{program}");
                if declared["requiredInputs"].as_array().unwrap().contains(&json!(name)) {
                    assert_mentions(&plan.unwrap_err(), &[&format!("{name} is required")]);
                }
            }
        }
    }
}

#[tokio::test]
async fn a_key_file_may_have_a_byte_order_mark_and_crlf_but_must_be_utf_8() {
    let cloud = Cloud::empty(1.0).await;
    let server = Stub::start(|_| (200, json!({ "access_token": "granted", "token_type": "Bearer" }).to_string())).await;
    let key = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "refresh",
        "token_uri": server.url,
    });
    let windows = format!("\u{feff}{key:#}\n").replace('\n', "\r\n");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("key.json");
    let import_with = async |credentials: Json| {
        let plugin = Plugin::start_with(&cloud, json!({ "accessToken": null, "credentials": credentials }), &[]).await;
        plugin.resource(ZONAL, "web").import("absent").await.unwrap_err()
    };

    std::fs::write(&path, &windows).unwrap();
    for credentials in [json!(path), json!(windows)] {
        import_with(credentials).await;
        assert_eq!(cloud.take_requests().await[0]["headers"]["authorization"], "Bearer granted");
    }
    std::fs::write(&path, windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assert_mentions(&import_with(json!(path)).await, &["mig:credentials", "UTF-8"]);
}

#[tokio::test(start_paused = true)]
async fn no_id_name_or_link_changes_which_url_is_called() {
    let (cloud, plugin) = start().await;
    let web = plugin.deploy(ZONAL, &group(json!({}))).await;
    cloud.take_requests().await;
    for tail in ["/../other", "/..", "?alt=media", "#x", "%2F..", "/resize/now/x", "\\..\\x"] {
        let id = format!("{}{tail}", web.id());
        for id in [&id, &link(&id), &format!("web{tail}")] {
            let mut stray = web.clone();
            stray.saved.as_mut().unwrap().id.clone_from(id);
            assert_mentions(&stray.destroy().await.unwrap_err(), &["none of the known forms"]);
            assert_mentions(&stray.import(id).await.unwrap_err(), &["none of the known forms"]);
            let found = plugin.invoke("getInstanceGroupManager", json!({ "selfLink": id })).await;
            assert_mentions(&found.unwrap_err(), &["none of the known forms"]);
        }
        for (property, clean) in [("name", "web"), ("project", PROJECT), ("zone", ZONE)] {
            let given = json!({ property: format!("{clean}{tail}") });
            let refusal = plugin.resource(ZONAL, "web").up(&group(given.clone())).await.unwrap_err();
            assert_mentions(&refusal, &[&format!("{property} must be")]);
            let found = plugin.invoke("getInstanceGroupManager", with(&json!({ "name": "web" }), given)).await;
            assert_mentions(&found.unwrap_err(), &[&format!("{property} must be")]);
        }
        let versions = json!({ "versions": [{ "instanceTemplate": template("web-v1") + tail }] });
        assert_mentions(&web.check(&group(versions)).await.unwrap_err(), &["instanceTemplate must be"]);
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);

    let elsewhere = format!("{}/other/projects/shop/zones/{ZONE}/instanceGroupManagers/absent", cloud.url());
    plugin.resource(ZONAL, "web").import(&elsewhere).await.unwrap_err();
    assert!(cloud.take_requests().await[0]["path"].as_str().unwrap().starts_with("/compute/beta/projects/shop/"));
}

#[tokio::test(start_paused = true)]
async fn no_text_from_google_or_the_user_reaches_the_terminal_as_a_command() {
    const HOSTILE: &str = "\u{1b}[2J\u{9b}\r\u{202e}<{%fg 1%}>hostile";
    let (cloud, plugin) = start().await;
    let program = group(json!({}));
    let mut texts = Vec::new();
    for fault in [
        json!({ "kind": "status", "code": 400, "message": HOSTILE, "reason": HOSTILE }),
        json!({ "kind": "status", "code": 503, "message": HOSTILE }),
        json!({ "kind": "operation-error", "message": HOSTILE, "code": HOSTILE }),
        json!({ "kind": "operation-warning", "message": HOSTILE }),
    ] {
        cloud.inject(json!({ "fault": fault })).await;
        let error = plugin.resource(ZONAL, "web").up(&program).await.err();
        texts.push(plugin.take_log().into_iter().map(|entry| entry.message).chain(error).collect());
    }
    let mut web = plugin.deploy(ZONAL, &program).await;
    texts.extend([
        web.check(&group(json!({ HOSTILE: 1 }))).await.unwrap_err(),
        web.import(HOSTILE).await.unwrap_err(),
        plugin.resource(HOSTILE, "web").check(&program).await.unwrap_err(),
        plugin.invoke(HOSTILE, json!({})).await.unwrap_err(),
        plugin.configure(&cloud, json!({ HOSTILE: 1 })).await.unwrap_err().message().to_owned(),
    ]);
    for text in texts {
        let is_defused = !text.contains(['\u{1b}', '\u{9b}', '\r', '\u{202e}']) && !text.contains("<{%");
        assert!(is_defused && text.contains("hostile"), "{text:?}");
    }
}

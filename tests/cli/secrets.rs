//! Secrets and credentials as the real engine stores and prints them.

use crate::support::*;

/// At `-v=9` Pulumi itself logs each input that it marshals, secret or not.
const VERBOSE_UP: &[&str] = &["up", "--diff", "--debug", "--logtostderr", "--logflow", "-v=5"];

/// A program in which every string that Google lets the marker stand in for is the marker, as a secret.
async fn marked(subject: &Subject, plugin: &Plugin, program: &Json) -> Json {
    let (mut plain, mut hidden) = (program.clone(), program.clone());
    let is_text = |place: &String| program.pointer(place).unwrap().is_string();
    for place in pointers(program).into_iter().filter(is_text).filter(|place| !IN_THE_ID.contains(&place.as_str())) {
        let (mut trial, candidate) = (plugin.resource(subject.token, "web"), replaced(&plain, &place, json!(MARKER)));
        if trial.up(&candidate).await.is_ok() {
            trial.destroy().await.unwrap();
            (plain, hidden) = (candidate, replaced(&hidden, &place, json!({ "fn::secret": MARKER })));
        }
    }
    hidden
}

#[tokio::test]
async fn no_secret_input_is_stored_or_printed() {
    let cloud = Subject::cloud().await;
    let plugin = Plugin::start(&cloud).await;
    let mut resources = json!({});
    for (index, subject) in subjects().iter().enumerate() {
        for (number, (program, _)) in subject.every_input(&plugin).await.iter().enumerate() {
            let mut properties = marked(subject, &plugin, &with(program, json!({ "name": null }))).await;
            // A group takes only one autoscaler.
            if let Some(target) = properties.get_mut("target") {
                *target = format!("scaled-{number}").into();
                cloud.add_empty_group(&subject.location(), target.as_str().unwrap()).await;
            }
            resources[format!("r{index}-{number}")] = json!({ "type": subject.token, "properties": properties });
        }
    }
    let stack = Stack::blank(&cloud);
    stack.program(&json!({ "resources": resources }));

    // Each resource knows only its own secrets, so the echo goes to a kind of which all have one.
    let echo = json!({ "kind": "operation-error", "message": format!("Invalid value '{MARKER}'") });
    cloud.inject(json!({ "path": "instanceGroupManagers", "fault": echo })).await;
    let mut seen = stack.fail(VERBOSE_UP) + &stack.export().to_string();
    assert_mentions(&seen, &["Invalid value '[secret]'"]);
    for command in [VERBOSE_UP, &["refresh", "--diff", "--debug"], &["stack", "export"], &["destroy", "--diff"]] {
        seen += &stack.run(command);
    }
    let leaks: Vec<_> = seen.lines().filter(|line| line.contains(MARKER)).take(5).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[tokio::test]
async fn a_configured_credential_is_stored_encrypted_even_if_the_program_does_not_ask() {
    let cloud = Cloud::start().await;
    let stack = Stack::blank(&cloud);
    let identity = json!({ "audience": "pool", "serviceAccountEmail": "a@b.c", "identityToken": MARKER });
    let provider = |properties| json!({ "type": "pulumi:providers:mig", "properties": properties });
    stack.program(&json!({ "resources": {
        "token": provider(json!({ "accessToken": MARKER })),
        "key": provider(json!({ "credentials": json!({ "private_key": MARKER }).to_string() })),
        "identity": provider(json!({ "externalCredentials": identity })),
        "web": { "type": ZONAL, "properties": group(json!({})), "options": { "provider": "${token}" } },
    } }));
    let seen = stack.run(&["up", "--diff", "--debug"]) + &stack.export().to_string();
    assert_eq!(cloud.take_mutations().await[0]["headers"]["authorization"], format!("Bearer {MARKER}"));
    assert!(!seen.contains(MARKER), "{seen}");
}

#[tokio::test]
async fn a_token_from_the_environment_is_not_kept_so_the_next_days_is_used() {
    let cloud = Cloud::start().await;
    let mut stack = Stack::blank(&cloud);
    stack.set_variable("GOOGLE_OAUTH_ACCESS_TOKEN", MARKER);
    stack.declare(ZONAL, &group(json!({})), json!({}));
    let seen = stack.run(&[VERBOSE_UP, &["-v=9"]].concat()) + &stack.run(&["stack", "export", "--show-secrets"]);
    assert!(!seen.contains(MARKER), "{seen}");

    cloud.set(json!({ "expiredTokens": [MARKER] })).await;
    stack.set_variable("GOOGLE_OAUTH_ACCESS_TOKEN", "token-of-today");
    stack.run(&["destroy", "--skip-preview"]);
    assert!(cloud.groups().await.is_empty());
}

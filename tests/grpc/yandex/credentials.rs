//! The three kinds of credential, and the wall between them and Google's.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PSS_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use mig::plugin::proto::CheckRequest;

use crate::support::yandex::{IAM_TOKEN, SAMPLE, endpoints, look_up, plugin};
use crate::support::*;

const KEY_FILE: &str = "yandexServiceAccountKeyFile";
const OAUTH_TOKEN: &str = "y0_hush-oauth";

static PAIR: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

/// As `yc iam key create` writes it.
fn key() -> Json {
    let encoded = BASE64_STANDARD.encode(PAIR.as_der().unwrap().as_ref());
    let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    let notice = "PLEASE DO NOT REMOVE THIS LINE! Yandex.Cloud SA Key ID <ajekey>";
    let pem = format!("{notice}\n-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", lines.join("\n"));
    json!({ "id": "ajekey", "service_account_id": "ajeaccount", "key_algorithm": "RSA_2048", "private_key": pem })
}

fn with_key(key: impl Into<Json>) -> Json {
    json!({ "yandexToken": null, KEY_FILE: key.into() })
}

/// The body of each exchange, and the token of each other request.
async fn take_credentials(cloud: &Cloud) -> Vec<Json> {
    let shown = |request: &Json| match request["headers"]["authorization"].as_str() {
        Some(header) => json!(header.strip_prefix("Bearer ")),
        None => request["body"].clone(),
    };
    cloud.take_requests().await.iter().map(shown).collect()
}

#[tokio::test]
async fn an_oauth_token_is_exchanged_once_and_again_after_a_401() {
    let cloud = Cloud::empty(100.0).await;
    let plugin = plugin(&cloud, json!({ "yandexToken": format!("{OAUTH_TOKEN}\n") }), &[]).await;
    futures_util::future::try_join_all((0..3).map(|_| look_up(&plugin, SAMPLE))).await.unwrap();
    let (exchange, sent) = (json!({ "yandexPassportOauthToken": OAUTH_TOKEN }), take_credentials(&cloud).await);
    let (first, second) = (json!("t1.simulated.1"), json!("t1.simulated.2"));
    assert_eq!((&sent[0], &sent[1..]), (&exchange, &vec![first.clone(); 6][..]));

    cloud.set(json!({ "expiredTokens": [first] })).await;
    look_up(&plugin, SAMPLE).await.unwrap();
    assert_eq!(take_credentials(&cloud).await, [first, exchange, second.clone(), second]);
}

#[tokio::test]
async fn a_token_that_is_about_to_expire_is_not_used_again() {
    let cloud = Cloud::empty(100.0).await;
    let (exchanged, exchanges) = std::sync::mpsc::channel();
    let iam = Stub::start(move |_| {
        exchanged.send(()).unwrap();
        let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(3);
        (200, json!({ "iamToken": "t1.brief", "expiresAt": soon }).to_string())
    })
    .await;
    let plugin = plugin(&cloud, json!({ "yandexToken": OAUTH_TOKEN, "yandexIamEndpoint": iam.url }), &[]).await;
    look_up(&plugin, SAMPLE).await.unwrap();
    assert_eq!(exchanges.try_iter().count(), 2);
}

#[tokio::test]
async fn an_iam_token_is_sent_as_it_is_and_its_file_is_read_anew() {
    let cloud = Cloud::empty(100.0).await;
    let plugin = plugin(&cloud, json!({ "yandexToken": "~/token" }), &[]).await;
    cloud.set(json!({ "expiredTokens": ["t1.old.token"] })).await;
    std::fs::write(plugin.process().home.path().join("token"), "t1.old.token\r\n").unwrap();
    assert_mentions(&look_up(&plugin, SAMPLE).await.unwrap_err(), &["has expired", "yc iam create-token"]);
    cloud.take_requests().await;

    std::fs::write(plugin.process().home.path().join("token"), IAM_TOKEN).unwrap();
    look_up(&plugin, SAMPLE).await.unwrap();
    assert_eq!(take_credentials(&cloud).await, [IAM_TOKEN; 2]);
}

#[tokio::test]
async fn a_key_signs_a_jwt_however_it_is_given() {
    let cloud = Cloud::empty(100.0).await;
    let folder = tempfile::tempdir().unwrap();
    let (key, file) = (key(), folder.path().join("key.json"));
    let pem = key["private_key"].as_str().unwrap();
    std::fs::write(&file, format!("\u{feff}{key:#}\n").replace('\n', "\r\n")).unwrap();
    let from_rest =
        json!({ "id": "ajekey", "serviceAccountId": "ajeaccount", "privateKey": pem.replace('\n', "\r\n") });
    for given in [json!(key.to_string()), secret(key.to_string()), key.clone(), json!(file), from_rest] {
        look_up(&plugin(&cloud, with_key(given), &[]).await, SAMPLE).await.unwrap();
        let sent = take_credentials(&cloud).await;
        let jwt = sent[0]["jwt"].as_str().unwrap();
        let parts: Vec<_> = jwt.split('.').map(|part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()).collect();
        let public = UnparsedPublicKey::new(&RSA_PSS_2048_8192_SHA256, PAIR.public_key().as_ref());
        public.verify(jwt.rsplit_once('.').unwrap().0.as_bytes(), &parts[2]).unwrap();
        let [header, claims] = [0, 1].map(|at| serde_json::from_slice::<Json>(&parts[at]).unwrap());
        assert_eq!([&header["kid"], &claims["iss"]], ["ajekey", "ajeaccount"]);
    }
}

#[tokio::test]
async fn the_configuration_beats_the_environment_and_a_key_beats_a_token() {
    let cloud = Cloud::empty(100.0).await;
    let key = key().to_string();
    let variables = [("YC_TOKEN", "t1.ambient.token"), ("YC_SERVICE_ACCOUNT_KEY_FILE", &key)];
    for (config, environment, expected) in [
        (json!({ KEY_FILE: key }), &variables[..1], "jwt"),
        (json!({}), &variables[..], IAM_TOKEN),
        (json!({ "yandexToken": "" }), &variables[..], "jwt"),
        (json!({ "yandexToken": null }), &variables[..1], "t1.ambient.token"),
    ] {
        look_up(&plugin(&cloud, config, environment).await, SAMPLE).await.unwrap();
        assert_mentions(&take_credentials(&cloud).await[0].to_string(), &[expected]);
    }
}

#[tokio::test]
async fn an_unusable_credential_is_named_and_neither_shown_nor_sent() {
    let cloud = Cloud::empty(100.0).await;
    let broken = |change| with_key(with(&key(), change).to_string());
    let block = |body| format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n");
    let of_google = json!({ "type": "service_account", "private_key": block("hush") }).to_string();
    for (config, problem) in [
        (json!({ "yandexToken": null }), "found no Yandex Cloud credentials"),
        (json!({ "yandexToken": "Bearer hush" }), "mig:yandexToken cannot be used: it is neither a token"),
        (json!({ "yandexToken": "./hush.txt" }), "neither a token"),
        (json!({ "yandexToken": of_google.replace(' ', "") }), "neither a token"),
        (json!({ "yandexToken": "ya29.hush" }), "a Google credential"),
        (with_key(of_google), "mig:yandexServiceAccountKeyFile cannot be used: it holds a Google credential"),
        (with_key("hush.json"), "neither JSON nor the path"),
        (with_key(r#"{"id": "hush"#), "does not hold valid JSON"),
        (broken(json!({ "id": ["hush"] })), r#"has no "id""#),
        (broken(json!({ "service_account_id": null })), r#"has no "service_account_id""#),
        (broken(json!({ "private_key": "" })), r#"has no "private_key""#),
        (broken(json!({ "private_key": "-----BEGIN hush" })), "not a whole PEM block"),
        (broken(json!({ "private_key": block("hush") })), "not an RSA key"),
    ] {
        let message = look_up(&plugin(&cloud, config, &[]).await, SAMPLE).await.unwrap_err();
        assert_mentions(&message, &[problem, "yc iam key create"]);
        assert!(!message.contains("hush"), "{message}");
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);
}

#[tokio::test]
async fn a_revoked_credential_is_named() {
    let cloud = Cloud::empty(100.0).await;
    cloud.set(json!({ "expiredTokens": [OAUTH_TOKEN, "ajekey"] })).await;
    for (config, origin) in [(json!({ "yandexToken": OAUTH_TOKEN }), "yandexToken"), (with_key(key()), KEY_FILE)] {
        let message = look_up(&plugin(&cloud, config, &[]).await, SAMPLE).await.unwrap_err();
        assert_mentions(&message, &[&format!("could not exchange mig:{origin} for an IAM token"), "401", "revoked"]);
        assert_eq!(cloud.take_requests().await.len(), 1);
    }
}

#[tokio::test]
async fn a_server_that_echoes_a_credential_does_not_get_it_shown() {
    let cloud = Cloud::empty(100.0).await;
    let echo = Stub::start(|request| (400, json!({ "code": 3, "message": request }).to_string())).await;
    for (config, hidden) in [
        (with(&endpoints(&echo.url), json!({ "yandexToken": OAUTH_TOKEN })), OAUTH_TOKEN),
        (with(&endpoints(&echo.url), with_key(key())), "eyJ"),
        (endpoints(&echo.url), IAM_TOKEN),
        (json!({ "yandexToken": OAUTH_TOKEN, "yandexComputeEndpoint": echo.url }), "t1.simulated"),
    ] {
        let plugin = plugin(&cloud, config, &[]).await;
        // The second call has the token that the first one got.
        for _ in 0..2 {
            let said = format!("{} {:?}", look_up(&plugin, SAMPLE).await.unwrap_err(), plugin.take_log());
            assert!(said.contains("[secret]") && !said.contains(hidden), "{said}");
        }
    }
}

#[tokio::test]
async fn each_cloud_gets_its_own_credential_and_nothing_of_the_others() {
    let cloud = Cloud::empty(100.0).await;
    let google = json!({ "userProjectOverride": true, "billingProject": "payer", "requestReason": "audit" });
    let plugin = plugin(&cloud, google, &[]).await;
    for _ in 0..2 {
        plugin.invoke("getZones", json!({})).await.unwrap();
        look_up(&plugin, SAMPLE).await.unwrap();
    }
    let requests = cloud.take_requests().await;
    assert_eq!(requests.len(), 6);
    for request in requests {
        let (is_yandex, text) = (request["path"].as_str().unwrap().starts_with("/yandex/"), request.to_string());
        assert_eq!(text.contains(IAM_TOKEN), is_yandex, "{text}");
        assert!(["token-of-the-provider", "x-goog-"].iter().all(|part| text.contains(part) != is_yandex), "{text}");
    }
}

#[tokio::test]
async fn neither_cloud_needs_or_borrows_the_others_settings() {
    let cloud = Cloud::empty(100.0).await;
    let (asked, questions) = std::sync::mpsc::channel();
    let metadata = Stub::start(move |request| {
        asked.send(request.to_owned()).unwrap();
        (404, String::new())
    })
    .await;
    let no_google = json!({ "accessToken": null, "project": null, "region": null, "zone": null });
    let only_yandex = plugin(&cloud, no_google, &[("GCE_METADATA_HOST", &metadata.url.replace("http://", ""))]).await;
    look_up(&only_yandex, SAMPLE).await.unwrap();
    assert_eq!(questions.try_recv().ok(), None);
    cloud.take_requests().await;

    let message = only_yandex.invoke("getZones", json!({ "project": PROJECT, "region": REGION })).await.unwrap_err();
    assert_mentions(&message, &["found no Google credentials"]);
    for token in [IAM_TOKEN, OAUTH_TOKEN] {
        let misplaced = plugin(&cloud, json!({ "accessToken": token }), &[]).await;
        assert_mentions(&misplaced.invoke("getZones", json!({})).await.unwrap_err(), &["mig:yandexToken"]);
    }
    assert_eq!(cloud.take_requests().await, [] as [Json; 0]);

    let litter = [("YC_TOKEN", "not a token"), ("YC_SERVICE_ACCOUNT_KEY_FILE", "{")];
    Plugin::start_with(&cloud, json!({}), &litter).await.invoke("getZones", json!({})).await.unwrap();
}

#[tokio::test]
async fn check_config_hides_the_credentials_and_refuses_a_doubtful_endpoint() {
    let cloud = Cloud::empty(100.0).await;
    let plugin = Plugin::launch(&cloud, &[("YC_TOKEN", "t1.ambient.token")], |_| Vec::new()).await;
    let check = async |config: Json| {
        let request = CheckRequest { news: bag(&config), ..Default::default() };
        let checked = plugin.client().check_config(request).await.unwrap().into_inner();
        (json_of(checked.inputs), Vec::from_iter(checked.failures.into_iter().map(|failure| failure.reason)).join("\n"))
    };
    assert_eq!(check(json!({})).await, (json!({}), String::new()));
    let (inputs, _) = check(json!({ "yandexToken": "hush", KEY_FILE: { "private_key": "hush" } })).await;
    assert_eq!(inputs, json!({ "yandexToken": secret("hush"), KEY_FILE: { "private_key": secret("hush") } }));
    for (config, problem) in [
        (json!({ "yandexIamEndpoint": "http://iam.example.com/iam/v1/" }), "must be an https URL"),
        (json!({ "yandexComputeEndpoint": "api.cloud.yandex.net:443" }), "must be an https URL"),
        (json!({ "yandexComputeCustomEndpoint": cloud.url() }), "did you mean yandexComputeEndpoint?"),
    ] {
        assert_mentions(&check(config).await.1, &[problem]);
    }
}

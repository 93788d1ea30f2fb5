//! Each kind of credential, against a token server on loopback.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

use crate::support::*;

/// Plays Google's OAuth, STS, IAM credentials and metadata servers. Its tokens are `KIND-N`, counting all requests.
#[derive(Clone)]
struct TokenServer {
    url: String,
    lifetime_sec: i64,
    /// The path, the Authorization header and the body of each request.
    requests: Arc<Mutex<Vec<[String; 3]>>>,
}

impl TokenServer {
    async fn start(lifetime_sec: i64) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), lifetime_sec, requests: Arc::default() };
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(Self::answer).with_state(server.clone())).into_future(),
        );
        server
    }

    async fn answer(
        State(server): State<Self>,
        uri: Uri,
        headers: HeaderMap,
        body: String,
    ) -> (StatusCode, axum::Json<Json>) {
        let mut requests = server.requests.lock().unwrap();
        let authorization = headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        requests.push([uri.path().into(), authorization.into(), body]);
        let token = |kind: &str| format!("{kind}-{}", requests.len());
        let oauth = |kind: &str| {
            let issued = "urn:ietf:params:oauth:token-type:access_token";
            json!({ "access_token": token(kind), "token_type": "Bearer", "expires_in": server.lifetime_sec, "issued_token_type": issued })
        };
        let expiry = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(server.lifetime_sec);
        let (status, reply) = match uri.path() {
            "/oauth" => (StatusCode::OK, oauth("user")),
            "/v1/token" => (StatusCode::OK, oauth("federated")),
            "/computeMetadata/v1/instance/service-accounts/default/token" => (StatusCode::OK, oauth("metadata")),
            "/revoked" => (
                StatusCode::BAD_REQUEST,
                json!({ "error": "invalid_grant", "error_description": "my-refresh-token is revoked" }),
            ),
            path if path.contains("forbidden@") => {
                (StatusCode::FORBIDDEN, json!({ "error": { "message": "No.", "status": "PERMISSION_DENIED" } }))
            }
            path if path.ends_with(":generateAccessToken") => {
                (StatusCode::OK, json!({ "accessToken": token("impersonated"), "expireTime": expiry.to_string() }))
            }
            _ => (StatusCode::NOT_FOUND, json!({})),
        };
        (status, reply.into())
    }

    fn user_key(&self) -> Json {
        json!({
            "type": "authorized_user", "client_id": "client", "client_secret": "my-client-secret",
            "refresh_token": "my-refresh-token", "token_uri": format!("{}/oauth", self.url),
        })
    }

    fn requests(&self) -> Vec<[String; 3]> {
        self.requests.lock().unwrap().clone()
    }
}

/// The headers of one request by a provider that has no credentials but these.
async fn headers_with(config: Json, environment: &[(&str, &str)]) -> Result<Json, String> {
    let cloud = Cloud::empty(1.0).await;
    let mut config = config;
    config.as_object_mut().unwrap().entry("accessToken").or_insert(Json::Null);
    let plugin = Plugin::launch(&cloud, environment, |engine| vec![engine.to_owned()]).await;
    plugin.configure(&cloud, config).await.unwrap();
    let error = plugin.resource(ZONAL, "web").import("absent").await.unwrap_err();
    cloud.take_requests().await.pop().map(|request| request["headers"].clone()).ok_or(error)
}

async fn token_with(config: Json, environment: &[(&str, &str)]) -> String {
    headers_with(config, environment).await.unwrap()["authorization"].as_str().unwrap().replace("Bearer ", "")
}

fn file(folder: &tempfile::TempDir, name: &str, text: impl ToString) -> String {
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text.to_string()).unwrap();
    path.display().to_string()
}

#[tokio::test]
async fn a_static_token_is_given_as_text_or_as_a_file() {
    let path = file(&tempfile::tempdir().unwrap(), "deleted", "");
    let missing = headers_with(json!({ "accessToken": path }), &[]).await.unwrap_err();
    assert_mentions(&missing, &["mig:accessToken is neither an access token nor the path of a file"]);

    let folder = tempfile::tempdir().unwrap();
    assert_eq!(token_with(json!({ "accessToken": secret("typed") }), &[]).await, "typed");
    assert_eq!(token_with(json!({ "accessToken": file(&folder, "token", "saved\n") }), &[]).await, "saved");
    assert_eq!(token_with(json!({}), &[("GOOGLE_OAUTH_ACCESS_TOKEN", "ambient")]).await, "ambient");
}

#[tokio::test]
async fn configuration_beats_the_environment_and_a_token_beats_a_key() {
    let key = TokenServer::start(3600).await.user_key().to_string();
    let ambient = [("GOOGLE_OAUTH_ACCESS_TOKEN", "ambient"), ("GOOGLE_CREDENTIALS", &key)];
    assert_eq!(token_with(json!({ "accessToken": "configured", "credentials": key }), &ambient).await, "configured");
    assert_eq!(token_with(json!({}), &ambient).await, "ambient");
    assert_eq!(token_with(json!({ "credentials": key }), &ambient).await, "user-1");
}

#[tokio::test]
async fn a_key_is_found_as_json_as_a_path_and_as_the_application_default() {
    let (server, folder) = (TokenServer::start(3600).await, tempfile::tempdir().unwrap());
    let path = file(&folder, ".config/gcloud/application_default_credentials.json", server.user_key());
    let (home, gcloud) = (folder.path().to_str().unwrap(), path.rsplit_once('/').unwrap().0);
    assert_eq!(token_with(json!({ "credentials": server.user_key().to_string() }), &[]).await, "user-1");
    assert_eq!(token_with(json!({ "credentials": server.user_key() }), &[]).await, "user-2");
    assert_eq!(token_with(json!({ "credentials": path }), &[]).await, "user-3");
    assert_eq!(token_with(json!({}), &[("GCLOUD_KEYFILE_JSON", &path)]).await, "user-4");
    assert_eq!(token_with(json!({}), &[("GOOGLE_APPLICATION_CREDENTIALS", &path)]).await, "user-5");
    assert_eq!(token_with(json!({}), &[("HOME", home)]).await, "user-6");
    assert_eq!(token_with(json!({}), &[("CLOUDSDK_CONFIG", gcloud)]).await, "user-7");
    assert_eq!(token_with(json!({}), &[("GCE_METADATA_HOST", &server.url.replace("http://", ""))]).await, "metadata-8");
}

#[tokio::test]
async fn a_service_account_key_signs_its_own_token_with_the_scopes() {
    let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
    let der = BASE64_STANDARD.encode(pair.as_der().unwrap().as_ref());
    let key = json!({
        "type": "service_account", "project_id": PROJECT, "private_key_id": "1", "client_email": "robot@shop.example",
        "private_key": format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n"),
    });
    let token = token_with(json!({ "credentials": key.to_string(), "scopes": "[\"one\",\"two\"]" }), &[]).await;
    let (signed, signature) = token.rsplit_once('.').unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, pair.public_key().as_ref());
    public.verify(signed.as_bytes(), &BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    let claims: Json =
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(signed.split_once('.').unwrap().1).unwrap()).unwrap();
    assert_eq!([&claims["iss"], &claims["scope"]], ["robot@shop.example", "one two"]);
}

#[tokio::test]
async fn an_external_account_exchanges_its_token() {
    let (server, folder) = (TokenServer::start(3600).await, tempfile::tempdir().unwrap());
    let key = json!({
        "type": "external_account", "audience": "the-pool", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/v1/token", server.url), "credential_source": { "file": file(&folder, "oidc", "from-ci") },
    });
    assert_eq!(token_with(json!({ "credentials": key.to_string() }), &[]).await, "federated-1");
    assert_mentions(&server.requests()[0][2], &["subject_token=from-ci", "audience=the-pool"]);

    let identity =
        json!({ "audience": "the-pool", "identityToken": "from-config", "serviceAccountEmail": "robot@shop.example" });
    let endpoint = format!("{}/v1/", server.url);
    let config = json!({ "externalCredentials": identity, "accessToken": "outranked", "stsCustomEndpoint": endpoint, "iamCredentialsCustomEndpoint": endpoint });
    assert_eq!(token_with(config, &[]).await, "impersonated-3");
    assert_mentions(&server.requests()[1][2], &["subject_token=from-config"]);
    assert_eq!(server.requests()[2][1], "Bearer federated-2");
}

#[tokio::test]
async fn impersonation_is_laid_over_any_credential() {
    let server = TokenServer::start(3600).await;
    let config = |account: &str| {
        json!({
            "accessToken": "own-token", "iamCredentialsCustomEndpoint": format!("{}/v1/", server.url),
            "impersonateServiceAccount": account, "impersonateServiceAccountDelegates": "[\"between@shop.example\"]",
        })
    };
    assert_eq!(token_with(config("robot@shop.example"), &[]).await, "impersonated-1");
    let [path, authorization, body] = &server.requests()[0];
    assert_eq!(
        [path, authorization],
        ["/v1/projects/-/serviceAccounts/robot@shop.example:generateAccessToken", "Bearer own-token"]
    );
    assert_mentions(
        body,
        &["\"delegates\":[\"projects/-/serviceAccounts/between@shop.example\"]", "auth/cloud-platform"],
    );

    let refused = headers_with(config("forbidden@shop.example"), &[]).await.unwrap_err();
    assert_mentions(
        &refused,
        &["could not impersonate forbidden@shop.example", "roles/iam.serviceAccountTokenCreator"],
    );

    let url = format!("{}/v1/projects/-/serviceAccounts/robot@shop.example:generateAccessToken", server.url);
    let key = json!({ "type": "impersonated_service_account", "source_credentials": server.user_key(), "service_account_impersonation_url": url });
    assert_eq!(token_with(json!({ "credentials": key.to_string() }), &[]).await, "impersonated-4");
}

#[tokio::test]
async fn the_quota_project_and_the_request_reason_become_headers() {
    let key = with(&TokenServer::start(3600).await.user_key(), json!({ "quota_project_id": "of-key" })).to_string();
    for (config, environment, project) in [
        (json!({ "accessToken": "t", "billingProject": "billed" }), &[][..], Json::Null),
        (json!({ "accessToken": "t", "userProjectOverride": "true" }), &[], json!(PROJECT)),
        (json!({ "credentials": key }), &[], json!("of-key")),
        (json!({ "credentials": key }), &[("GOOGLE_CLOUD_QUOTA_PROJECT", "ambient")], json!("ambient")),
        (
            json!({ "credentials": key }),
            &[("USER_PROJECT_OVERRIDE", "true"), ("GOOGLE_BILLING_PROJECT", "billed")],
            json!("billed"),
        ),
    ] {
        assert_eq!(headers_with(config, environment).await.unwrap()["x-goog-user-project"], project);
    }
    let headers = headers_with(json!({ "accessToken": "t", "requestReason": "change 42" }), &[]).await.unwrap();
    assert_eq!(headers["x-goog-request-reason"], "change 42");
}

#[tokio::test]
async fn credentials_wait_for_the_first_request_and_then_serve_for_all() {
    let (server, cloud) = (TokenServer::start(3600).await, Cloud::start().await);
    let plugin =
        Plugin::start_with(&cloud, json!({ "accessToken": null, "credentials": server.user_key() }), &[]).await;
    plugin.resource(ZONAL, "web").preview(&group(json!({}))).await.unwrap();
    assert_eq!(server.requests().len(), 0);
    plugin.deploy(ZONAL, &group(json!({}))).await.destroy().await.unwrap();
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn a_token_is_renewed_during_a_wait_before_it_expires() {
    // Renewal is due four minutes early, so these tokens are good for two seconds.
    let (server, cloud) = (TokenServer::start(242).await, Cloud::start().await);
    let impersonation = json!({ "impersonateServiceAccount": "robot@shop.example", "iamCredentialsCustomEndpoint": format!("{}/v1/", server.url) });
    for config in [json!({ "accessToken": null, "credentials": server.user_key() }), impersonation] {
        let plugin = Plugin::start_with(&cloud, config, &[]).await;
        cloud.inject(json!({ "fault": { "kind": "operation-slow", "seconds": 3 } })).await;
        plugin.deploy(ZONAL, &group(json!({}))).await;
        let requests = cloud.take_requests().await;
        assert!(requests.iter().all(|request| request["status"] == 200));
        assert_ne!(requests[0]["headers"]["authorization"], requests[requests.len() - 1]["headers"]["authorization"]);
    }
}

#[tokio::test]
async fn without_credentials_the_user_learns_within_seconds_what_to_run() {
    // Off Compute Engine, the metadata server's address may refuse a request or never answer it.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_address = silent.local_addr().unwrap().to_string();
    for environment in [&[][..], &[("GCE_METADATA_HOST", silent_address.as_str())]] {
        let started = Instant::now();
        let error = headers_with(json!({}), environment).await.unwrap_err();
        assert_mentions(&error, &["found no Google credentials", "gcloud auth application-default login"]);
        assert!(!error.contains("future attempts"), "{error}");
        assert!(started.elapsed() < Duration::from_secs(10));
    }
}

#[tokio::test]
async fn a_bad_key_is_explained_and_never_quoted() {
    let server = TokenServer::start(3600).await;
    let revoked = with(&server.user_key(), json!({ "token_uri": format!("{}/revoked", server.url) }));
    for (key, problem) in [
        ("bXktcmVmcmVzaC10b2tlbg".to_owned(), "mig:credentials is neither JSON nor the path of a readable UTF-8 file"),
        ("{ \"refresh_token\": \"my-refresh-token\"".to_owned(), "mig:credentials does not hold valid JSON"),
        (
            json!({ "installed": { "client_secret": "my-client-secret" } }).to_string(),
            "is not a kind of Google credential",
        ),
        (with(&server.user_key(), json!({ "client_id": null })).to_string(), "missing field `client_id`"),
        (
            with(&server.user_key(), json!({ "universe_domain": "other.example" })).to_string(),
            "belongs to the universe other.example",
        ),
        (revoked.to_string(), "[secret] is revoked"),
    ] {
        let error = headers_with(json!({ "credentials": key }), &[]).await.unwrap_err();
        assert_mentions(&error, &[problem, "gcloud auth application-default login"]);
        assert!(!error.contains("my-") && !error.contains("bXkt"), "{error}");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (server, (cloud, plugin)) = (TokenServer::start(3600).await, start().await);
    cloud.inject(json!({ "fault": { "kind": "redirect", "location": server.url } })).await;
    assert_mentions(
        &plugin.resource(ZONAL, "web").import("web").await.unwrap_err(),
        &["307", "Redirects are not followed"],
    );
    assert_eq!(server.requests().len(), 0);
}

#[tokio::test]
async fn a_metadata_server_that_fails_once_is_asked_again() {
    let calls = Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let server = Stub::start(move |_| match calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
        0 => (503, "busy".into()),
        _ => (200, json!({ "access_token": "at-last", "token_type": "Bearer", "expires_in": 3600 }).to_string()),
    })
    .await;
    let host = server.url.replace("http://", "");
    assert_eq!(token_with(json!({}), &[("GCE_METADATA_HOST", &host)]).await, "at-last");
}

#[tokio::test]
async fn the_quota_project_of_a_key_is_not_sent_with_an_impersonated_token() {
    let server = TokenServer::start(3600).await;
    let key = with(&server.user_key(), json!({ "quota_project_id": "the-users-own" }));
    let config = json!({
        "credentials": key.to_string(), "impersonateServiceAccount": "robot@shop.example",
        "iamCredentialsCustomEndpoint": format!("{}/v1/", server.url),
    });
    assert_eq!(headers_with(config, &[]).await.unwrap()["x-goog-user-project"], Json::Null);
}

/// A CI token that can be exchanged once, for a token that lasts a second. That gets an impersonated one of an hour.
async fn signed_in_by_ci(cloud: &Cloud) -> Plugin {
    let exchanges = Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let server = Stub::start(move |request| {
        let expiry = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
        if request.contains(":generateAccessToken") {
            return (200, json!({ "accessToken": "impersonated", "expireTime": expiry.to_string() }).to_string());
        }
        let issued = "urn:ietf:params:oauth:token-type:access_token";
        let token =
            json!({ "access_token": "brief", "token_type": "Bearer", "expires_in": 1, "issued_token_type": issued });
        match exchanges.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0 => (200, token.to_string()),
            _ => (400, json!({ "error": "invalid_grant" }).to_string()),
        }
    })
    .await;
    let claims = json!({ "exp": jiff::Timestamp::now().as_second() + 300 }).to_string();
    let token = format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(claims));
    let identity = json!({ "audience": "pool", "identityToken": token, "serviceAccountEmail": "robot@shop.example" });
    let endpoint = format!("{}/v1/", server.url);
    let config = json!({ "externalCredentials": identity, "stsCustomEndpoint": endpoint, "iamCredentialsCustomEndpoint": endpoint });
    Plugin::start_with(cloud, config, &[]).await
}

#[tokio::test]
async fn an_impersonated_token_outlives_the_ci_token_and_a_longer_release_is_warned_of() {
    let cloud = Cloud::start().await;
    let plugin = signed_in_by_ci(&cloud).await;
    let program = |template: &str, bake: u32| {
        let versions = json!([{ "instanceTemplate": template }]);
        group(json!({ "targetSize": 1, "versions": versions, "rollout": { "bakeSec": bake } }))
    };
    let mut web = plugin.deploy(ZONAL, &program("web-v1", 0)).await;
    tokio::time::sleep(Duration::from_millis(1500)).await;
    web.refresh().await.unwrap();
    for (bake, is_warned_of) in [(600, false), (7200, true)] {
        web.preview(&program("web-v2", bake)).await.unwrap();
        assert_eq!(plugin.take_diagnostics().contains("its credentials expire within 1h"), is_warned_of);
    }
}

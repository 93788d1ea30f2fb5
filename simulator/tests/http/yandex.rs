//! Yandex Cloud's instance groups and IAM tokens.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use mig_sim::{Options, Simulator};
use reqwest::{Client, Method};
use serde_json::{Value, json};

use crate::support::{Reply, column, send, text, with};

const SAMPLE: &str = "yandex/compute/v1/instanceGroups/cl1sample00000000000";
const TOKENS: &str = "yandex/iam/v1/tokens";

struct Yandex(Simulator, Client);

impl Yandex {
    async fn start() -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self(Simulator::start(Options::default()).await.unwrap(), client)
    }

    async fn get(&self, path: &str, token: &str) -> Reply {
        send(self.1.get(format!("{}/{path}", self.0.url())).bearer_auth(token)).await
    }

    async fn send(&self, method: Method, path: &str, body: Value) -> Reply {
        send(self.1.request(method, format!("{}/{path}", self.0.url())).json(&body)).await
    }
}

/// The HTTP status and the gRPC code.
fn codes(reply: Reply) -> Value {
    json!([reply.status, reply.body["code"]])
}

#[tokio::test]
async fn only_the_full_view_has_the_metadata_and_only_an_iam_token_is_taken() {
    let yandex = Yandex::start().await;
    assert!(yandex.get(SAMPLE, "t1.any").await.ok()["instanceTemplate"]["metadata"].is_null());
    assert!(
        yandex.get(&format!("{SAMPLE}?view=FULL"), "t1.any").await.ok()["instanceTemplate"]["metadata"].is_object()
    );
    for (ending, token, expected) in [
        ("", "ya29.of-google", [401, 16]),
        ("", "y0_oauth", [401, 16]),
        ("?view=ALL", "t1.any", [400, 3]),
        ("/instances?pageSize=1001", "t1.any", [400, 3]),
        ("/instances?pageToken=made-up", "t1.any", [400, 3]),
        ("/instances?maxResults=1", "t1.any", [400, 3]),
        ("x", "t1.any", [404, 5]),
        ("/operations", "t1.any", [501, 12]),
    ] {
        assert_eq!(codes(yandex.get(&format!("{SAMPLE}{ending}"), token).await), json!(expected), "{ending}");
    }
}

#[tokio::test]
async fn a_group_that_is_put_gets_vms_in_its_zones_and_pages_of_100() {
    let yandex = Yandex::start().await;
    let put = async |fields| yandex.send(Method::PUT, "sim/yandex/instanceGroups/mine", fields).await;
    let group = put(json!({ "name": "api", "scalePolicy": { "fixedScale": { "size": "101" } } })).await.ok();
    assert_eq!(group["managedInstancesState"], json!({ "targetSize": "101", "runningActualCount": "101" }));
    let page = yandex.get("yandex/compute/v1/instanceGroups/mine/instances", "t1.any").await.ok();
    let zones = column(&page["instances"], "/zoneId");
    assert_eq!((zones.len(), json!(zones[..3])), (100, json!(["ru-central1-a", "ru-central1-b", "ru-central1-a"])));
    assert_eq!(
        page["instances"][1]["networkInterfaces"][0]["primaryV4Address"]["oneToOneNat"]["address"],
        "198.18.0.11"
    );

    for (fields, problem) in [
        (json!({ "scalePolicies": [] }), "no field 'scalePolicies'"),
        (json!({ "scalePolicy": { "fixedScale": { "size": "10001" } } }), "from 0 to 10000"),
        (json!({ "allocationPolicy": "everywhere" }), "needs allocationPolicy.zones"),
        (json!({ "instances": 3 }), "must be a list"),
    ] {
        assert!(put(fields).await.refused(400, "badRequest").contains(problem), "{problem}");
    }
}

#[tokio::test]
async fn a_jwt_is_checked_in_all_but_its_signature() {
    let yandex = Yandex::start().await;
    let now = jiff::Timestamp::now().as_second();
    let exchange = async |header: Value, claims: Value| {
        let header = with(json!({ "alg": "PS256", "kid": "key" }), header);
        let audience = "https://iam.api.cloud.yandex.net/iam/v1/tokens";
        let claims = with(json!({ "iss": "account", "aud": audience, "iat": now, "exp": now + 3600 }), claims);
        let parts = [header.to_string(), claims.to_string(), "s".repeat(256)];
        let jwt = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");
        yandex.send(Method::POST, TOKENS, json!({ "jwt": jwt })).await
    };
    yandex.get(SAMPLE, text(&exchange(json!({}), json!({})).await.ok()["iamToken"])).await.ok();
    for (header, claims) in [
        (json!({ "alg": "RS256" }), json!({})),
        (json!({ "kid": null }), json!({})),
        (json!({}), json!({ "iss": null })),
        (json!({}), json!({ "aud": "https://oauth2.googleapis.com/token" })),
        (json!({}), json!({ "exp": now + 3601 })),
        (json!({}), json!({ "iat": now - 60, "exp": now - 1 })),
    ] {
        assert_eq!(codes(exchange(header.clone(), claims.clone()).await), json!([400, 3]), "{header} {claims}");
    }
    for body in [json!({}), json!({ "jwt": "a.b" }), json!({ "jwt": "a", "yandexPassportOauthToken": "b" })] {
        assert_eq!(codes(yandex.send(Method::POST, TOKENS, body).await), json!([400, 3]));
    }
}

//! Global and regional health checks.

use super::{Dice, Subject};
use crate::support::*;

pub fn global() -> Subject {
    subject(HEALTH_CHECK, "global", |dice| {
        let far = json!({
            "sourceRegions": dice.pick([["us-east1", "us-central1", "europe-west1"]]),
            "checkIntervalSec": 30,
        });
        with(&common(dice), if dice.one_in(4) { far } else { json!({}) })
    })
}

pub fn regional() -> Subject {
    let generate = |dice: &Dice| with(&common(dice), json!({ "region": dice.seldom([REGION]) }));
    subject(REGION_HEALTH_CHECK, &format!("regions/{REGION}"), generate)
}

fn subject(token: &'static str, location: &str, generate: fn(&Dice) -> Json) -> Subject {
    Subject {
        token,
        collection: format!("projects/{PROJECT}/{location}/healthChecks"),
        before: json!({ "tcpHealthCheck": { "port": 22 } }),
        after: json!({ "httpHealthCheck": { "port": 8080 }, "unhealthyThreshold": 5 }),
        generate,
        kept: &[("/logConfig", "/logConfig")],
        yielding: &[],
        incidental: &[],
        assumed: json!({ "enable": false }),
    }
}

fn common(dice: &Dice) -> Json {
    let by_number = || json!({ "port": dice.maybe([81, 8080]), "portSpecification": dice.maybe(["USE_FIXED_PORT"]) });
    let probe = |more: Json| {
        let by_name = json!({ "portName": "http", "portSpecification": dice.maybe(["USE_NAMED_PORT"]) });
        with(&dice.pick([by_number(), by_name, json!({ "portSpecification": "USE_SERVING_PORT" })]), more)
    };
    let plain = |more: Json| {
        let answer = json!({ "proxyHeader": dice.maybe(["NONE", "PROXY_V1"]), "response": dice.maybe(["ok"]) });
        probe(with(&answer, more))
    };
    let web = || plain(json!({ "host": dice.maybe(["shop.example"]), "requestPath": dice.maybe(["/", "/healthz"]) }));
    let stream = || plain(json!({ "request": dice.maybe(["ping"]) }));
    let service = || json!({ "grpcServiceName": dice.maybe(["cart"]) });
    let protocol = dice.pick([
        json!({ "httpHealthCheck": web() }),
        json!({ "httpsHealthCheck": web() }),
        json!({ "http2HealthCheck": web() }),
        json!({ "tcpHealthCheck": stream() }),
        json!({ "sslHealthCheck": stream() }),
        json!({ "grpcHealthCheck": probe(service()) }),
        json!({ "grpcTlsHealthCheck": with(&by_number(), service()) }),
    ]);
    let settings = json!({
        "name": dice.seldom(["probe"]),
        "project": dice.seldom([PROJECT]),
        "description": dice.maybe(["is it up", ""]),
        "checkIntervalSec": dice.maybe([5, 10]),
        "timeoutSec": dice.maybe([1, 5]),
        "healthyThreshold": dice.maybe([1, 2]),
        "unhealthyThreshold": dice.maybe([2, 10]),
        "logConfig": dice.maybe([json!({ "enable": dice.pick([true, false]) })]),
        "deletionPolicy": dice.maybe(["DELETE"]),
    });
    with(&protocol, settings)
}

//! Zonal and regional autoscalers.

use super::{Dice, Subject};
use crate::support::*;

pub fn zonal() -> Subject {
    let generate = |dice: &Dice| with(&common(dice), json!({ "zone": dice.seldom([ZONE]) }));
    subject(AUTOSCALER, &format!("zones/{ZONE}"), generate)
}

pub fn regional() -> Subject {
    let generate = |dice: &Dice| with(&common(dice), json!({ "region": dice.seldom([REGION]) }));
    subject(REGION_AUTOSCALER, &format!("regions/{REGION}"), generate)
}

fn subject(token: &'static str, location: &str, generate: fn(&Dice) -> Json) -> Subject {
    let program = |most, cpu| {
        let policy = json!({ "minReplicas": 0, "maxReplicas": most, "cpuUtilization": { "target": cpu } });
        json!({ "target": "scaled-a", "autoscalingPolicy": policy })
    };
    Subject {
        token,
        collection: format!("projects/{PROJECT}/{location}/autoscalers"),
        before: program(2, 0.5),
        after: program(3, 0.7),
        generate,
        // The target that Google gives a policy without signals stays when one is added.
        kept: &[("/autoscalingPolicy/cpuUtilization", "/autoscalingPolicy/cpuUtilization")],
        yielding: &[],
        incidental: &[],
        assumed: json!({ "disabled": false, "predictiveMethod": "NONE", "stabilizationPeriodSec": 600 }),
    }
}

fn common(dice: &Dice) -> Json {
    let control = |limit: &str| {
        let amount = dice.pick([json!({ "fixed": 1 }), json!({ "percent": 20 })]);
        json!({ limit: amount, "timeWindowSec": dice.maybe([60, 600]) })
    };
    let schedule = |name| {
        json!({
            "name": name,
            "schedule": dice.pick(["0 8 * * *", "30 6 * * MON-FRI"]),
            "durationSec": dice.pick([300, 3600]),
            "minRequiredReplicas": dice.pick([0, 2]),
            "timeZone": dice.maybe(["Asia/Tokyo", "Europe/Paris"]),
            "disabled": dice.maybe([true, false]),
            "description": dice.maybe(["rush"]),
        })
    };
    let level = json!({
        "name": "custom.googleapis.com/sessions",
        "target": dice.pick([0.5, 99.5]),
        "type": dice.pick(["GAUGE", "DELTA_PER_MINUTE"]),
    });
    let backlog = json!({
        "name": "pubsub.googleapis.com/subscription/num_undelivered_messages",
        "singleInstanceAssignment": dice.pick([5, 10]),
        "filter": dice.maybe(["resource.type = pubsub_subscription"]),
    });
    let cpu =
        json!({ "target": dice.pick([0.6, 0.8]), "predictiveMethod": dice.maybe(["NONE", "OPTIMIZE_AVAILABILITY"]) });
    json!({
        "name": dice.seldom(["elastic"]),
        "project": dice.seldom([PROJECT]),
        "description": dice.maybe(["by load", ""]),
        "target": dice.pick(["scaled-b", "scaled-c"]),
        "deletionPolicy": dice.maybe(["DELETE"]),
        "autoscalingPolicy": {
            "minReplicas": dice.pick([0, 1]),
            "maxReplicas": dice.pick([2, 5]),
            "cooldownPeriod": dice.maybe([60, 90]),
            "stabilizationPeriod": dice.maybe([0, 600]),
            "mode": dice.maybe(["ON", "OFF", "ONLY_SCALE_OUT"]),
            "cpuUtilization": dice.maybe([cpu]),
            "loadBalancingUtilization": dice.maybe([json!({ "target": 0.8 })]),
            "metrics": dice.maybe([dice.some([level, backlog])]),
            "scaleInControl": dice.maybe([control("maxScaledInReplicas")]),
            "scaleDownControl": dice.maybe([control("maxScaledDownReplicas")]),
            "scalingSchedules": dice.maybe([dice.some([schedule("morning"), schedule("sale")])]),
        },
    })
}

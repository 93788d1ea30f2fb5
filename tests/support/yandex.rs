//! The simulator's Yandex Cloud, and a provider that is configured for it.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::{Cloud, Plugin, with};

pub const FUNCTION: &str = "mig:yandex/getComputeInstanceGroup:getComputeInstanceGroup";
pub const SAMPLE: &str = "cl1sample00000000000";
pub const IAM_TOKEN: &str = "t1.of-the-provider.signature";

pub fn endpoints(server: &str) -> Json {
    json!({
        "yandexComputeEndpoint": format!("{server}/yandex/compute/v1/"),
        "yandexIamEndpoint": format!("{server}/yandex/iam/v1/"),
    })
}

/// With an IAM token, unless `config` says otherwise, and with the usual settings for Google.
pub async fn plugin(cloud: &Cloud, config: Json, environment: &[(&str, &str)]) -> Plugin {
    let mut all = with(&endpoints(cloud.url()), json!({ "yandexToken": IAM_TOKEN }));
    all.as_object_mut().unwrap().extend(config.as_object().unwrap().clone());
    Plugin::start_with(cloud, all, environment).await
}

pub async fn start() -> (Cloud, Plugin) {
    let cloud = Cloud::empty(100.0).await;
    let plugin = plugin(&cloud, json!({}), &[]).await;
    (cloud, plugin)
}

/// The sample, with `fields` in place of its own.
pub async fn add_group(cloud: &Cloud, id: &str, fields: Json) {
    cloud.control(Method::PUT, &format!("yandex/instanceGroups/{id}"), fields).await;
}

pub async fn look_up(plugin: &Plugin, id: &str) -> Result<Json, String> {
    plugin.invoke_token(FUNCTION, json!({ "instanceGroupId": id })).await
}

/// A group that sets every field which the result shows, as far as they can be set together.
pub fn full_group() -> Json {
    serde_json::from_str(include_str!("../fixtures/yandex/group.json")).unwrap()
}

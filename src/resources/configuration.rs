//! The provider's configuration: pulumi-gcp's keys and environment variables, and a few for Yandex Cloud.

use std::time::Duration;

use jiff::SignedDuration;

use crate::google::{
    CredentialSource, ExternalIdentity, GoogleConfig, Impersonation, Quota, SERVICES, Service, last_segment, region_of,
};
use crate::http::{Endpoint, EndpointError};
use crate::lifecycle::{DELETION_POLICIES, PROJECT, REGION, ZONE};
use crate::property::{Finding, Findings, Format, Place, Property, Shaped, Table, Type, check};
use crate::runtime::{Pace, TimeScale};
use crate::value::Value;
use crate::yandex;

pub const GOOGLE_CREDENTIALS: [&str; 3] = ["accessToken", "credentials", "externalCredentials"];
const YANDEX_KEY: &str = "yandexServiceAccountKeyFile";
const YANDEX_TOKEN: &str = "yandexToken";

pub fn secret_keys() -> impl Iterator<Item = &'static str> {
    GOOGLE_CREDENTIALS.into_iter().chain([YANDEX_KEY, YANDEX_TOKEN])
}

/// For each key, the variables that stand in for it. The first that is set wins.
pub const ENVIRONMENT: &[(&str, &[&str])] = &[
    ("project", &["GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"]),
    ("region", &["GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION"]),
    ("zone", &["GOOGLE_ZONE", "GCLOUD_ZONE", "CLOUDSDK_COMPUTE_ZONE"]),
    ("accessToken", &["GOOGLE_OAUTH_ACCESS_TOKEN"]),
    ("credentials", &["GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON"]),
    ("impersonateServiceAccount", &["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"]),
    ("userProjectOverride", &["USER_PROJECT_OVERRIDE"]),
    ("billingProject", &["GOOGLE_BILLING_PROJECT"]),
    ("requestReason", &["CLOUDSDK_CORE_REQUEST_REASON"]),
    ("timeScale", &["MIG_TIME_SCALE"]),
    ("computeCustomEndpoint", &["GOOGLE_COMPUTE_CUSTOM_ENDPOINT"]),
    ("containerCustomEndpoint", &["GOOGLE_CONTAINER_CUSTOM_ENDPOINT"]),
    ("monitoringCustomEndpoint", &["GOOGLE_MONITORING_CUSTOM_ENDPOINT"]),
    ("iamCredentialsCustomEndpoint", &["GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT"]),
    (YANDEX_KEY, &["YC_SERVICE_ACCOUNT_KEY_FILE"]),
    (YANDEX_TOKEN, &["YC_TOKEN"]),
];

/// The engine's own keys, and those of pulumi-gcp that mean nothing for these resources.
const UNUSED_KEYS: [&str; 7] = [
    "version",
    "pluginDownloadURL",
    "pluginChecksums",
    "batching",
    "disableGooglePartnerName",
    "googlePartnerName",
    "pulumiAttributionLabelAdditionStrategy",
];

static DOMAIN: Shaped = Shaped::new(r"[a-z0-9-]+(\.[a-z0-9-]+)+", "a domain, such as googleapis.com");
static ACCOUNT: Shaped = Shaped::new(
    r"(projects/-/serviceAccounts/)?[A-Za-z0-9][-A-Za-z0-9_.@+]*",
    "a service account's address, such as deploy@my-project.iam.gserviceaccount.com",
);
static HEADER_TEXT: Shaped = Shaped::new("[ -~]*", "one line of ASCII text");

pub fn table() -> Table {
    let formatted = |name, format, description| Property::new(name, Type::Formatted(format), description);
    let without_effect =
        |name, kind| Property::new(name, kind, "Taken for compatibility with pulumi-gcp; it has no effect.");
    let federation = vec![
        Property::new("audience", Type::Text, "The workload identity pool provider that trusts the token.").required(),
        formatted("serviceAccountEmail", &ACCOUNT, "The service account to act as.").required(),
        Property::new("identityToken", Type::Text, "The OpenID Connect token.").required().secret(),
    ];
    vec![
        formatted("project", &PROJECT, "The project for new resources that name none."),
        formatted(
            "region",
            &REGION,
            "The region for new regional resources that name none. By default that of `zone`.",
        ),
        formatted("zone", &ZONE, "The zone for new zonal resources that name none."),
        Property::new("deletionPolicy", DELETION_POLICIES, "The deletion policy of resources that set none."),
        Property::new("accessToken", Type::Text, "An OAuth access token, or the path of a file that holds one.")
            .secret(),
        Property::new("credentials", Type::Text, "A credentials file as JSON, or its path.").secret(),
        Property::new(
            "externalCredentials",
            Type::Object(federation),
            "An identity from outside Google to sign in with.",
        ),
        formatted(
            "impersonateServiceAccount",
            &ACCOUNT,
            "A service account to act as, on the strength of the credentials.",
        ),
        Property::new(
            "impersonateServiceAccountDelegates",
            Type::list(Type::Formatted(&ACCOUNT)),
            "The service accounts, in order, through which that one is reached.",
        ),
        Property::new(
            "scopes",
            Type::list(Type::Text),
            "OAuth scopes, in place of `cloud-platform` and `userinfo.email`.",
        ),
        Property::new(
            "userProjectOverride",
            Type::Bool,
            "Counts requests against `billingProject`, or else the resource's project.",
        ),
        formatted("billingProject", &PROJECT, "The project that `userProjectOverride` counts requests against."),
        formatted("requestReason", &HEADER_TEXT, "A justification that Google's audit logs show with each request."),
        formatted(
            "requestTimeout",
            &Span,
            "How long one HTTP request may take before it is tried again. By default `120s`.",
        ),
        formatted(
            "pollInterval",
            &Span,
            "A fixed pause between looks during a wait. By default `1s`, and more as time passes.",
        ),
        Property::new(
            "timeScale",
            Type::Number,
            "For a rehearsal: how many times faster bakes, intervals and deadlines pass, from 1 to 1000. It is refused \
             unless `computeCustomEndpoint` is on loopback.",
        ),
        formatted("universeDomain", &DOMAIN, "The domain of the APIs, for a cloud other than `googleapis.com`."),
        formatted(
            "computeCustomEndpoint",
            &BaseUrl,
            "The base URL of the Compute Engine API, ending in `/compute/beta/`.",
        ),
        Property::new(
            "containerCustomEndpoint",
            Type::Text,
            "The base URL of the GKE API, ending in `/v1beta1/`, for which `/v1/` also stands.",
        ),
        Property::new("monitoringCustomEndpoint", Type::Text, "The base URL of Cloud Monitoring, without a version."),
        formatted("iamCredentialsCustomEndpoint", &BaseUrl, "The base URL for impersonation, ending in `/v1/`."),
        formatted(
            "stsCustomEndpoint",
            &BaseUrl,
            "The base URL at which `externalCredentials` are exchanged, ending in `/v1/`.",
        ),
        Property::new("defaultLabels", Type::Map, "Labels for the VMs of every template, below the template's own."),
        Property::new(YANDEX_KEY, Type::Text, "A Yandex Cloud service account's key as JSON, or its path.").secret(),
        Property::new(YANDEX_TOKEN, Type::Text, "A Yandex Cloud IAM or OAuth token, or the path of a file with one.")
            .secret(),
        formatted("yandexComputeEndpoint", &BaseUrl, "Yandex Cloud's base URL for groups, ending in `/compute/v1/`."),
        formatted("yandexIamEndpoint", &BaseUrl, "Yandex Cloud's base URL for IAM tokens, ending in `/iam/v1/`."),
        without_effect("addPulumiAttributionLabel", Type::Bool),
        without_effect("skipRegionValidation", Type::Bool),
        without_effect("disableGlobalProjectWarning", Type::Bool),
        without_effect("preferGlobalEndpoints", Type::Bool),
        without_effect("preferRegionalEndpoints", Type::Bool),
    ]
}

/// Checked configuration, completed from the environment.
pub struct Configuration<'a> {
    given: Value,
    pub values: Value,
    environment: &'a dyn Fn(&str) -> Option<String>,
}

impl<'a> Configuration<'a> {
    /// `given` has no secret wrappers. Each finding's path is the key, or the variable that gave its value.
    pub fn read(given: &Value, environment: &'a dyn Fn(&str) -> Option<String>) -> Result<Self, Vec<Finding>> {
        let (configuration, mut findings) = Self::assemble(given, environment);
        // A variable left in a shell must never shorten the bakes of a real fleet.
        if configuration.time_scale() != TimeScale::REAL && !configuration.may_reach_simulator() {
            findings.refuse(
                configuration.origin("timeScale"),
                "shortens bakes and deadlines, so it needs a simulator: computeCustomEndpoint must be on loopback. \
                 Unset it, or rehearse with `mig-sim run`",
            );
        }
        if findings.errors.is_empty() { Ok(configuration) } else { Err(findings.errors) }
    }

    /// What is wrong with `given`, whatever the environment adds to it.
    pub fn errors_in(given: &Value) -> Vec<Finding> {
        Configuration::assemble(given, &|_| None).1.errors
    }

    fn assemble(given: &Value, environment: &'a dyn Fn(&str) -> Option<String>) -> (Self, Findings) {
        let table = table();
        let mut findings = Findings::default();
        let given = check(&table, &decoded(&table, given), &mut findings);
        let mut configuration = Self { values: given.clone(), given, environment };
        for row in table.iter().filter(|row| configuration.given.get(&row.name).is_null()) {
            if let Some((variable, text)) = configuration.variable(&row.name) {
                let mut row_as_variable = row.clone();
                row_as_variable.name = variable.to_owned();
                let clean = check(&[row_as_variable], &Value::object([(variable, text.into())]), &mut findings);
                configuration.values.set(&row.name, clean.get(variable).clone());
            }
        }
        if matches!(configuration.values.get("timeScale"), Value::Number(factor) if TimeScale::new(*factor).is_none()) {
            let (least, most) = TimeScale::RANGE.into_inner();
            let problem = format!("must be from {least} to {most}. At 60, a minute passes in a second");
            findings.refuse(configuration.origin("timeScale"), problem);
        }
        (configuration, findings)
    }

    /// The key, or the variable that gave its value.
    fn origin(&self, key: &'static str) -> &'static str {
        self.variable(key).filter(|_| self.given.get(key).is_null()).map_or(key, |(variable, _)| variable)
    }

    fn may_reach_simulator(&self) -> bool {
        let url = self.values.get("computeCustomEndpoint");
        let endpoint = url.as_str().and_then(|url| url.parse::<Endpoint>().ok());
        *url == Value::Unknown || endpoint.is_some_and(|endpoint| endpoint.is_loopback())
    }

    fn time_scale(&self) -> TimeScale {
        match self.values.get("timeScale") {
            Value::Number(factor) => TimeScale::new(*factor).unwrap_or_default(),
            _ => TimeScale::REAL,
        }
    }

    /// What resources take from the provider.
    pub fn defaults(&self) -> Value {
        let location = |key| (key, self.text(key).map_or(Value::Null, |link| last_segment(link).into()));
        let region = self.text("region").map(last_segment).or(self.text("zone").map(last_segment).map(region_of));
        let plain = |key| (key, self.values.get(key).clone());
        Value::object([
            plain("project"),
            plain("deletionPolicy"),
            plain("defaultLabels"),
            ("region", region.map_or(Value::Null, Value::from)),
            location("zone"),
            ("location", location("zone").1),
        ])
    }

    pub fn google(&self) -> Result<GoogleConfig, EndpointError> {
        let texts =
            |key| self.values.get(key).items().iter().filter_map(Value::as_str).map(str::to_owned).collect::<Vec<_>>();
        // A federated identity always acts through its service account, and may go on from there to another.
        let federated_account = self.text("externalCredentials.serviceAccountEmail").map(str::to_owned);
        let mut accounts: Vec<_> = federated_account.into_iter().collect();
        if let Some(account) = self.text("impersonateServiceAccount") {
            accounts.extend(texts("impersonateServiceAccountDelegates").into_iter().chain([account.to_owned()]));
        }
        let endpoint = self.endpoint("iamCredentialsCustomEndpoint", "iamcredentials", "/v1/")?;
        Ok(GoogleConfig {
            endpoints: SERVICES.into_iter().filter_map(|service| self.service_endpoint(service)).collect(),
            universe_domain: self.universe_domain().to_owned(),
            credentials: self.credentials(self.endpoint("stsCustomEndpoint", "sts", "/v1/")?),
            scopes: Some(texts("scopes")).filter(|scopes| !scopes.is_empty()),
            impersonation: accounts.pop().map(|account| Impersonation { account, delegates: accounts, endpoint }),
            quota: self.quota(),
            request_reason: self.text("requestReason").map(str::to_owned),
            request_timeout: self.text("requestTimeout").and_then(Span::parse),
            pace: Pace { fixed: self.text("pollInterval").and_then(Span::parse), scale: self.time_scale() },
        })
    }

    fn credentials(&self, exchange: Endpoint) -> CredentialSource {
        if let Some((audience, token)) =
            self.text("externalCredentials.audience").zip(self.text("externalCredentials.identityToken"))
        {
            return CredentialSource::External(ExternalIdentity {
                audience: audience.into(),
                token: token.trim().into(),
                exchange,
            });
        }
        match self.first_credential(["accessToken", "credentials"]) {
            Some(("accessToken", origin, value)) => CredentialSource::Token { origin, value },
            Some((_, origin, value)) => CredentialSource::Key { origin, value },
            None => CredentialSource::ApplicationDefault,
        }
    }

    pub fn yandex(&self) -> Result<yandex::YandexConfig, EndpointError> {
        let endpoint = |key, service| {
            self.text(key).unwrap_or(&format!("https://{service}.api.cloud.yandex.net/{service}/v1/")).parse()
        };
        let credentials = self.first_credential([YANDEX_KEY, YANDEX_TOKEN]).map(|(key, origin, value)| match key {
            YANDEX_KEY => yandex::CredentialSource::Key { origin, value },
            _ => yandex::CredentialSource::Token { origin, value },
        });
        Ok(yandex::YandexConfig {
            compute: endpoint("yandexComputeEndpoint", "compute")?,
            iam: endpoint("yandexIamEndpoint", "iam")?,
            credentials,
            request_timeout: self.text("requestTimeout").and_then(Span::parse),
        })
    }

    /// The first of `keys` that is set, where it was set, and its value. Any in the configuration wins over any variable.
    fn first_credential(&self, keys: [&'static str; 2]) -> Option<(&'static str, String, String)> {
        let configured = |key| Some((key, format!("mig:{key}"), self.given.get(key).as_str()?.to_owned()));
        let ambient = |key| self.variable(key).map(|(variable, value)| (key, variable.to_owned(), value));
        keys.into_iter().find_map(configured).or_else(|| keys.into_iter().find_map(ambient))
    }

    fn quota(&self) -> Quota {
        if self.values.get("userProjectOverride").is_true() {
            return self.text("billingProject").map_or(Quota::OfResource, |project| Quota::Project(project.to_owned()));
        }
        self.set_variable("GOOGLE_CLOUD_QUOTA_PROJECT")
            .map_or(Quota::OfCredentials, |project| Quota::Project(project.trim().into()))
    }

    fn service_endpoint(&self, service: &Service) -> Option<(&'static str, Endpoint)> {
        let endpoint = self.endpoint(service.endpoint_key, service.name, &service.endpoint_path()).ok()?;
        let endpoint = match service.base_path {
            "" => endpoint.without_version(),
            // GKE's v1 lacks some properties, and the same host serves both versions.
            "v1beta1" => endpoint.with_v1_as(service.base_path),
            _ => endpoint,
        };
        Some((service.name, endpoint))
    }

    fn endpoint(&self, key: &str, service: &str, path: &str) -> Result<Endpoint, EndpointError> {
        self.text(key).unwrap_or(&format!("https://{service}.{}{path}", self.universe_domain())).parse()
    }

    fn universe_domain(&self) -> &str {
        self.text("universeDomain").unwrap_or(GoogleConfig::DEFAULT_UNIVERSE)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.values.at(key).as_str()
    }

    fn variable(&self, key: &str) -> Option<(&'static str, String)> {
        let (_, variables) = ENVIRONMENT.iter().find(|(own, _)| *own == key)?;
        variables.iter().find_map(|variable| Some((*variable, self.set_variable(variable)?)))
    }

    fn set_variable(&self, name: &str) -> Option<String> {
        (self.environment)(name).filter(|text| !text.trim().is_empty())
    }
}

/// The keys that matter, with lists and objects taken out of the JSON text in which most SDKs send them.
pub fn decoded(table: &[Property], given: &Value) -> Value {
    let row = |key: &str| table.iter().find(|row| row.name == key);
    let is_unused = |key: &str| {
        let is_of_other_service = key.ends_with("CustomEndpoint") && !key.starts_with("yandex") && row(key).is_none();
        key.starts_with("__") || UNUSED_KEYS.contains(&key) || is_of_other_service
    };
    Value::object(given.members().iter().filter(|(key, _)| !is_unused(key)).map(|(key, value)| {
        let value = match (row(key).map(|row| &row.kind), value) {
            (Some(Type::List(..) | Type::Map | Type::Object(_)), Value::String(text)) => {
                serde_json::from_str::<serde_json::Value>(text).map_or_else(|_| value.clone(), Value::from)
            }
            // YAML takes a key that is pasted into the configuration for an object.
            (Some(Type::Text), Value::Object(_)) => {
                value.to_json().map_or(Value::Unknown, |json| json.to_string().into())
            }
            _ => value.clone(),
        };
        (key, value)
    }))
}

struct BaseUrl;

impl Format for BaseUrl {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        text.parse::<Endpoint>().ok().map(|_| text.to_owned())
    }

    fn expected(&self) -> String {
        "an https URL, or an http one on a loopback address, without a user or a query".into()
    }
}

struct Span;

impl Span {
    fn parse(text: &str) -> Option<Duration> {
        text.parse::<SignedDuration>().ok().filter(SignedDuration::is_positive)?.try_into().ok()
    }
}

impl Format for Span {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        Self::parse(text).map(|_| text.to_owned())
    }

    fn expected(&self) -> String {
        "a span of time above zero with its unit, such as 500ms, 30s or 1m30s".into()
    }
}

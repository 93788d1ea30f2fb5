//! From configured or ambient credentials to a bearer token.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use google_cloud_auth::credentials::subject_token::{self, SubjectToken, SubjectTokenProvider};
use google_cloud_auth::credentials::{
    CacheableResource, Credentials as TokenSource, external_account, external_account_authorized_user, impersonated,
    mds, service_account, user_account,
};
use google_cloud_auth::{build_errors, errors};
use jiff::Timestamp;
use reqwest::header::AUTHORIZATION;
use serde_json::Value as Json;

use super::GoogleConfig;
use crate::http::Endpoint;
use crate::http::credential_setting::{self, TokenKind};
use crate::runtime::Reporter;

/// Off Compute Engine the metadata server's address may swallow packets, so the wait for it is short.
const METADATA_TIMEOUT: Duration = Duration::from_secs(4);
const TOKEN_TIMEOUT: Duration = Duration::from_secs(60);
const SECRET_FIELDS: [&str; 3] = ["private_key", "refresh_token", "client_secret"];

/// `origin` is the configuration key or the environment variable, which messages name in place of the value.
pub enum CredentialSource {
    External(ExternalIdentity),
    /// A token, or the path of a file that holds one.
    Token {
        origin: String,
        value: String,
    },
    /// JSON, or the path of a file that holds it.
    Key {
        origin: String,
        value: String,
    },
    ApplicationDefault,
}

/// An OpenID Connect token to exchange through workload identity federation.
pub struct ExternalIdentity {
    pub audience: String,
    pub token: String,
    pub exchange: Endpoint,
}

impl ExternalIdentity {
    /// Until when the token can be exchanged, by its `exp` claim.
    pub(super) fn expiry(&self) -> Option<Timestamp> {
        let claims = URL_SAFE_NO_PAD.decode(self.token.split('.').nth(1)?).ok()?;
        Timestamp::from_second(serde_json::from_slice::<Json>(&claims).ok()?["exp"].as_i64()?).ok()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    /// Most who see this are not on a VM, so it gives only the last of the library's many causes.
    #[error("found no Google credentials, and the metadata server gave none ({})", last_cause(.0.as_ref()))]
    NoneFound(Option<errors::CredentialsError>),
    #[error("{origin} is neither JSON nor the path of a readable UTF-8 file")]
    Unreadable { origin: String, source: std::io::Error },
    #[error("{origin} does not hold valid JSON")]
    NotJson { origin: String, source: serde_json::Error },
    #[error("{origin} is not a kind of Google credential: its \"type\" is missing or unknown")]
    UnknownType { origin: String },
    #[error("{origin} is incomplete")]
    Incomplete { origin: String, source: build_errors::Error },
    #[error("{origin} is neither an access token nor the path of a file that holds one")]
    NotAToken { origin: String },
    #[error("{origin} holds a token of Yandex Cloud, which is never sent to Google. It belongs in mig:yandexToken")]
    OfYandex { origin: String },
    #[error("{origin} belongs to the universe {own}, but mig:universeDomain is {configured}")]
    OtherUniverse { origin: String, own: String, configured: String },
    #[error("could not get an access token")]
    Refused(#[source] errors::CredentialsError),
    #[error("could not get an access token: the token server does not answer")]
    Silent,
}

fn causes(error: Option<&errors::CredentialsError>) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(error.map(|error| error as &dyn std::error::Error), |cause| (*cause).source())
}

fn last_cause(error: Option<&errors::CredentialsError>) -> String {
    causes(error).last().map_or("no answer".into(), ToString::to_string)
}

/// Whether there is a server at all.
fn was_answered(error: &errors::CredentialsError) -> bool {
    !causes(Some(error)).any(|cause| cause.is::<std::io::Error>())
}

impl CredentialsError {
    pub(super) fn is_transient(&self) -> bool {
        matches!(self, Self::Silent) || matches!(self, Self::Refused(cause) if cause.is_transient())
    }
}

pub(super) struct Credentials {
    tokens: Tokens,
    pub quota_project: Option<String>,
    secrets: Vec<String>,
}

enum Tokens {
    Fixed(String),
    /// The library renews these in the background, minutes before they expire.
    Renewed(TokenSource),
}

impl Credentials {
    /// Reads files and starts to fetch a token, so it waits for the first request that needs one.
    pub async fn load(config: &GoogleConfig, reporter: &Reporter) -> Result<Self, CredentialsError> {
        match &config.credentials {
            CredentialSource::External(identity) => Self::federated(identity, config),
            CredentialSource::Token { origin, value } => Self::fixed(origin, value),
            CredentialSource::Key { origin, value } => Self::from_key(origin, value, config, reporter),
            CredentialSource::ApplicationDefault => match application_default() {
                Some((origin, value)) => Self::from_key(&origin, &value, config, reporter),
                None => Self::from_metadata_server(config).await,
            },
        }
    }

    pub fn conceal(&self, reporter: &Reporter) {
        for secret in &self.secrets {
            reporter.conceal(secret);
        }
    }

    pub async fn token(&self, reporter: &Reporter) -> Result<String, CredentialsError> {
        self.conceal(reporter);
        let token = match &self.tokens {
            Tokens::Fixed(token) => token.clone(),
            Tokens::Renewed(source) => {
                let fetched = tokio::time::timeout(TOKEN_TIMEOUT, bearer_token(source)).await;
                fetched.map_err(|_| CredentialsError::Silent)?.map_err(CredentialsError::Refused)?
            }
        };
        reporter.conceal(&token);
        Ok(token)
    }

    fn renewed(source: TokenSource, secrets: Vec<String>) -> Self {
        Self { tokens: Tokens::Renewed(source), quota_project: None, secrets }
    }

    fn fixed(origin: &str, value: &str) -> Result<Self, CredentialsError> {
        let origin = origin.to_owned();
        let token = match credential_setting::token(value) {
            Ok(Some(token)) => token,
            Ok(None) => return Err(CredentialsError::NotAToken { origin }),
            Err(source) => return Err(CredentialsError::Unreadable { origin, source }),
        };
        if matches!(TokenKind::of(&token), TokenKind::YandexIam | TokenKind::YandexOauth) {
            return Err(CredentialsError::OfYandex { origin });
        }
        Ok(Self { tokens: Tokens::Fixed(token), quota_project: None, secrets: Vec::new() })
    }

    fn from_key(
        origin: &str,
        value: &str,
        config: &GoogleConfig,
        reporter: &Reporter,
    ) -> Result<Self, CredentialsError> {
        let origin = origin.to_owned();
        let text = credential_setting::json(value)
            .map_err(|source| CredentialsError::Unreadable { origin: origin.clone(), source })?;
        let key: Json = match serde_json::from_str(&text) {
            Ok(key) => key,
            Err(source) => return Err(CredentialsError::NotJson { origin, source }),
        };
        let secrets: Vec<_> = [&key, &key["source_credentials"]].into_iter().flat_map(secrets_of).collect();
        for secret in secrets.iter() {
            reporter.conceal(secret);
        }

        let own =
            key["universe_domain"].as_str().filter(|own| !own.is_empty()).unwrap_or(GoogleConfig::DEFAULT_UNIVERSE);
        if own != config.universe_domain {
            let own = own.to_owned();
            let configured = config.universe_domain.clone();
            return Err(CredentialsError::OtherUniverse { origin, own, configured });
        }
        let quota_project = key["quota_project_id"].as_str().map(str::to_owned);
        match build(key, config) {
            Some(Ok(source)) => Ok(Self { quota_project, ..Self::renewed(source, secrets) }),
            Some(Err(source)) => Err(CredentialsError::Incomplete { origin, source }),
            None => Err(CredentialsError::UnknownType { origin }),
        }
    }

    fn federated(identity: &ExternalIdentity, config: &GoogleConfig) -> Result<Self, CredentialsError> {
        external_account::ProgrammaticBuilder::new(Arc::new(IdentityToken(identity.token.clone())))
            .with_audience(&identity.audience)
            .with_subject_token_type("urn:ietf:params:oauth:token-type:jwt")
            .with_token_url(identity.exchange.url(["token"]))
            .with_universe_domain(&config.universe_domain)
            .build()
            .map(|source| Self::renewed(source, vec![identity.token.clone()]))
            .map_err(|source| CredentialsError::Incomplete { origin: "mig:externalCredentials".into(), source })
    }

    async fn from_metadata_server(config: &GoogleConfig) -> Result<Self, CredentialsError> {
        let source = mds::Builder::default()
            .with_scopes(config.scopes_or_default())
            .with_universe_domain(&config.universe_domain)
            .build()
            .map_err(|source| CredentialsError::Incomplete {
                origin: "the metadata server's address".into(),
                source,
            })?;
        match tokio::time::timeout(METADATA_TIMEOUT, bearer_token(&source)).await {
            Ok(Ok(_)) => Ok(Self::renewed(source, Vec::new())),
            Ok(Err(error)) if error.is_transient() && was_answered(&error) => Err(CredentialsError::Refused(error)),
            failure => Err(CredentialsError::NoneFound(failure.ok().and_then(Result::err))),
        }
    }
}

/// What a key holds or points to that a token server is sent, and so might echo.
fn secrets_of(key: &Json) -> Vec<String> {
    let source = &key["credential_source"];
    let headers = source["headers"].as_object().into_iter().flat_map(|headers| headers.values());
    let held = SECRET_FIELDS.iter().map(|field| &key[field]).chain(headers).filter_map(Json::as_str);
    let identity_token = source["file"].as_str().and_then(|path| std::fs::read_to_string(path).ok());
    held.map(str::to_owned).chain(identity_token).collect()
}

async fn bearer_token(source: &TokenSource) -> Result<String, errors::CredentialsError> {
    let token = match source.headers(Default::default()).await? {
        CacheableResource::New { data, .. } => {
            data.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split(' ').next_back()).map(str::to_owned)
        }
        CacheableResource::NotModified => None,
    };
    token.ok_or_else(|| errors::CredentialsError::from_msg(false, "the token server sent none"))
}

/// `None` if the key's type is not one that the library knows.
fn build(key: Json, config: &GoogleConfig) -> Option<Result<TokenSource, build_errors::Error>> {
    let scopes = config.scopes_or_default();
    Some(match key["type"].as_str()? {
        "service_account" => service_account::Builder::new(key)
            .with_access_specifier(service_account::AccessSpecifier::from_scopes(scopes))
            .build(),
        // A user's grant has its scopes already, and asking for others fails.
        "authorized_user" => match &config.scopes {
            Some(scopes) => user_account::Builder::new(key).with_scopes(scopes).build(),
            None => user_account::Builder::new(key).build(),
        },
        "external_account" => external_account::Builder::new(key).with_scopes(scopes).build(),
        "external_account_authorized_user" => external_account_authorized_user::Builder::new(key).build(),
        "impersonated_service_account" => impersonated::Builder::new(key).with_scopes(scopes).build(),
        _ => return None,
    })
}

/// The library's own search would hide the key from the checks above.
fn application_default() -> Option<(String, String)> {
    const VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(path) = variable(VARIABLE) {
        // People put the key itself here, as JSON or in base64, so only what is plainly a file's name is shown.
        let value = path.display().to_string();
        let is_name = path.exists() || value.ends_with(".json");
        return Some((if is_name { format!("{VARIABLE} ({value})") } else { VARIABLE.into() }, value));
    }
    let folder = if cfg!(windows) { variable("APPDATA") } else { variable("HOME").map(|home| home.join(".config")) };
    let gcloud = variable("CLOUDSDK_CONFIG").or(folder.map(|folder| folder.join("gcloud")))?;
    let path = gcloud.join("application_default_credentials.json");
    path.exists().then(|| (path.display().to_string(), path.display().to_string()))
}

struct IdentityToken(String);

impl std::fmt::Debug for IdentityToken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("IdentityToken")
    }
}

impl SubjectTokenProvider for IdentityToken {
    type Error = errors::CredentialsError;

    async fn subject_token(&self) -> Result<SubjectToken, Self::Error> {
        Ok(subject_token::Builder::new(&self.0).build())
    }
}

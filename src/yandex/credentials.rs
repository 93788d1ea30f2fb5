//! From a configured credential to an IAM token, or to the proof that the IAM service gives one for.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PSS_SHA256, RsaKeyPair};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use rustls_pki_types::PrivatePkcs8KeyDer;
use rustls_pki_types::pem::PemObject;
use serde::Serialize;
use serde_json::{Value as Json, json};
use url::Url;

use crate::http::credential_setting::{self, TokenKind};
use crate::runtime::Reporter;

/// The longest that the IAM service accepts.
const JWT_LIFETIME_SEC: i64 = 3600;

/// `origin` is the configuration key or the environment variable, which messages name in place of the value.
pub enum CredentialSource {
    /// An IAM or OAuth token, or the path of a file that holds one.
    Token { origin: String, value: String },
    /// A service account's authorized key as JSON, or the path of a file that holds it.
    Key { origin: String, value: String },
}

pub(super) enum Credential {
    IamToken(String),
    InsertEvidence(InsertEvidence),
}

/// The body of a request for an IAM token.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum InsertEvidence {
    YandexPassportOauthToken(String),
    Jwt(String),
}

#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    #[error("found no Yandex Cloud credentials")]
    NoneFound,
    #[error("{origin} cannot be used")]
    Unusable { origin: String, source: CredentialProblem },
}

#[derive(Debug, thiserror::Error)]
pub enum CredentialProblem {
    #[error("it is neither a token nor the path of a UTF-8 file that holds one")]
    NotAToken(#[source] Option<std::io::Error>),
    #[error("it is neither JSON nor the path of a readable UTF-8 file")]
    Unreadable(#[source] std::io::Error),
    #[error("it does not hold valid JSON")]
    NotJson(#[source] serde_json::Error),
    #[error("it holds a Google credential, which is never sent to Yandex Cloud")]
    OfGoogle,
    #[error("it is not a service account's authorized key, since it has no {0:?}")]
    Lacks(&'static str),
    #[error("its \"private_key\" is not a whole PEM block that begins with BEGIN PRIVATE KEY")]
    NotPem,
    #[error("its \"private_key\" is not an RSA key that can sign")]
    NotRsa(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl CredentialSource {
    pub(super) fn origin(&self) -> &str {
        let (Self::Token { origin, .. } | Self::Key { origin, .. }) = self;
        origin
    }

    /// Reads any file anew. `audience` is the URL that a proof will be sent to.
    pub(super) fn load(&self, audience: &Url, reporter: &Reporter) -> Result<Credential, CredentialsError> {
        let loaded = match self {
            Self::Token { value, .. } => from_token(value),
            Self::Key { value, .. } => from_key(value, audience),
        };
        let credential =
            loaded.map_err(|source| CredentialsError::Unusable { origin: self.origin().to_owned(), source })?;
        if let Credential::InsertEvidence(
            InsertEvidence::YandexPassportOauthToken(secret) | InsertEvidence::Jwt(secret),
        ) = &credential
        {
            reporter.conceal(secret);
        }
        Ok(credential)
    }
}

fn from_token(setting: &str) -> Result<Credential, CredentialProblem> {
    let token = credential_setting::token(setting)
        .map_err(|cause| CredentialProblem::NotAToken(Some(cause)))?
        .ok_or(CredentialProblem::NotAToken(None))?;
    match TokenKind::of(&token) {
        // A key on one line has no spaces either.
        _ if token.starts_with('{') => Err(CredentialProblem::NotAToken(None)),
        TokenKind::Google => Err(CredentialProblem::OfGoogle),
        TokenKind::YandexIam => Ok(Credential::IamToken(token)),
        // Older OAuth tokens have no prefix.
        TokenKind::YandexOauth | TokenKind::Unmarked => {
            Ok(Credential::InsertEvidence(InsertEvidence::YandexPassportOauthToken(token)))
        }
    }
}

fn from_key(setting: &str, audience: &Url) -> Result<Credential, CredentialProblem> {
    // Read as plain JSON, because an error about a field's type would quote its value.
    let key: Json = serde_json::from_str(&credential_setting::json(setting).map_err(CredentialProblem::Unreadable)?)
        .map_err(CredentialProblem::NotJson)?;
    if key["type"].is_string() && key["id"].is_null() {
        return Err(CredentialProblem::OfGoogle);
    }
    // `yc` and the console write the first spelling, and the REST API the second.
    let field = |name, other_name| {
        let mut texts = [name, other_name].into_iter().filter_map(|name| key[name].as_str()).map(str::trim);
        texts.find(|text| !text.is_empty()).ok_or(CredentialProblem::Lacks(name))
    };
    let now = Timestamp::now().as_second();
    let header = json!({ "typ": "JWT", "alg": "PS256", "kid": field("id", "id")? });
    let account = field("service_account_id", "serviceAccountId")?;
    let claims = json!({ "iss": account, "aud": audience.as_str(), "iat": now, "exp": now + JWT_LIFETIME_SEC });
    Ok(Credential::InsertEvidence(InsertEvidence::Jwt(signed(&header, &claims, field("private_key", "privateKey")?)?)))
}

/// The line of text that Yandex Cloud puts before the PEM block is passed over.
fn signed(header: &Json, claims: &Json, pem: &str) -> Result<String, CredentialProblem> {
    // The parser's error is dropped, since it may quote a line of the key.
    let der = PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| CredentialProblem::NotPem)?;
    let key =
        RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).map_err(|cause| CredentialProblem::NotRsa(cause.into()))?;
    let message = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(&RSA_PSS_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)
        .map_err(|cause| CredentialProblem::NotRsa(cause.into()))?;
    Ok(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}

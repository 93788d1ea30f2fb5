//! IAM tokens: who gets one, and which are taken.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Request;
use crate::api::{ApiError, Result};

const TOKEN_PREFIX: &str = "t1.";
const TOKEN_LIFETIME: SignedDuration = SignedDuration::from_hours(12);
const LONGEST_JWT_LIFETIME_SEC: i64 = 3600;
const PUBLIC_AUDIENCE: &str = "https://iam.api.cloud.yandex.net/iam/v1/tokens";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Identity {
    YandexPassportOauthToken(String),
    Jwt(String),
}

fn unauthenticated(message: impl Into<String>) -> ApiError {
    ApiError::new(401, "unauthenticated", message)
}

/// Any token that looks like an IAM token will do, unless it has been declared expired.
pub fn authenticate(request: &Request) -> Result<()> {
    let token = request.authorization.and_then(|header| header.strip_prefix("Bearer "));
    match token.ok_or_else(|| unauthenticated("An IAM token is required"))? {
        token if request.has_expired(token) => Err(unauthenticated("The token has expired")),
        token if token.starts_with(TOKEN_PREFIX) => Ok(()),
        _ => Err(unauthenticated("The token is invalid")),
    }
}

pub fn issue(request: &Request, serial: u64) -> Result<Value> {
    let identity = serde_json::from_slice(request.body)
        .map_err(|_| ApiError::bad_request("Exactly one of yandexPassportOauthToken and jwt is required"))?;
    match identity {
        Identity::YandexPassportOauthToken(token) => {
            if token.is_empty() || token.starts_with(TOKEN_PREFIX) || request.has_expired(&token) {
                return Err(unauthenticated("The OAuth token is invalid or has expired"));
            }
        }
        Identity::Jwt(jwt) => check_jwt(&jwt, request)?,
    }
    let expires_at = request.now.checked_add(TOKEN_LIFETIME).unwrap_or(request.now);
    Ok(json!({ "iamToken": format!("{TOKEN_PREFIX}simulated.{serial}"), "expiresAt": format!("{expires_at:.0}") }))
}

/// All but the signature, since the simulator knows nobody's public key.
fn check_jwt(jwt: &str, request: &Request) -> Result<()> {
    let invalid = |problem: &str| ApiError::bad_request(format!("The JWT is not valid: {problem}"));
    let parts: Option<Vec<_>> = jwt.split('.').map(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok()).collect();
    let Some([header, claims, signature]) = parts.as_deref() else {
        return Err(invalid("it must be three parts in base64url"));
    };
    let [header, claims] = [header, claims].map(|part| serde_json::from_slice::<Value>(part).unwrap_or_default());
    let own_audience = format!("http://{}{}", request.host, request.path);
    let (issued, expires) = claims["iat"].as_i64().zip(claims["exp"].as_i64()).unwrap_or_default();
    let rules = [
        (header["alg"] == "PS256", "alg must be PS256"),
        (header["kid"].is_string(), "kid must name the key"),
        (claims["iss"].is_string(), "iss must name the service account"),
        (claims["aud"] == PUBLIC_AUDIENCE || claims["aud"] == own_audience, "aud must be this method's URL"),
        ((issued..expires).contains(&request.now.as_second()), "the time must lie between iat and exp"),
        (expires.saturating_sub(issued) <= LONGEST_JWT_LIFETIME_SEC, "exp must be within an hour of iat"),
        (matches!(signature.len(), 256 | 512), "it must be signed with an RSA key of 2048 or 4096 bits"),
    ];
    if let Some((_, problem)) = rules.iter().find(|(holds, _)| !holds) {
        return Err(invalid(problem));
    }
    match header["kid"].as_str().filter(|key| request.has_expired(key)) {
        Some(key) => Err(unauthenticated(format!("Key {key} was not found"))),
        None => Ok(()),
    }
}

impl Request<'_> {
    fn has_expired(&self, credential: &str) -> bool {
        self.expired_tokens.iter().any(|expired| expired == credential)
    }
}

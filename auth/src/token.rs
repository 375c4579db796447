use std::time::Duration;

use jsonwebtoken::{
    Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind,
    get_current_timestamp,
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::{Actor, Role};

const ALGORITHM: Algorithm = Algorithm::HS256;
const MAX_SUBJECT_BYTES: usize = 200;

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    exp: u64,
    #[serde(default)]
    roles: Vec<String>,
    #[serde(default)]
    groups: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TokenError {
    #[error("the token has expired")]
    Expired,
    #[error("the token is not valid yet")]
    NotYetValid,
    #[error("the token is not signed with HS256")]
    WrongAlgorithm,
    #[error("the token was not signed with this server's secret")]
    WrongSignature,
    #[error("the token is meant for another audience")]
    WrongAudience,
    #[error("the token is not a signed JWT with the claims sub and exp")]
    Malformed,
    #[error("a token's subject is 1 to {MAX_SUBJECT_BYTES} bytes of printable text")]
    BadSubject,
    #[error("the JWT secret is empty")]
    EmptySecret,
}

/// The key that signs and checks tokens.
pub struct SharedSecret {
    encoding: EncodingKey,
    decoding: DecodingKey,
    validation: Validation,
}

impl SharedSecret {
    /// A shorter secret can be guessed offline from any one token.
    pub const ADVISED_BYTES: usize = 32;

    pub fn new(secret: &SecretString) -> Result<Self, TokenError> {
        let bytes = secret.expose_secret().as_bytes();
        let mut validation = Validation::new(ALGORITHM);
        validation.leeway = 0;
        validation.validate_nbf = true;
        Ok(Self {
            encoding: EncodingKey::from_secret(bytes).map_err(|_| TokenError::EmptySecret)?,
            decoding: DecodingKey::from_secret(bytes).map_err(|_| TokenError::EmptySecret)?,
            validation,
        })
    }

    pub fn sign(&self, actor: &Actor, lifetime: Duration) -> Result<SecretString, TokenError> {
        check_subject(&actor.name)?;
        let claims = Claims {
            sub: actor.name.clone(),
            exp: get_current_timestamp().saturating_add(lifetime.as_secs()),
            roles: actor.roles.iter().map(Role::to_string).collect(),
            groups: actor.groups.clone(),
        };
        jsonwebtoken::encode(&Header::new(ALGORITHM), &claims, &self.encoding)
            .map(SecretString::from)
            .map_err(|_| TokenError::Malformed)
    }

    pub fn verify(&self, token: &str) -> Result<Actor, TokenError> {
        let Claims { sub, roles, groups, .. } =
            jsonwebtoken::decode(token, &self.decoding, &self.validation)
                .map_err(|error| match error.kind() {
                    ErrorKind::ExpiredSignature => TokenError::Expired,
                    ErrorKind::ImmatureSignature => TokenError::NotYetValid,
                    ErrorKind::InvalidAlgorithm => TokenError::WrongAlgorithm,
                    ErrorKind::InvalidSignature => TokenError::WrongSignature,
                    ErrorKind::InvalidAudience => TokenError::WrongAudience,
                    _ => TokenError::Malformed,
                })?
                .claims;
        check_subject(&sub)?;
        // A role that this release does not know grants nothing.
        let roles = roles.iter().filter_map(|role| role.parse().ok()).collect();
        Ok(Actor { name: sub, roles, groups, token: Some(token.into()) })
    }
}

fn check_subject(name: &str) -> Result<(), TokenError> {
    let fits = !name.trim().is_empty() && name.len() <= MAX_SUBJECT_BYTES;
    if fits && !name.contains(char::is_control) { Ok(()) } else { Err(TokenError::BadSubject) }
}

#[cfg(test)]
mod tests {
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
    use serde_json::{Value, json};

    use super::*;

    fn secret() -> SharedSecret {
        SharedSecret::new(&"right".into()).unwrap()
    }

    fn signed(algorithm: Algorithm, key: &str, claims: &Value) -> String {
        let key = EncodingKey::from_secret(key.as_bytes()).unwrap();
        jsonwebtoken::encode(&Header::new(algorithm), claims, &key).unwrap()
    }

    #[test]
    fn a_token_carries_its_actor() {
        let sent = Actor { groups: vec!["data".into()], ..Actor::new("ci", Role::Producer) };
        let token = secret().sign(&sent, Duration::from_secs(60)).unwrap();
        let actor = secret().verify(token.expose_secret()).unwrap();
        assert!(actor.is_user("ci") && actor.is_in_group("data"));
        assert_eq!(actor.roles, [Role::Producer]);
    }

    #[test]
    fn forged_and_stale_tokens_are_refused() {
        let now = get_current_timestamp();
        let live = json!({"sub": "a", "roles": ["admin"], "exp": now + 60});
        let part = |value: &Value| BASE64_URL_SAFE_NO_PAD.encode(value.to_string());
        let unsigned = format!("{}.{}.", part(&json!({"alg": "none"})), part(&live));
        let with = |claims: Value| signed(ALGORITHM, "right", &claims);
        for (token, expected) in [
            (signed(ALGORITHM, "wrong", &live), TokenError::WrongSignature),
            (signed(Algorithm::HS512, "right", &live), TokenError::WrongAlgorithm),
            (with(json!({"sub": "a", "exp": now - 2})), TokenError::Expired),
            (with(json!({"sub": "a", "exp": now + 99, "nbf": now + 60})), TokenError::NotYetValid),
            (with(json!({"sub": "a"})), TokenError::Malformed),
            (with(json!({"sub": "a\0", "exp": now + 60})), TokenError::BadSubject),
            (unsigned, TokenError::Malformed),
            ("a.b".into(), TokenError::Malformed),
        ] {
            assert_eq!(secret().verify(&token).unwrap_err(), expected);
        }
    }
}

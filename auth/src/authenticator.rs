use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{Actor, Role, SharedSecret, TokenError};

const ANONYMOUS: &str = "anonymous";
const SERVICE: &str = "cadastre";
const SERVICE_TOKEN_LIFETIME: Duration = Duration::from_secs(300);

/// Decides who a request comes from.
pub enum Authenticator {
    /// No authentication is configured: every caller is an admin.
    Open,
    Tokens {
        secret: Box<SharedSecret>,
        /// Whether a caller without a token may read.
        allow_anonymous: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unauthenticated {
    #[error("this server needs a token: send it as `Authorization: Bearer TOKEN`")]
    Missing,
    #[error("the Authorization header is not `Bearer TOKEN`")]
    UnknownScheme,
    #[error("the Basic credentials are not the base64 of NAME:TOKEN")]
    MalformedBasic,
    #[error(transparent)]
    Token(#[from] TokenError),
}

impl Authenticator {
    /// The caller named by an `Authorization: Bearer` header.
    pub fn bearer(&self, header: Option<&str>) -> Result<Actor, Unauthenticated> {
        self.authenticate(header, false)
    }

    /// Also takes Basic credentials with the token as password, which is all that Kafka
    /// clients can send.
    pub fn bearer_or_basic(&self, header: Option<&str>) -> Result<Actor, Unauthenticated> {
        self.authenticate(header, true)
    }

    /// The identity of background work, with a fresh token that can only read.
    pub fn service(&self) -> Actor {
        self.issue(Actor::new(SERVICE, Role::Viewer))
    }

    /// Gives one of the server's own actors a short-lived token, if tokens are in use.
    pub fn issue(&self, mut actor: Actor) -> Actor {
        if let Self::Tokens { secret, .. } = self {
            actor.token = secret.sign(&actor, SERVICE_TOKEN_LIFETIME).ok();
        }
        actor
    }

    fn authenticate(&self, header: Option<&str>, basic: bool) -> Result<Actor, Unauthenticated> {
        let Self::Tokens { secret, allow_anonymous } = self else {
            return Ok(Actor::new(ANONYMOUS, Role::Admin));
        };
        let Some(header) = header else {
            let viewer = allow_anonymous.then(|| Actor::new(ANONYMOUS, Role::Viewer));
            return viewer.ok_or(Unauthenticated::Missing);
        };
        let (scheme, credentials) = header.split_once(' ').ok_or(Unauthenticated::UnknownScheme)?;
        if scheme.eq_ignore_ascii_case("bearer") {
            Ok(secret.verify(credentials.trim())?)
        } else if basic && scheme.eq_ignore_ascii_case("basic") {
            let token = basic_password(credentials.trim());
            Ok(secret.verify(&token.ok_or(Unauthenticated::MalformedBasic)?)?)
        } else {
            Err(Unauthenticated::UnknownScheme)
        }
    }
}

fn basic_password(credentials: &str) -> Option<String> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(credentials).ok()?).ok()?;
    Some(pair.rsplit_once(':')?.1.to_owned())
}

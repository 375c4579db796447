//! Tokens in, an [`Actor`] with roles and groups out.

mod actor;
mod authenticator;
mod token;

pub use actor::{Actor, Forbidden, Right, Role};
pub use authenticator::{Authenticator, Unauthenticated};
pub use token::{SharedSecret, TokenError};

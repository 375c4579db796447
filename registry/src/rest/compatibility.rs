use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    App,
    error::Reply,
    extract::{Body, Call, Params},
    params::Flag,
    wire::SchemaBody,
};
use crate::{RegistryError, Selector, compatibility::Verdict};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(check_by_level))
        .routes(routes!(check_subject))
        .routes(routes!(check_against_version))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Verbosity {
    /// Add `messages`, and report an invalid schema there instead of as an error.
    #[param(value_type = bool)]
    verbose: Flag,
}

#[derive(Serialize, ToSchema)]
struct CheckReply {
    is_compatible: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<String>>,
}

/// Checks a schema as registering it would.
#[utoipa::path(post, path = "/compatibility/subjects/{subject}/versions", params(Verbosity), request_body = SchemaBody, responses((status = 200, body = CheckReply)))]
async fn check_by_level(
    call: Call,
    Params(how): Params<Verbosity>,
    Body(body): Body<SchemaBody>,
) -> Reply<CheckReply> {
    reply(check(&call, body, None).await, how.verbose)
}

/// The same as with `/versions`.
#[utoipa::path(post, path = "/compatibility/subjects/{subject}", params(Verbosity), request_body = SchemaBody, responses((status = 200, body = CheckReply)))]
async fn check_subject(
    call: Call,
    how: Params<Verbosity>,
    body: Body<SchemaBody>,
) -> Reply<CheckReply> {
    check_by_level(call, how, body).await
}

/// Checks a schema against one version, even under a transitive level.
#[utoipa::path(post, path = "/compatibility/subjects/{subject}/versions/{version}", params(Verbosity), request_body = SchemaBody, responses((status = 200, body = CheckReply)))]
async fn check_against_version(
    call: Call,
    Params(how): Params<Verbosity>,
    Body(body): Body<SchemaBody>,
) -> Reply<CheckReply> {
    reply(check(&call, body, Some(call.version()?)).await, how.verbose)
}

async fn check(
    call: &Call,
    body: SchemaBody,
    against: Option<Selector>,
) -> Result<Verdict, RegistryError> {
    call.registry.check(&call.actor, &call.subject()?, &body.try_into()?, against).await
}

fn reply(outcome: Result<Verdict, RegistryError>, Flag(verbose): Flag) -> Reply<CheckReply> {
    let messages: Vec<_> = match outcome {
        Ok(verdict) => verdict.problems.iter().map(ToString::to_string).collect(),
        Err(invalid @ RegistryError::InvalidSchema(_)) if verbose => vec![invalid.to_string()],
        Err(other) => return Err(other.into()),
    };
    Ok(Json(CheckReply {
        is_compatible: messages.is_empty(),
        messages: verbose.then_some(messages),
    }))
}

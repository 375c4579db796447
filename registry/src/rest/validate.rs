//! A message that is invalid is still a 200: the check has been made.

use axum::{
    Json,
    body::Bytes,
    extract::{FromRequest, Request},
    http::{HeaderValue, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use cadastre_formats::Verdict;
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    App,
    error::{ApiError, Reply},
    extract::{Call, Params, bad_request},
};
use crate::{
    cache::Lookup,
    validate::{Bare, BatchVerdict},
};

const MAX_BODY_BYTES: usize = 16 * 1024 * 1024;
const SCHEMA_ID_HEADER: &str = "x-schema-id";

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(by_id))
        .routes(routes!(by_version))
        .routes(routes!(wire))
        .routes(routes!(batch))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Options {
    /// The full name of a Protobuf message; the schema's first by default. The wire format names its own.
    message: Option<String>,
    /// Chooses the context in which ids are looked up.
    subject: String,
}

struct Message {
    bytes: Bytes,
    is_json: bool,
    schema_id: Option<HeaderValue>,
}

impl FromRequest<App> for Message {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &App) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        let bytes = cadastre_http::read_body(&parts.headers, body, MAX_BODY_BYTES)
            .await
            .map_err(|error| ApiError::http(error.status(), error))?;
        let is_json = parts
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|media| media.as_bytes().starts_with(b"application/json"));
        Ok(Self { bytes, is_json, schema_id: parts.headers.get(SCHEMA_ID_HEADER).cloned() })
    }
}

fn answer(verdict: Verdict) -> Response {
    match verdict {
        Ok(()) => super::wire::prepared(Bytes::from_static(br#"{"valid":true}"#)),
        Err(errors) => Json(json!({"valid": false, "errors": errors})).into_response(),
    }
}

async fn bare(
    call: &Call,
    lookup: Lookup,
    name: Option<String>,
    message: Message,
) -> Result<Response, ApiError> {
    Ok(answer(
        call.registry
            .validate(&call.actor, &lookup, message.bytes, Bare { is_json: message.is_json, name })
            .await?,
    ))
}

/// Checks one bare message against a schema. As `application/json`, it is plain JSON whatever the schema's format.
#[utoipa::path(post, path = "/schemas/ids/{id}/validate", params(Options), request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "`valid`, and if false `errors`, each with `path`, `pointer`, `message` and for binary input `offset`.", body = Object)))]
async fn by_id(
    call: Call,
    Params(options): Params<Options>,
    message: Message,
) -> Result<Response, ApiError> {
    bare(&call, Lookup::Id(call.id()?, call.named(&options.subject)?), options.message, message)
        .await
}

/// The same, against a version by number or as `latest`.
#[utoipa::path(post, path = "/subjects/{subject}/versions/{version}/validate", params(Options),
    request_body(content = String, content_type = "application/octet-stream"), responses((status = 200, body = Object)))]
async fn by_version(
    call: Call,
    Params(options): Params<Options>,
    message: Message,
) -> Result<Response, ApiError> {
    bare(&call, Lookup::Version(call.subject()?, call.version()?, false), options.message, message)
        .await
}

/// Checks one message in the wire format, which names its schema by id or by guid.
#[utoipa::path(post, path = "/validate",
    params(Options, ("X-Schema-Id" = Option<String>, Header, description = "The Kafka header `__value_schema_id` in base64. The body is then the bare message.")),
    request_body(content = String, content_type = "application/octet-stream"), responses((status = 200, body = Object)))]
async fn wire(
    call: Call,
    Params(options): Params<Options>,
    message: Message,
) -> Result<Response, ApiError> {
    let header = message.schema_id.map(|header| BASE64_STANDARD.decode(header)).transpose();
    let header = header
        .map_err(|error| bad_request(format!("The header X-Schema-Id is not base64: {error}")))?;
    Ok(answer(
        call.registry
            .validate_wire(&call.actor, &call.named(&options.subject)?, header, message.bytes)
            .await?,
    ))
}

/// Checks up to 100,000 messages in the wire format, each after its length in 4 bytes, big-endian.
#[utoipa::path(post, path = "/validate/batch", params(Options), request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "`count`, and in `invalid` each such message's `index` and `errors`.", body = Object)))]
async fn batch(
    call: Call,
    Params(options): Params<Options>,
    message: Message,
) -> Reply<BatchVerdict> {
    Ok(Json(
        call.registry
            .validate_batch(&call.actor, &call.named(&options.subject)?, message.bytes)
            .await?,
    ))
}

//! The Confluent REST API, and Cadastre's additions to it. Handlers decode, call and encode.

mod batch;
mod changes;
mod compatibility;
mod error;
mod extract;
mod params;
mod protocol;
mod rendering;
mod review;
mod schemas;
mod server;
mod settings;
mod subjects;
mod tags;
mod validate;
mod wire;

use std::sync::Arc;

use axum::{Router, middleware, response::IntoResponse};
use cadastre_auth::Authenticator;
use cadastre_http::Operations;
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;

use self::error::ApiError;
use crate::Registry;

#[derive(Clone)]
struct App {
    registry: Registry,
    authenticator: Arc<Authenticator>,
    /// Ends long polls, which would otherwise hold up a graceful shutdown.
    shutdown: CancellationToken,
}

pub fn router(
    registry: Registry,
    authenticator: Arc<Authenticator>,
    operations: &Operations,
    shutdown: CancellationToken,
) -> Router {
    let api = OpenApiRouter::new()
        .merge(subjects::routes())
        .merge(schemas::routes())
        .merge(compatibility::routes())
        .merge(review::routes())
        .merge(tags::routes())
        .merge(settings::routes())
        .merge(server::routes())
        .merge(changes::routes())
        .merge(batch::routes())
        .merge(validate::routes())
        .layer(middleware::from_fn(protocol::negotiate))
        .with_state(App { registry, authenticator, shutdown });
    // Without its database it still serves and validates what it holds, so it must keep its traffic.
    let readiness = Arc::new(|| None);
    let routes = operations.wrap("registry", api, readiness, |status, message| {
        ApiError::http(status, message).into_response()
    });
    // An outer router, because a path must be rewritten before it is matched.
    Router::new().fallback_service(routes).layer(middleware::map_request(protocol::rewrite_path))
}

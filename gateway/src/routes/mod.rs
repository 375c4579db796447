mod graphiql;
mod graphql;
mod intake;
mod refusal;
mod sheets;
mod ui;

use std::sync::Arc;

use axum::{Router, extract::FromRequestParts, http::request::Parts};
use cadastre_auth::Actor;
use cadastre_http::Operations;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{Services, error::ApiError, graphql::Api};

#[derive(Clone)]
struct App {
    services: Services,
    api: Arc<Api>,
}

pub fn router(services: Services, operations: &Operations) -> Router {
    let catalog = services.catalog.clone();
    let api = OpenApiRouter::new()
        .routes(routes!(graphql::execute, graphiql::page))
        .routes(routes!(graphiql::asset))
        .merge(ui::routes())
        .merge(intake::routes())
        .merge(sheets::routes())
        .with_state(App { services, api: Arc::new(Api::new()) });
    operations.wrap("gateway", api, Arc::new(move || catalog.waiting_for()), refusal::with_status)
}

struct Caller(Actor);

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        Ok(Self(
            app.services.authenticator.bearer(cadastre_http::authorization(&parts.headers)).await?,
        ))
    }
}

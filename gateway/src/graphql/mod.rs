mod batching;
mod guard;
mod ids;
mod loaders;
mod mutation;
mod paging;
mod query;
mod registries;
mod session;
mod shape;
mod types;

use std::time::Duration;

use async_graphql::{EmptySubscription, Request, Response, SDLExportOptions, Schema};
use cadastre_auth::Actor;

use self::{mutation::Mutation, query::Query, session::Session, shape::FieldTypes};
use crate::{
    Services,
    error::{ApiError, Code},
};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_DIRECTIVES: usize = 8;

pub(crate) struct Api {
    schema: Schema<Query, Mutation, EmptySubscription>,
    field_types: FieldTypes,
}

/// The schema as an Apollo Federation v2 subgraph.
pub fn sdl() -> String {
    let options =
        SDLExportOptions::new().federation().prefer_single_line_descriptions().use_space_ident();
    Api::new().schema.sdl_with_options(options)
}

impl Api {
    pub fn new() -> Self {
        let schema = Schema::build(Query::default(), Mutation::default(), EmptySubscription)
            .limit_directives(MAX_DIRECTIVES)
            .finish();
        Self { field_types: FieldTypes::of(&schema.sdl()), schema }
    }

    pub async fn execute(
        &self,
        services: &Services,
        actor: Actor,
        mut request: Request,
    ) -> Response {
        let mut response = match guard::admit(&mut request, &self.field_types) {
            Ok(shape) => {
                let (spawner, batches) = batching::channel();
                let request = request.data(Session::new(services.clone(), actor, spawner));
                let answer = batching::drive(self.schema.execute(request), batches);
                let late = || {
                    ApiError::new(Code::Unavailable, format!("the query took over {TIME_LIMIT:?}"))
                        .into()
                };
                let mut response =
                    tokio::time::timeout(TIME_LIMIT, answer).await.unwrap_or_else(|_| late());
                // Once the budget is spent every field fails, and what is left is no answer.
                let over_budget = session::too_large();
                if response.errors.iter().any(|error| error.message == over_budget.message) {
                    return over_budget.into();
                }
                shape.conform(&mut response);
                response
            }
            Err(refusal) => Response::from_errors(vec![*refusal]),
        };
        // Ours all have a code, so one without is the library's: a parse or validation error.
        for error in &mut response.errors {
            let extensions = error.extensions.get_or_insert_default();
            if extensions.get("code").is_none() {
                extensions.set("code", Code::BadInput.to_string());
            }
        }
        response
    }
}

//! GraphQL over the catalog, the lineage graph and the registry; and the intake routes.
//!
//! The gateway composes. Rights and rules belong to the services that it calls.

mod error;
mod graphql;
mod routes;

use std::{collections::BTreeMap, sync::Arc};

use cadastre_auth::Authenticator;
use cadastre_catalog::Catalog;
use cadastre_ingest::Ingest;
use cadastre_registry_client::RegistryClient;
pub use graphql::sdl;
pub use routes::router;

/// What the gateway composes.
#[derive(Clone)]
pub struct Services {
    pub authenticator: Arc<Authenticator>,
    pub catalog: Catalog,
    pub ingest: Ingest,
    pub registry: RegistryClient,
    /// Other registries, by name.
    pub federated: Arc<BTreeMap<String, RegistryClient>>,
}

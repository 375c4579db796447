mod config;
mod federation;
mod kafka;
mod logging;
mod metrics;
mod oidc;
mod options;
mod port;
mod scheduler;
mod server;
mod sources;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use cadastre_auth::SharedSecret;
use tokio::signal::unix::{SignalKind, signal};

pub use self::{
    config::{Config, File},
    kafka::KafkaOptions,
    options::{Front, Options, StoreOptions},
    server::Server,
};

pub async fn run(options: Options) -> anyhow::Result<ExitCode> {
    let file = options.store.file()?;
    until_stopped(Config::merge(options, file)?, async |_| Ok(())).await
}

/// Starts the server, runs `prepare`, says that it is ready, and serves until it is told to stop.
pub async fn until_stopped(
    config: Config,
    prepare: impl AsyncFnOnce(&Server) -> anyhow::Result<()>,
) -> anyhow::Result<ExitCode> {
    logging::start(&config.log_level, config.log_format)?;
    if config.has_weak_secret {
        tracing::warn!(
            "a JWT secret under {} bytes can be guessed from any token",
            SharedSecret::ADVISED_BYTES
        );
    }
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let drain = config.drain;
    let server = Server::start(config).await?;
    let serving = async {
        prepare(&server).await?;
        server.become_ready().await;
        announce(&server);
        std::future::pending().await
    };
    let outcome: anyhow::Result<()> = tokio::select! {
        failure = serving => failure,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    tracing::info!("shutting down");
    server.drain(drain).await;
    server.stop().await.and(outcome).map(|()| ExitCode::SUCCESS)
}

fn announce(server: &Server) {
    let gateway = server
        .gateway_url()
        .map(|url| format!("the web UI at {url}, GraphQL at {url}/graphql and "))
        .unwrap_or_default();
    let registry = cadastre_model::redact::text(&server.registry_url);
    // Nobody reading is no reason to stop serving.
    drop(writeln!(io::stdout(), "Cadastre is ready: {gateway}the schema registry at {registry}"));
}

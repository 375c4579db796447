use std::{
    convert::Infallible,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    time::Duration,
};

use anyhow::Context;
use axum::{extract::Request, response::Response, serve::ListenerExt};
use tokio::{runtime::Handle, task::JoinHandle};
use tokio_util::sync::CancellationToken;
use tower::{Service, make::Shared};

/// How long requests in flight get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(10);

/// A port that is bound, and not yet answered.
pub struct Port {
    listener: TcpListener,
    pub url: String,
}

/// A port that is being answered.
pub struct Serving {
    pub url: String,
    stop: CancellationToken,
    task: JoinHandle<std::io::Result<()>>,
}

impl Port {
    /// `flag` is what the user would change if it fails.
    pub fn bind(host: &str, port: u16, flag: &str) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((host.trim_matches(['[', ']']), port))
            .with_context(|| format!("cannot listen on {host}:{port} (see --host and {flag})"))?;
        listener.set_nonblocking(true)?;
        let mut address = listener.local_addr()?;
        match address {
            SocketAddr::V4(_) if address.ip().is_unspecified() => {
                address.set_ip(Ipv4Addr::LOCALHOST.into())
            }
            SocketAddr::V6(_) if address.ip().is_unspecified() => {
                address.set_ip(Ipv6Addr::LOCALHOST.into())
            }
            _ => {}
        }
        Ok(Self { listener, url: format!("http://{address}") })
    }

    /// Answers on `runtime` with the service that `make` makes there, given the signal to stop.
    pub fn serve<S>(
        self,
        runtime: &Handle,
        make: impl FnOnce(CancellationToken) -> S + Send + 'static,
    ) -> Serving
    where
        S: Service<Request, Response = Response, Error = Infallible, Future: Send>,
        S: Clone + Send + 'static,
    {
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let task = runtime.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(self.listener)?
                .tap_io(|stream| drop(stream.set_nodelay(true)));
            axum::serve(listener, Shared::new(make(stopped.clone())))
                .with_graceful_shutdown(stopped.cancelled_owned())
                .await
        });
        Serving { url: self.url, stop, task }
    }
}

impl Serving {
    pub async fn stop(self) -> anyhow::Result<()> {
        self.stop.cancel();
        match tokio::time::timeout(GRACE, self.task).await {
            Ok(finished) => finished??,
            Err(_) => tracing::warn!(url = self.url, "some requests did not finish in time"),
        }
        Ok(())
    }
}

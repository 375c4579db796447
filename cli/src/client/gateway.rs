use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use reqwest::{StatusCode, header::RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::Url;

use crate::Usage;

const TIMEOUT: Duration = Duration::from_secs(300);
const RETRIES: u32 = 8;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Gateway {
    http: reqwest::Client,
    base: Url,
    token: Option<SecretString>,
}

impl Gateway {
    pub fn new(url: &str, token: Option<SecretString>) -> anyhow::Result<Self> {
        // The start-up line shows the address of GraphQL, which is what people will paste.
        let base =
            Url::parse(&format!("{}/", url.trim_end_matches('/').trim_end_matches("/graphql")));
        let base = base.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| Usage("--url is an http:// or https:// address".into()))?;
        let token = token.filter(|token| !token.expose_secret().is_empty());
        Ok(Self { http: cadastre_registry_client::http_client(&base)?, base, token })
    }

    /// Tries again while the server says that it is busy, which intake routes make safe.
    pub async fn post<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &impl Serialize,
    ) -> anyhow::Result<T> {
        let mut retries = 0;
        loop {
            let mut request = self.http.post(self.base.join(route)?).timeout(TIMEOUT).json(body);
            if let Some(token) = &self.token {
                request = request.bearer_auth(token.expose_secret().trim());
            }
            let response = request.send().await.map_err(|error| {
                let cause = anyhow!(error.without_url());
                anyhow!(
                    "cannot reach Cadastre at {} ({}); is it running? See --url",
                    self.base,
                    cause.root_cause()
                )
            })?;
            let status = response.status();
            if status.is_success() {
                return response
                    .json()
                    .await
                    .with_context(|| format!("{} does not answer as Cadastre does", self.base));
            }
            let pause = response
                .headers()
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse().ok());
            let is_busy =
                matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
            if status == StatusCode::UNAUTHORIZED && self.token.is_none() {
                bail!("the server needs a token: give it with --token or CADASTRE_TOKEN");
            }
            if !is_busy || retries == RETRIES {
                let reason = first_error(&response.json().await.unwrap_or_default());
                bail!(
                    "the server refused ({status}){}",
                    reason.map(|reason| format!(": {reason}")).unwrap_or_default()
                );
            }
            retries += 1;
            let backoff = Duration::from_millis(250) * retries;
            tokio::time::sleep(
                pause.map_or(backoff, Duration::from_secs).max(backoff).min(LONGEST_PAUSE),
            )
            .await;
        }
    }

    /// The whole answer, errors and all.
    pub async fn graphql(&self, query: &str, variables: Value) -> anyhow::Result<Value> {
        self.post("graphql", &json!({"query": query, "variables": variables})).await
    }

    /// The answer's data, unless it has an error.
    pub async fn data(&self, query: &str, variables: Value) -> anyhow::Result<Value> {
        let mut answer = self.graphql(query, variables).await?;
        first_error(&answer)
            .map_or_else(|| Ok(answer["data"].take()), |reason| Err(anyhow!(reason)))
    }
}

fn first_error(answer: &Value) -> Option<String> {
    answer["errors"][0]["message"].as_str().map(super::printable)
}

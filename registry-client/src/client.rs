use std::{collections::HashMap, time::Duration};

use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

use crate::{
    ChangePage, Error, NewSchema, Registered, SchemaVersion, SubjectSummary, VersionKey,
    http_client,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// The most that Cadastre's registry takes in one batch.
const BATCH: usize = 1000;

/// Cheap to clone; clones share their connections.
#[derive(Clone)]
pub struct RegistryClient {
    http: reqwest::Client,
    base: Url,
    token: Option<SecretString>,
    timeout: Duration,
}

impl RegistryClient {
    /// `url` may have a path prefix, and `user:password@` for Basic authentication.
    pub fn new(url: &str) -> Result<Self, Error> {
        let base = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(Error::BadUrl)?;
        Ok(Self { http: http_client(&base)?, base, token: None, timeout: DEFAULT_TIMEOUT })
    }

    /// The same client, sending this bearer token or none.
    #[must_use]
    pub fn with_token(&self, token: Option<SecretString>) -> Self {
        Self { token, ..self.clone() }
    }

    /// The same client, giving up on each call after this long.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    pub async fn register(&self, subject: &str, schema: &NewSchema) -> Result<Registered, Error> {
        send(self.request(Method::POST, &["subjects", subject, "versions"]).json(schema)).await
    }

    /// The versions that exist among those asked for. A number also finds a soft-deleted one.
    pub async fn versions(
        &self,
        keys: &[VersionKey],
    ) -> Result<HashMap<VersionKey, SchemaVersion>, Error> {
        let mut found = HashMap::new();
        // Asked apart, because a reply does not say which of the two kinds of key it answers.
        let (latest, numbered): (Vec<_>, Vec<_>) =
            keys.iter().partition(|key| key.version.is_none());
        for batch in latest.chunks(BATCH).chain(numbered.chunks(BATCH)) {
            let request = self.request(Method::POST, &["v1", "batch", "versions"]).json(batch);
            found.extend(send::<Vec<SchemaVersion>>(request).await?.into_iter().map(|version| {
                let number = batch[0].version.and(Some(version.version));
                (VersionKey { subject: version.subject.clone(), version: number }, version)
            }));
        }
        Ok(found)
    }

    /// Those of the subjects that have a live version.
    pub async fn summaries(&self, subjects: &[String]) -> Result<Vec<SubjectSummary>, Error> {
        let mut found = Vec::new();
        for batch in subjects.chunks(BATCH) {
            let request = self.request(Method::POST, &["v1", "batch", "subjects"]).json(batch);
            found.extend(send::<Vec<SubjectSummary>>(request).await?);
        }
        Ok(found)
    }

    /// The registry's changes after a position, waiting up to `wait` for there to be one.
    pub async fn changes(&self, after: i64, wait: Duration) -> Result<ChangePage, Error> {
        let request = self.request(Method::GET, &["changes"]).timeout(self.timeout + wait);
        send(request.query(&[("after", after)]).query(&[("wait", wait.as_secs())])).await
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let request = self.http.request(method, url).timeout(self.timeout);
        match &self.token {
            Some(token) => request.bearer_auth(token.expose_secret()),
            None => request,
        }
    }
}

async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Refusal {
        error_code: u32,
        message: String,
    }
    let response = request.send().await?;
    let status = response.status();
    let body = response.bytes().await?;
    if status.is_success() {
        return serde_json::from_slice(&body).map_err(|error| Error::BadReply(error.to_string()));
    }
    let Refusal { error_code: code, message } =
        serde_json::from_slice(&body).unwrap_or_else(|_| Refusal {
            error_code: status.as_u16().into(),
            message: status.to_string(),
        });
    Err(Error::Refused { status: status.as_u16(), code, message })
}

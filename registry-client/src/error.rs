#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("a registry's address is an http:// or https:// URL")]
    BadUrl,
    #[error("the registry cannot be reached: {0}")]
    Unreachable(String),
    #[error("the registry refused ({code}): {message}")]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The registry's `error_code`, like 40901.
        code: u32,
        message: String,
    },
    #[error("the registry's reply cannot be read: {0}")]
    BadReply(String),
    #[error("the schema cannot be used: {0}")]
    BadSchema(String),
}

impl Error {
    /// Whether the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Refused { status: 429 | 500.., .. })
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        // The URL may hold credentials, and the innermost cause says the most.
        let error = error.without_url();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        Self::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

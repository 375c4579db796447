//! The settings that `serve` and `rebuild` share for Kafka.

use cadastre_notify::kafka::Kafka;
use secrecy::{ExposeSecret, SecretString};

use super::config::File;
use crate::Usage;

#[derive(clap::Args, Default)]
pub struct KafkaOptions {
    /// The Kafka that keeps a copy of the changelog: host:port,host:port
    #[arg(long, env = "CADASTRE_KAFKA", value_name = "BROKERS")]
    kafka: Option<String>,
    /// A setting for librdkafka, like security.protocol=SASL_SSL (repeatable)
    #[arg(
        long,
        env = "CADASTRE_KAFKA_OPTION",
        value_name = "KEY=VALUE",
        value_delimiter = '\n',
        hide_env_values = true
    )]
    kafka_option: Vec<SecretString>,
    /// The topics are NAME.changelog and NAME.schemas [default: cadastre]
    #[arg(long, env = "CADASTRE_KAFKA_PREFIX", value_name = "NAME")]
    kafka_prefix: Option<String>,
}

impl KafkaOptions {
    pub fn merge(self, file: &File) -> Result<Option<Kafka>, Usage> {
        let Some(brokers) = self.kafka.or(file.kafka.clone()) else { return Ok(None) };
        let prefix = self.kafka_prefix.or(file.kafka_prefix.clone());
        // Each setting is its own, so that a password from the environment adds to the file's.
        let options = kafka_settings(file.kafka_option.iter().chain(&self.kafka_option))?;
        let kafka = Kafka::new(&brokers, prefix.as_deref().unwrap_or("cadastre"), options);
        kafka.map(Some).map_err(|error| Usage(format!("--kafka: {error}")))
    }
}

/// The values of `--kafka-option`. The error quotes none, since it may be a password.
pub fn kafka_settings<'a>(
    options: impl IntoIterator<Item = &'a SecretString>,
) -> Result<Vec<(String, SecretString)>, Usage> {
    let settings = options.into_iter().map(|option| {
        let (key, value) = option.expose_secret().split_once('=')?;
        Some((key.trim().to_owned(), SecretString::from(value)))
    });
    let settings: Option<Vec<_>> = settings.collect();
    settings.ok_or_else(|| Usage("--kafka-option: write it as KEY=VALUE".into()))
}

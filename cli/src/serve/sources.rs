//! The `[sources.NAME]` tables of `cadastre.toml`.

use std::{collections::BTreeMap, num::NonZeroU64, sync::Arc, time::Duration};

use cadastre_connectors::{Settings, Target, postgres::hook};
use cadastre_gateway::SourceSettings;
use cadastre_model::{Invalid, Schedule};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use crate::{
    Usage,
    client::delivery::{DEFAULT_RATE, DEFAULT_TIMEOUT_SECONDS},
};

const MAX_NAME_BYTES: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    url: SecretString,
    schedule: Option<String>,
    #[serde(default)]
    hook: bool,
    namespace: Option<String>,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    options: BTreeMap<String, SecretString>,
    rate: Option<u32>,
    timeout: Option<NonZeroU64>,
}

pub struct Source {
    pub shown: SourceSettings,
    pub target: Arc<Target>,
    pub rate: u32,
}

impl Source {
    pub fn all(declared: BTreeMap<String, Declaration>) -> Result<Vec<Self>, Usage> {
        let source = |(name, declaration): (String, _)| {
            Self::new(&name, declaration).map_err(|error| Usage(format!("sources.{name}: {error}")))
        };
        declared.into_iter().map(source).collect()
    }

    fn new(name: &str, declared: Declaration) -> Result<Self, Invalid> {
        Invalid::check_name("name", name, MAX_NAME_BYTES)?;
        let option = |(key, value): (String, SecretString)| {
            let value = expand(value.expose_secret(), false).map_err(|error| error.at(&key))?;
            Ok((key, value.into()))
        };
        let target = Target::new(Settings {
            location: expand(declared.url.expose_secret(), true)
                .map_err(|error| error.at("url"))?
                .into(),
            namespace: declared.namespace.map(|text| expand(&text, false)).transpose()?,
            include: declared.include,
            exclude: declared.exclude,
            options: declared.options.into_iter().map(option).collect::<Result<_, Invalid>>()?,
            timeout: Duration::from_secs(
                declared.timeout.map_or(DEFAULT_TIMEOUT_SECONDS, Into::into),
            ),
        })?;
        if declared.hook {
            hook::check(&target).map_err(|error| Invalid(error.to_string()))?;
        }
        let schedule = declared.schedule.map(|text| text.parse::<Schedule>()).transpose()?;
        Ok(Self {
            shown: SourceSettings {
                name: name.to_owned(),
                location: target.shown(),
                schedule,
                hook: declared.hook,
            },
            target: Arc::new(target),
            rate: declared.rate.unwrap_or(DEFAULT_RATE),
        })
    }
}

/// Replaces each `${VAR}`. In a URL's user or password, its value is percent-encoded.
fn expand(template: &str, is_url: bool) -> Result<String, Invalid> {
    let (mut whole, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) = after.split_once('}').ok_or_else(|| Invalid("a ${ has no }".into()))?;
        let value =
            std::env::var(name).map_err(|_| Invalid(format!("the variable {name} is not set")))?;
        whole.push_str(before);
        if is_url && whole.contains("://") && after.contains('@') {
            whole.extend(utf8_percent_encode(&value, NON_ALPHANUMERIC));
        } else {
            whole.push_str(&value);
        }
        rest = after;
    }
    Ok(whole + rest)
}

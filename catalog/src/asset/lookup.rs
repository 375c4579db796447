use std::collections::HashMap;

use cadastre_auth::Actor;
use cadastre_model::{AssetKind, AssetName, CaseRule, Invalid};

use super::names::{self, Match};
use crate::{Asset, Catalog, CatalogError, error::Result};

const MAX_CANDIDATES: usize = 20;

/// A name as a person typed it.
#[derive(Debug, Clone, Default)]
pub struct Lookup {
    pub namespace: Option<String>,
    pub name: String,
    pub kind: Option<AssetKind>,
}

impl Catalog {
    /// Matches the spelling exactly first, and then ignoring case where the asset's system allows.
    pub async fn find(&self, actor: &Actor, lookup: &Lookup) -> Result<Option<Asset>> {
        let db = self.reader(actor)?;
        Invalid::check_name("name", &lookup.name, AssetName::MAX_NAME_BYTES)
            .map_err(CatalogError::invalid("name"))?;
        let namespace =
            lookup.namespace.as_deref().map(|namespace| self.naming().checked_namespace(namespace));
        let namespace = namespace.transpose().map_err(CatalogError::invalid("namespace"))?;
        let spellings = AssetName::spellings(&lookup.name);
        let spellings: Vec<_> = spellings.iter().map(String::as_str).collect();
        let mut matches = names::alike(db, namespace.as_deref(), &spellings).await?;
        matches.retain(|found| lookup.kind.is_none_or(|kind| kind == found.asset.kind));

        let fitting = |fits: &dyn Fn(&Match, &str) -> bool| {
            names::distinct(matches.iter().filter(|found| {
                let sent = AssetName::new(&found.name.namespace, &lookup.name);
                self.naming()
                    .canonical(found.asset.kind, &sent)
                    .is_ok_and(|sent| fits(found, &sent.name))
            }))
        };
        let mut assets = fitting(&|found, sent| found.name.name == sent);
        if assets.is_empty() {
            assets = fitting(&|found, sent| {
                let ignores_case =
                    !found.asset.kind.is_job() && found.name.case_rule() != CaseRule::Exact;
                ignores_case && AssetName::folded(&found.name.name) == AssetName::folded(sent)
            });
        }
        if assets.iter().any(|asset| asset.removed_at.is_none()) {
            assets.retain(|asset| asset.removed_at.is_none());
        }
        if assets.len() > 1 {
            assets.truncate(MAX_CANDIDATES);
            return Err(CatalogError::Ambiguous(assets));
        }
        Ok(assets.pop())
    }

    /// The datasets with exactly these canonical names.
    pub async fn named(
        &self,
        actor: &Actor,
        wanted: &[AssetName],
    ) -> Result<HashMap<AssetName, Asset>> {
        let valid = wanted.iter().filter(|name| name.check().is_ok());
        let names: Vec<_> = valid.map(|name| name.name.as_str()).collect();
        let matches = names::alike(self.reader(actor)?, None, &names).await?.into_iter();
        Ok(matches
            .filter(|found| !found.asset.kind.is_job())
            .map(|found| (found.name, found.asset))
            .collect())
    }
}

//! What people set.

use std::collections::BTreeMap;

use cadastre_auth::{Actor, Right};
use cadastre_model::{AssetId, AttributeKey, FieldPath, Invalid, Origin, Revision};
use serde_json::Value;

use crate::{
    Asset, AssetOutline, Attributes, Catalog, CatalogError, change::AttributeChange, error::Result,
    intake::Intake,
};

const MAX_KEYS: usize = 200;
const MAX_REASON_BYTES: usize = 4096;

/// A person's change to one asset, or to one of its fields. It touches only the keys it names.
#[derive(Debug, Clone, Default)]
pub struct Edit {
    pub field: Option<FieldPath>,
    pub reason: Option<String>,
    /// Refuse the edit unless this is still the asset's edit revision.
    pub expected_revision: Option<Revision>,
    values: BTreeMap<AttributeKey, Option<Value>>,
}

impl Edit {
    pub fn set(&mut self, key: AttributeKey, value: Value) -> Result<(), Invalid> {
        let value = key.normalize(value)?;
        self.put(key, Some(value))
    }

    /// Removes the person's value, so that a source's shows again.
    pub fn clear(&mut self, key: AttributeKey) -> Result<(), Invalid> {
        self.put(key, None)
    }

    fn put(&mut self, key: AttributeKey, value: Option<Value>) -> Result<(), Invalid> {
        if self.values.get(&key).is_some_and(|other| *other != value) {
            return Err(Invalid(format!("the key {key} is given two different values")));
        }
        self.values.insert(key, value);
        if self.values.len() > MAX_KEYS {
            return Err(Invalid(format!("an edit may name {MAX_KEYS} keys")));
        }
        Ok(())
    }
}

impl Catalog {
    /// Stewards may edit any asset, and owners their own.
    pub async fn edit(&self, actor: &Actor, id: AssetId, edit: Edit) -> Result<Asset> {
        actor.require(Right::Read)?;
        if edit.reason.as_ref().is_some_and(|reason| reason.len() > MAX_REASON_BYTES) {
            return Err(CatalogError::invalid("reason")(Invalid(format!(
                "it may have {MAX_REASON_BYTES} bytes"
            ))));
        }
        let mut intake = Intake::begin(self, actor).await?;
        let asset = Asset::load(intake.db(), id).await?;
        let stored = Attributes::load(intake.db(), asset.id).await?;
        if !stored.is_owned_by(actor) {
            actor.require(Right::Govern)?;
        }
        if let Some(expected) = edit.expected_revision.filter(|seen| *seen != asset.edit_revision) {
            return Err(CatalogError::Stale { expected, current: asset.edit_revision });
        }
        let field = match &edit.field {
            Some(path) => Some(annotated_path(
                AssetOutline::load(intake.db(), asset.id).await?,
                &stored,
                path,
            )?),
            None => None,
        };
        for (key, value) in edit.values {
            if stored.given_by(field.as_ref(), &key, &Origin::Person) != value.as_ref() {
                let change =
                    AttributeChange::new(&asset, field.clone(), key, Origin::Person, value);
                intake
                    .set_attribute(
                        &asset,
                        AttributeChange { reason: edit.reason.clone(), ..change },
                    )
                    .await?;
            }
        }
        let edited = Asset::load(intake.db(), asset.id).await?;
        intake.commit().await?;
        Ok(edited)
    }
}

/// The path under which a field's notes are kept. That is the spelling they already have, if the
/// source has since changed the field's case or dropped it.
fn annotated_path(
    outline: Option<AssetOutline>,
    stored: &Attributes,
    path: &FieldPath,
) -> Result<FieldPath> {
    let outline = outline.map(|known| known.outline).unwrap_or_default();
    let (exact_case, folded) = (outline.is_case_sensitive(), path.to_lowercase());
    let mut noted = stored
        .all()
        .iter()
        .filter(|value| value.origin == Origin::Person)
        .flat_map(|value| &value.field);
    let noted =
        noted.find(|noted| *noted == path || (!exact_case && noted.to_lowercase() == folded));
    let missing =
        || CatalogError::invalid("field")(Invalid(format!("the asset has no field {path}")));
    noted.or(outline.find(path).map(|field| &field.path)).cloned().ok_or_else(missing)
}

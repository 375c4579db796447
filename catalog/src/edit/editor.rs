//! The rules that hold for a person's value, by whatever route it comes.

use std::collections::HashMap;

use cadastre_auth::{Actor, Right};
use cadastre_model::{AssetId, AttributeKey, Deprecation, FieldPath, Origin};
use sea_orm::ConnectionTrait;
use serde::Deserialize;
use serde_json::Value;

use super::{Edit, Intent};
use crate::{
    AsOf, Asset, AssetOutline, Attributes, CatalogError, Glossary, KeyDefinition,
    change::AttributeChange, error::Result,
};

/// What is stored about some assets, loaded at once.
pub(crate) struct Editor<'a> {
    actor: &'a Actor,
    attributes: HashMap<AssetId, Attributes>,
    none: Attributes,
    outlines: HashMap<AssetId, AssetOutline>,
    /// How people's notes spell each field, by [`Self::field_key`].
    noted: HashMap<(AssetId, FieldPath), FieldPath>,
    glossary: Glossary,
    pub definitions: HashMap<AttributeKey, KeyDefinition>,
    replacements: HashMap<AssetId, Asset>,
}

impl<'a> Editor<'a> {
    pub async fn load(
        db: &impl ConnectionTrait,
        actor: &'a Actor,
        ids: &[AssetId],
    ) -> Result<Self> {
        Ok(Self {
            actor,
            attributes: Attributes::load_many(db, ids).await?,
            none: Attributes::default(),
            outlines: HashMap::new(),
            noted: HashMap::new(),
            glossary: Glossary::default(),
            definitions: KeyDefinition::load_all(db).await?,
            replacements: HashMap::new(),
        })
    }

    pub async fn for_edit(
        db: &impl ConnectionTrait,
        actor: &'a Actor,
        ids: &[AssetId],
        edit: &Edit,
    ) -> Result<Self> {
        let mut editor = Self::load(db, actor, ids).await?;
        if edit.field.is_some() {
            editor.load_fields(db, ids).await?;
        }
        if edit.intents.contains_key(&AttributeKey::Terms) {
            editor.load_glossary(db).await?;
        }
        if let Some(Intent::Set(value)) = edit.intents.get(&AttributeKey::Deprecation) {
            editor.load_replacements(db, [value]).await?;
        }
        Ok(editor)
    }

    pub async fn load_fields(&mut self, db: &impl ConnectionTrait, ids: &[AssetId]) -> Result<()> {
        self.outlines = AssetOutline::load_many(db, ids).await?;
        for (id, stored) in &self.attributes {
            let notes = stored.all().iter().filter(|value| value.origin == Origin::Person);
            for path in notes.flat_map(|value| &value.field) {
                let key = self.field_key(*id, path);
                self.noted.entry(key).or_insert_with(|| path.clone());
            }
        }
        Ok(())
    }

    /// The same for all the spellings of one field.
    fn field_key(&self, asset: AssetId, path: &FieldPath) -> (AssetId, FieldPath) {
        let heeds_case = self.outlines.get(&asset).is_some_and(|known| known.case_sensitive);
        (asset, if heeds_case { path.clone() } else { path.to_lowercase() })
    }

    pub async fn load_glossary(&mut self, db: &impl ConnectionTrait) -> Result<()> {
        self.glossary = Glossary::load(db, AsOf::NOW).await?;
        Ok(())
    }

    pub async fn load_replacements(
        &mut self,
        db: &impl ConnectionTrait,
        deprecations: impl IntoIterator<Item = &Value>,
    ) -> Result<()> {
        let ids: Vec<_> = deprecations.into_iter().filter_map(replacement).collect();
        self.replacements = Asset::load_many(db, &ids).await?;
        Ok(())
    }

    pub fn stored(&self, asset: &Asset) -> &Attributes {
        self.attributes.get(&asset.id).unwrap_or(&self.none)
    }

    pub fn outline(&self, asset: &Asset) -> Option<&AssetOutline> {
        self.outlines.get(&asset.id)
    }

    /// The stored value that wins.
    pub fn shown(
        &self,
        asset: &Asset,
        field: Option<&FieldPath>,
        key: &AttributeKey,
    ) -> Option<&Value> {
        self.stored(asset).values(field, key).first().map(|winner| &winner.value)
    }

    pub fn authorize(&self, asset: &Asset) -> Result<()> {
        self.stored(asset).require_owner_or(self.actor, Right::Govern)
    }

    /// The path under which a field's notes are kept. That is the spelling they already have, if
    /// the source has since changed the field's case or dropped it.
    pub fn annotated_path(&self, asset: &Asset, path: &FieldPath) -> Result<FieldPath> {
        let noted = self.noted.get(&self.field_key(asset.id, path));
        let found = noted.or_else(|| Some(&self.outline(asset)?.outline.find(path)?.path));
        found.cloned().ok_or_else(|| {
            CatalogError::bad("field", format!("{} has no field {path}", asset.name.name))
        })
    }

    /// A normalized value as the vocabulary spells it.
    pub fn conform(
        &self,
        asset: &Asset,
        field: Option<&FieldPath>,
        key: &AttributeKey,
        value: Value,
    ) -> Result<Value> {
        match key {
            AttributeKey::Terms => {
                self.glossary.spell(&value).map_err(CatalogError::invalid("terms"))
            }
            AttributeKey::SlaFreshnessMinutes if field.is_some() => Err(CatalogError::bad(
                "slaFreshnessMinutes",
                "an SLA is for a whole asset, not for a field",
            )),
            AttributeKey::Deprecation => {
                match replacement(&value).map(|id| self.replacements.get(&id).ok_or(id)) {
                    Some(Err(id)) => Err(CatalogError::bad(
                        "replacement",
                        format!("there is no asset with the id {id}"),
                    )),
                    Some(Ok(other)) if other.id == asset.id => {
                        Err(CatalogError::bad("replacement", "an asset cannot replace itself"))
                    }
                    _ => Ok(value),
                }
            }
            _ => match self.definitions.get(key) {
                Some(definition) => definition
                    .conform(value)
                    .map_err(|error| CatalogError::invalid("custom")(error.at(key))),
                None => Ok(value),
            },
        }
    }

    /// `None` if the person's value is that already.
    pub fn change(
        &self,
        asset: &Asset,
        field: Option<FieldPath>,
        key: AttributeKey,
        value: Option<Value>,
    ) -> Result<Option<AttributeChange>> {
        let value =
            value.map(|value| self.conform(asset, field.as_ref(), &key, value)).transpose()?;
        if self.stored(asset).given_by(field.as_ref(), &key, &Origin::Person) == value.as_ref() {
            return Ok(None);
        }
        self.authorize(asset)?;
        if key == AttributeKey::SensitivityStop && value.is_some() {
            self.actor.require(Right::Curate)?;
        }
        Ok(Some(AttributeChange::new(asset, field, key, Origin::Person, value)))
    }
}

fn replacement(deprecation: &Value) -> Option<AssetId> {
    Deprecation::deserialize(deprecation).ok()?.replacement
}

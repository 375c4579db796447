use async_graphql::{ComplexObject, Context, Object, SimpleObject};
use cadastre_catalog::{AssetOutline, Attributes};
use cadastre_model::{AssetName, AttributeKey};

use super::{
    asset::Asset,
    attribute::{self, Attribute},
    enums::Sensitivity,
};
use crate::{
    error::Result,
    graphql::{loaders::AssetNamed, session::Resolving},
};

pub struct Field {
    field: cadastre_model::Field,
    values: Attributes,
}

impl Field {
    pub(super) fn list(known: &AssetOutline, stored: &Attributes) -> Vec<Self> {
        let fields = known.outline.fields.iter().cloned().zip(known.field_attributes(stored));
        fields.map(|(field, values)| Self { field, values }).collect()
    }
}

/// A column, or a field of a message. What people note on it hangs on its path alone.
#[Object]
impl Field {
    /// Dotted for nested fields: `address.city`. A name that holds a dot stands between backticks.
    async fn path(&self) -> &str {
        self.field.path.as_str()
    }

    /// As the source spells it. Null if it does not say.
    #[graphql(name = "type")]
    async fn data_type(&self) -> Option<&str> {
        self.field.data_type.as_deref()
    }

    /// Whether it may be null or absent. Null if the source does not say.
    async fn nullable(&self) -> Option<bool> {
        self.field.nullable
    }

    /// What it holds: a person's words, or else the most trusted source's.
    async fn description(&self, ctx: &Context<'_>) -> Result<Option<String>> {
        attribute::description(ctx, &self.values)
    }

    /// The field's own tags.
    async fn tags(&self, ctx: &Context<'_>) -> Result<Vec<String>> {
        ctx.afford(self.values.get(&AttributeKey::Tags).unwrap_or_default())
    }

    /// As declared on the field. Null if nobody has.
    async fn sensitivity(&self) -> Option<Sensitivity> {
        attribute::sensitivity(&self.values)
    }

    /// Every value from every origin, by key, the winner of each key first.
    async fn attributes(&self, ctx: &Context<'_>) -> Result<Vec<Attribute>> {
        Attribute::list(ctx, &self.values)
    }
}

/// Fields whose values must be found in another table.
#[derive(SimpleObject)]
#[graphql(complex)]
pub struct ForeignKey {
    /// The paths in this table.
    fields: Vec<String>,
    /// The paths in the other, in the same order.
    referenced_fields: Vec<String>,
    #[graphql(skip)]
    target: AssetName,
}

impl ForeignKey {
    pub(super) fn new(namespace: &str, key: &cadastre_model::ForeignKey) -> Self {
        Self {
            fields: key.fields.iter().map(ToString::to_string).collect(),
            referenced_fields: key.referenced_fields.iter().map(ToString::to_string).collect(),
            target: AssetName::new(namespace, &key.references),
        }
    }
}

#[ComplexObject]
impl ForeignKey {
    /// The other table. Null if the catalog does not have it.
    async fn references(&self, ctx: &Context<'_>) -> Result<Option<Asset>> {
        Ok(ctx.load(AssetNamed(self.target.clone())).await?.map(Asset))
    }
}

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use cadastre_catalog::Edit;
use cadastre_model::{
    AssetId, AssetName, AssetObservation, AttributeKey, Field, Invalid, Outline, json,
};

use super::{
    session::Resolving,
    types::{
        asset::Asset,
        enums::{AssetKind, Sensitivity},
        lineage::LineageEdge,
        review::{RegisterSchemaPayload, SchemaChangeInput},
        scalars::{Json, Revision},
    },
};
use crate::error::{ApiError, Code, Result};

pub(crate) struct Mutation;

/// Writes. A refusal is an error with `extensions.code`, and nothing is written.
#[Object]
impl Mutation {
    /// Declares an asset that no crawler reaches, or updates its kind and fields. What a crawler or a registry says of it still outranks this. For producers and stewards.
    async fn upsert_asset(
        &self,
        ctx: &Context<'_>,
        input: UpsertAssetInput,
    ) -> Result<AssetPayload> {
        let id = ctx.sources().services.ingest.declare(ctx.actor(), input.try_into()?).await?;
        Ok(AssetPayload { asset: Asset::load(ctx, id).await? })
    }

    /// Sets a person's values on an asset or one of its fields. They win over every source's. For stewards and the asset's owners.
    async fn update_asset(
        &self,
        ctx: &Context<'_>,
        input: UpdateAssetInput,
    ) -> Result<AssetPayload> {
        let asset =
            ctx.catalog().edit(ctx.actor(), asset_id(&input.id)?, input.try_into()?).await?;
        Ok(AssetPayload { asset: asset.into() })
    }

    /// Adds a version to a subject of the built-in registry. An incompatible schema is a CONFLICT, unless enforcement is advisory. For producers; once the subject has owners, only for those.
    async fn register_schema(
        &self,
        ctx: &Context<'_>,
        input: SchemaChangeInput,
    ) -> Result<RegisterSchemaPayload> {
        input.register(ctx).await
    }

    /// Draws an edge by hand. No crawl removes it. For producers, stewards and the owners of either end.
    async fn add_lineage(
        &self,
        ctx: &Context<'_>,
        input: LineageEdgeInput,
    ) -> Result<LineageEdgePayload> {
        input.draw(ctx, true).await
    }

    /// Erases an edge that was drawn by hand. One that only a job or a source asserts is a CONFLICT.
    async fn remove_lineage(
        &self,
        ctx: &Context<'_>,
        input: LineageEdgeInput,
    ) -> Result<LineageEdgePayload> {
        input.draw(ctx, false).await
    }
}

/// Ids are opaque, so one of another form is simply not known.
fn asset_id(id: &ID) -> Result<AssetId> {
    id.parse().map_err(|_| {
        ApiError::new(Code::NotFound, format!("there is no asset with the id {:?}", id.as_str()))
    })
}

/// An asset to declare.
#[derive(InputObject)]
struct UpsertAssetInput {
    /// What it is. A dataset in a `kafka://` namespace is always a TOPIC.
    kind: AssetKind,
    /// Where it lives, like `postgres://db:5432`.
    namespace: String,
    /// What it is called there.
    name: String,
    /// All of its fields. When left out, those already known stay.
    fields: Option<Vec<FieldInput>>,
}

/// A field to declare.
#[derive(InputObject)]
struct FieldInput {
    /// Dotted for nested fields, with backticks around a name that holds a dot.
    path: String,
    /// As the source spells it.
    #[graphql(name = "type")]
    data_type: Option<String>,
    /// Whether it may be null.
    nullable: Option<bool>,
}

impl TryFrom<UpsertAssetInput> for AssetObservation {
    type Error = ApiError;

    fn try_from(input: UpsertAssetInput) -> Result<Self> {
        let field = |FieldInput { path, data_type, nullable }| {
            Ok(Field { path: path.parse()?, data_type, nullable, description: None })
        };
        let fields = input
            .fields
            .map(|fields| fields.into_iter().map(field).collect::<Result<_, Invalid>>());
        let schema = fields.transpose().map_err(ApiError::invalid("fields"))?.map(Outline::of);
        Ok(Self {
            schema,
            ..Self::new(input.kind.into(), AssetName::new(input.namespace, input.name))
        })
    }
}

/// What is left out, or null, stays as it is.
#[derive(InputObject)]
struct UpdateAssetInput {
    /// The asset to edit.
    id: ID,
    /// Edit this field of the asset instead of the asset.
    field: Option<String>,
    /// What it holds, in Markdown.
    description: Option<String>,
    /// All of its owners, each `user:NAME` or `group:NAME`. A bare name is a user when it holds an @, else a group.
    owners: Option<Vec<String>>,
    /// All of its tags.
    tags: Option<Vec<String>>,
    /// How closely it must be held.
    sensitivity: Option<Sensitivity>,
    /// How many days its data may be kept.
    retention_days: Option<i32>,
    /// How many minutes old its data may be.
    sla_freshness_minutes: Option<i32>,
    /// Values for any other keys.
    custom: Option<Vec<AttributeInput>>,
    /// Attribute keys, like `owner`, whose value from a person is removed. The source's value, if any, shows again.
    clear: Option<Vec<String>>,
    /// Why, for the audit log.
    reason: Option<String>,
    /// CONFLICT unless this is still the asset's `editRevision`.
    expected_revision: Option<Revision>,
}

/// One key and its value.
#[derive(InputObject)]
struct AttributeInput {
    /// Any name. A standard key takes only values of its own type.
    key: String,
    /// Any JSON but null.
    value: Json,
}

impl TryFrom<UpdateAssetInput> for Edit {
    type Error = ApiError;

    fn try_from(input: UpdateAssetInput) -> Result<Self> {
        let mut edit = Self::default();
        edit.field =
            input.field.map(|path| path.parse()).transpose().map_err(ApiError::invalid("field"))?;
        edit.reason = input.reason;
        edit.expected_revision = input.expected_revision.map(|revision| revision.0);
        let sensitivity = input.sensitivity.map(cadastre_model::Sensitivity::from);
        let standard = [
            ("description", AttributeKey::Description, json::value(&input.description)),
            ("owners", AttributeKey::Owner, json::value(&input.owners)),
            ("tags", AttributeKey::Tags, json::value(&input.tags)),
            ("sensitivity", AttributeKey::SensitivityClass, json::value(&sensitivity)),
            ("retentionDays", AttributeKey::RetentionDays, json::value(&input.retention_days)),
            (
                "slaFreshnessMinutes",
                AttributeKey::SlaFreshnessMinutes,
                json::value(&input.sla_freshness_minutes),
            ),
        ];
        for (argument, key, value) in standard.iter().filter(|(.., value)| !value.is_null()) {
            edit.set(key.clone(), value.clone()).map_err(ApiError::invalid(argument))?;
        }
        // People name a standard key as they set it; a custom key of that name would hide the slip.
        let key_named = |name: &str| match standard.iter().find(|(argument, ..)| *argument == name)
        {
            Some((_, key, _)) => Ok(key.clone()),
            None => name.parse(),
        };
        for AttributeInput { key, value } in input.custom.unwrap_or_default() {
            let set = key_named(&key)
                .and_then(|parsed| edit.set(parsed, value.0).map_err(|error| error.at(&key)));
            set.map_err(ApiError::invalid("custom"))?;
        }
        for key in input.clear.unwrap_or_default() {
            key_named(&key).and_then(|key| edit.clear(key)).map_err(ApiError::invalid("clear"))?;
        }
        Ok(edit)
    }
}

/// The result of writing to an asset.
#[derive(SimpleObject)]
struct AssetPayload {
    /// The asset as it now is.
    asset: Asset,
}

/// The two ends of an edge.
#[derive(InputObject)]
struct LineageEdgeInput {
    /// The asset that data comes from.
    from: ID,
    /// The asset that it goes to.
    to: ID,
}

impl LineageEdgeInput {
    async fn draw(self, ctx: &Context<'_>, drawn: bool) -> Result<LineageEdgePayload> {
        let ends = [asset_id(&self.from)?, asset_id(&self.to)?];
        let ([from, to], asserters) = ctx.catalog().draw_edge(ctx.actor(), ends, drawn).await?;
        Ok(LineageEdgePayload { edge: LineageEdge::new(from.into(), to.into(), &asserters) })
    }
}

/// The result of drawing or erasing an edge.
#[derive(SimpleObject)]
struct LineageEdgePayload {
    /// The edge, with those who assert it now.
    edge: LineageEdge,
}

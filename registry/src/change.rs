//! The registry's changes, and how each is applied to its tables.

use std::collections::BTreeSet;

use cadastre_model::{Compatibility, Digest, Timestamp};
use cadastre_store::{Change, JsonColumn, SQL_BATCH, Stamp, insert_rows, put_row};
use sea_orm::{
    ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, IntoActiveModel, QueryFilter,
    sea_query::{Expr, OnConflict},
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    Content, Subject, Version,
    config::{Config, Mode},
    diff::VersionDiff,
    subject::Context,
    tables::{context, diff, reference, schema, setting, version},
    version::{Head, History, within},
};

/// What the types of the registry's changes start with.
pub(crate) const TYPES: &[&str] =
    &["cadastre.schema.", "cadastre.config.", "cadastre.mode.", "cadastre.context."];

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
pub(crate) enum RegistryChange {
    #[serde(rename = "cadastre.schema.registered")]
    Registered(Box<Registered>),
    #[serde(rename = "cadastre.schema.deleted")]
    Deleted { subject: Subject, versions: Vec<i32>, permanent: bool },
    #[serde(rename = "cadastre.config.set")]
    ConfigSet { subject: Subject, config: Option<Box<Config>> },
    #[serde(rename = "cadastre.mode.set")]
    ModeSet { subject: Subject, mode: Option<Mode> },
    #[serde(rename = "cadastre.context.deleted")]
    ContextDeleted { context: Context },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Registered {
    pub subject: Subject,
    pub version: i32,
    pub id: i32,
    pub guid: Uuid,
    #[serde(flatten)]
    pub content: Content,
    pub fingerprint: Digest,
    pub submitted_schema: Option<String>,
    pub description: Option<String>,
    pub compatibility: Compatibility,
    pub compatible: Option<bool>,
    pub diff: Option<VersionDiff>,
    /// When the registry that it was imported from first had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
}

impl Change for RegistryChange {
    fn target(&self) -> String {
        match self {
            Self::Registered(registered) => registered.subject.to_string(),
            Self::Deleted { subject, .. }
            | Self::ConfigSet { subject, .. }
            | Self::ModeSet { subject, .. } => subject.to_string(),
            Self::ContextDeleted { context } => Subject::whole(context.clone()).to_string(),
        }
    }

    async fn apply(&self, db: &DatabaseTransaction, stamp: &Stamp) -> Result<(), DbErr> {
        match self {
            Self::Registered(registered) => registered.apply(db, stamp).await,
            Self::Deleted { subject, versions, permanent: false } => {
                hide(db, subject, versions).await
            }
            Self::Deleted { subject, versions, permanent: true } => {
                purge(db, subject, versions).await
            }
            Self::ConfigSet { subject, config } => {
                let config = config.as_deref().cloned().map(JsonColumn);
                put_row(db, setting::Model { config, ..settings_of(db, subject).await? }).await
            }
            Self::ModeSet { subject, mode } => {
                put_row(db, setting::Model { mode: *mode, ..settings_of(db, subject).await? }).await
            }
            Self::ContextDeleted { context } => {
                let update = context::Entity::update_many()
                    .col_expr(context::Column::Deleted, Expr::value(true))
                    .filter(context::Column::Name.eq(context.clone()));
                update.exec(db).await.map(drop)
            }
        }
    }
}

impl Registered {
    pub fn as_version(&self, author: String, at: Timestamp) -> Version {
        Version {
            subject: self.subject.clone(),
            number: self.version,
            id: self.id,
            guid: self.guid,
            content: self.content.clone(),
            submitted_text: self.submitted_schema.clone(),
            author,
            created_at: self.created_at.unwrap_or(at),
            description: self.description.clone(),
            compatibility: self.compatibility,
            compatible: self.compatible,
            deleted: false,
        }
    }

    async fn apply(&self, db: &DatabaseTransaction, stamp: &Stamp) -> Result<(), DbErr> {
        let context = &self.subject.context;
        self.store_schema(db).await?;
        let diff = self.diff.clone().map(|diff| diff::Model {
            context: context.clone(),
            subject: self.subject.name.clone(),
            version: self.version,
            diff: JsonColumn(diff),
        });
        insert_rows(db, diff).await?;
        let row = version::Model {
            context: context.clone(),
            subject: self.subject.name.clone(),
            version: self.version,
            schema_id: self.id,
            fingerprint: self.fingerprint.clone(),
            author: stamp.actor.clone(),
            created_at: self.created_at.unwrap_or(stamp.at),
            compatibility: self.compatibility,
            deleted: false,
            submitted_text: self.submitted_schema.clone(),
            description: self.description.clone().map(JsonColumn),
            compatible: self.compatible,
        };
        insert_rows(db, [row]).await
    }

    /// Does nothing if another version holds the id already.
    async fn store_schema(&self, db: &DatabaseTransaction) -> Result<(), DbErr> {
        let (context, schema_id) = (&self.subject.context, self.id);
        let Content { schema_type, references, metadata, rule_set, schema } = self.content.clone();
        let targets: BTreeSet<_> = (references.iter())
            .filter_map(|to| Some((Subject::parse_in(&to.subject, context).ok()?, to.version)))
            .collect();
        let row = schema::Model {
            context: context.clone(),
            schema_id,
            guid: self.guid,
            schema_type,
            text: schema,
            refs: JsonColumn(references),
            metadata: metadata.map(JsonColumn),
            rule_set: rule_set.map(JsonColumn),
        };
        let once = OnConflict::columns([schema::Column::Context, schema::Column::SchemaId])
            .do_nothing()
            .to_owned();
        if schema::Entity::insert(row.into_active_model())
            .on_conflict(once)
            .exec_without_returning(db)
            .await?
            == 0
        {
            return Ok(());
        }

        let links = targets.into_iter().map(|(target, target_version)| reference::Model {
            target_context: target.context,
            target_subject: target.name,
            target_version,
            context: context.clone(),
            schema_id,
        });
        insert_rows(db, links.collect::<Vec<_>>()).await?;

        let last = Expr::col(context::Column::LastSchemaId.as_column_ref());
        let raise = OnConflict::column(context::Column::Name)
            .value(
                context::Column::LastSchemaId,
                Expr::case(context::Column::LastSchemaId.lt(schema_id), schema_id).finally(last),
            )
            .update_column(context::Column::Deleted)
            .to_owned();
        let row =
            context::Model { name: context.clone(), last_schema_id: schema_id, deleted: false };
        context::Entity::insert(row.into_active_model())
            .on_conflict(raise)
            .exec_without_returning(db)
            .await
            .map(drop)
    }
}

/// The highest id ever issued in a context.
pub(crate) async fn last_schema_id(
    db: &impl sea_orm::ConnectionTrait,
    context: &Context,
) -> Result<i32, DbErr> {
    let row = context::Entity::find_by_id(context.clone()).one(db).await?;
    Ok(row.map_or(0, |row| row.last_schema_id))
}

async fn settings_of(db: &DatabaseTransaction, scope: &Subject) -> Result<setting::Model, DbErr> {
    let Subject { context, name: subject } = scope.clone();
    let row = setting::Entity::find_by_id((context.clone(), subject.clone())).one(db).await?;
    Ok(row.unwrap_or(setting::Model { context, subject, config: None, mode: None }))
}

async fn hide(db: &DatabaseTransaction, subject: &Subject, versions: &[i32]) -> Result<(), DbErr> {
    for batch in versions.chunks(SQL_BATCH) {
        version::Entity::update_many()
            .col_expr(version::Column::Deleted, Expr::value(true))
            .filter(within(subject).add(version::Column::Version.is_in(batch.to_vec())))
            .exec(db)
            .await?;
    }
    Ok(())
}

/// Removes versions, and the schemas that no other version holds.
async fn purge(db: &DatabaseTransaction, subject: &Subject, versions: &[i32]) -> Result<(), DbErr> {
    let history = History::load(db, subject).await?;
    for head in history.heads.into_iter().filter(|head| versions.contains(&head.version)) {
        let Head { context, subject, version, schema_id, .. } = head;
        diff::Entity::delete_by_id((context.clone(), subject.clone(), version)).exec(db).await?;
        version::Entity::delete_by_id((context.clone(), subject, version)).exec(db).await?;
        if Head::holding(db, &context, schema_id).await?.is_empty() {
            schema::Entity::delete_by_id((context.clone(), schema_id)).exec(db).await?;
            reference::Entity::delete_many()
                .filter(reference::Column::Context.eq(context))
                .filter(reference::Column::SchemaId.eq(schema_id))
                .exec(db)
                .await?;
        }
    }
    Ok(())
}

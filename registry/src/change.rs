//! The registry's changes, and how each is applied to its tables.

use std::collections::BTreeSet;

use cadastre_model::{Compatibility, Digest};
use cadastre_store::{Change, JsonColumn, SQL_BATCH, Stamp, insert_rows, put_row};
use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, sea_query::Expr};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    Content, Subject, Version,
    settings::{Config, Mode},
    subject::Context,
    tables::{context, reference, schema, setting, version},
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
    pub fn of(version: &Version, fingerprint: Digest) -> Self {
        Self {
            subject: version.subject.clone(),
            version: version.number,
            id: version.id,
            guid: version.guid,
            content: version.content.clone(),
            fingerprint,
            submitted_schema: version.submitted_text.clone(),
            description: version.description.clone(),
            compatibility: version.compatibility,
            compatible: version.compatible,
        }
    }

    async fn apply(&self, db: &DatabaseTransaction, stamp: &Stamp) -> Result<(), DbErr> {
        let context = &self.subject.context;
        if Head::holding(db, context, self.id).await?.is_empty() {
            self.store_schema(db).await?;
        }
        let row = version::Model {
            context: context.clone(),
            subject: self.subject.name.clone(),
            version: self.version,
            schema_id: self.id,
            fingerprint: self.fingerprint.clone(),
            author: stamp.actor.clone(),
            created_at: stamp.at,
            compatibility: self.compatibility,
            deleted: false,
            submitted_text: self.submitted_schema.clone(),
            description: self.description.clone().map(JsonColumn),
            compatible: self.compatible,
        };
        insert_rows(db, [row]).await
    }

    async fn store_schema(&self, db: &DatabaseTransaction) -> Result<(), DbErr> {
        let (context, schema_id) = (&self.subject.context, self.id);
        let last_schema_id = last_schema_id(db, context).await?.max(schema_id);
        put_row(db, context::Model { name: context.clone(), last_schema_id, deleted: false })
            .await?;

        let Content { schema_type, references, metadata, rule_set, schema } = self.content.clone();
        let targets: BTreeSet<_> = (references.iter())
            .filter_map(|to| Some((Subject::parse_in(&to.subject, context).ok()?, to.version)))
            .collect();
        let links = targets.into_iter().map(|(target, target_version)| reference::Model {
            target_context: target.context,
            target_subject: target.name,
            target_version,
            context: context.clone(),
            schema_id,
        });
        insert_rows(db, links.collect::<Vec<_>>()).await?;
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
        insert_rows(db, [row]).await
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

//! Config and mode: what is stored for a subject or a context, and what it inherits.

use std::collections::{BTreeSet, HashMap};

use cadastre_auth::{Actor, Right};
use cadastre_model::{Compatibility, Invalid, json};
use sea_orm::{ColumnTrait, ConnectionTrait, DbErr, EntityTrait, QueryFilter};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Registry, RegistryError, Subject,
    change::RegistryChange,
    content::{Metadata, RuleSet},
    delete,
    error::Result,
    subject::Context,
    tables::setting,
    version::{Head, within},
};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// Named `compatibilityLevel` in the replies to GET and DELETE.
    #[schema(value_type = Option<String>, example = "BACKWARD")]
    pub compatibility: Option<Compatibility>,
    /// The subject that this name stands for.
    pub alias: Option<String>,
    pub normalize: Option<bool>,
    pub validate_new_schemas: Option<bool>,
    /// A metadata property; only versions with the same value of it are compared.
    pub compatibility_group: Option<String>,
    pub default_metadata: Option<Metadata>,
    pub override_metadata: Option<Metadata>,
    pub default_rule_set: Option<RuleSet>,
    pub override_rule_set: Option<RuleSet>,
    /// Kept, and without effect.
    pub validate_fields: Option<bool>,
    /// Kept, and without effect.
    pub validate_rules: Option<bool>,
    /// Kept, and without effect.
    pub compatibility_policy: Option<String>,
    /// Kept, and without effect.
    pub alias_for_deks: Option<String>,
}

impl Config {
    pub fn level(&self) -> Compatibility {
        self.compatibility.unwrap_or_default()
    }

    /// A key that is absent stays as it is, and null clears it.
    fn patched(&self, mut patch: Map<String, Value>) -> Result<Self> {
        if let Some(Value::String(level)) = patch.get_mut("compatibility") {
            level.make_ascii_uppercase();
        }
        let mut merged = json::value(self);
        for (key, value) in patch {
            merged[key] = value;
        }
        let mut config: Self = json::convert(merged).map_err(RegistryError::InvalidConfig)?;
        config.alias.take_if(|alias| alias.is_empty());
        config
            .default_rule_set
            .iter()
            .chain(&config.override_rule_set)
            .try_for_each(RuleSet::check)?;
        Ok(config)
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    sea_orm::DeriveValueType,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[sea_orm(value_type = "String")]
pub enum Mode {
    #[default]
    Readwrite,
    Readonly,
    /// Read-only, whatever the subjects below say.
    ReadonlyOverride,
    /// Registrations bring their own ids and versions, and are not checked.
    Import,
}

/// The stored settings that bear on some subjects.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Settings(HashMap<Subject, setting::Model>);

impl Settings {
    pub async fn load(db: &impl ConnectionTrait, subjects: &[Subject]) -> Result<Self, DbErr> {
        let scopes: Vec<_> = subjects.iter().flat_map(Self::lineage).collect();
        let contexts: BTreeSet<_> = scopes.iter().map(|scope| scope.context.clone()).collect();
        let names: BTreeSet<_> = scopes.iter().map(|scope| &scope.name).collect();
        let rows = setting::Entity::find()
            .filter(setting::Column::Context.is_in(contexts))
            .filter(setting::Column::Subject.is_in(names))
            .all(db)
            .await?;
        let scope = |row: &setting::Model| Subject {
            context: row.context.clone(),
            name: row.subject.clone(),
        };
        Ok(Self(rows.into_iter().map(|row| (scope(&row), row)).collect()))
    }

    pub async fn of(db: &impl ConnectionTrait, subject: &Subject) -> Result<Self, DbErr> {
        Self::load(db, std::slice::from_ref(subject)).await
    }

    /// A subject and what it inherits from, nearest first.
    fn lineage(subject: &Subject) -> [Subject; 3] {
        [
            subject.clone(),
            Subject::whole(subject.context.clone()),
            Subject::whole(Context::global()),
        ]
    }

    pub fn own_config(&self, scope: &Subject) -> Option<&Config> {
        self.0.get(scope)?.config.as_ref().map(|column| &column.0)
    }

    pub fn own_mode(&self, scope: &Subject) -> Option<Mode> {
        self.0.get(scope)?.mode
    }

    /// The nearest whole record. As in Confluent's registry, records are not merged.
    pub fn config(&self, subject: &Subject) -> Config {
        let nearest =
            Self::lineage(subject).iter().find_map(|scope| self.own_config(scope).cloned());
        let config = nearest.unwrap_or_default();
        let level = if subject.is_table() { Compatibility::None } else { config.level() };
        Config { compatibility: Some(level), ..config }
    }

    pub fn mode(&self, subject: &Subject) -> Mode {
        let modes = Self::lineage(subject).map(|scope| self.own_mode(&scope));
        let overriding = modes.iter().flatten().find(|mode| **mode == Mode::ReadonlyOverride);
        overriding.or(modes.iter().flatten().next()).copied().unwrap_or_default()
    }

    pub fn require_writable(&self, subject: &Subject) -> Result<()> {
        match self.mode(subject) {
            _ if subject.is_table() => Err(RegistryError::NotPermitted(
                "the context .catalog is kept by the catalog".into(),
            )),
            Mode::Readwrite | Mode::Import => Ok(()),
            mode => Err(RegistryError::NotPermitted(format!("'{subject}' is in the mode {mode}"))),
        }
    }

    /// The subject that a name stands for. An alias of an alias is not followed.
    pub fn unalias(&self, subject: &Subject) -> Result<Subject> {
        match self.own_config(subject).and_then(|config| config.alias.as_deref()) {
            Some(alias) if !subject.is_whole_context() => {
                Subject::parse_in(alias, &subject.context).map_err(RegistryError::InvalidSubject)
            }
            _ => Ok(subject.clone()),
        }
    }
}

impl Registry {
    pub(crate) async fn unalias(&self, subject: &Subject) -> Result<Subject> {
        Settings::of(self.db(), subject).await?.unalias(subject)
    }

    /// The scope's own config, or with `inherited` the one in force there.
    pub async fn config(&self, actor: &Actor, scope: &Subject, inherited: bool) -> Result<Config> {
        actor.require(Right::Read)?;
        let settings = Settings::of(self.db(), scope).await?;
        let own = settings.own_config(scope).cloned();
        let in_force = (inherited || *scope == Subject::default()).then(|| settings.config(scope));
        in_force.or(own).ok_or_else(|| RegistryError::NoConfig(scope.clone()))
    }

    pub async fn update_config(
        &self,
        actor: &Actor,
        scope: &Subject,
        patch: Map<String, Value>,
    ) -> Result<Config> {
        scope.check_scope().map_err(RegistryError::InvalidSubject)?;
        let mut write = self.store.write(&actor.name).await?;
        let settings = Settings::of(write.db(), scope).await?;
        let own = settings.own_config(scope);
        let config = own.cloned().unwrap_or_default().patched(patch)?;
        if let Some(alias) = &config.alias {
            let target = Subject::parse_in(alias, &scope.context);
            target.map_err(|error: Invalid| RegistryError::InvalidConfig(error.at("alias")))?;
        }
        // Some clients set the level after registering, so a producer may, if it loosens nothing.
        let in_force = settings.config(scope);
        let only_stricter = config.level().is_as_strict_as(in_force.level())
            && Config { compatibility: in_force.compatibility, ..config.clone() } == in_force;
        let by_producer = only_stricter && !scope.is_whole_context();
        actor.require(if by_producer { Right::Produce } else { Right::Administer })?;
        settings.require_writable(scope)?;
        if own != Some(&config) {
            let config = Some(Box::new(config.clone()));
            write.record(&RegistryChange::ConfigSet { subject: scope.clone(), config }).await?;
            write.commit().await?;
        }
        Ok(config)
    }

    /// Returns the config as it was.
    pub async fn delete_config(&self, actor: &Actor, scope: &Subject) -> Result<Config> {
        actor.require(Right::Administer)?;
        let mut write = self.store.write(&actor.name).await?;
        let settings = Settings::of(write.db(), scope).await?;
        settings.require_writable(scope)?;
        let Some(old) = settings.own_config(scope) else {
            let global = (*scope == Subject::default()).then(|| settings.config(scope));
            return global.ok_or_else(|| RegistryError::SubjectNotFound(scope.clone()));
        };
        write.record(&RegistryChange::ConfigSet { subject: scope.clone(), config: None }).await?;
        write.commit().await?;
        Ok(old.clone())
    }

    pub async fn mode(&self, actor: &Actor, scope: &Subject, inherited: bool) -> Result<Mode> {
        actor.require(Right::Read)?;
        let settings = Settings::of(self.db(), scope).await?;
        let in_force = (inherited || *scope == Subject::default()).then(|| settings.mode(scope));
        in_force.or(settings.own_mode(scope)).ok_or_else(|| RegistryError::NoMode(scope.clone()))
    }

    pub async fn set_mode(
        &self,
        actor: &Actor,
        scope: &Subject,
        mode: Mode,
        force: bool,
    ) -> Result<()> {
        actor.require(Right::Administer)?;
        scope.check_scope().map_err(RegistryError::InvalidSubject)?;
        let mut write = self.store.write(&actor.name).await?;
        let settings = Settings::of(write.db(), scope).await?;
        if mode == Mode::Import && settings.mode(scope) != mode && !force {
            let heads = Head::matching(write.db(), within(scope)).await?;
            if heads.iter().any(|head| !head.deleted) {
                let reason = "importing beside live versions needs force=true";
                return Err(RegistryError::NotPermitted(reason.into()));
            }
            delete::purge_scope(&mut write, scope, &heads).await?;
        }
        if settings.own_mode(scope) != Some(mode) {
            write
                .record(&RegistryChange::ModeSet { subject: scope.clone(), mode: Some(mode) })
                .await?;
        }
        Ok(write.commit().await?)
    }

    /// Returns the mode as it was. With `recursive`, a context's subjects lose theirs too.
    pub async fn delete_mode(
        &self,
        actor: &Actor,
        scope: &Subject,
        recursive: bool,
    ) -> Result<Mode> {
        actor.require(Right::Administer)?;
        let mut write = self.store.write(&actor.name).await?;
        let mut query = setting::Entity::find()
            .filter(setting::Column::Context.eq(scope.context.clone()))
            .filter(setting::Column::Mode.is_not_null());
        if !(recursive && scope.is_whole_context()) {
            query = query.filter(setting::Column::Subject.eq(&scope.name));
        }
        let rows = query.all(write.db()).await?;
        if rows.is_empty() {
            return Err(RegistryError::SubjectNotFound(scope.clone()));
        }
        let old = Settings::of(write.db(), scope).await?.mode(scope);
        for row in rows {
            let subject = Subject { context: row.context, name: row.subject };
            write.record(&RegistryChange::ModeSet { subject, mode: None }).await?;
        }
        write.commit().await?;
        Ok(old)
    }
}

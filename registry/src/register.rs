use cadastre_auth::{Actor, Right};
use cadastre_model::{Invalid, SchemaType};
use cadastre_store::Write;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use crate::{
    Content, Proposal, Registry, RegistryError, Subject, Version,
    candidate::{Candidate, Standing},
    change::{Registered, RegistryChange, last_schema_id},
    content::VERSION_PROPERTY,
    error::Result,
    references,
    tables::schema,
    version::{Head, History},
};

/// What was decided before the write lock was taken.
enum Plan {
    Known(Version),
    New(NewVersion),
}

struct NewVersion {
    candidate: Candidate,
    number: i32,
    compatible: Option<bool>,
}

impl Registry {
    /// Returns the version that holds the schema, new or not.
    pub async fn register(
        &self,
        actor: &Actor,
        subject: &Subject,
        proposal: &Proposal,
    ) -> Result<Version> {
        actor.require(if subject.is_table() { Right::Declare } else { Right::Produce })?;
        let subject = &self.unalias(subject).await?;
        subject.check_registrable().map_err(RegistryError::InvalidSubject)?;
        let _lane = self.lane(subject).await;
        loop {
            let standing = Standing::load(self.db(), subject).await?;
            let mut new = match self.plan(&standing, proposal).await? {
                Plan::Known(version) => return Ok(version),
                Plan::New(new) => new,
            };
            let mut write = self.store.write(&actor.name).await?;
            // Two schemas can each fit version 3 and still clash with each other, so look again.
            let named = &mut new.candidate.content.references;
            if Standing::load(write.db(), subject).await? != standing
                || references::pin(write.db(), &subject.context, named).await?
                    != new.candidate.referenced
            {
                continue;
            }
            let version = record(&mut write, actor, &standing, new, proposal).await?;
            write.commit().await?;
            return Ok(version);
        }
    }

    async fn plan(&self, standing: &Standing, proposal: &Proposal) -> Result<Plan> {
        let (db, subject, config) = (self.db(), standing.subject(), standing.config());
        let mut candidate = Candidate::parse(db, standing, proposal).await?;
        if subject.is_table() {
            return self.plan_table(standing, candidate).await;
        }
        let as_asked = |head: &&Head| {
            proposal.id.is_none_or(|id| id == head.schema_id)
                && proposal.version.is_none_or(|number| number == head.version)
        };
        let live: Vec<_> = standing.history.live().filter(as_asked).collect();
        let adds_nothing = config.default_metadata.is_none()
            && config.override_metadata.is_none()
            && config.default_rule_set.is_none()
            && config.override_rule_set.is_none();
        if (adds_nothing || standing.is_importing())
            && let Some(known) = candidate.find_among(db, &live).await?
        {
            return Ok(Plan::Known(known));
        }

        standing.settings.require_writable(subject)?;
        if standing.is_importing() != proposal.id.is_some() {
            let rule = "a registration brings its own id in the mode IMPORT, and only there";
            return Err(RegistryError::NotPermitted(rule.into()));
        }
        if standing.is_importing() {
            let number = proposal.version.filter(|number| *number > 0);
            let number = number.map_or_else(|| next_number(&standing.history), Ok)?;
            return Ok(Plan::New(NewVersion { candidate, number, compatible: None }));
        }

        candidate.fill_in(db, standing).await?;
        if let Some(known) = candidate.find_among(db, &live).await? {
            return Ok(Plan::Known(known));
        }
        let number = next_number(&standing.history)?;
        if let Some(asked) = proposal.version {
            if asked != number && asked != -1 {
                let reason = format!("the next version is {number}, not {asked}");
                return Err(RegistryError::InvalidSchema(Invalid(reason)));
            }
            let metadata = candidate.content.metadata.get_or_insert_default();
            metadata.properties.insert(VERSION_PROPERTY.into(), number.to_string());
        }
        let verdict = self.judge(standing, &candidate, None).await?;
        if !verdict.is_compatible() {
            return Err(RegistryError::Incompatible(subject.clone(), Box::new(verdict)));
        }
        let compatible = verdict.compared.then_some(true);
        Ok(Plan::New(NewVersion { candidate, number, compatible }))
    }

    /// A table is what it is: it is never refused, and going back to an old shape is a new version.
    async fn plan_table(&self, standing: &Standing, candidate: Candidate) -> Result<Plan> {
        if candidate.content.schema_type != SchemaType::Table {
            return Err(RegistryError::NotPermitted(
                "the context .catalog holds only TABLE schemas".into(),
            ));
        }
        let latest = Vec::from_iter(standing.history.live().next_back());
        Ok(match candidate.find_among(self.db(), &latest).await? {
            Some(known) => Plan::Known(known),
            None => {
                let number = next_number(&standing.history)?;
                Plan::New(NewVersion { candidate, number, compatible: None })
            }
        })
    }
}

fn next_number(history: &History) -> Result<i32> {
    let used_up =
        || RegistryError::NotPermitted("the subject has used its last version number".into());
    history.next_number().ok_or_else(used_up)
}

async fn record(
    write: &mut Write<'_>,
    actor: &Actor,
    standing: &Standing,
    new: NewVersion,
    proposal: &Proposal,
) -> Result<Version> {
    let NewVersion { candidate, number, compatible } = new;
    let subject = standing.subject();
    if standing.history.heads.iter().any(|head| head.version == number) {
        return Err(RegistryError::NotPermitted(format!(
            "version {number} of '{subject}' is taken"
        )));
    }
    let id = choose_id(write, subject, &candidate.content, proposal.id).await?;
    let version = Version {
        subject: subject.clone(),
        number,
        id,
        guid: candidate.content.guid(),
        content: candidate.content,
        submitted_text: candidate.submitted_text,
        author: actor.name.clone(),
        created_at: write.at(),
        description: proposal.description.clone(),
        compatibility: standing.config().level(),
        compatible,
        deleted: false,
    };
    let registered = Registered::of(&version, candidate.fingerprint);
    write.record(&RegistryChange::Registered(Box::new(registered))).await?;
    if !standing.is_importing() {
        purge_superseded(write, &standing.history, id).await?;
    }
    Ok(version)
}

/// The id that this schema has anywhere in the context, or else the next one.
async fn choose_id(
    write: &Write<'_>,
    subject: &Subject,
    content: &Content,
    imported: Option<i32>,
) -> Result<i32> {
    let context = &subject.context;
    let stored = schema::Entity::find().filter(schema::Column::Context.eq(context.clone()));
    if let Some(id) = imported.filter(|_| !subject.is_table()) {
        let holder = stored.filter(schema::Column::SchemaId.eq(id)).one(write.db()).await?;
        if holder.is_some_and(|row| Content::from(row) != *content) {
            return Err(RegistryError::NotPermitted(format!("the id {id} holds another schema")));
        }
        return Ok(id);
    }
    // A guid does not cover the type, and MD5 can be made to collide, so the content decides.
    let alike = stored
        .filter(schema::Column::Guid.eq(content.guid()))
        .order_by_asc(schema::Column::SchemaId);
    for row in alike.all(write.db()).await? {
        let id = row.schema_id;
        if Content::from(row) == *content {
            return Ok(id);
        }
    }
    let used_up = || RegistryError::NotPermitted("the context has used its last schema id".into());
    last_schema_id(write.db(), context).await?.checked_add(1).ok_or_else(used_up)
}

/// A schema that comes back after a soft delete takes the place of its deleted version.
async fn purge_superseded(write: &mut Write<'_>, history: &History, id: i32) -> Result<()> {
    let superseded = history.heads.iter().filter(|head| head.deleted && head.schema_id == id);
    let mut versions: Vec<_> = superseded.map(|head| head.version).collect();
    if !versions.is_empty() {
        let referrers = references::referrers(write.db(), &history.subject).await?;
        versions.retain(|version| !referrers.contains_key(version));
    }
    if !versions.is_empty() {
        let subject = history.subject.clone();
        write.record(&RegistryChange::Deleted { subject, versions, permanent: true }).await?;
    }
    Ok(())
}

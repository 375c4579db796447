//! Holds a candidate against a subject's versions, as its level asks.

use std::{fmt, sync::Arc};

use cadastre_auth::{Actor, Right};
use cadastre_formats::Problem;
use cadastre_model::{Compatibility, Direction};

use crate::{
    Proposal, Registry, RegistryError, Selector, Subject, Version,
    candidate::{Candidate, Standing},
    error::Result,
    registry::compute,
    version::Head,
};

const MAX_PROBLEMS: usize = 100;

#[derive(Debug)]
pub struct Verdict {
    pub level: Compatibility,
    /// Whether there was any version to compare with.
    pub compared: bool,
    /// Those with the newest version that fails.
    pub problems: Vec<Finding>,
}

#[derive(Debug)]
pub struct Finding {
    pub version: i32,
    pub direction: Direction,
    pub problem: Problem,
}

impl Verdict {
    pub fn is_compatible(&self) -> bool {
        self.problems.is_empty()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problems.iter().try_for_each(|finding| write!(f, "{finding} "))?;
        write!(f, "The level is {}.", self.level)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { version, direction, problem: Problem { rule, path, message } } = self;
        let place = if path.is_empty() { "the schema" } else { path };
        write!(f, "{direction} with version {version}, {place}: {message} [{rule}].")
    }
}

impl Registry {
    /// What registering would find, or with `against` the comparison with that one version.
    pub async fn check(
        &self,
        actor: &Actor,
        subject: &Subject,
        proposal: &Proposal,
        against: Option<Selector>,
    ) -> Result<Verdict> {
        actor.require(Right::Read)?;
        let standing = Standing::load(self.db(), &self.unalias(subject).await?).await?;
        let against = match against {
            Some(Selector::Number(number)) => {
                let head = standing.history.live().find(|head| head.version == number);
                let missing = || RegistryError::VersionNotFound(standing.subject().clone(), number);
                Some(head.ok_or_else(missing)?)
            }
            Some(Selector::Latest) => standing.history.live().next_back(),
            None => None,
        };
        let mut candidate = Candidate::parse(self.db(), &standing, proposal).await?;
        candidate.fill_in(self.db(), &standing).await?;
        self.judge(&standing, &candidate, against).await
    }

    pub(crate) async fn judge(
        &self,
        standing: &Standing,
        candidate: &Candidate,
        against: Option<&Head>,
    ) -> Result<Verdict> {
        let config = standing.config();
        let level = config.level();
        let mut verdict = Verdict { level, compared: false, problems: Vec::new() };
        let heads =
            standing.history.live().rev().filter(|head| against.is_none_or(|one| one == *head));
        let heads: Vec<_> = heads.filter(|_| level != Compatibility::None).collect();
        for head in heads {
            let earlier = Version::load(self.db(), head).await?;
            if let Some(group) = &config.compatibility_group
                && earlier.content.property(group) != candidate.content.property(group)
            {
                continue;
            }
            let (new, old) = (Arc::clone(&candidate.parsed), earlier.parse(self.db()).await?);
            verdict.compared = true;
            verdict.problems = compute(move || {
                let mut findings = Vec::new();
                for &direction in level.directions() {
                    let problems = match direction {
                        Direction::Backward => new.problems_reading(&old)?,
                        Direction::Forward => old.problems_reading(&new)?,
                    };
                    let found = |problem| Finding { version: earlier.number, direction, problem };
                    findings.extend(problems.into_iter().take(MAX_PROBLEMS).map(found));
                }
                Ok(findings)
            })
            .await?;
            if !verdict.is_compatible() || !level.is_transitive() {
                break;
            }
        }
        Ok(verdict)
    }
}

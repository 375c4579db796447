//! What a compatibility check finds, and how it reads.

use std::fmt;

use cadastre_formats::{Problem, Witness};
use cadastre_model::{Compatibility, Direction};

#[derive(Debug)]
pub struct Verdict {
    pub level: Compatibility,
    /// Whether there was any version to compare with.
    pub compared: bool,
    /// Those with the newest version that fails.
    pub problems: Vec<Finding>,
    /// Changes that pass, but can hurt data.
    pub warnings: Vec<Finding>,
}

#[derive(Debug)]
pub struct Finding {
    pub version: i32,
    pub direction: Direction,
    pub problem: Problem,
    pub witness: Option<Witness>,
}

impl Verdict {
    /// Before any comparison.
    pub(crate) fn new(level: Compatibility) -> Self {
        Self { level, compared: false, problems: Vec::new(), warnings: Vec::new() }
    }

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
        let Self { version, direction, problem, .. } = self;
        write!(f, "{direction} with version {version}")?;
        if let Some(path) = problem.path() {
            write!(f, ", field {path}")?;
        }
        write!(f, ": {} Fix: {} [{}]", problem.message, problem.fix, problem.rule)
    }
}

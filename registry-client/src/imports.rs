use std::collections::HashSet;

use cadastre_formats::{Import, Schema};

use crate::{Error, RegistryClient, SchemaVersion, VersionKey};

const MAX_IMPORTS: usize = 1000;

/// A version with all that it refers to, ready to be parsed without further calls.
#[derive(Debug, Clone)]
pub struct ResolvedSchema {
    version: SchemaVersion,
    imports: Vec<Import>,
}

impl ResolvedSchema {
    pub fn parse(&self) -> Result<Schema, Error> {
        let parsed = Schema::parse_lenient(
            self.version.schema_type,
            self.version.fullest_text(),
            &self.imports,
        );
        parsed.map_err(|error| Error::BadSchema(error.0))
    }
}

impl SchemaVersion {
    fn fullest_text(&self) -> &str {
        self.submitted_schema.as_deref().unwrap_or(&self.schema)
    }

    /// A reference without a context lies in that of the subject that makes it.
    fn qualify(&self, subject: &str) -> String {
        let context = self.subject.strip_prefix(":.").and_then(|rest| rest.split_once(':'));
        match context {
            _ if subject.starts_with(":.") => subject.trim_start_matches(":.:").to_owned(),
            Some((context, _)) => format!(":.{context}:{subject}"),
            None => subject.to_owned(),
        }
    }
}

impl RegistryClient {
    /// Fetches the version's references, and theirs.
    pub async fn resolve(&self, version: SchemaVersion) -> Result<ResolvedSchema, Error> {
        let (mut names, mut imports) = (HashSet::new(), Vec::new());
        // Each entry is a schema being read, the name it goes by, and how many references are done.
        let mut open = vec![(version.clone(), String::new(), 0)];
        while let Some((user, name, done)) = open.last_mut() {
            let Some(reference) = user.references.get(*done).cloned() else {
                imports.push(Import {
                    name: std::mem::take(name),
                    text: user.fullest_text().to_owned(),
                });
                open.pop();
                continue;
            };
            *done += 1;
            if !names.insert(reference.name.clone()) {
                continue;
            }
            if names.len() > MAX_IMPORTS {
                return Err(Error::BadSchema(format!(
                    "it refers to more than {MAX_IMPORTS} schemas"
                )));
            }
            let key = VersionKey {
                subject: user.qualify(&reference.subject),
                version: Some(reference.version),
            };
            let found = self.versions(&[key]).await?.into_values().next();
            let missing =
                || Error::BadSchema(format!("its reference {} does not exist", reference.name));
            open.push((found.ok_or_else(missing)?, reference.name, 0));
        }
        // The last to finish is the schema itself.
        imports.pop();
        Ok(ResolvedSchema { version, imports })
    }
}

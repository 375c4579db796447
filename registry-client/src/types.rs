use cadastre_model::{Compatibility, SchemaType};
use serde::{Deserialize, Serialize};

/// Another subject's version that a schema uses.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reference {
    /// An Avro full name, a Protobuf import path, or the target of a JSON Schema `$ref`.
    pub name: String,
    pub subject: String,
    pub version: i32,
}

/// A schema to register.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NewSchema {
    pub schema_type: SchemaType,
    pub schema: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// Why this version was made. Only Cadastre keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl NewSchema {
    pub fn new(schema_type: SchemaType, schema: impl Into<String>) -> Self {
        Self { schema_type, schema: schema.into(), references: Vec::new(), description: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Registered {
    pub id: i32,
    /// Registries before Confluent's 8.0 do not say.
    pub version: Option<i32>,
}

/// One version of a subject. The options are for what only Cadastre records.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SchemaVersion {
    pub subject: String,
    pub version: i32,
    pub id: i32,
    /// Older registries leave it out for Avro.
    #[serde(default)]
    pub schema_type: SchemaType,
    /// The registry's canonical text.
    pub schema: String,
    #[serde(default)]
    pub references: Vec<Reference>,
    #[serde(default)]
    pub deleted: bool,
    /// The text as it was sent, comments and all, where that differs.
    pub submitted_schema: Option<String>,
    pub author: Option<String>,
    /// In RFC 3339.
    pub created_at: Option<String>,
    pub description: Option<String>,
    /// Whether it passed the check of the level in force, if there was one.
    pub compatible: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct VersionKey {
    pub subject: String,
    /// `None` for the latest.
    pub version: Option<i32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct SubjectSummary {
    pub subject: String,
    /// The level in force, inherited or not.
    pub compatibility: Option<Compatibility>,
    /// The live versions, oldest first.
    pub versions: Vec<i32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct ChangePage {
    pub changes: Vec<Change>,
    /// Where to ask from next.
    pub position: i64,
    /// Positions mean nothing in a store with another id.
    pub store: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Change {
    pub revision: i64,
    /// Like `cadastre.schema.registered`.
    #[serde(rename = "type")]
    pub change_type: String,
    pub subject: String,
}

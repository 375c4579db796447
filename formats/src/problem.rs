use cadastre_model::SchemaType;

/// One reason why a reader cannot take what a writer produces.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// The rule's name as Confluent's registry reports it, like `TYPE_MISMATCH`.
    pub rule: &'static str,
    /// The field concerned; empty for the schema as a whole.
    pub path: String,
    pub message: String,
}

/// No verdict could be reached, which must never be taken for "compatible".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unchecked {
    #[error("this release cannot check the compatibility of {0} schemas")]
    Unsupported(SchemaType),
    #[error("the schemas' types lead into each other more than {0} levels deep")]
    TooDeep(usize),
}

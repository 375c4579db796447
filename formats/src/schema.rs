use cadastre_model::{Digest, Invalid, Outline, SchemaType, json};

use crate::{Problem, Unchecked, avro, json_schema, protobuf};

/// A schema that another one refers to, under the name that the other uses for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    pub name: String,
    pub text: String,
}

/// A schema that has been parsed and found valid.
#[derive(Debug)]
pub struct Schema {
    canonical: String,
    parsed: Parsed,
}

#[derive(Debug)]
enum Parsed {
    Avro(avro::Schema),
    Protobuf(protobuf::Schema),
    Json(json_schema::Schema),
    Table(Outline),
}

impl Schema {
    pub const MAX_BYTES: usize = Outline::MAX_TEXT_BYTES;

    /// `imports` holds all that the schema needs, each after those that it needs in turn.
    pub fn parse(kind: SchemaType, text: &str, imports: &[Import]) -> Result<Self, Invalid> {
        Self::read(kind, text, imports, true)
    }

    /// Lets through the odd names and ill-typed defaults that older Avro libraries took, for
    /// schemas that some registry has already accepted.
    pub fn parse_lenient(
        kind: SchemaType,
        text: &str,
        imports: &[Import],
    ) -> Result<Self, Invalid> {
        Self::read(kind, text, imports, false)
    }

    fn read(
        kind: SchemaType,
        text: &str,
        imports: &[Import],
        strict: bool,
    ) -> Result<Self, Invalid> {
        if text.len() > Self::MAX_BYTES {
            let (size, limit) = (text.len(), Self::MAX_BYTES);
            return Err(Invalid(format!("the schema is {size} bytes long; the limit is {limit}")));
        }
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            return Err(Invalid("the schema is empty".into()));
        }
        if text.contains('\0') {
            return Err(Invalid("the schema holds a NUL character".into()));
        }
        let (canonical, parsed) = match kind {
            SchemaType::Avro => {
                let schema = avro::parse(text, imports, strict)?;
                (avro::print(&schema)?.to_string(), Parsed::Avro(schema))
            }
            SchemaType::Protobuf => {
                (text.to_owned(), Parsed::Protobuf(protobuf::parse(text, imports)?))
            }
            SchemaType::Json => {
                let schema = json_schema::parse(text, imports)?;
                (json_schema::print(text)?, Parsed::Json(schema))
            }
            SchemaType::Table => {
                let outline: Outline = json::parse(text.as_bytes())?;
                outline.check()?;
                (json::text(&outline), Parsed::Table(outline))
            }
        };
        Ok(Self { canonical, parsed })
    }

    pub fn schema_type(&self) -> SchemaType {
        match self.parsed {
            Parsed::Avro(_) => SchemaType::Avro,
            Parsed::Protobuf(_) => SchemaType::Protobuf,
            Parsed::Json(_) => SchemaType::Json,
            Parsed::Table(_) => SchemaType::Table,
        }
    }

    /// The text that a registry stores, and by which it tells schemas apart.
    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    /// Equal for schemas that one subject should not hold twice: the canonical text, but blind
    /// to the order of Avro's custom properties.
    pub fn fingerprint(&self) -> Digest {
        if let Parsed::Avro(schema) = &self.parsed
            && let Ok(mut json) = avro::print(schema)
        {
            json.sort_all_objects();
            return Digest::of(&json);
        }
        Digest::of(&self.canonical)
    }

    /// The schema as a flat list of fields.
    pub fn outline(&self) -> Outline {
        match &self.parsed {
            Parsed::Avro(schema) => avro::outline(schema),
            Parsed::Protobuf(schema) => protobuf::outline(schema),
            Parsed::Json(schema) => json_schema::outline(schema),
            Parsed::Table(outline) => outline.clone(),
        }
    }

    /// What the schema says about itself as a whole.
    pub fn description(&self) -> Option<String> {
        match &self.parsed {
            Parsed::Avro(schema) => schema.description().map(str::to_owned),
            Parsed::Protobuf(schema) => protobuf::description(schema),
            Parsed::Json(schema) => schema[schema.root].description.clone(),
            Parsed::Table(_) => None,
        }
    }

    /// Why this schema cannot read data written with `writer`; empty when it can.
    pub fn problems_reading(&self, writer: &Self) -> Result<Vec<Problem>, Unchecked> {
        let (ours, theirs) = (self.schema_type(), writer.schema_type());
        match (&self.parsed, &writer.parsed) {
            (Parsed::Avro(reader), Parsed::Avro(writer)) => avro::problems(reader, writer),
            _ if ours == theirs => Err(Unchecked::Unsupported(ours)),
            _ => Ok(vec![Problem {
                rule: "SCHEMA_TYPE_CHANGED",
                path: String::new(),
                message: format!("a reader of {ours} cannot read {theirs} data"),
            }]),
        }
    }
}

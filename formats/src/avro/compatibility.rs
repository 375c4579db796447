//! Avro's schema resolution: can the reader take everything that the writer can produce?

use std::collections::{HashMap, HashSet};

use super::{
    MAX_DEPTH,
    model::{Body, Field, Named, NamedId, Primitive, Schema, Type},
};
use crate::{Problem, Unchecked};

pub(crate) fn problems(reader: &Schema, writer: &Schema) -> Result<Vec<Problem>, Unchecked> {
    let mut check = Check { reader, writer, pairs: HashMap::new(), path: Vec::new(), depth: 0 };
    check.any_type(&reader.root, &writer.root)
}

type Found = Result<Vec<Problem>, Unchecked>;

struct Check<'a> {
    reader: &'a Schema,
    writer: &'a Schema,
    /// The first problem of each pair of named types met so far. A pair that is still open has
    /// none, which is what makes recursive types compatible with themselves.
    pairs: HashMap<(NamedId, NamedId), Option<Problem>>,
    path: Vec<&'a str>,
    depth: usize,
}

impl<'a> Check<'a> {
    fn any_type(&mut self, reader: &'a Type, writer: &'a Type) -> Found {
        if self.depth == 2 * MAX_DEPTH {
            return Err(Unchecked::TooDeep(self.depth));
        }
        self.depth += 1;
        let found = match (reader, writer) {
            (_, Type::Union(branches)) => {
                let each = branches.iter().map(|branch| self.any_type(reader, branch));
                each.collect::<Result<Vec<_>, _>>().map(|each| each.concat())
            }
            (Type::Union(branches), _) => self.any_branch(branches, writer),
            (Type::Primitive(to, _), Type::Primitive(from, _)) if promotes(*from, *to) => {
                Ok(vec![])
            }
            (Type::Array(reader, _), Type::Array(writer, _))
            | (Type::Map(reader, _), Type::Map(writer, _)) => self.any_type(reader, writer),
            (Type::Named(r), Type::Named(w)) if same_kind(&self.reader[*r], &self.writer[*w]) => {
                self.remembered(*r, *w)
            }
            _ => {
                let (from, to) = (self.writer.label(writer), self.reader.label(reader));
                Ok(self.problem("TYPE_MISMATCH", format!("{from} cannot be read as {to}")))
            }
        };
        self.depth -= 1;
        found
    }

    fn any_branch(&mut self, branches: &'a [Type], writer: &'a Type) -> Found {
        let mut nearest = None;
        for branch in branches {
            if self.is_candidate(branch, writer) {
                let problems = self.any_type(branch, writer)?;
                if problems.is_empty() {
                    return Ok(problems);
                }
                nearest.get_or_insert(problems);
            }
        }
        // What is wrong inside the branch of the same name says more than "no branch fits".
        Ok(nearest.unwrap_or_else(|| {
            let (written, union) = (self.writer.label(writer), self.reader.label_union(branches));
            self.problem("MISSING_UNION_BRANCH", format!("{written} fits no branch of {union}"))
        }))
    }

    fn is_candidate(&self, branch: &Type, writer: &Type) -> bool {
        match (branch, writer) {
            (Type::Primitive(to, _), Type::Primitive(from, _)) => promotes(*from, *to),
            (Type::Array(..), Type::Array(..)) | (Type::Map(..), Type::Map(..)) => true,
            (Type::Named(reader), Type::Named(writer)) => {
                let (reader, writer) = (&self.reader[*reader], &self.writer[*writer]);
                same_kind(reader, writer) && names_match(reader, writer)
            }
            _ => false,
        }
    }

    fn remembered(&mut self, reader: NamedId, writer: NamedId) -> Found {
        if let Some(first) = self.pairs.get(&(reader, writer)) {
            return Ok(first.iter().cloned().collect());
        }
        self.pairs.insert((reader, writer), None);
        let problems = self.named(&self.reader[reader], &self.writer[writer])?;
        self.pairs.insert((reader, writer), problems.first().cloned());
        Ok(problems)
    }

    fn named(&mut self, reader: &'a Named, writer: &'a Named) -> Found {
        let mut problems = Vec::new();
        if !names_match(reader, writer) {
            let message =
                format!("{} was written, but the reader expects {}", writer.name, reader.name);
            problems = self.problem("NAME_MISMATCH", message);
        }
        problems.extend(match (&reader.body, &writer.body) {
            (Body::Record { fields: wanted, .. }, Body::Record { fields: written, .. }) => {
                self.fields(wanted, written)?
            }
            (Body::Enum { symbols: known, default: None }, Body::Enum { symbols, .. }) => {
                self.symbols(known, symbols)
            }
            (Body::Fixed { size: expected }, Body::Fixed { size }) if size != expected => {
                let message =
                    format!("{size} bytes were written, but the reader expects {expected}");
                self.problem("FIXED_SIZE_MISMATCH", message)
            }
            _ => Vec::new(),
        });
        Ok(problems)
    }

    fn symbols(&self, known: &[String], written: &[String]) -> Vec<Problem> {
        let known: HashSet<_> = known.iter().collect();
        let missing: Vec<_> = written.iter().filter(|s| !known.contains(s)).cloned().collect();
        if missing.is_empty() {
            return Vec::new();
        }
        let message = format!("the reader's enum lacks {} and has no default", missing.join(", "));
        self.problem("MISSING_ENUM_SYMBOLS", message)
    }

    fn fields(&mut self, wanted: &'a [Field], written: &'a [Field]) -> Found {
        let by_name: HashMap<_, _> = written.iter().map(|field| (&field.name, field)).collect();
        let mut problems = Vec::new();
        for field in wanted {
            self.path.push(&field.name);
            let aliases = field.aliases.iter().filter(|alias| **alias != field.name);
            let mut sources =
                [&field.name].into_iter().chain(aliases).filter_map(|n| by_name.get(n));
            problems.extend(match (sources.next(), sources.next()) {
                (Some(source), None) => self.any_type(&field.schema, &source.schema)?,
                (Some(one), Some(other)) => {
                    let message = format!("its aliases match both {} and {}", one.name, other.name);
                    self.problem("AMBIGUOUS_FIELD_ALIAS", message)
                }
                (None, _) if field.default.is_some() => Vec::new(),
                (None, _) => self.problem(
                    "READER_FIELD_MISSING_DEFAULT_VALUE",
                    "the data lacks this field, and the reader has no default for it".into(),
                ),
            });
            self.path.pop();
        }
        Ok(problems)
    }

    fn problem(&self, rule: &'static str, message: String) -> Vec<Problem> {
        vec![Problem { rule, path: self.path.join("."), message }]
    }
}

fn promotes(from: Primitive, to: Primitive) -> bool {
    use Primitive::{Bytes, Double, Float, Int, Long, String};
    from == to
        || matches!(
            (from, to),
            (Int, Long | Float | Double)
                | (Long, Float | Double)
                | (Float, Double)
                | (String, Bytes)
                | (Bytes, String)
        )
}

fn same_kind(reader: &Named, writer: &Named) -> bool {
    std::mem::discriminant(&reader.body) == std::mem::discriminant(&writer.body)
}

fn names_match(reader: &Named, writer: &Named) -> bool {
    reader.name.short == writer.name.short || reader.aliases.contains(&writer.name)
}

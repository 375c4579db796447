//! What databases have in common: tables and views, as each one's connector finds them.

use std::collections::BTreeSet;

use cadastre_lineage::sql::Sql;
use cadastre_model::{
    AssetKind, AssetName, AssetObservation, Field, FieldPath, ForeignKey, Input, Invalid, Outline,
};
use tokio::task::block_in_place;

use crate::{
    Crawl,
    tables::{Tables, sql_name},
};

pub(crate) struct Relation {
    /// The parts of its name.
    pub path: Vec<String>,
    /// Any inputs are those that the server itself knows of.
    pub asset: AssetObservation,
    /// `None` if they cannot all be seen.
    pub columns: Option<Vec<Column>>,
    pub primary_key: Vec<String>,
    pub foreign_keys: Vec<Reference>,
    pub partition_key: Vec<String>,
    /// A view's query.
    pub definition: Option<String>,
}

pub(crate) struct Column {
    pub name: String,
    pub data_type: String,
    pub nullable: bool,
    pub comment: Option<String>,
}

pub(crate) struct Reference {
    pub columns: Vec<String>,
    /// The table's whole name.
    pub target: String,
    pub target_columns: Vec<String>,
}

impl Relation {
    pub fn new(kind: AssetKind, namespace: &str, path: &[&str]) -> Self {
        Self {
            path: path.iter().map(|part| (*part).to_owned()).collect(),
            asset: AssetObservation::new(kind, AssetName::new(namespace, sql_name(path))),
            columns: Some(Vec::new()),
            primary_key: Vec::new(),
            foreign_keys: Vec::new(),
            partition_key: Vec::new(),
            definition: None,
        }
    }

    pub fn add_column(&mut self, column: Column) {
        if let Some(columns) = &mut self.columns {
            columns.push(column);
        }
    }

    fn outline(&mut self) -> Result<Option<Outline>, Invalid> {
        let Some(columns) = self.columns.take() else { return Ok(None) };
        // A key can have a column that the server hides, or an expression.
        let is_listed = |name: &String| columns.iter().any(|column| column.name == *name);
        self.primary_key.retain(is_listed);
        self.foreign_keys.retain(|key| key.columns.iter().all(is_listed));
        let foreign_key = |key: Reference| {
            let (fields, referenced_fields) = (paths(&key.columns)?, paths(&key.target_columns)?);
            Ok(ForeignKey { fields, references: key.target, referenced_fields })
        };
        let foreign_keys: Result<BTreeSet<_>, Invalid> =
            self.foreign_keys.drain(..).map(foreign_key).collect();
        let field = |Column { name, data_type, nullable, comment }| {
            Ok(Field {
                path: FieldPath::under(None, &name)?,
                data_type: Some(data_type).filter(|name| !name.is_empty()),
                nullable: Some(nullable),
                description: comment.filter(|text| !text.is_empty()),
            })
        };
        Ok(Some(Outline {
            fields: columns.into_iter().map(field).collect::<Result<_, Invalid>>()?,
            primary_key: paths(&self.primary_key)?,
            foreign_keys: foreign_keys?.into_iter().collect(),
            partition_key: std::mem::take(&mut self.partition_key),
        }))
    }
}

pub(crate) fn paths(columns: &[String]) -> Result<Vec<FieldPath>, Invalid> {
    columns.iter().map(|name| FieldPath::under(None, name)).collect()
}

impl Crawl {
    /// Adds relations whose views may read each other, the tables first.
    pub(crate) fn add_relations(&mut self, dialect: &str, relations: Vec<Relation>) {
        block_in_place(|| {
            let (mut tables, mut views) = (Vec::new(), Vec::new());
            for mut relation in relations {
                match relation.outline() {
                    Ok(outline) => relation.asset.schema = outline,
                    Err(reason) => {
                        self.unreadable(&relation.asset.name, reason);
                        continue;
                    }
                }
                match relation.definition {
                    Some(text) => views.push((relation.asset, relation.path, text)),
                    None => tables.push(relation.asset),
                }
            }
            let known = Tables::of(tables.iter().chain(views.iter().map(|(view, ..)| view)));
            let mut traced = Vec::new();
            for (view, path, text) in &views {
                let resolve = |name: &[String]| known.resolve(&view.namespace, path, name);
                let mut view = view.clone();
                let inputs = self.trace(&mut view, &Sql { text, dialect }, &resolve);
                view.inputs = with_rest(inputs, std::mem::take(&mut view.inputs));
                traced.push(view);
            }
            self.assets.extend(tables.into_iter().chain(traced));
        });
    }
}

/// Adds the tables and columns that are known to be read, and that the SQL did not account for.
pub(crate) fn with_rest(mut traced: Vec<Input>, known: Vec<Input>) -> Vec<Input> {
    for mut input in known {
        match traced
            .iter_mut()
            .find(|own| (&own.namespace, &own.name) == (&input.namespace, &input.name))
        {
            Some(own) => {
                input
                    .columns
                    .retain(|link| own.columns.iter().all(|traced| traced.from != link.from));
                own.columns.extend(input.columns);
            }
            None => traced.push(input),
        }
    }
    traced
}

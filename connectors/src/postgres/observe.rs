//! Rows of `pg_catalog`, turned into observations.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cadastre_model::{
    AssetKind, AssetName, AssetObservation, AttributeKey, ColumnLink, Field, FieldPath, ForeignKey,
    Input, Invalid, Listing, Observation, Outline,
};

use super::catalog::{Column, Key, Read, Relation, Snapshot};
use crate::{Crawl, Unreadable};

/// Partitions become aliases of their parent, so that lineage to one lands on the whole.
const MAX_PARTITION_ALIASES: usize = 5000;

pub(super) fn database(database: &str, namespace: &str, snapshot: &Snapshot, crawl: &mut Crawl) {
    let name = |row: &Relation| (row.oid, AssetName::join_sql(&[database, &row.schema, &row.name]));
    let reader = Reader {
        namespace,
        names: snapshot.relations.iter().map(name).collect(),
        partitions: by_relation(&snapshot.relations, |row| row.partition_of),
        columns: by_relation(&snapshot.columns, |row| Some(row.relation)),
        keys: by_relation(&snapshot.keys, |row| Some(row.relation)),
        reads: by_relation(&snapshot.reads, |row| Some(row.view)),
        partition_keys: snapshot.partition_keys.iter().cloned().collect(),
        definitions: snapshot.definitions.iter().cloned().collect(),
    };
    let mut names = Vec::new();
    for relation in snapshot.relations.iter().filter(|row| row.partition_of.is_none()) {
        let name = reader.names[&relation.oid].clone();
        match reader.observe(relation) {
            Ok(asset) => crawl.observations.push(Observation::Asset(Box::new(asset))),
            Err(Invalid(reason)) => {
                crawl.unreadable.push(Unreadable { name: name.clone(), reason })
            }
        }
        // One that could not be read is still there.
        names.push(name);
    }
    let prefix = format!("{}.", AssetName::join_sql(&[database]));
    let listing =
        Listing { namespace: namespace.to_owned(), prefix, names, confirm_removals: false };
    crawl.observations.push(Observation::Listing(listing));
}

type Grouped<'a, Row> = HashMap<i64, Vec<&'a Row>>;

fn by_relation<Row>(rows: &[Row], relation: impl Fn(&Row) -> Option<i64>) -> Grouped<'_, Row> {
    let mut grouped = Grouped::new();
    for (oid, row) in rows.iter().filter_map(|row| Some((relation(row)?, row))) {
        grouped.entry(oid).or_default().push(row);
    }
    grouped
}

fn rows_of<'a, Row>(grouped: &Grouped<'a, Row>, oid: i64) -> impl Iterator<Item = &'a Row> {
    grouped.get(&oid).into_iter().flatten().copied()
}

struct Reader<'a> {
    namespace: &'a str,
    names: HashMap<i64, String>,
    partitions: Grouped<'a, Relation>,
    columns: Grouped<'a, Column>,
    keys: Grouped<'a, Key>,
    reads: Grouped<'a, Read>,
    partition_keys: HashMap<i64, Vec<String>>,
    definitions: HashMap<i64, Option<String>>,
}

impl Reader<'_> {
    fn name(&self, oid: i64) -> AssetName {
        AssetName::new(self.namespace, &self.names[&oid])
    }

    fn observe(
        &self,
        Relation { oid, relkind, comment, .. }: &Relation,
    ) -> Result<AssetObservation, Invalid> {
        let (kind, variety) = match relkind.as_str() {
            "v" => (AssetKind::View, None),
            "m" => (AssetKind::View, Some("materialized view")),
            "p" => (AssetKind::Table, Some("partitioned table")),
            "f" => (AssetKind::Table, Some("foreign table")),
            _ => (AssetKind::Table, None),
        };
        let attributes = [
            (AttributeKey::Description, comment.as_deref()),
            ("relation_type".parse()?, variety),
            ("sql".parse()?, self.definitions.get(oid).and_then(Option::as_deref).map(str::trim)),
        ];
        let partitions = rows_of(&self.partitions, *oid).map(|partition| self.name(partition.oid));
        Ok(AssetObservation {
            aliases: partitions
                .filter(|name| name.check().is_ok())
                .take(MAX_PARTITION_ALIASES)
                .collect(),
            schema: Some(self.outline(*oid)?),
            attributes: attributes
                .into_iter()
                .filter_map(|(key, text)| Some((key, text?.into())))
                .collect(),
            inputs: self.inputs(*oid)?,
            ..AssetObservation::new(kind, self.name(*oid))
        })
    }

    fn outline(&self, oid: i64) -> Result<Outline, Invalid> {
        let mut outline = Outline::default();
        for Column { name, data_type, nullable, comment, .. } in
            rows_of(&self.columns, oid).cloned()
        {
            let path = FieldPath::under(None, &name)?;
            outline.fields.push(Field {
                path,
                data_type: Some(data_type),
                nullable: Some(nullable),
                description: comment,
            });
        }
        let mut foreign_keys = BTreeSet::new();
        for Key { columns, target, target_columns, .. } in rows_of(&self.keys, oid) {
            let Some(target) = target else {
                outline.primary_key = paths(columns)?;
                continue;
            };
            if let Some(references) = self.names.get(target).cloned() {
                foreign_keys.insert(ForeignKey {
                    fields: paths(columns)?,
                    references,
                    referenced_fields: paths(target_columns)?,
                });
            }
        }
        outline.foreign_keys = foreign_keys.into_iter().collect();
        outline.partition_key = self.partition_keys.get(&oid).cloned().unwrap_or_default();
        Ok(outline)
    }

    /// PostgreSQL records which columns a view reads, but not which of its own they feed.
    fn inputs(&self, view: i64) -> Result<Vec<Input>, Invalid> {
        let mut read = BTreeMap::<_, BTreeSet<_>>::new();
        for Read { relation, column, .. } in rows_of(&self.reads, view) {
            if let Some(name) = self.names.get(relation) {
                read.entry(name).or_default().extend(column.clone());
            }
        }
        let input = |(name, columns): (&String, BTreeSet<String>)| {
            let link = |from| ColumnLink { from, to: None, transformations: BTreeSet::new() };
            let columns = paths(&columns)?.into_iter().map(link).collect();
            Ok(Input { namespace: self.namespace.to_owned(), name: name.clone(), columns })
        };
        read.into_iter().map(input).collect()
    }
}

fn paths<'a>(columns: impl IntoIterator<Item = &'a String>) -> Result<Vec<FieldPath>, Invalid> {
    columns.into_iter().map(|name| FieldPath::under(None, name)).collect()
}

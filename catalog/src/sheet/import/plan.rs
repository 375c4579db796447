//! What each cell of a file comes to.

use std::collections::{HashMap, hash_map::Entry};

use cadastre_auth::Actor;
use cadastre_model::{AssetId, AssetKind, AttributeKey, FieldPath, Invalid, Naming, Origin};
use sea_orm::ConnectionTrait;
use serde_json::Value;

use super::{CellChange, Import};
use crate::{
    AsOf, Asset, Attributes, CatalogError, Lookup,
    change::AttributeChange,
    edit::Editor,
    error::Result,
    sheet::{
        CLEAR, Remark, cell,
        columns::Column,
        export::further_keys,
        table::{Row, Table},
    },
};

const MAX_REMARKS: usize = 1000;

type Place = (AssetId, Option<FieldPath>, AttributeKey);

struct Planner<'a> {
    editor: Editor<'a>,
    /// For the assets met so far: each field's values, with those of its schema.
    fields: HashMap<AssetId, HashMap<FieldPath, Attributes>>,
    /// What each place has been asked to show, and in which row.
    asked: HashMap<Place, (usize, Option<Value>)>,
    import: Import,
    changes: Vec<AttributeChange>,
}

pub(super) async fn make(
    db: &impl ConnectionTrait,
    naming: &Naming,
    actor: &Actor,
    table: &Table,
) -> Result<(Import, Vec<AttributeChange>)> {
    let mut import = Import { rows: table.rows.len(), ..Import::default() };
    let known = further_keys(db).await?;
    let columns = match Column::parse_all(&table.header, &known) {
        Ok(columns) => Columns(columns),
        Err(fault) => return Ok((Import { errors: vec![fault], ..import }, Vec::new())),
    };
    for (column, heading) in &columns.0 {
        if matches!(column, Column::Key(key @ AttributeKey::Custom(_)) if !known.contains(key)) {
            import.warnings.push(Remark::at(
                table.header.number,
                Some(heading),
                "no asset has this key yet, so its values make a new custom key",
            ));
        }
    }
    let lookups: Vec<_> = table.rows.iter().map(|row| columns.lookup(row)).collect();
    let mut found =
        Lookup::resolve_all(db, naming, &lookups.iter().flatten().collect::<Vec<_>>(), AsOf::NOW)
            .await?
            .into_iter();
    let targets = table.rows.iter().zip(lookups).map(|(row, lookup)| {
        let blame = |message| Remark::at(row.number, columns.heading(&Column::Name), message);
        let Lookup { namespace, name, .. } = lookup?;
        let missing = || {
            blame(format!(
                "there is no asset named {name:?}{}",
                namespace.map(|place| format!(" in {place}")).unwrap_or_default()
            ))
        };
        found.next().unwrap_or(Ok(None)).map_err(|error| blame(reason(error)))?.ok_or_else(missing)
    });
    let targets: Vec<_> = targets.collect();

    let mut ids: Vec<_> = targets.iter().flatten().map(|asset| asset.id).collect();
    ids.sort_unstable();
    ids.dedup();
    let mut editor = Editor::load(db, actor, &ids).await?;
    if table.rows.iter().any(|row| columns.text(row, &Column::Field).is_some()) {
        editor.load_fields(db, &ids).await?;
    }
    editor.load_glossary(db).await?;
    let deprecations = table.rows.iter().filter_map(|row| {
        serde_json::from_str(columns.text(row, &Column::Key(AttributeKey::Deprecation))?).ok()
    });
    editor.load_replacements(db, &deprecations.collect::<Vec<Value>>()).await?;

    let mut planner = Planner {
        editor,
        fields: HashMap::new(),
        asked: HashMap::new(),
        import,
        changes: Vec::new(),
    };
    for (row, target) in table.rows.iter().zip(targets) {
        if let Err(fault) = target.and_then(|asset| planner.row(&columns, row, &asset)) {
            planner.import.errors.push(fault);
        }
        if planner.import.errors.len() >= MAX_REMARKS {
            planner.import.errors.push(Remark::at(
                row.number,
                None,
                "so much is wrong that the rest was not read",
            ));
            break;
        }
        tokio::task::consume_budget().await;
    }
    planner.import.warnings.truncate(MAX_REMARKS);
    Ok((planner.import, planner.changes))
}

/// The column names the argument already.
fn reason(error: CatalogError) -> String {
    match error {
        CatalogError::Invalid { reason, .. } => reason.0,
        other => other.to_string(),
    }
}

struct Columns(Vec<(Column, String)>);

impl Columns {
    fn heading(&self, wanted: &Column) -> Option<&str> {
        self.0.iter().find(|(column, _)| column == wanted).map(|(_, heading)| heading.as_str())
    }

    /// `None` for a blank cell or a missing column.
    fn text<'a>(&self, row: &'a Row, wanted: &Column) -> Option<&'a str> {
        let cell = row.cells.get(self.0.iter().position(|(column, _)| column == wanted)?)?;
        Some(cell::unescape(cell).trim()).filter(|text| !text.is_empty())
    }

    fn lookup(&self, row: &Row) -> Result<Lookup, Remark> {
        let blame =
            |column, message: String| Remark::at(row.number, self.heading(&column), message);
        let name = self
            .text(row, &Column::Name)
            .ok_or_else(|| blame(Column::Name, "it is blank".into()))?;
        let kind = self.text(row, &Column::Kind).map(|kind| {
            kind.to_uppercase().parse::<AssetKind>().map_err(|_| {
                blame(Column::Kind, format!("{} is no kind of asset", Invalid::quote(kind)))
            })
        });
        Ok(Lookup {
            namespace: self.text(row, &Column::Namespace).map(Into::into),
            name: name.into(),
            kind: kind.transpose()?,
        })
    }
}

impl Planner<'_> {
    fn row(&mut self, columns: &Columns, row: &Row, asset: &Asset) -> Result<(), Remark> {
        let field = columns.text(row, &Column::Field).map(|text| {
            self.editor
                .annotated_path(asset, &text.parse().map_err(CatalogError::invalid("field"))?)
        });
        let field = field.transpose().map_err(|error| {
            Remark::at(row.number, columns.heading(&Column::Field), reason(error))
        })?;
        for (index, text) in
            row.cells.iter().enumerate().filter(|(_, text)| !text.trim().is_empty())
        {
            match columns.0.get(index) {
                Some((Column::Key(key), heading)) => {
                    if let Err(error) =
                        self.cell((row.number, heading), asset, field.as_ref(), key, text)
                    {
                        self.import.errors.push(Remark::at(
                            row.number,
                            Some(heading),
                            reason(error),
                        ));
                    }
                }
                Some((Column::Unnamed, _)) | None => {
                    let message = format!(
                        "cell {} has a value and no heading; text that holds the delimiter needs quotes around it",
                        index + 1
                    );
                    return Err(Remark::at(row.number, None, message));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn cell(
        &mut self,
        (row, heading): (usize, &str),
        asset: &Asset,
        field: Option<&FieldPath>,
        key: &AttributeKey,
        text: &str,
    ) -> Result<()> {
        if cell::is_failed_formula(text) {
            return Err(CatalogError::bad(
                "cell",
                format!("{} is a formula that failed, not a value", text.trim()),
            ));
        }
        let (before, from_source) = self.present(asset, field, key);
        let (clears, text) = (cell::is_clear(text), cell::tidy(cell::unescape(text)));
        // An untouched cell must not turn a source's value into a person's.
        let after = if clears {
            from_source
        } else if before.as_ref().is_some_and(|value| cell::tidy(&cell::show(value)) == text) {
            before.clone()
        } else {
            let declared = self.editor.definitions.get(key).map(|definition| definition.key_type);
            let value = cell::read(&text, key, declared, before.as_ref())
                .map_err(CatalogError::invalid("cell"))?;
            Some(self.editor.conform(asset, field, key, value)?)
        };
        match self.asked.entry((asset.id, field.cloned(), key.clone())) {
            Entry::Occupied(first) if first.get().1 == after => return Ok(()),
            Entry::Occupied(first) => {
                return Err(CatalogError::Conflict(format!(
                    "row {} gives this same place another value",
                    first.get().0
                )));
            }
            Entry::Vacant(place) => place.insert((row, after.clone())),
        };
        if !clears && after == before {
            return Ok(());
        }
        match self.editor.change(
            asset,
            field.cloned(),
            key.clone(),
            after.clone().filter(|_| !clears),
        )? {
            Some(change) => {
                self.changes.push(change);
                self.import.changes.push(CellChange {
                    row,
                    column: heading.into(),
                    asset_id: asset.id,
                    namespace: asset.name.namespace.clone(),
                    name: asset.name.name.clone(),
                    field: field.cloned(),
                    key: key.clone(),
                    before,
                    after,
                });
            }
            None if before.is_some() => self.import.warnings.push(Remark::at(
                row,
                Some(heading),
                format!("{CLEAR} removes a person's value, and this one is a source's"),
            )),
            None => {}
        }
        Ok(())
    }

    /// The value that shows, and the one that would without a person's.
    fn present(
        &mut self,
        asset: &Asset,
        field: Option<&FieldPath>,
        key: &AttributeKey,
    ) -> (Option<Value>, Option<Value>) {
        let (stored, known) = (self.editor.stored(asset), self.editor.outline(asset));
        let mut listed = None;
        if let Some((path, known)) = field.zip(known) {
            let fields = &*self.fields.entry(asset.id).or_insert_with(|| {
                let paths = known.outline.fields.iter().map(|field| field.path.clone());
                paths.zip(known.field_attributes(stored)).collect()
            });
            listed = fields.get(path).or_else(|| fields.get(&known.outline.find(path)?.path));
        }
        let values =
            listed.map_or_else(|| stored.values(field, key), |values| values.values(None, key));
        let from_source = values.iter().find(|value| value.origin != Origin::Person);
        (
            values.first().map(|winner| winner.value.clone()),
            from_source.map(|winner| winner.value.clone()),
        )
    }
}

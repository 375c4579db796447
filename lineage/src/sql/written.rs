//! What a statement writes, and how its columns find their places in the target.

use cadastre_model::Invalid;

use super::relation::{Column, Origins, Relation, Unlisted, in_role, same_name};

/// In place of a table's number: the row that an upsert offers. Its columns have no names until
/// they are placed.
pub(super) const OFFERED: usize = usize::MAX;

#[derive(Clone)]
pub(super) struct Written {
    /// `None` for a bare query.
    pub target: Option<Vec<String>>,
    /// The new rows.
    pub relation: Relation,
    pub pairing: Pairing,
    /// What is set in rows that are there, under the target's names.
    pub assigned: Vec<Column>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pairing {
    /// The statement lists the target's.
    Given,
    ByName,
    ByPosition,
}

impl Written {
    pub fn new(target: Option<Vec<String>>, relation: Relation, pairing: Pairing) -> Self {
        Self { target, relation, pairing, assigned: Vec::new() }
    }

    /// The result under the names that a target has, which may be only some of its own.
    pub fn placed(self, names: &[String], is_complete: bool) -> Result<Relation, Invalid> {
        let Self { mut relation, pairing, mut assigned, .. } = self;
        let spelled = |name: &str| {
            names
                .iter()
                .find(|own| *own == name)
                .or_else(|| names.iter().find(|own| same_name(own, name)))
        };
        let (count, is_open) = (relation.columns.len(), relation.is_open());
        // Where the names that it has are in their places, the others' places tell which they are.
        // A name that comes again has been given another, like `id:1`.
        let in_place = |(place, column): (usize, &Column)| {
            let is_repeat =
                relation.columns[..place].iter().any(|earlier| earlier.name == column.name);
            is_repeat || spelled(&column.name).is_none_or(|name| *name == names[place])
        };
        let by_position = match pairing {
            Pairing::Given => false,
            Pairing::ByName => {
                count == names.len() && relation.columns.iter().enumerate().all(in_place)
            }
            Pairing::ByPosition if count == names.len() => true,
            // `INSERT ... SELECT *` copies between tables that are alike.
            Pairing::ByPosition if is_open => false,
            Pairing::ByPosition if is_complete && count < names.len() => true,
            Pairing::ByPosition if relation.whole_row().is_empty() => false,
            Pairing::ByPosition => {
                return Err(Invalid(
                    "it fills by position a table whose columns are not known".into(),
                ));
            }
        };
        if by_position {
            relation.rename(names.to_vec());
        }

        for column in &mut assigned {
            column.origins = through_offered(std::mem::take(&mut column.origins), &relation);
        }
        let conditions = std::mem::take(&mut relation.conditions);
        relation.conditions = through_offered(conditions, &relation);

        let missing: Vec<_> = names.iter().filter(|name| !relation.lists(name)).collect();
        if relation.unlisted.contains(&Unlisted::Ambiguous) && !missing.is_empty() {
            return Err(unknown_columns());
        }
        let passed = missing.into_iter().filter_map(|name| {
            Some(Column { name: name.clone(), origins: relation.assumed(name)? })
        });
        relation.columns.extend(Vec::from_iter(passed.chain(assigned)));
        for Column { name, .. } in &mut relation.columns {
            if let Some(own) = spelled(name) {
                name.clone_from(own);
            }
        }
        Ok(relation)
    }
}

/// With each column of the offered row replaced by what it is made of.
fn through_offered(origins: Origins, row: &Relation) -> Origins {
    let (offered, mut all): (Origins, Origins) =
        origins.into_iter().partition(|origin| origin.table == OFFERED);
    for origin in offered {
        all.extend(in_role(row.column(&origin.column).unwrap_or_default(), origin.role));
    }
    all
}

pub(super) fn unknown_columns() -> Invalid {
    Invalid("it selects * from a table whose columns are not known".into())
}

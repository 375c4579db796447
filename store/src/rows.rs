//! Reads and writes of any number of rows, in statements of bounded size.

use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, IntoActiveModel, Iterable, ModelTrait,
    PrimaryKeyToColumn, QueryFilter, Select, Value, sea_query::OnConflict,
};

use crate::SQL_BATCH;

const INSERT_SIZES: [usize; 7] = [256, 64, 16, 8, 4, 2, 1];

/// The rows of `query` whose `column` is one of `values`.
pub async fn select_in<E: EntityTrait, V: Into<Value> + Clone>(
    db: &impl ConnectionTrait,
    query: Select<E>,
    column: E::Column,
    values: &[V],
) -> Result<Vec<E::Model>, DbErr> {
    let mut rows = Vec::new();
    for batch in values.chunks(SQL_BATCH) {
        rows.extend(query.clone().filter(column.is_in(batch.to_vec())).all(db).await?);
    }
    Ok(rows)
}

/// The row type of a [`table!`](crate::table).
pub trait Row:
    ModelTrait<Entity: EntityTrait<Model = Self>>
    + IntoActiveModel<<Self::Entity as EntityTrait>::ActiveModel>
{
}

impl<
    M: ModelTrait<Entity: EntityTrait<Model = M>>
        + IntoActiveModel<<M::Entity as EntityTrait>::ActiveModel>,
> Row for M
{
}

pub async fn insert_rows<M: Row>(
    db: &impl ConnectionTrait,
    rows: impl IntoIterator<Item = M>,
) -> Result<(), DbErr> {
    insert(db, Vec::from_iter(rows), None).await
}

/// Leaves out a row whose primary key is taken.
pub async fn insert_new_rows<M: Row>(db: &impl ConnectionTrait, rows: Vec<M>) -> Result<(), DbErr> {
    insert(db, rows, Some(same_key::<M::Entity>().do_nothing().to_owned())).await
}

/// Inserts the row, or overwrites the one with its primary key.
pub async fn put_row<M: Row>(db: &impl ConnectionTrait, row: M) -> Result<(), DbErr> {
    put_rows(db, vec![row]).await
}

/// No two of the rows may have one key.
pub async fn put_rows<M: Row>(db: &impl ConnectionTrait, rows: Vec<M>) -> Result<(), DbErr> {
    let overwrite = same_key::<M::Entity>()
        .update_columns(<M::Entity as EntityTrait>::Column::iter())
        .to_owned();
    insert(db, rows, Some(overwrite)).await
}

fn same_key<E: EntityTrait>() -> OnConflict {
    OnConflict::columns(E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column))
}

/// In batches of a few sizes, since each size is a statement for the database to prepare and keep.
async fn insert<M: Row>(
    db: &impl ConnectionTrait,
    rows: Vec<M>,
    on_conflict: Option<OnConflict>,
) -> Result<(), DbErr> {
    let mut rows = rows.into_iter();
    while let Some(size) = INSERT_SIZES.into_iter().find(|size| *size <= rows.len()) {
        let mut insert = M::Entity::insert_many(
            rows.by_ref().take(size).map(IntoActiveModel::into_active_model),
        );
        if let Some(on_conflict) = &on_conflict {
            insert = insert.on_conflict(on_conflict.clone());
        }
        insert.exec_without_returning(db).await?;
    }
    Ok(())
}

//! Reads and writes of any number of rows, in statements of bounded size.

use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, IntoActiveModel, Iterable, ModelTrait,
    PrimaryKeyToColumn, QueryFilter, Select, Value, sea_query::OnConflict,
};

use crate::SQL_BATCH;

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

pub async fn insert_rows<M>(
    db: &impl ConnectionTrait,
    rows: impl IntoIterator<Item = M>,
) -> Result<(), DbErr>
where
    M: ModelTrait + IntoActiveModel<<M::Entity as EntityTrait>::ActiveModel>,
    M::Entity: EntityTrait<Model = M>,
{
    let mut rows: Vec<_> = rows.into_iter().map(IntoActiveModel::into_active_model).collect();
    while !rows.is_empty() {
        let rest = rows.split_off(rows.len().min(SQL_BATCH));
        M::Entity::insert_many(rows).exec_without_returning(db).await?;
        rows = rest;
    }
    Ok(())
}

/// Inserts the row, or overwrites the one with its primary key.
pub async fn put_row<M>(db: &impl ConnectionTrait, row: M) -> Result<(), DbErr>
where
    M: ModelTrait + IntoActiveModel<<M::Entity as EntityTrait>::ActiveModel>,
    M::Entity: EntityTrait<Model = M>,
{
    put_rows(db, vec![row]).await
}

/// No two of the rows may have one key.
pub async fn put_rows<M>(db: &impl ConnectionTrait, rows: Vec<M>) -> Result<(), DbErr>
where
    M: ModelTrait + IntoActiveModel<<M::Entity as EntityTrait>::ActiveModel>,
    M::Entity: EntityTrait<Model = M>,
{
    let key = <M::Entity as EntityTrait>::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column);
    let overwrite = OnConflict::columns(key)
        .update_columns(<M::Entity as EntityTrait>::Column::iter())
        .to_owned();
    let mut rows: Vec<_> = rows.into_iter().map(IntoActiveModel::into_active_model).collect();
    while !rows.is_empty() {
        let rest = rows.split_off(rows.len().min(SQL_BATCH));
        M::Entity::insert_many(rows)
            .on_conflict(overwrite.clone())
            .exec_without_returning(db)
            .await?;
        rows = rest;
    }
    Ok(())
}

//! Column lineage for an event that brings SQL and none of its own.

use std::collections::HashMap;

use cadastre_model::{AssetName, Invalid, Outline};

use super::{Dataset, Event, Node};
use crate::{
    Flow,
    sql::{Sql, Table, only_fit},
};

impl Event {
    /// Whether [`Self::trace_sql`] has anything to read.
    pub fn has_sql_to_trace(&self) -> bool {
        let has = |is_output| self.datasets.iter().any(|dataset| dataset.is_output == is_output);
        self.job.as_ref().is_some_and(|job| {
            job.sql.is_some() && job.flows.iter().all(|flow| flow.column.is_none())
        }) && has(true)
            && has(false)
    }

    /// Adds columns between the datasets that the event declares. `crawled` has the fields of
    /// those that are known in full, which a schema facet need not give.
    pub fn trace_sql(&mut self, crawled: &HashMap<AssetName, Outline>) -> Result<(), Invalid> {
        let Some((sql, flows)) =
            self.job.as_mut().and_then(|job| Some((job.sql.take()?, &mut job.flows)))
        else {
            return Ok(());
        };
        let table = |Dataset { name, schema, .. }: &Dataset| match crawled.get(name) {
            Some(outline) => Table::new(name.clone(), Some(outline)),
            None => Table { is_complete: false, ..Table::new(name.clone(), schema.as_ref()) },
        };
        let tables = |is_output| -> Vec<_> {
            self.datasets
                .iter()
                .filter(|dataset| dataset.is_output == is_output)
                .map(table)
                .collect()
        };
        let (inputs, outputs) = (tables(false), tables(true));
        let system = outputs.first().map(|output| output.name.system());
        let dialect = sql.dialect.as_deref().or(system).unwrap_or_default();
        let resolve = |name: &[String]| only_fit(&inputs, name).cloned();
        let writes = Sql { text: &sql.query, dialect }.writes(&outputs, &resolve)?;
        for (output, read) in writes {
            for input in read {
                let from = Node::Dataset(AssetName::new(input.namespace, input.name));
                flows.extend(input.columns.into_iter().map(|link| Flow {
                    from: from.clone(),
                    to: Node::Dataset(output.clone()),
                    column: Some(link),
                }));
            }
        }
        Ok(())
    }
}

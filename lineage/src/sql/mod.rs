//! Column lineage, read from SQL text.
//!
//! Nothing is guessed: SQL in which a column cannot be traced to its table gives tables alone.

mod expression;
mod from;
mod parse;
mod query;
mod relation;
mod scope;
mod statement;
mod tracer;
mod words;
mod written;

use cadastre_model::{AssetName, Input, Invalid, Outline};

use self::tracer::Tracer;

/// A table that SQL may name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table {
    pub name: AssetName,
    /// Those that are known, in order.
    pub columns: Vec<String>,
    /// Whether it has no others.
    pub is_complete: bool,
}

impl Table {
    pub fn new(name: AssetName, outline: Option<&Outline>) -> Self {
        let paths = outline.iter().flat_map(|outline| &outline.fields).map(|field| &field.path);
        let top = paths.filter_map(|path| <[String; 1]>::try_from(path.names()).ok());
        let columns: Vec<_> = top.flatten().collect();
        Self { name, is_complete: !columns.is_empty(), columns }
    }
}

/// Gives the table that the parts of a name stand for. One that it does not know is left out.
pub type Resolve<'a> = &'a dyn Fn(&[String]) -> Option<Table>;

pub struct Sql<'a> {
    pub text: &'a str,
    /// Like `postgres` or `snowflake`. One that is not known is read leniently.
    pub dialect: &'a str,
}

/// What a view or a model is made from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub inputs: Vec<Input>,
    /// Why the inputs have no columns.
    pub untraced: Option<Invalid>,
}

impl Sql<'_> {
    /// Reads a query, or a `CREATE VIEW`, whose result is `view`.
    pub fn define(&self, view: &Table, resolve: Resolve) -> Definition {
        let inputs = parse::statements(self).and_then(|statements| {
            let last = statements.last().ok_or_else(|| Invalid("it is empty".into()))?;
            let mut tracer = Tracer::new(self, resolve);
            let written = tracer.statement(last)?;
            tracer.inputs(written.ok_or_else(|| Invalid("it is not a query".into()))?, view)
        });
        match inputs {
            Ok(inputs) => Definition { inputs, untraced: None },
            Err(reason) => {
                let named = parse::table_names(self).into_iter().filter_map(|name| resolve(&name));
                let names = std::collections::BTreeSet::from_iter(named.map(|table| table.name));
                let others = names.into_iter().filter(|name| *name != view.name);
                Definition { inputs: others.map(Input::from).collect(), untraced: Some(reason) }
            }
        }
    }

    /// Each of `outputs` that a script writes, with what from. A bare query writes the only one.
    pub fn writes(
        &self,
        outputs: &[Table],
        resolve: Resolve,
    ) -> Result<Vec<(AssetName, Vec<Input>)>, Invalid> {
        let (mut tracer, mut writes) = (Tracer::new(self, resolve), Vec::new());
        let mut last_query = None;
        for statement in parse::statements(self)? {
            let Some(written) = tracer.statement(&statement)? else { continue };
            match written.target.as_ref().map(|name| only_fit(outputs, name)) {
                Some(Some(output)) => {
                    writes.push((output.name.clone(), tracer.inputs(written.clone(), output)?));
                    tracer.keep_output(written, output)?;
                }
                Some(None) => tracer.keep_as_temporary(written)?,
                None => last_query = Some(written),
            }
        }
        // After a load, a query only checks it.
        if let (Some(query), [only], []) = (last_query, outputs, writes.as_slice()) {
            writes.push((only.name.clone(), tracer.inputs(query, only)?));
        }
        if writes.is_empty() {
            return Err(Invalid("no statement in it is seen to write an output".into()));
        }
        Ok(writes)
    }
}

/// The one table whose name agrees with `parts` from the end, as far as both go.
pub fn only_fit<'a>(tables: &'a [Table], parts: &[String]) -> Option<&'a Table> {
    let fits = |table: &&Table| {
        let own = table.name.name.rsplit(['.', '/']).map(|part| part.trim_matches(['"', '`']));
        let written = parts.iter().rev().flat_map(|part| part.rsplit('.'));
        own.zip(written).all(|(own, written)| relation::same_name(own, written))
    };
    let mut fitting = tables.iter().filter(fits);
    let first = fitting.next()?;
    fitting.all(|other| other.name == first.name).then_some(first)
}

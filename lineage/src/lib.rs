//! The lineage graph and its walks, and OpenLineage events and SQL read into edges. No I/O.

mod edge;
mod graph;
mod ledger;
pub mod openlineage;
mod run;
pub mod sql;

pub use edge::{Asserter, Edge, EdgeKey, EdgeSet, Level};
pub use graph::{
    ColumnEdge, Graph, Heading, Impact, Impacted, Marks, Reached, Spread, Step, Walk, Walked,
    WalkedEdge,
};
pub use ledger::{Flow, Ledger};
pub use run::{ParentRun, Run, RunError, RunState};

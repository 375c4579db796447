//! What follows from joining attributes with lineage. All of it is worked out when asked, so none
//! of it can be out of date.

mod coverage;
mod personal;
mod policy;
mod sensitivity;

pub use coverage::{Coverage, Figures};
pub use personal::Suggestion;
pub use policy::{Rule, Violation};

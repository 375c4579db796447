//! Protobuf, compiled in memory by protox.

mod outline;
mod parse;

pub(crate) use outline::{description, outline};
pub(crate) use parse::parse;

#[derive(Debug)]
pub(crate) struct Schema {
    file: prost_reflect::FileDescriptor,
}

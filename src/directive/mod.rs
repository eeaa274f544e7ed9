//! Turns an OpenMP pragma into leaf constructs with their clauses.

mod leaf;

pub use leaf::LeafKind;

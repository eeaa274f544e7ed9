//! What only OpenMP offload needs.

pub mod directives;
pub mod starter;
pub mod waits;

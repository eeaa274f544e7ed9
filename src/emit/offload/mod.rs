//! What only OpenMP offload needs.

pub mod starter;
pub mod waits;

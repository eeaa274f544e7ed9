//! Moves C and C++ programs with OpenMP pragmas onto GPUs.
//!
//! The stages are listed in the order in which data flows; `docs/architecture.md` tours them.

mod source;

mod diagnostic;

mod ir;

mod front;

// A new kind of node must not pass an analysis as harmless.
#[deny(clippy::wildcard_enum_match_arm)]
mod analysis;

#[deny(clippy::wildcard_enum_match_arm)]
mod passes;

#[deny(clippy::wildcard_enum_match_arm)]
mod kernel;

mod transfer;

mod back;

mod translate;

mod project;

mod report;

mod cli;

pub use cli::run;

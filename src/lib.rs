//! Moves C and C++ programs with OpenMP pragmas onto GPUs.
//!
//! The stages are listed in the order in which data flows; `docs/architecture.md` tours them.

// Stages land one by one; this goes once they are all connected.
#![allow(dead_code, unused_imports)]

mod source;

mod diagnostic;

mod preprocess;

mod directive;

mod syntax;

mod sema;

mod analysis;

mod kernel;

mod transfer;

mod emit;

mod translate;

mod project;

mod report;

mod cli;

pub use cli::run;

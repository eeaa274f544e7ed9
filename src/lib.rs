//! Moves C and C++ programs with OpenMP pragmas onto GPUs.
//!
//! The stages are listed in the order in which data flows; `docs/architecture.md` tours them.

mod source;

mod diagnostic;

mod toolchain;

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

//! From text to the typed program. The stages are listed in the order in which data flows.

pub mod toolchain;

pub mod preprocess;

pub mod directive;

pub mod syntax;

pub mod sema;

//! The user's compiler and flags, which decide what the sources mean.
//!
//! `command` sorts the words of a compile command into [`Flags`], `choice` picks a compiler where
//! no command names one, `compiler` asks it for its macros and header folders, `headers` for
//! what its headers define, and `semantics` draws from all this what later stages must know.

mod choice;
mod command;
mod compiler;
mod flags;
mod headers;
mod semantics;

pub use choice::Defaults;
pub use command::{BadCommand, CompileCommand};
pub use compiler::{Compiler, Compilers, Failure, MacroTable};
pub use flags::{Flags, MacroFlag};
pub use headers::{Inquiry, Owner, QUERIES, Survey};

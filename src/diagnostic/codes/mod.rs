//! Every diagnostic code, a file per stage. An id is never reused.

use super::Code;

macro_rules! codes {
    ($($name:ident $id:literal $title:literal: $explanation:literal => $remedy:literal;)*) => {
        $(pub static $name: crate::diagnostic::Code = crate::diagnostic::Code {
            id: $id,
            title: $title,
            explanation: $explanation,
            remedy: $remedy,
        };)*
        pub(super) static ALL: &[&crate::diagnostic::Code] = &[$(&$name),*];
    };
}

pub mod directive;
pub mod forecast;
pub mod loops;
pub mod preprocess;
pub mod project;
pub mod syntax;
pub mod transfer;

pub fn all() -> impl Iterator<Item = &'static Code> {
    [
        project::ALL,
        preprocess::ALL,
        syntax::ALL,
        directive::ALL,
        loops::ALL,
        transfer::ALL,
        forecast::ALL,
    ]
    .into_iter()
    .flatten()
    .copied()
}

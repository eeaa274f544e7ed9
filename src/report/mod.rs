//! Shows a conversion to people and to programs. Text may hold ANSI styles, which `cli` strips
//! where they are unwanted.

pub mod check;
pub mod compare;
pub mod diagnostics;
pub mod diff;
pub mod explain;
pub mod html;
pub mod json;
pub mod kernels;
pub mod patch;
mod rows;
pub mod sarif;
pub mod style;
mod summary;
pub mod verdict;

pub use rows::Report;

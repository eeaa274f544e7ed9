//! Turns syntax trees into one typed, resolved and linked program.

pub mod ir;

//! Turns bytes into tokens that remember their spelling and their macro call.

mod unit;

pub use unit::*;

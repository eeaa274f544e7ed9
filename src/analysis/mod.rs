//! The analysis stage.

pub mod calls;
pub mod facts;
pub mod library;
pub mod pointers;

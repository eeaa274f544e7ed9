//! Turns the program into facts: loop forms, accesses, dependences, pointers and calls.

pub mod bounds;
pub mod calls;
pub mod canonical;
pub mod conflict;
mod contacts;
pub mod coverage;
pub mod dependence;
pub mod effects;
pub mod facts;
pub mod families;
pub mod footprint;
pub mod idioms;
mod intervals;
pub mod leftovers;
pub mod library;
pub mod liveness;
pub mod may;
pub mod pointers;
pub mod poly;
pub mod selection;
pub mod serial;
pub mod sites;
pub mod status;
pub mod symbolic;
pub mod threads;
mod together;

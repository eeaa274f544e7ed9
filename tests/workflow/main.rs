//! Uses the commands as a person would, on small trees in scratch folders.

mod building;
mod compilers;
mod golden;
mod inputs;
mod outputs;
mod owning;
mod process;
mod reports;
mod running;
mod scratch;
mod serial;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod unseen;
mod verifying;

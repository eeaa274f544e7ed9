//! Turns plans into generated files and into edits of the user's files.

mod edit;
pub mod host;
pub mod insert;
pub mod poly;

pub use edit::{Edit, Purpose, apply};

use serde::Serialize;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    Opencl,
    Cuda,
}

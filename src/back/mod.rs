//! Turns plans into generated files and into edits of the user's files.

pub mod ahead;
pub mod call;
pub mod dialect;
mod edit;
pub mod exports;
pub mod files;
mod gate;
pub mod guards;
pub mod host;
pub mod insert;
mod instance;
mod kernels;
mod launcher;
pub mod offload;
mod output;
pub mod own;
pub mod poly;
mod print;
mod replay;
pub mod split;
pub mod sycl;
pub mod templates;
pub mod text;
pub mod tidy;
pub mod units;
pub mod verbatim;
mod verified;

pub use edit::{Edit, Purpose, apply};
pub use launcher::tuned_kernels;
pub use output::{GeneratedFile, HostAccess, Movement, Part, Role};

use serde::Serialize;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    Opencl,
    Cuda,
    OmpOffload,
    Hip,
    Sycl,
}

impl Target {
    /// What tables may take of a kernel's arguments. CUDA and HIP allow 4 KiB in all, and OpenCL promises one.
    pub fn argument_table_bytes(self) -> i128 {
        if self.is_cuda_or_hip() { 2560 } else { 512 }
    }

    /// Their compilers can also be told that a pointer is aligned.
    pub fn is_cuda_or_hip(self) -> bool {
        matches!(self, Target::Cuda | Target::Hip)
    }
}

/// Why the generated files cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot lay out a generated file: {0}")]
    Template(#[from] tera::Error),
    #[error(transparent)]
    Outdated(#[from] own::Outdated),
}

//! What is generated beside the edits.

use std::path::PathBuf;

use serde::Serialize;

use crate::source::{FileId, Span};

/// Data that must be current on one side at some place; it is copied only if it is not.
#[derive(Debug, Serialize)]
pub struct Movement {
    pub span: Span,
    pub array: String,
    pub reads: bool,
    pub writes: bool,
    /// The part concerned and the reason, as a phrase for the user.
    pub detail: String,
}

#[derive(Debug, Serialize)]
pub struct GeneratedFile {
    /// Relative to the output folder.
    pub path: PathBuf,
    pub text: String,
    pub role: Role,
    /// The main file of the unit that it serves.
    pub unit: FileId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Role {
    /// Included by the unit; it includes `omp2gpu.h`.
    Header,
    /// C, built with OpenMP and with its own folder and the runtime's on the include path.
    Launchers,
    /// Built by the target's compiler or, for OpenCL, embedded by the launchers' file.
    Kernels,
}

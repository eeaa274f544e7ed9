//! What is generated beside the edits.

use std::path::PathBuf;

use serde::Serialize;

use crate::analysis::pointers::ObjectSet;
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
    /// `None` for a kernel's data.
    #[serde(skip)]
    pub host: Option<HostAccess>,
}

#[derive(Debug)]
pub struct HostAccess {
    /// The code at which the data is fetched. It may be a call that leads to the access.
    pub anchor: Span,
    pub is_before_loop: bool,
    pub objects: ObjectSet,
    pub part: Part,
}

/// How much a host access may make move, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Elements,
    Range,
    Allocation,
    Everything,
    /// Everything, for code outside the input.
    Unseen,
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
    /// Included by the kernels' file, or embedded after it.
    TunedKernels,
}

//! Finds the places where host code must tell the runtime what it is about to use.

use crate::analysis::facts::Facts;
use crate::analysis::pointers::ObjectSet;
use crate::diagnostic::Diagnostic;
use crate::sema::ir::{FunctionId, NodeId};
use crate::source::{FileId, SourceMap};

/// A statement that a launcher call guards.
#[derive(Clone, Debug)]
pub struct Launch {
    pub stmt: NodeId,
    pub function: FunctionId,
    /// The memory that its kernels use.
    pub reads: ObjectSet,
    pub writes: ObjectSet,
    /// Memory that only the launcher reads, on the host.
    pub peeks: ObjectSet,
}

#[derive(Debug, Default)]
pub struct HostPlan<'p> {
    /// Launches around which the host cannot be kept right. Plan again without them.
    pub given_up: Vec<(NodeId, Diagnostic)>,
    /// The files that need `omp2gpu.h`.
    pub files: Vec<FileId>,
    marker: std::marker::PhantomData<&'p ()>,
}

pub fn plan<'p>(
    _facts: &Facts<'p>,
    _sources: &SourceMap,
    _launches: &[Launch],
    _editable: &dyn Fn(FileId) -> bool,
) -> HostPlan<'p> {
    HostPlan::default()
}

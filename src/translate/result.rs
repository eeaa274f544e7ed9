//! What a translation takes and gives.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::back::{Edit, Part, Target};
pub use crate::back::{GeneratedFile, Movement, Role};
use crate::diagnostic::Diagnostic;
use crate::kernel::ir::Rounding;
use crate::passes::Log;
use crate::source::{FileId, Span};

#[derive(Debug)]
pub struct Options<'a> {
    pub target: Target,
    pub rounding: Rounding,
    /// Where each file that may be edited lies in the output folder. Other files stay as they are.
    pub output_paths: HashMap<FileId, PathBuf>,
    /// The files that some unit includes. A unit's own file may be among them.
    pub included: HashSet<FileId>,
    /// The file and line of each pragma whose loop the user wants left on the CPU.
    pub skipped: HashSet<(FileId, u32)>,
    /// No loop without a pragma moves.
    pub keeps_serial_loops: bool,
    pub log: &'a Log,
    /// The user's own templates, by the names of those that they replace.
    pub templates: BTreeMap<String, String>,
    pub has_random_streams: bool,
    pub shuffle: Option<u64>,
    /// The kernels that the user has taken over, by the names of their files.
    pub own_kernels: BTreeMap<String, String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Translation {
    /// In the order of units, then of the source.
    pub loops: Vec<LoopReport>,
    /// The loops without a pragma that follow their data to the device.
    pub serial_loops: Vec<LoopReport>,
    /// The tasks, sections and bare regions that hold parallel work. All stay on the CPU.
    pub constructs: Vec<LoopReport>,
    /// Findings other than the refusals in `loops`.
    pub diagnostics: Vec<Diagnostic>,
    /// False if the edits are OpenMP directives and nothing else.
    pub needs_runtime: bool,
    /// The units that have `target` directives beside their calls of the runtime.
    #[serde(skip)]
    pub offloading: HashSet<FileId>,
    /// The files of the user's own kernels that replace none.
    pub unused_kernels: Vec<String>,
    pub edits: Vec<Edit>,
    pub files: Vec<GeneratedFile>,
    /// The places where host code may make data move.
    pub host_accesses: Vec<Movement>,
    #[serde(skip)]
    pub origins: super::origins::Origins,
    #[serde(skip)]
    pub forecast: Forecast,
}

impl Translation {
    pub fn all_loops(&self) -> impl Iterator<Item = &LoopReport> {
        self.loops.iter().chain(&self.serial_loops)
    }
}

#[derive(Debug, Serialize)]
pub struct LoopReport {
    /// For a loop without one, the loop itself.
    pub pragma: Span,
    /// The pragma and its statement.
    pub span: Span,
    pub function: String,
    pub is_serial: bool,
    pub outcome: Outcome,
}

#[derive(Debug, Serialize)]
pub enum Outcome {
    Device(DeviceLoop),
    Host(Diagnostic),
}

#[derive(Debug, Serialize)]
pub struct DeviceLoop {
    pub launcher: String,
    /// How iterations are laid on threads, such as `j on x, i on y`.
    pub mapping: String,
    pub kernel_text: String,
    /// Its faster variants.
    pub tuned_text: String,
    /// The line of the first of the loops with which it runs as one kernel, where that pays.
    pub fused_at: Option<u32>,
    pub data: Vec<Movement>,
}

/// Guesses, from the source alone, at where the converted program spends its time.
#[derive(Debug, Default)]
pub struct Forecast {
    /// The operations of each loop or construct in a whole run, by its pragma.
    pub work: FxHashMap<Span, f64>,
    pub time_loops: Vec<Stepping>,
    pub losses: Vec<Loss>,
}

/// A host loop that launches kernels, and is inside no other.
#[derive(Debug)]
pub struct Stepping {
    pub span: Span,
    pub function: String,
    pub kernels: usize,
}

/// A copy or a small launch that a time loop repeats.
#[derive(Debug)]
pub struct Loss {
    pub diagnostic: Diagnostic,
    /// Losses with the same code and subject have one cause.
    pub subject: String,
    /// Comparable with [`Forecast::work`].
    pub weight: f64,
    pub time_loop: Option<Span>,
    pub copied: Option<Part>,
    /// Only the steps that take some branch suffer it.
    pub is_conditional: bool,
    /// The pragma of the loop that needs this copy because it stays on the CPU.
    pub culprit: Option<Span>,
}

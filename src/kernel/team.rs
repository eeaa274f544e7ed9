//! The part of a plan that stands in for the team of threads.

use super::ir::Axis;
use super::plan::Check;
use crate::analysis::poly::Poly;

/// Names are those of the launcher's inputs.
#[derive(Clone, Debug, Default)]
pub struct Team {
    pub size: Size,
    /// The kernels' name for it, if they ask.
    pub size_name: Option<String>,
    /// A `target` construct's `if` and `num_teams` clauses.
    pub only_if: Option<String>,
    pub most_threads: Option<String>,
    /// Set if the iterations are independent only by the pragma.
    pub promise: Option<Promise>,
    /// Set if each thread's share of the loop has kernels of its own.
    pub shares: Option<Shares>,
    /// The kernels' name for the size of the chunks that run in order, and the clause's value.
    pub ordered_chunk: Option<(String, String)>,
    /// The inputs of which each thread has its own.
    pub own_inputs: Vec<(String, InputKind)>,
    /// It is the only thread of its team that works, inside `single` or `master`.
    pub is_lone_worker: bool,
    /// Its kernels are right only while cancellation is off.
    pub ignores_cancel: bool,
    /// Each thread of another team may reach it, and start a team of its own.
    pub may_be_nested: bool,
    /// Only a barrier makes sure that none of them is still to run.
    pub may_have_tasks: bool,
    /// There is no pragma, and the loop moves only to save copies.
    pub is_serial: bool,
    /// Such code runs as it is written, on one thread of the device.
    pub has_one_thread: bool,
    /// Its kernel runs iterations that the loop may never reach.
    pub looks_ahead: bool,
    /// This thread's range of a loop that is divided by hand.
    pub chunk: Option<Chunk>,
}

#[derive(Clone, Debug, Default)]
pub struct Size {
    /// The construct starts the team, under these `if` and `num_threads` clauses.
    pub is_new: bool,
    pub condition: Option<String>,
    pub threads: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Promise {
    /// What proves the iterations independent without it.
    pub unless: Option<Check>,
    /// A clause may ask for one thread.
    pub is_by_clause: bool,
    /// Set under `schedule(runtime)`: whether the program knows the size of its team.
    pub is_size_known: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Shares {
    /// The name of the thread's number.
    pub thread: String,
    /// `None` if each thread passes its own bounds.
    pub share: Option<Share>,
}

#[derive(Clone, Debug)]
pub struct Share {
    pub trips: Poly,
    pub chunk: Option<String>,
    /// The one that the shared loop is spread over, unless a device thread takes a whole part of it.
    pub axis: Option<Axis>,
}

/// As `omp2gpu_team.h` describes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    Uniform,
    Pointer,
    Varying,
    ThreadNumber,
}

#[derive(Clone, Debug)]
pub struct Chunk {
    pub first: String,
    pub bound: String,
    /// `None` for 1.
    pub step: Option<String>,
    pub includes_bound: bool,
}

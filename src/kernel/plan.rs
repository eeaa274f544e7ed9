//! A checked plan for one loop: what its launcher takes, describes to the runtime, and runs.
//! Values are polynomials over the atoms in [`Plan::atoms`], and C names.

use std::collections::BTreeMap;

use super::ir::{Axis, Ty};
use super::numbers::Numbers;
use crate::analysis::footprint::{Range, Usage};
use crate::analysis::pointers::ObjectSet;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::sites::Arrival;
use crate::diagnostic::Diagnostic;
use crate::ir::{ConstantId, Delivery, VarId};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    pub arrival: Arrival,
    pub inputs: Vec<Input>,
    /// What those inputs point to whose type the launcher can spell, with `const` where it only reads.
    pub pointees: BTreeMap<String, Ty>,
    /// The launcher's name for each atom, and whether that must be cast to `long`.
    pub atoms: BTreeMap<Atom, (String, bool)>,
    pub work: Work,
    /// The loop is empty if any of these is below 1.
    pub trips: Vec<Poly>,
    /// How many of `hoisted_loads` the trip counts need.
    pub early_hoisted_loads: usize,
    pub hoisted_loads: Vec<HoistedLoad>,
    pub assumptions: Vec<Assumption>,
    pub team: super::team::Team,
    pub arrays: Vec<Array>,
    pub links: Vec<Link>,
    pub copies: Copies,
    /// Sizes and distances that kernels receive.
    pub derived: Vec<(String, Derived)>,
    /// What must hold for the loop to run on the device at all.
    pub required: Check,
    /// Set if it stands for several loops. They run one by one if they are small, or `required` fails.
    pub fused_points: Option<Poly>,
    /// Another launch follows before the host uses any of its results.
    pub goes_on: bool,
    /// What must hold for the inner loops to be spread over threads, and for `restrict`.
    pub tuned: Check,
    /// Of the pairs that `tuned` lets be the same, those that `restrict` needs to be apart.
    pub unaliased: Check,
    pub scratch: Vec<Scratch>,
    pub runs: Vec<Run>,
    pub log: Option<Log>,
    pub memory: MemoryUse,
    pub relies_on: Vec<Reliance>,
    pub warnings: Vec<Diagnostic>,
    /// How iterations are laid on threads, in words.
    pub mapping: String,
    /// How the loop can run on an OpenMP device without any of the above.
    pub in_place: Option<super::in_place::InPlace>,
    /// How it can do so with the above, but without the kernels.
    pub guarded: Option<super::in_place::Guarded>,
    /// Set if the loop's own text can be its plain kernel's body; see `in_place::verbatim`.
    pub verbatim: Option<Vec<(VarId, super::in_place::verbatim::Binding)>>,
}

impl Plan {
    /// The inputs that come from the call site.
    pub fn parameters(&self) -> impl Iterator<Item = &Input> {
        let is_exported = |source: &Source| {
            matches!(
                source,
                Source::ExportedValue(_) | Source::ExportedAddress(_) | Source::ExportedConstant(_)
            )
        };
        self.inputs.iter().filter(move |input| !is_exported(&input.source))
    }
}

#[derive(Clone, Debug)]
pub struct Work {
    pub operations: Poly,
    /// For a serial nest that has been distributed, what one thread has to do.
    pub of_thread: Option<Poly>,
    /// Some loop's trips are only a guess, and may differ widely between iterations.
    pub has_unknown_trips: bool,
    /// It does so little with each element that one run cannot repay their copies.
    pub is_one_pass: bool,
}

/// Empty unless all that a loop does is to copy arrays.
#[derive(Clone, Debug, Default)]
pub struct Copies {
    /// The target and the source of each, in the order in which an iteration makes them.
    pub arrays: Vec<[String; 2]>,
    /// Elements keep their places if these pairs are equal.
    pub equal: Vec<[Poly; 2]>,
}

#[derive(Clone, Debug, Default)]
pub struct Check {
    /// None of these may be negative.
    pub conditions: Vec<Poly>,
    /// Pairs of arrays that must not overlap.
    pub no_alias: Vec<(String, String)>,
    /// Pairs that may overlap only where their subscripts are the same.
    pub no_alias_or_same: Vec<(String, String)>,
    /// Pairs that may overlap only as rows of one matrix, which have so many bytes.
    pub no_alias_or_rows: Vec<(String, String, Poly)>,
}

/// A value that the launcher gets from the user's code.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    /// `None` for an address.
    pub ty: Option<Ty>,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Value(VarId),
    Address(VarId),
    /// The same two for a global that the call site may be unable to name.
    ExportedValue(VarId),
    ExportedAddress(VarId),
    ExportedConstant(ConstantId),
    /// The user's expression, written again.
    Text(Span),
    /// The same for one in a clause that a macro gives.
    Expanded(crate::ir::Name),
    /// The user's expression in a clause, which must be evaluated only once.
    Once(Span),
}

/// What all the plan's polynomials rest on: unless it holds, an integer may wrap.
#[derive(Clone, Debug)]
pub struct Assumption {
    /// It must not be negative.
    pub need: Poly,
    /// It is tested as soon as so many hoisted loads are made, since the next may rest on it.
    pub hoisted_loads: usize,
    /// The trip counts rest on it.
    pub is_early: bool,
    /// Unless it holds, the loop may take a branch that kernels lack.
    pub is_of_flag: bool,
}

/// A loop-invariant value in memory, read once on the host.
#[derive(Clone, Debug)]
pub struct HoistedLoad {
    pub name: String,
    /// `None` for a pointer.
    pub ty: Option<Ty>,
    pub base: String,
    pub offset: Poly,
    pub sure: bool,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub handle: String,
    /// As the user would write it.
    pub label: String,
    /// `None` for a set of pointers that kernels load.
    pub pointer: Option<String>,
    /// Its number among the buffers of the analysis.
    pub buffer: Option<usize>,
    pub shifted: bool,
    /// It may lie so far below its array that it is in another.
    pub far_below: bool,
    /// It may point just past an array, and so at the start of another.
    pub may_be_end: bool,
    /// Kernels use as plain bytes what may hold pointers.
    pub is_raw: bool,
    /// It is written, and unseen code may reach it.
    pub has_escaped: bool,
    /// Each thread of the team may have its own, with other contents.
    pub is_per_thread: bool,
    /// Its offset and size in bytes, where a declaration or an annotation gives them.
    pub extent: Option<(Poly, Poly)>,
    pub usages: Vec<Usage>,
    pub numbers: Option<Numbers>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub from: String,
    pub to: String,
    pub slots: Range,
    /// The slots repeat at this pitch throughout the allocation.
    pub endless: Option<i128>,
}

#[derive(Clone, Debug)]
pub enum Derived {
    Value(Poly),
    /// From this pointer to the end of its allocation.
    BytesFrom(String),
    /// A copy of an array's first bytes, which kernels receive by value.
    Table(String, u64),
    /// Rounded up, so that every thread's scratch is aligned.
    Aligned(String),
    /// The key of the iterations' random streams, from so many bytes at an input. With none, the
    /// library's state serves if the seed is known, and else the clock.
    StreamKey {
        state: Option<(String, u64)>,
        is_known: bool,
    },
}

/// Device memory for the time of a launch.
#[derive(Clone, Debug)]
pub struct Scratch {
    pub handle: String,
    pub size: ScratchSize,
}

#[derive(Clone, Debug)]
pub enum ScratchSize {
    Bytes(Poly),
    /// This derived number of bytes for each thread of the first run, in whole sets of threads.
    PerThread {
        bytes: String,
        together: i128,
    },
    PerGroup(u64),
    /// The groups' values of one variable of `OMP2GPU_REDUCE`.
    Partials,
    /// A count of the groups that have finished, or null where they cannot see one another's stores.
    BlockCounter,
    /// The same for each set of groups whose caches are merged together.
    SetCounters,
    /// It is copied to this address.
    Result {
        to: String,
        bytes: u64,
        numbers: Option<Numbers>,
        delivery: Delivery,
    },
    /// A copy of the result with this handle, for later launches.
    Kept(String),
    /// What an earlier launch has left for this address, or null.
    Pending(String),
    /// What the runtime keeps of a time loop's tests.
    Tests(Tests),
}

#[derive(Clone, Copy, Debug)]
pub enum Tests {
    /// Their number and outcome before this launch.
    Before,
    /// The same after its own, for later launches and for the host.
    After,
    Progress,
}

/// One kernel launch.
#[derive(Clone, Debug)]
pub struct Run {
    /// The plain kernel, which is right under all conditions.
    pub kernel: String,
    /// The last of these that applies runs instead.
    pub tuned: Vec<Tuned>,
    pub blocks: Option<PerBlockRun>,
    /// It is left out if the launcher has this counter of blocks.
    pub unless: Option<String>,
    /// It runs this many times, with a counter of this name among its arguments.
    pub waves: Option<(String, Poly)>,
    pub grid: String,
    pub threads: Vec<Threads>,
    pub shape: Shape,
    pub args: Vec<Arg>,
}

/// A faster kernel with the same arguments, for when the plan's `tuned` check and `needs` hold.
#[derive(Clone, Debug)]
pub struct Tuned {
    pub kernel: String,
    pub threads: Vec<Threads>,
    pub lanes: Option<LaneChoice>,
    /// With lanes, its width is the most that a row has.
    pub group: Option<[i128; 2]>,
    /// Bytes that must exist: an array, an offset and a size.
    pub reads_ahead: Vec<(String, Poly, Poly)>,
    /// The arrays that must start where a vector may.
    pub aligned: Vec<String>,
    /// One group takes all of a compute unit.
    pub fills_a_unit: bool,
    /// Its grid has a plane of blocks for the long rows.
    pub bins_rows: bool,
    /// Its threads stay for many iterations, so it needs only the blocks that run at once.
    pub is_persistent: bool,
    /// It needs a thread for each iteration.
    pub covers: bool,
    pub slicer: Option<Slicer>,
    pub faster: super::Faster,
    /// It does without the plan's `unaliased` check.
    pub allows_aliases: bool,
    /// None of these may be negative.
    pub needs: Vec<Poly>,
}

/// A kernel that first sums slices of each row. Both get two more arguments, for those sums.
#[derive(Clone, Debug)]
pub struct Slicer {
    pub kernel: String,
    /// What the sums of one slice take.
    pub bytes: i128,
}

/// A kernel with the same arguments in which each group runs one outer iteration at a time.
#[derive(Clone, Debug)]
pub struct PerBlockRun {
    pub kernel: String,
    /// The groups, along y and z.
    pub threads: Vec<Threads>,
    pub check: Check,
    pub gains: super::schedule::per_block::Gains,
    /// Of the scratch that are [`ScratchSize::PerThread`], it needs these for each group.
    pub pitches: Vec<String>,
    pub folds: bool,
    pub few_groups: bool,
}

/// What the runtime chooses the number of lanes by.
#[derive(Clone, Debug)]
pub struct LaneChoice {
    pub rows: Poly,
    pub length: Length,
    pub walks_rows: std::cmp::Ordering,
}

#[derive(Clone, Debug)]
pub enum Length {
    Known(Poly),
    /// The rows together fill this array, with elements of this size.
    Packed(String, i128),
}

#[derive(Clone, Debug)]
pub struct Threads {
    pub axis: Axis,
    pub count: Poly,
    /// Only if the conditions hold and the arrays are apart; else one.
    pub is_conditional: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub few_groups: bool,
    pub one_group: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    Value(String),
    Array(String),
    /// The bytes at an address.
    Contents(String, u64),
    /// How many groups the first run has.
    GroupCount,
}

/// Calls that kernels leave for the host to make, in the order of the iterations.
#[derive(Clone, Debug)]
pub struct Log {
    pub records: String,
    pub count: String,
    /// The name of how many records it has room for.
    pub room: String,
    /// It gets at most this many records if that is known, and `per_thread` more for each thread.
    pub ongoing: Option<Poly>,
    pub per_thread: usize,
    /// The values in each record.
    pub width: usize,
    pub calls: Vec<DeferredCall>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeferredCall {
    pub function: String,
    pub args: Vec<DeferredArg>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DeferredArg {
    Text(Vec<u8>),
    Stream(String),
    /// The next value of the record.
    Value(Ty),
    /// The same, which a statement that the host replays has in a variable or at a place in its text.
    Captured(crate::ir::Type, Option<VarId>, Span),
    /// A number at this offset in a struct that such a statement takes whole.
    Member(crate::ir::Type, VarId, u64),
    /// The thread that is to run such a statement.
    Thread,
}

/// The objects that a launch may use, for the transfer stage.
#[derive(Clone, Debug, Default)]
pub struct MemoryUse {
    pub reads: ObjectSet,
    pub writes: ObjectSet,
    pub hoisted_loads: ObjectSet,
}

/// Something of the user's code that is built into the kernels.
#[derive(Clone, Debug, PartialEq)]
pub enum Reliance {
    Constant(ConstantId, crate::ir::Number, crate::ir::Type),
    /// Only the type of a constant whose value is passed at run time.
    ConstantType(ConstantId, crate::ir::Type),
    Layout(crate::ir::RecordId),
}

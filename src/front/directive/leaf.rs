//! The table of the directives that are not made of others, with the clauses that each permits.

use super::{Association, ClauseKind};
use crate::ir::LeafKind;

macro_rules! leaves {
    ($($kind:ident $name:literal $association:ident [$($clause:ident)*];)*) => {
        impl LeafKind {
            pub(super) const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name),*
                }
            }

            /// For a few, the clauses can change it.
            pub(super) fn usual_association(self) -> Association {
                match self {
                    $(Self::$kind => Association::$association),*
                }
            }

            pub(super) fn clauses(self) -> &'static [ClauseKind] {
                match self {
                    $(Self::$kind => &[$(ClauseKind::$clause),*]),*
                }
            }
        }
    };
}

impl LeafKind {
    pub(super) fn permits(self, clause: ClauseKind) -> bool {
        self.clauses().contains(&clause)
    }

    /// It follows `#pragma omp2gpu`, not `#pragma omp`.
    pub fn is_hint(self) -> bool {
        matches!(self, Self::Extent | Self::Skip)
    }
}

leaves! {
    Parallel "parallel" Block [Allocate Copyin Default Firstprivate If Message NumThreads
        OmpxAttribute Private ProcBind Reduction Safesync Severity Shared];
    For "for" LoopNest [Allocate Collapse Firstprivate Induction Lastprivate Linear Nowait Order
        Ordered Private Reduction Schedule];
    Simd "simd" LoopNest [Aligned Allocate Collapse If Induction Lastprivate Linear Nontemporal
        Order Private Reduction Safelen Simdlen];
    Loop "loop" LoopNest [Bind Collapse Lastprivate Order Private Reduction];
    Taskloop "taskloop" LoopNest [Allocate Collapse Default Final Firstprivate Grainsize If
        InReduction Induction Lastprivate Mergeable Nogroup NumTasks Priority Private Reduction
        Replayable Shared Threadset Transparent Untied];
    Sections "sections" Block [Allocate Firstprivate Lastprivate Nowait Private Reduction];
    Section "section" Block [];
    Single "single" Block [Allocate Copyprivate Firstprivate Nowait Private];
    Master "master" Block [];
    Masked "masked" Block [Filter];
    Critical "critical" Block [Hint];
    Atomic "atomic" Block [AcqRel Acquire Capture Compare Fail Hint Memscope Read Relaxed Release
        SeqCst Update Weak Write];
    Barrier "barrier" StandAlone [];
    Flush "flush" StandAlone [AcqRel Acquire Memscope Release SeqCst];
    Ordered "ordered" Block [Depend Doacross Simd Threads];
    Scan "scan" Separating [Exclusive Inclusive InitComplete];
    Task "task" Block [Affinity Allocate Default Depend Detach Final Firstprivate If InReduction
        Mergeable Priority Private Replayable Shared Threadset Transparent Untied];
    Taskwait "taskwait" StandAlone [Depend Nowait Replayable];
    Taskgroup "taskgroup" Block [Allocate TaskReduction];
    Taskyield "taskyield" StandAlone [];
    Target "target" Block [Allocate Default Defaultmap Depend Device DeviceType Firstprivate
        HasDeviceAddr If InReduction IsDevicePtr Map Nowait OmpxAttribute OmpxBare OmpxDynCgroupMem
        Priority Private Replayable ThreadLimit UsesAllocators];
    TargetData "target data" Block [Affinity Allocate Default Depend Detach Device Firstprivate If
        InReduction Map Mergeable Nogroup Nowait Priority Private Shared Transparent UseDeviceAddr
        UseDevicePtr];
    TargetEnterData "target enter data" StandAlone [Depend Device If Map Nowait Priority
        Replayable];
    TargetExitData "target exit data" StandAlone [Depend Device If Map Nowait Priority Replayable];
    TargetUpdate "target update" StandAlone [Depend Device From If Nowait Priority Replayable To];
    Teams "teams" Block [Allocate Default Firstprivate If NumTeams OmpxAttribute Private Reduction
        Shared ThreadLimit];
    Distribute "distribute" LoopNest [Allocate Collapse DistSchedule Firstprivate Induction
        Lastprivate Order Private];
    Cancel "cancel" StandAlone [For If Parallel Sections Taskgroup];
    CancellationPoint "cancellation point" StandAlone [For Parallel Sections Taskgroup];
    Threadprivate "threadprivate" Declarative [];
    DeclareReduction "declare reduction" Declarative [Combiner Initializer];
    DeclareSimd "declare simd" Declarative [Aligned Inbranch Linear Notinbranch Simdlen Uniform];
    DeclareTarget "declare target" Declarative [DeviceType Enter Indirect Link Local To];
    Allocate "allocate" Declarative [Align Allocator];
    Assume "assume" Block [Absent Contains Holds NoOpenmp NoOpenmpConstructs NoOpenmpRoutines
        NoParallelism];
    Assumes "assumes" Declarative [Absent Contains Holds NoOpenmp NoOpenmpConstructs
        NoOpenmpRoutines NoParallelism];
    BeginAssumes "begin assumes" Begin [Absent Contains Holds NoOpenmp NoOpenmpConstructs
        NoOpenmpRoutines NoParallelism];
    EndAssumes "end assumes" End [];
    BeginDeclareTarget "begin declare target" Begin [DeviceType Indirect];
    EndDeclareTarget "end declare target" End [];
    BeginDeclareVariant "begin declare variant" Begin [Match];
    EndDeclareVariant "end declare variant" End [];
    BeginMetadirective "begin metadirective" Begin [Default Otherwise When];
    EndMetadirective "end metadirective" End [];
    DeclareInduction "declare induction" Declarative [Collector Inductor];
    DeclareMapper "declare mapper" Declarative [Map];
    DeclareVariant "declare variant" Declarative [AdjustArgs AppendArgs Match];
    Depobj "depobj" StandAlone [Depend Destroy Init Update];
    Dispatch "dispatch" Block [Depend Device HasDeviceAddr Interop IsDevicePtr Nocontext Novariants
        Nowait];
    Error "error" Declarative [At Message Severity];
    Fuse "fuse" Block [Apply Looprange];
    Groupprivate "groupprivate" Declarative [DeviceType];
    Interchange "interchange" LoopNest [Apply Permutation];
    Interop "interop" StandAlone [Depend Destroy Device Init Nowait Use];
    Metadirective "metadirective" Block [Default Otherwise When];
    Nothing "nothing" Declarative [Apply];
    Requires "requires" Declarative [AtomicDefaultMemOrder DeviceSafesync DynamicAllocators
        ReverseOffload SelfMaps UnifiedAddress UnifiedSharedMemory];
    Reverse "reverse" LoopNest [Apply];
    Scope "scope" Block [Allocate Firstprivate Nowait Private Reduction];
    Split "split" LoopNest [Apply Counts];
    Stripe "stripe" LoopNest [Apply Sizes];
    TaskIteration "task_iteration" StandAlone [Affinity Depend If];
    Taskgraph "taskgraph" Block [GraphId GraphReset If Nogroup];
    Tile "tile" LoopNest [Apply Sizes];
    Unroll "unroll" LoopNest [Apply Full Partial];
    Extent "extent" Declarative [];
    Skip "skip" Block [];
}

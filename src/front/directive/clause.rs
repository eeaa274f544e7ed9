//! The table of clauses: what each takes, and how it finds its leaves.

use serde::Serialize;

/// What a clause takes in parentheses. Words are listed with spaces between them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Bare,
    Expression,
    OptionalExpression,
    Expressions,
    /// `[lower :] upper`
    Bounds,
    Keyword(&'static str),
    /// `keyword [: category]`
    Policy(&'static str),
    /// `keyword [, chunk]`
    Schedule(&'static str),
    /// A list of whole variables.
    Variables,
    /// A list that may hold array sections and members.
    Items,
    /// `[allocator :] variables`
    Allocate,
    /// `type : items`, or `source`
    Depend,
    /// `variables [: step]`
    Strided,
    /// `identifier : items`
    Reduction,
    Map,
    Opaque,
    OptionalOpaque,
}

/// Which leaves of a compound directive get a clause. From `Default` on, each has its own rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    /// No compound has two leaves that permit it.
    Only,
    Every,
    Innermost,
    Outermost,
    Once,
    Default,
    Firstprivate,
    Lastprivate,
    Reduction,
    InReduction,
    Linear,
    Allocate,
}

pub(super) struct ClauseSpec {
    pub name: &'static str,
    /// A leaf may have it more than once.
    pub repeats: bool,
    pub placement: Placement,
    pub form: Form,
    /// With spaces between them; one that takes an argument ends in `()`.
    pub modifiers: &'static str,
}

const ONE: bool = false;
const MANY: bool = true;

macro_rules! clauses {
    ($($kind:ident $name:literal $repeats:ident $placement:ident
       $form:ident $(($words:literal))? $(, $modifiers:literal)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        pub enum ClauseKind {
            $($kind),*
        }

        impl ClauseKind {
            pub(super) const ALL: &[Self] = &[$(Self::$kind),*];

            pub(super) fn spec(self) -> &'static ClauseSpec {
                match self {
                    $(Self::$kind => &ClauseSpec {
                        name: $name,
                        repeats: $repeats,
                        placement: Placement::$placement,
                        form: Form::$form $(($words))?,
                        modifiers: concat!($($modifiers)?),
                    }),*
                }
            }
        }
    };
}

impl ClauseKind {
    pub fn name(self) -> &'static str {
        self.spec().name
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

clauses! {
    Absent "absent" MANY Only Opaque;
    AcqRel "acq_rel" ONE Only OptionalExpression;
    Acquire "acquire" ONE Only OptionalExpression;
    AdjustArgs "adjust_args" MANY Only Opaque;
    Affinity "affinity" MANY Only Items, "iterator()";
    Align "align" ONE Only Expression;
    Aligned "aligned" MANY Only Strided;
    Allocate "allocate" MANY Allocate Allocate, "allocator() align()";
    Allocator "allocator" ONE Only Expression;
    AppendArgs "append_args" ONE Only Opaque;
    Apply "apply" MANY Only Opaque;
    At "at" ONE Only Keyword("compilation execution");
    AtomicDefaultMemOrder "atomic_default_mem_order" ONE Only
        Keyword("seq_cst acq_rel acquire release relaxed");
    Bind "bind" ONE Only Keyword("teams parallel thread");
    Capture "capture" ONE Only OptionalExpression;
    Collapse "collapse" ONE Once Expression;
    Collector "collector" ONE Only Opaque;
    Combiner "combiner" ONE Only Opaque;
    Compare "compare" ONE Only OptionalExpression;
    Contains "contains" MANY Only Opaque;
    Copyin "copyin" MANY Only Variables;
    Copyprivate "copyprivate" MANY Only Variables;
    Counts "counts" ONE Only Opaque;
    Default "default" ONE Default Policy("shared none private firstprivate"),
        "all scalar aggregate pointer";
    Defaultmap "defaultmap" MANY Only
        Policy("alloc storage to from tofrom firstprivate private self present none default"),
        "all scalar aggregate pointer";
    Depend "depend" MANY Only Depend,
        "in out inout mutexinoutset inoutset depobj sink iterator()";
    Destroy "destroy" MANY Only OptionalOpaque;
    Detach "detach" ONE Only Expression;
    Device "device" ONE Only Expression, "ancestor device_num";
    DeviceSafesync "device_safesync" ONE Only OptionalExpression;
    DeviceType "device_type" MANY Only Keyword("host nohost any");
    DistSchedule "dist_schedule" ONE Only Schedule("static");
    Doacross "doacross" MANY Only Opaque;
    DynamicAllocators "dynamic_allocators" ONE Only OptionalExpression;
    Enter "enter" MANY Only Variables, "automap";
    Exclusive "exclusive" MANY Only Items;
    Fail "fail" ONE Only Keyword("seq_cst acq_rel acquire release relaxed");
    Filter "filter" ONE Only Expression;
    Final "final" ONE Only Expression;
    Firstprivate "firstprivate" MANY Firstprivate Variables, "saved";
    For "for" ONE Only Bare;
    From "from" MANY Only Items, "present mapper() iterator()";
    Full "full" ONE Only OptionalExpression;
    Grainsize "grainsize" ONE Only Expression, "strict";
    GraphId "graph_id" ONE Only Expression;
    GraphReset "graph_reset" ONE Only OptionalExpression;
    HasDeviceAddr "has_device_addr" MANY Only Items;
    Hint "hint" ONE Only Expression;
    Holds "holds" MANY Only Expression;
    If "if" ONE Every Expression;
    InReduction "in_reduction" MANY InReduction Reduction;
    Inbranch "inbranch" ONE Only OptionalExpression;
    Inclusive "inclusive" MANY Only Items;
    Indirect "indirect" ONE Only OptionalExpression;
    Induction "induction" MANY Innermost Reduction, "strict relaxed step()";
    Inductor "inductor" ONE Only Opaque;
    Init "init" MANY Only Opaque;
    InitComplete "init_complete" ONE Only OptionalExpression;
    Initializer "initializer" ONE Only Opaque;
    Interop "interop" MANY Only Opaque;
    IsDevicePtr "is_device_ptr" MANY Only Variables;
    Lastprivate "lastprivate" MANY Lastprivate Variables, "conditional";
    Linear "linear" MANY Linear Strided, "val ref uval step()";
    Link "link" MANY Only Variables;
    Local "local" MANY Only Variables;
    Looprange "looprange" ONE Only Expressions;
    Map "map" MANY Only Map,
        "to from tofrom alloc storage release delete always close present self \
         ref_ptr ref_ptee ref_ptr_ptee ompx_hold mapper() iterator()";
    Match "match" ONE Only Opaque;
    Memscope "memscope" ONE Only Keyword("all cgroup device");
    Mergeable "mergeable" ONE Only OptionalExpression;
    Message "message" ONE Only Expression;
    NoOpenmp "no_openmp" ONE Only OptionalExpression;
    NoOpenmpConstructs "no_openmp_constructs" ONE Only OptionalExpression;
    NoOpenmpRoutines "no_openmp_routines" ONE Only OptionalExpression;
    NoParallelism "no_parallelism" ONE Only OptionalExpression;
    Nocontext "nocontext" ONE Only Expression;
    Nogroup "nogroup" ONE Only OptionalExpression;
    Nontemporal "nontemporal" MANY Only Variables;
    Notinbranch "notinbranch" ONE Only OptionalExpression;
    Novariants "novariants" ONE Only Expression;
    Nowait "nowait" ONE Outermost OptionalExpression;
    NumTasks "num_tasks" ONE Only Expression, "strict";
    NumTeams "num_teams" ONE Only Bounds;
    NumThreads "num_threads" ONE Only Expressions, "strict";
    OmpxAttribute "ompx_attribute" MANY Only Opaque;
    OmpxBare "ompx_bare" ONE Only Bare;
    OmpxDynCgroupMem "ompx_dyn_cgroup_mem" ONE Only Expression;
    Order "order" ONE Every Keyword("concurrent"), "reproducible unconstrained";
    Ordered "ordered" ONE Only OptionalExpression;
    Otherwise "otherwise" MANY Only OptionalOpaque;
    Parallel "parallel" ONE Only Bare;
    Partial "partial" ONE Only OptionalExpression;
    Permutation "permutation" ONE Only Opaque;
    Priority "priority" ONE Only Expression;
    Private "private" MANY Innermost Variables;
    ProcBind "proc_bind" ONE Only Keyword("primary master close spread");
    Read "read" ONE Only OptionalExpression;
    Reduction "reduction" MANY Reduction Reduction, "default task inscan original()";
    Relaxed "relaxed" ONE Only OptionalExpression;
    Release "release" ONE Only OptionalExpression;
    Replayable "replayable" ONE Only OptionalExpression;
    ReverseOffload "reverse_offload" ONE Only OptionalExpression;
    Safelen "safelen" ONE Only Expression;
    Safesync "safesync" ONE Only OptionalExpression;
    Schedule "schedule" ONE Only Schedule("static dynamic guided auto runtime"),
        "monotonic nonmonotonic simd";
    Sections "sections" ONE Only Bare;
    SelfMaps "self_maps" ONE Only OptionalExpression;
    SeqCst "seq_cst" ONE Only OptionalExpression;
    Severity "severity" ONE Only Keyword("fatal warning");
    Shared "shared" MANY Every Variables;
    Simd "simd" ONE Only OptionalExpression;
    Simdlen "simdlen" ONE Only Expression;
    Sizes "sizes" ONE Only Expressions;
    TaskReduction "task_reduction" MANY Only Reduction;
    Taskgroup "taskgroup" ONE Only Bare;
    ThreadLimit "thread_limit" ONE Every Expression;
    Threads "threads" ONE Only OptionalExpression;
    Threadset "threadset" ONE Only Keyword("omp_pool omp_team");
    To "to" MANY Only Items, "present mapper() iterator()";
    Transparent "transparent" ONE Only OptionalExpression;
    UnifiedAddress "unified_address" ONE Only OptionalExpression;
    UnifiedSharedMemory "unified_shared_memory" ONE Only OptionalExpression;
    Uniform "uniform" MANY Only Variables;
    Untied "untied" ONE Only OptionalExpression;
    Update "update" ONE Only OptionalOpaque;
    Use "use" MANY Only Opaque;
    UseDeviceAddr "use_device_addr" MANY Only Items;
    UseDevicePtr "use_device_ptr" MANY Only Variables;
    UsesAllocators "uses_allocators" MANY Only Opaque;
    Weak "weak" ONE Only OptionalExpression;
    When "when" MANY Only Opaque;
    Write "write" ONE Only OptionalExpression;
}

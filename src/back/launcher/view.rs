//! What `templates/launch` gets of one launcher. Each string is a C name or expression. A list of
//! `conditions` holds if all of them do.

use serde::Serialize;

#[derive(Serialize)]
pub struct Launcher {
    /// The loop's file and line, for a comment.
    pub place: String,
    pub file: String,
    pub line: u32,
    pub signature: String,
    pub kernels: Vec<String>,
    /// The user's globals, which it fetches through accessors.
    pub globals: Vec<Definition>,
    /// Parameters that exist only so that the call evaluates them.
    pub unused: Vec<String>,
    /// Set if it describes the share of one thread of the team: the name of that thread's number.
    pub thread: Option<String>,
    /// The loop has no pragma.
    pub is_serial: bool,
    pub has_one_thread: bool,
    pub looks_ahead: bool,
    pub is_lone_worker: bool,
    pub ignores_cancel: bool,
    pub may_be_nested: bool,
    /// An estimate of the loop's operations, and whether that needs the `steps` first.
    pub work: String,
    pub work_of_thread: Option<String>,
    pub work_follows: bool,
    pub has_unknown_trips: bool,
    pub steps: Vec<Step>,
    /// The `if` clause of a `target` construct.
    pub only_if: Option<String>,
    pub ordered_chunk: Option<Named>,
    /// The size of the team, if the kernels ask for it.
    pub thread_count: Option<Named>,
    pub arrays: Vec<Array>,
    pub links: Vec<Link>,
    pub copies: Option<Copies>,
    pub promise: Option<Promise>,
    /// Without these conditions the loop stays on the CPU.
    pub required: Vec<String>,
    /// For fused loops, the number of their points.
    pub fused_points: Option<String>,
    /// Another launch follows before the host uses any result.
    pub goes_on: bool,
    pub flags: Vec<Flag>,
    pub sizes: Vec<Named>,
    pub tables: Vec<Table>,
    pub runs: Vec<Run>,
    pub buffers: Vec<Scratch>,
    pub log: Option<Log>,
    /// Set if the user's code calls another function, which calls this one.
    pub team: Option<Team>,
    /// Set if the loop stays under a directive, and has no runs.
    pub directive: Option<Directive>,
}

#[derive(Serialize)]
pub struct Directive {
    /// Unless these hold, the loops that it collapses must run in order.
    pub collapses_if: Vec<String>,
}

#[derive(Serialize)]
pub struct Definition {
    pub declaration: String,
    pub value: String,
}

#[derive(Serialize)]
pub struct Named {
    pub name: String,
    pub value: String,
}

/// What comes before the memory can be described.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Step {
    /// Some value is too large for 64 bits, so the launcher always declines.
    Wraps,
    /// Unless these hold, an integer may wrap.
    Assume {
        is_of_flag: bool,
        conditions: Vec<String>,
    },
    Load {
        declaration: String,
        name: String,
        base: String,
        offset: String,
        flags: String,
    },
    /// Works out the thread's iterations.
    Share {
        trips: String,
        chunk: String,
    },
    /// The loop is empty if any one of these holds.
    Skip {
        conditions: Vec<String>,
    },
}

#[derive(Serialize)]
pub struct Array {
    pub handle: String,
    pub label: String,
    /// `None` for the rows of a table.
    pub pointer: Option<String>,
    pub element_size: String,
    pub flags: String,
    /// Its first element and their number, if a declaration gives them.
    pub extent: Option<[String; 2]>,
    pub uses: Vec<Use>,
}

#[derive(Serialize)]
pub struct Use {
    /// Such as `reads` and `may_write`.
    pub verb: &'static str,
    pub range: String,
    pub conditions: Vec<String>,
}

#[derive(Serialize)]
pub struct Link {
    pub from: String,
    pub slots: String,
    pub to: String,
}

#[derive(Serialize)]
pub struct Copies {
    pub conditions: Vec<String>,
    pub arrays: Vec<[String; 2]>,
}

/// The tests on which the pragma's word is taken that the iterations are independent.
#[derive(Serialize)]
pub struct Promise {
    pub team_size: String,
    /// Conditions that make the pragma's word needless.
    pub proof: Vec<String>,
    pub is_by_clause: u8,
    pub has_runtime_schedule: bool,
    pub is_size_known: u8,
}

#[derive(Serialize)]
pub struct Flag {
    pub name: String,
    pub conditions: Vec<String>,
}

/// A copy of an array's first bytes, which kernels receive by value.
#[derive(Serialize)]
pub struct Table {
    pub name: String,
    pub array: String,
    pub bytes: u64,
}

/// One kernel launch.
#[derive(Serialize)]
pub struct Run {
    pub kernel: String,
    pub grid: String,
    /// The designated fields of an `omp2gpu_config`.
    pub config: Vec<String>,
    /// No other run depends on the shape of its grid, so the runtime may try several.
    pub is_free: bool,
    /// Those of these whose conditions hold are offered in its place.
    pub variants: Vec<Variant>,
    pub arguments: Vec<String>,
    /// The counter and the number of the wavefronts, each of which is a launch.
    pub waves: Option<(String, String)>,
    /// It is left out if this is not null.
    pub unless: Option<String>,
}

#[derive(Serialize)]
pub struct Variant {
    pub kernel: String,
    /// The limits on its sizes, which `conditions` name.
    pub limits: Vec<Flag>,
    pub conditions: Vec<String>,
    pub faster: &'static str,
    /// Empty if the plain kernel's will do.
    pub config: Vec<String>,
}

/// Device memory for the time of the launch, from the runtime's function `omp2gpu_KIND`.
#[derive(Serialize)]
pub struct Scratch {
    pub handle: String,
    pub kind: &'static str,
    pub arguments: Vec<String>,
}

/// The calls that kernels leave for the host.
#[derive(Serialize)]
pub struct Log {
    pub records: String,
    pub count: String,
    /// The variable that says how many records fit, and how many there may be.
    pub room: String,
    pub most: String,
    pub width: usize,
    pub flags: String,
    /// Those that the launcher makes.
    pub calls: Vec<Call>,
}

#[derive(Serialize)]
pub struct Call {
    pub number: usize,
    pub function: String,
    pub arguments: Vec<String>,
}

#[derive(Serialize)]
pub struct Team {
    pub signature: String,
    /// All threads of a team call it.
    pub meets: bool,
    /// 0 or 1.
    pub may_have_tasks: u8,
    pub globals: Vec<Definition>,
    /// The inputs of which each thread has its own.
    pub own_inputs: Vec<String>,
    pub size: String,
    /// For a loop that is divided by hand, the arguments that describe a thread's range.
    pub chunk: Option<[String; 4]>,
    /// The call of the launcher.
    pub call: String,
}

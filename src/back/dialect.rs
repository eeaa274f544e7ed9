//! All that differs between the languages in which kernels are written. What needs no help from
//! the printer is in the target's `primitives.h` instead.

use super::Target;
use crate::kernel::ir::{Space, prelude};

pub struct Dialect {
    pub extension: &'static str,
    /// That of the files which the kernels' file takes in, and which no build should compile alone.
    pub part_extension: &'static str,
    /// The template of the kernels' file.
    pub template: &'static str,
    /// The folders of `runtime/devices` that make up its device layer.
    pub runtime_folders: &'static [&'static str],
    /// The launchers carry the kernels' text, to be compiled when the program runs, after these
    /// headers of the runtime. Empty if kernels are compiled with the program.
    pub embedded_headers: &'static [&'static str],
    /// On every device, a block can read what finished blocks have stored. So a reduction needs no
    /// second kernel.
    pub is_coherent: bool,
    /// Its kernels can be C++ as the user wrote it, with this before each function.
    pub cxx_mark: Option<&'static str>,
    pub kernel: &'static str,
    /// What stands instead before a kernel that batches its loads.
    pub batching_kernel: Option<&'static str>,
    pub helper: &'static str,
    /// What a helper that takes a pointer into shared memory needs besides.
    pub shared_helper: &'static str,
    /// What any other helper needs that has labels.
    pub jumping_helper: &'static str,
    pub restrict: &'static str,
    /// The line that asks for a loop to be unrolled.
    pub unroll: &'static str,
    /// Qualifiers for a pointer's target: global, constant and shared memory.
    pub pointee: [&'static str; 3],
    /// Qualifiers for a table, and for an array in shared memory.
    pub storage: [&'static str; 2],
    /// What ends the name of a libm function for `float`.
    pub single_suffix: &'static str,
    /// A kernel receives an array as a buffer and an offset.
    pub passes_buffers: bool,
    /// A kernel is a lambda that a function of the host submits; see `back::sycl`.
    pub has_lambdas: bool,
    /// A kernel may be launched before it is known to be wanted; see `devices/cuda/pipeline.h`.
    pub has_gate: bool,
    /// The type and name of every function's first parameter, where the language cannot tell a
    /// thread its place in the grid.
    pub thread_param: Option<(&'static str, &'static str)>,
}

impl Dialect {
    pub fn of(target: Target) -> &'static Dialect {
        match target {
            Target::Opencl => &OPENCL,
            Target::Cuda => &CUDA,
            Target::OmpOffload => &OFFLOAD,
            Target::Hip => &HIP,
            Target::Sycl => &SYCL,
        }
    }

    pub fn is_embedded(&self) -> bool {
        !self.embedded_headers.is_empty()
    }

    pub fn pointee(&self, space: Space) -> &'static str {
        match space {
            Space::Private => "",
            Space::Global | Space::Interleaved => self.pointee[0],
            Space::Constant => self.pointee[1],
            Space::Group => self.pointee[2],
        }
    }
}

static OPENCL: Dialect = Dialect {
    extension: "cl",
    part_extension: "cl",
    template: "kernels/opencl.tera",
    runtime_folders: &["driver", "channel", "opencl"],
    embedded_headers: &[
        "devices/channel/channel.h",
        "devices/opencl/primitives.h",
        "omp2gpu_kernel.h",
    ],
    is_coherent: false,
    cxx_mark: None,
    kernel: "__kernel ",
    batching_kernel: None,
    helper: "static inline ",
    // PoCL 3.1 gives a function that is not inlined another copy of the array than its kernel has.
    shared_helper: "__attribute__((always_inline)) ",
    jumping_helper: "OMP2GPU_HAS_JUMPS ",
    restrict: "restrict ",
    unroll: prelude::UNROLL,
    pointee: ["__global ", "__constant ", "__local "],
    storage: ["__constant ", "__local "],
    single_suffix: "",
    passes_buffers: true,
    has_lambdas: false,
    has_gate: false,
    thread_param: None,
};

const CUDA: Dialect = Dialect {
    extension: "cu",
    part_extension: "cuh",
    template: "kernels/cuda.tera",
    runtime_folders: &["driver", "channel", "cuda"],
    embedded_headers: &[],
    is_coherent: true,
    cxx_mark: Some("__device__ "),
    kernel: "static __global__ __launch_bounds__(MAX_BLOCK)\n",
    // Aiming for eight blocks on a unit, nvcc leaves too few registers to overlap the loads.
    batching_kernel: Some("static __global__ __launch_bounds__(MAX_BLOCK, 4)\n"),
    helper: "static __device__ inline ",
    shared_helper: "",
    jumping_helper: "",
    restrict: "__restrict__ ",
    unroll: "#pragma unroll",
    pointee: ["", "const ", ""],
    storage: ["static __device__ const ", "__shared__ "],
    single_suffix: "f",
    passes_buffers: false,
    has_lambdas: false,
    has_gate: true,
    thread_param: None,
};

static HIP: Dialect = Dialect {
    extension: "hip",
    part_extension: "hpp",
    runtime_folders: &["driver", "channel", "cuda", "hip"],
    // The second bound counts warps there, not blocks.
    batching_kernel: None,
    ..CUDA
};

static OFFLOAD: Dialect = Dialect {
    extension: "c",
    part_extension: "h",
    template: "kernels/offload.tera",
    runtime_folders: &["offload"],
    embedded_headers: &[],
    is_coherent: false,
    cxx_mark: None,
    kernel: "static inline ",
    batching_kernel: None,
    helper: "static inline ",
    shared_helper: "",
    jumping_helper: "",
    restrict: "restrict ",
    unroll: "#pragma unroll",
    pointee: ["", "const ", ""],
    storage: ["static const ", ""],
    single_suffix: "f",
    passes_buffers: false,
    has_lambdas: false,
    has_gate: false,
    thread_param: Some(("omp2gpu_place", "omp2gpu_thread")),
};

static SYCL: Dialect = Dialect {
    extension: "cpp",
    part_extension: "hpp",
    template: "kernels/sycl.tera",
    runtime_folders: &["driver", "sycl"],
    cxx_mark: Some(""),
    kernel: "static inline ",
    batching_kernel: None,
    helper: "static inline ",
    storage: ["static const ", ""],
    single_suffix: "",
    has_lambdas: true,
    has_gate: false,
    ..CUDA
};

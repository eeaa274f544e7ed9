//! All that differs between the languages in which kernels are written.

use super::Target;
use crate::ir::BinaryOp;
use crate::kernel::ir::{Space, Ty, prelude};

pub struct Dialect {
    pub extension: &'static str,
    pub template: &'static str,
    /// The folders of `runtime/` that make up its device layer.
    pub runtime_folders: &'static [&'static str],
    /// The launchers carry the kernels' text, to be compiled when the program runs.
    pub is_embedded: bool,
    pub kernel: &'static str,
    /// What stands instead before a kernel that batches its loads.
    pub batching_kernel: Option<&'static str>,
    pub helper: &'static str,
    /// What a helper that takes a pointer into group memory needs besides.
    pub group_helper: &'static str,
    pub restrict: &'static str,
    /// The line that asks for a loop to be unrolled.
    pub unroll: &'static str,
    /// Qualifiers for a pointer's target: global, constant and group memory.
    pub pointee: [&'static str; 3],
    /// Qualifiers for a table, and for an array in group memory.
    pub storage: [&'static str; 2],
    /// What ends the name of a libm function for `float`.
    pub single_suffix: &'static str,
    /// A kernel receives an array as a buffer and an offset.
    pub passes_buffers: bool,
    /// The type and name of every function's first parameter, where the language cannot tell a
    /// thread its place in the grid.
    pub thread_param: Option<(&'static str, &'static str)>,
    /// The value of an atomic helper with `target` and `operand`, where the hardware has one.
    pub native_atomic: fn(BinaryOp, &Ty) -> Option<String>,
    /// Lines that go before such a helper's portable body, given the type of `target`.
    pub vendor_atomic: fn(BinaryOp, &Ty) -> Option<String>,
}

impl Dialect {
    pub fn of(target: Target) -> &'static Dialect {
        match target {
            Target::Opencl => &OPENCL,
            Target::Cuda => &CUDA,
            Target::OmpOffload => &OFFLOAD,
            Target::Hip => &HIP,
        }
    }

    pub fn pointee(&self, space: Space) -> &'static str {
        match space {
            Space::Private => "",
            Space::Global => self.pointee[0],
            Space::Constant => self.pointee[1],
            Space::Group => self.pointee[2],
        }
    }
}

static OPENCL: Dialect = Dialect {
    extension: "cl",
    template: include_str!("../../templates/kernels/opencl.cl.tera"),
    runtime_folders: &["driver", "opencl"],
    is_embedded: true,
    kernel: "__kernel ",
    batching_kernel: None,
    helper: "static inline ",
    // PoCL 3.1 gives a function that is not inlined another copy of the array than its kernel has.
    group_helper: "__attribute__((always_inline)) ",
    restrict: "restrict ",
    unroll: prelude::UNROLL,
    pointee: ["__global ", "__constant ", "__local "],
    storage: ["__constant ", "__local "],
    single_suffix: "",
    passes_buffers: true,
    thread_param: None,
    vendor_atomic: ptx_atomic,
    native_atomic: |op, ty| match (verb(op)?, ty) {
        (verb, Ty::Int(int)) if int.bytes == 4 => {
            Some(format!("atomic_{}(target, operand)", verb.to_ascii_lowercase()))
        }
        (verb, Ty::Int(int)) if int.bytes == 8 => {
            Some(format!("atom_{}(target, operand)", verb.to_ascii_lowercase()))
        }
        _ => None,
    },
};

const CUDA: Dialect = Dialect {
    extension: "cu",
    template: include_str!("../../templates/kernels/cuda.cu.tera"),
    runtime_folders: &["driver", "cuda"],
    is_embedded: false,
    kernel: "static __global__ __launch_bounds__(MAX_GROUP) ",
    // Aiming for eight groups on a unit, nvcc leaves too few registers to overlap the loads.
    batching_kernel: Some("static __global__ __launch_bounds__(MAX_GROUP, 4) "),
    helper: "static __device__ inline ",
    group_helper: "",
    restrict: "__restrict__ ",
    unroll: "#pragma unroll",
    pointee: ["", "const ", ""],
    storage: ["static __device__ const ", "__shared__ "],
    single_suffix: "f",
    passes_buffers: false,
    thread_param: None,
    vendor_atomic: |_, _| None,
    native_atomic: |op, ty| {
        let (verb, operand) =
            if op == BinaryOp::Sub { ("Add", "-operand") } else { (verb(op)?, "operand") };
        match ty {
            Ty::Int(int) if int.bytes == 8 && op != BinaryOp::Sub => {
                Some(format!("atomic{verb}((unsigned long long *)target, operand)"))
            }
            Ty::Int(int) if int.bytes == 4 => Some(format!("atomic{verb}(target, {operand})")),
            Ty::Float | Ty::Double => Some(format!("atomic{verb}(target, {operand})")),
            _ => None,
        }
    },
};

static HIP: Dialect = Dialect {
    extension: "hip",
    template: include_str!("../../templates/kernels/hip.hip.tera"),
    runtime_folders: &["driver", "cuda", "hip"],
    // The second bound counts warps there, not groups.
    batching_kernel: None,
    ..CUDA
};

static OFFLOAD: Dialect = Dialect {
    extension: "c",
    template: include_str!("../../templates/kernels/offload.c.tera"),
    runtime_folders: &["offload"],
    is_embedded: false,
    kernel: "static inline ",
    batching_kernel: None,
    helper: "static inline ",
    group_helper: "",
    restrict: "restrict ",
    unroll: "#pragma unroll",
    pointee: ["", "const ", ""],
    storage: ["static const ", ""],
    single_suffix: "f",
    passes_buffers: false,
    thread_param: Some(("omp2gpu_place", "omp2gpu_thread")),
    vendor_atomic: |_, _| None,
    native_atomic: |op, ty| {
        let is_word = !matches!(ty, Ty::Int(int) if int.bytes < 4);
        (is_word && verb(op).is_some())
            .then(|| format!("OMP2GPU_ATOMIC(*target, {}= operand)", op.spelling()))
    },
};

/// NVIDIA's OpenCL has no floating-point atomics, but takes inline PTX.
fn ptx_atomic(op: BinaryOp, target: &Ty) -> Option<String> {
    let (Ty::Pointer(ty, space), BinaryOp::Add) = (target, op) else { return None };
    let (bits, register) = match **ty {
        Ty::Float => (32, 'f'),
        Ty::Double => (64, 'd'),
        _ => return None,
    };
    let space = if *space == Space::Group { "shared" } else { "global" };
    let instruction = format!(
        "\"atom.{space}.add.f{bits} %0, [%1], %0;\" : \"+{register}\"(operand) : \"l\"((ulong)target)"
    );
    Some(format!(
        "#ifdef OMP2GPU_VENDOR_NVIDIA\n    __asm__ volatile({instruction});\n    return operand;\n#endif"
    ))
}

fn verb(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add => "Add",
        BinaryOp::Sub => "Sub",
        BinaryOp::BitAnd => "And",
        BinaryOp::BitOr => "Or",
        BinaryOp::BitXor => "Xor",
        _ => return None,
    })
}

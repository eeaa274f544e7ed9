//! Chooses names that are legal in every dialect and clash with nothing. The one list of reserved
//! words serves all targets, so that a kernel reads the same in each.

use std::sync::LazyLock;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::ir::prelude;
use super::math;

/// Ends the name of a launcher. Its kernels have other endings in its place.
pub const LAUNCHER_SUFFIX: &str = "_on_gpu";

const RESERVED: &str = "
    global local constant private generic kernel read_only write_only read_write uniform pipe half
    quad uchar ushort uint ulong ulonglong longlong bool true false complex imaginary image1d_t image2d_t image3d_t
    sampler_t event_t queue_t size_t ptrdiff_t intptr_t uintptr_t vec_step barrier mem_fence main
    get_global_id get_global_size get_local_id get_local_size get_group_id get_num_groups
    alignas alignof and and_eq asm bitand bitor catch char8_t char16_t char32_t class compl concept
    const_cast consteval constexpr constinit co_await co_return co_yield decltype delete
    dynamic_cast explicit export friend inline mutable namespace new noexcept not not_eq nullptr operator or
    or_eq protected public reinterpret_cast requires restrict static_assert static_cast template this
    thread_local throw try typeid typename typeof using virtual wchar_t xor xor_eq
    threadIdx blockIdx blockDim gridDim warpSize dim3 std sycl cgh nd_range work_item initialize_to_identity
    NULL NAN INFINITY MAXFLOAT HUGE_VAL HUGE_VALF HUGE_VALL EOF RAND_MAX BUFSIZ linux unix errno
    stdin stdout stderr assert offsetof CLOCKS_PER_SEC EXIT_SUCCESS EXIT_FAILURE
    launch loop team module independent no_alias launch_config replay logged printf fprintf puts putchar fflush
    exit abort team_size thread_share own_inputs is_open";

/// Macros that dialects define, in families.
const RESERVED_PREFIXES: &[&str] = &[
    "M_",
    "FLT_",
    "DBL_",
    "LDBL_",
    "CHAR_",
    "SCHAR_",
    "UCHAR_",
    "SHRT_",
    "USHRT_",
    "INT_",
    "UINT_",
    "LONG_",
    "ULONG_",
    "LLONG_",
    "ULLONG_",
    "FP_",
    "CL_",
    "CLK_",
    "CUDA",
    "HIP_",
    "OMP2GPU_",
    "omp2gpu_",
    "cl_khr_",
    "cl_ext_",
    "cl_nv_",
    "cl_amd_",
    "cl_intel_",
];

static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| RESERVED.split_whitespace().collect());

/// `name`, or the nearest to it that no dialect claims.
pub fn legal(name: &str) -> String {
    let name = identifier_characters(name);
    let is_vector = name.trim_end_matches(|c: char| c.is_ascii_digit()).len() < name.len()
        && ["char", "short", "int", "long", "float", "double", "half", "longlong", "bool"]
            .contains(&name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_start_matches('u'));
    if name.starts_with("__") || name.starts_with(|c: char| c.is_ascii_digit()) || name.is_empty() {
        format!("u{name}")
    } else if is_vector
        || WORDS.contains(&*name)
        || prelude::defines(&name)
        || math::is_spelled(&name)
        || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    {
        name + "_"
    } else {
        name
    }
}

fn identifier_characters(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// The names in use in one scope.
#[derive(Clone, Debug, Default)]
pub struct Namer(IndexSet<String, FxBuildHasher>);

impl Namer {
    /// A new name like `wish`.
    pub fn fresh(&mut self, wish: &str) -> String {
        self.fresh_avoiding(wish, &Namer::default())
    }

    pub fn fresh_avoiding(&mut self, wish: &str, other: &Namer) -> String {
        self.numbered(legal(wish), other)
    }

    /// A new name for a launcher: `sweep_on_gpu`, and then `sweep_2_on_gpu`.
    pub fn fresh_launcher(&mut self, function: &str) -> String {
        let named = |number: &str| legal(&format!("{function}{number}{LAUNCHER_SUFFIX}"));
        let named = |number: &str| named(number).trim_end_matches('_').to_owned();
        let later = (2..).map(|number| named(&format!("_{number}")));
        let mut candidates = std::iter::once(named("")).chain(later);
        let name = candidates.find(|name| !self.has(name)).unwrap_or_default();
        self.0.insert(name.clone());
        name
    }

    /// A new word like `wish`, to be part of identifiers and file names.
    pub fn fresh_word(&mut self, wish: &str) -> String {
        self.numbered(identifier_characters(wish), &Namer::default())
    }

    fn numbered(&mut self, base: String, other: &Namer) -> String {
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        let mut candidates = std::iter::once(base.clone()).chain(numbered);
        let name = candidates.find(|name| !self.has(name) && !other.has(name)).unwrap_or_default();
        self.0.insert(name.clone());
        name
    }

    pub fn reserve(&mut self, name: String) {
        self.0.insert(name);
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Frees all names but the first `count`.
    pub fn truncate(&mut self, count: usize) {
        self.0.truncate(count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_claimed_names_change() {
        let names =
            ["global", "float4", "uint16", "class", "sqrt", "__x", "u2", "step", "M_PI"].map(legal);
        assert_eq!(
            names,
            ["global_", "float4_", "uint16_", "class_", "sqrt_", "u__x", "u2", "step", "M_PI_"]
        );
    }
}
